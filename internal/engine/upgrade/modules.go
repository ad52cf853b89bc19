package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A release is one version of the module that a call names.
type release struct {
	key     string
	version provider.Version
}

// A catalogue is what a module's source offers.
type catalogue struct {
	versions []provider.Version // oldest first
	releases map[provider.Version]modules.Release
}

// catalogue lists a registry module's versions, or the tags that are like tag.
func (j *job) catalogue(ctx context.Context, u *unit, source, tag string) (catalogue, error) {
	parsed, err := modules.ParseSource(source, u.Dialect)
	if err != nil {
		return catalogue{}, err
	}
	installer, err := j.Pool.ModuleInstaller(ctx, u.Settings, false)
	if err != nil {
		return catalogue{}, err
	}
	releases, err := installer.Releases(ctx, u.Dir, parsed, tag)
	c := catalogue{releases: map[provider.Version]modules.Release{}}
	for _, r := range releases {
		if v, err := provider.ParseVersion(r.Version); err == nil && !v.IsZero() {
			c.versions = append(c.versions, v)
			c.releases[v] = r
		}
	}
	c.versions = slices.Compact(c.versions)
	return c, err
}

// wantModules works out where each of a root's own calls should go.
func (p *plan) wantModules(ctx context.Context, u *unit) error {
	for _, site := range u.sites {
		if site.Key == "" {
			continue
		}
		source, err := modaddr.Parse(site.Source, u.Dialect)
		if err != nil {
			return err
		}
		named, isSelected := p.selectsModule(source, u.Dialect)
		_, isGit := source.GitRef()
		var w *want
		switch {
		case !isSelected:
		case isGit:
			w, err = p.wantTag(ctx, u, site, source, named)
		case source.Kind == modaddr.Registry && site.Via == "":
			w, err = p.wantVersion(ctx, u, site, named)
		case source.Kind != modaddr.Registry && !named.IsZero():
			err = fmt.Errorf("%s has no releases to choose from; only registry and git modules do",
				moduleName(source, u.Dialect))
		}
		if err != nil {
			return err
		}
		if w != nil {
			u.calls[site.Key] = w
		}
	}
	return nil
}

// wantVersion is for a call of a registry module.
func (p *plan) wantVersion(
	ctx context.Context, u *unit, site requirements.Site, named provider.Version,
) (*want, error) {
	source, err := modaddr.Parse(site.Source, u.Dialect)
	if err != nil {
		return nil, err
	}
	offered, err := p.catalogue(ctx, u, site.Source, "")
	if err != nil {
		return nil, err
	}
	reach := p.To
	r, err := p.ruleAt(ctx, u, site, reach != Allowed || !named.IsZero())
	if err != nil {
		return nil, err
	}
	lock := u.found.OldModuleLock
	w := &want{unit: u, name: moduleName(source, u.Dialect), rules: []rule{r}, offered: offered.versions}
	w.floats = lock == nil
	w.refusal = func(ctx context.Context, v provider.Version) (string, error) {
		if reason := u.ruledOut[release{site.Key, v}]; reason != "" {
			return reason, nil
		}
		parsed, err := modules.ParseSource(site.Source, u.Dialect)
		if err != nil {
			return "", err
		}
		return p.Pool.ModuleTooYoung(ctx, u.Settings, parsed, v.String())
	}
	constraint, err := modaddr.ParseConstraint(site.Constraint, u.Dialect)
	if err != nil {
		return nil, err
	}
	if !w.floats {
		entry := lock.Calls[site.Key]
		if entry.Source == source.Redacted() && constraint.Keeps(entry.Version) {
			w.current, _ = provider.ParseVersion(entry.Version)
		}
	}
	if w.current.IsZero() { // A new checkout would take this one, whatever is installed here.
		w.current, err = w.newest(ctx, func(v provider.Version) bool { return constraint.Keeps(v.String()) })
		if err != nil {
			return nil, err
		}
	}
	if !named.IsZero() {
		return w, w.aimAt(ctx, named, explainRule)
	}
	return w, w.aim(ctx, reach, explainRule)
}

// pin returns the version that a call of a registry module is to have, or zero to leave it be.
func (p *plan) pin(ctx context.Context, u *unit, call requirements.Call) (provider.Version, error) {
	source, err := modaddr.Parse(call.Source, u.Dialect)
	if err != nil || source.Kind != modaddr.Registry {
		return provider.Version{}, err
	}
	if w := u.calls[call.Key]; w != nil {
		return w.target(), nil
	}
	named, isSelected := p.selectsModule(source, u.Dialect)
	if !isSelected {
		return provider.Version{}, nil
	}
	// The call is in a remote module, so it is known only now, and its constraint stays. Calls
	// are resolved at once, so what holds this one back is noted in a copy of the unit.
	scratch := &unit{Root: u.Root, found: u.found, ruledOut: u.ruledOut}
	site := requirements.Site{Key: call.Key, Source: call.Source, Constraint: call.Version, Via: call.Parent}
	w, err := p.wantVersion(ctx, scratch, site, named)
	if err != nil {
		return provider.Version{}, err
	}
	return w.target(), nil
}

// steer makes each call take the version that the plan has for it.
func (p *plan) steer(u *unit) func(context.Context, requirements.Call) (requirements.Call, error) {
	return func(ctx context.Context, call requirements.Call) (requirements.Call, error) {
		if _, err := modaddr.ParseConstraint(call.Version, u.Dialect); err != nil {
			return call, err
		}
		v, err := p.pin(ctx, u, call)
		if err != nil || v.IsZero() {
			return call, err
		}
		if p.matcher(ctx, call.Version, true).excludes(v) {
			return call, fmt.Errorf("no edit suits every root: %q would not allow %s here", call.Version, v)
		}
		call.Version = v.String()
		return call, nil
	}
}

// movesModules reports whether a root's modules would change even with no edit.
func (p *plan) movesModules(ctx context.Context, u *unit) bool {
	return len(u.unlocked) > 0 || slices.ContainsFunc(u.sites, func(site requirements.Site) bool {
		if site.Version == "" {
			return false
		}
		call := requirements.Call{Key: site.Key, Source: site.Source, Version: site.Constraint, Parent: site.Via}
		v, err := p.pin(ctx, u, call)
		return err != nil || !v.IsZero() && v.String() != site.Version // Reading the root again reports the error.
	})
}

// noteModuleMoves compares the calls as they were found with what the plan makes of them.
func (u *unit) noteModuleMoves() {
	before := map[string]requirements.Site{}
	for _, site := range u.found.sites {
		before[site.Key] = site
	}
	oldLock, newLock := u.found.OldModuleLock, u.Modules.Lock
	for _, site := range u.sites {
		source, err := modaddr.Parse(site.Source, u.Dialect)
		old, wasCalled := before[site.Key]
		oldSource, _ := modaddr.Parse(old.Source, u.Dialect)
		if site.Key == "" || err != nil || wasCalled && oldSource.Home() != source.Home() {
			continue
		}
		m := Move{Kind: "module", Name: moduleName(source, u.Dialect), From: old.Version, To: site.Version}
		w := u.calls[site.Key]
		switch {
		case w != nil && (w.floats || site.Version == ""):
			m.From, m.To = shown(w.current), shown(w.target())
		case source.Kind != modaddr.Registry && oldLock != nil:
			m.From = fmt.Sprintf("%.12s", oldLock.Calls[site.Key].Commit)
			m.To = fmt.Sprintf("%.12s", newLock.Calls[site.Key].Commit)
		case oldLock == nil && site.Via != "" && old.Constraint == site.Constraint:
			m.From = m.To // Only an installed copy can differ.
		}
		if m.From != m.To {
			u.moves = append(u.moves, m)
		} else if old.Version != site.Version {
			u.warnings = append(u.warnings, fmt.Sprintf(`An older %s is installed than a new checkout would get. `+
				`Run "init -upgrade".`, m.Name))
		}
	}
}

func shown(v provider.Version) string {
	if v.IsZero() {
		return ""
	}
	return v.String()
}
