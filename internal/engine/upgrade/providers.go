package upgrade

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// listsAtOnce bounds the connections that a root with very many providers causes.
const listsAtOnce = 32

func (j *job) installer(ctx context.Context, r root.Root) (*install.Installer, error) {
	return j.Pool.Installer(ctx, r.Settings, wiring.Route{Configured: true}, r.Warnings)
}

// needed returns the providers of a root. With no configuration, they are those of its lock.
func (u *unit) needed(v view) []provider.Addr {
	if v.Empty && !u.Partial {
		return u.Lock.Addrs()
	}
	return v.Requirements().Addrs()
}

// unread returns the terms in a lock entry that come from configuration which tfdeps does not read.
func (u *unit) unread(addr provider.Addr) string {
	if u.Lock == nil || !u.Partial && !u.found.Empty {
		return ""
	}
	termsOf := func(c provider.Constraints) []string {
		return lists.Map(edit.Terms(c.String()), func(t edit.Term) string { return strings.TrimSpace(t.String()) })
	}
	read := u.found.ReadRequirements().Constraints(addr)
	return strings.Join(lists.Without(termsOf(u.Lock.Providers[addr].Constraints), termsOf(read)), ", ")
}

// constraints returns, by provider, all that a root's edited configuration asks.
func (u *unit) constraints() map[provider.Addr]provider.Constraints {
	all := map[provider.Addr]provider.Constraints{}
	for _, req := range u.ReadRequirements() {
		all[req.Addr] = all[req.Addr].And(req.Constraints)
	}
	for _, addr := range u.Lock.Addrs() {
		if unread, err := provider.ParseConstraints(u.unread(addr)); err == nil {
			all[addr] = all[addr].And(unread)
		}
	}
	return all
}

// wantProviders works out where a root's providers should go: those that were chosen, and
// those that its new modules bring in, or no longer allow at their locked versions.
func (p *plan) wantProviders(ctx context.Context, u *unit) error {
	installer, err := p.installer(ctx, u.Root)
	if err != nil {
		return err
	}
	constraints := u.constraints()
	addrs := slices.DeleteFunc(u.needed(u.view), func(addr provider.Addr) bool {
		_, isSelected := p.selectsProvider(addr, u.Dialect)
		return !isSelected && (!u.isChanged || constraints[addr].Allows(u.LockedVersion(addr)))
	})
	if err := u.CheckPolicy(addrs); err != nil {
		return err
	}
	type listing struct {
		*provider.VersionList
		err error
	}
	listings := lists.MapAtOnce(addrs, listsAtOnce, func(addr provider.Addr) listing {
		list, err := installer.Versions(ctx, addr)
		return listing{list, err}
	})
	sites := lists.GroupBy(u.sites, func(s requirements.Site) provider.Addr { return s.Requirement.Addr })
	for i, addr := range addrs {
		if listings[i].err != nil {
			return listings[i].err
		}
		w := &want{unit: u, name: addr.Short(u.Dialect), offered: lists.Sorted(slices.Clone(listings[i].Versions))}
		w.refusal = func(ctx context.Context, v provider.Version) (string, error) {
			if v == u.LockedVersion(addr) {
				return "", nil
			}
			if denial := u.CheckDenied(addr, v); denial != nil {
				return denial.Error() + ".", nil
			}
			return p.Pool.ProviderTooYoung(ctx, u.Settings, addr, v)
		}
		u.providers[addr] = w
		if err := p.wantProvider(ctx, w, addr, sites[addr], constraints[addr]); err != nil || u.mustRetry {
			return err
		}
	}
	return nil
}

func (p *plan) wantProvider(
	ctx context.Context, w *want, addr provider.Addr, sites []requirements.Site, allowed provider.Constraints,
) error {
	u := w.unit
	named, isSelected := p.selectsProvider(addr, u.Dialect)
	locked := u.LockedVersion(addr)
	// A module's version that the user named has to be reached, whatever that takes of a provider.
	isForced := slices.ContainsFunc(sites, func(s requirements.Site) bool {
		call := u.calls[s.Via]
		return call != nil && call.isNamed && s.Requirement.Constraints.Excludes(locked)
	})
	mayEdit := isForced || !named.IsZero() || p.To != Allowed
	for _, site := range sites {
		r, err := p.ruleAt(ctx, u, site, mayEdit)
		if err != nil {
			return err
		}
		w.rules = append(w.rules, r)
	}
	if unread := u.unread(addr); unread != "" {
		w.rules = append(w.rules, rule{
			constraint: unread, matcher: p.matcher(ctx, unread, false), where: lockfile.Name,
			fixed: "comes from configuration that tfdeps does not read, so change it there",
		})
	}
	explain := func(r rule, v provider.Version) string {
		if r.via == "" {
			return explainRule(r, v)
		}
		return p.explainBlocker(ctx, u, r, addr, v)
	}
	w.current = locked
	if !named.IsZero() {
		return w.aimAt(ctx, named, explain)
	}

	if !allowed.Allows(locked) {
		if err := p.replaceLocked(ctx, w, allowed); err != nil {
			return err
		}
	}
	if isSelected && !w.current.IsZero() {
		if err := w.aim(ctx, p.To, explain); err != nil {
			return err
		}
	}
	isStuck := len(w.options) == 0 && !allowed.Allows(w.current)
	strays := !locked.IsZero() && (w.target().Compare(locked) < 0 || !p.To.covers(locked, w.target()))
	switch {
	case (isStuck || strays) && u.ruleOutModule(w, locked):
		u.mustRetry = true
	case isStuck && (isForced || locked.IsZero() && mayEdit):
		return p.force(ctx, w, addr)
	case isStuck:
		return u.conflict(w, addr)
	}
	return nil
}

// replaceLocked finds the version to start from when none is locked, or the locked one
// is not allowed. It keeps near the locked one if it can.
func (p *plan) replaceLocked(ctx context.Context, w *want, allowed provider.Constraints) error {
	locked := w.current
	near := func(v provider.Version) bool { return p.To.covers(locked, v) && allowed.Allows(v) }
	for _, fits := range []func(provider.Version) bool{near, allowed.Allows} {
		v, err := w.newest(ctx, fits)
		if err != nil || !v.IsZero() {
			w.current = v
			return err
		}
	}
	return nil
}

// force takes the oldest line of releases that the constraints which cannot be edited allow.
func (p *plan) force(ctx context.Context, w *want, addr provider.Addr) error {
	fits := func(v provider.Version) bool { return v.Prerelease == "" && !w.isBlocked(v) }
	i := slices.IndexFunc(w.offered, fits)
	if i < 0 {
		return w.unit.conflict(w, addr)
	}
	v, err := w.newest(ctx, func(v provider.Version) bool {
		return fits(v) && (p.To == Major || Minor.covers(w.offered[i], v))
	})
	if err == nil && v.IsZero() {
		return w.unit.conflict(w, addr)
	}
	w.options = []provider.Version{v}
	return err
}

func (u *unit) conflict(w *want, addr provider.Addr) error {
	var err error = &provider.ConflictError{Addr: addr, Requirements: u.Requirements().For(addr), Available: w.offered}
	for _, h := range u.holds {
		if h.Name == w.name {
			err = fmt.Errorf("%w\n%s is held back: %s", err, h.Version, h.Reason)
		}
	}
	return err
}

// checkProviders confirms that a root's edited constraints allow its targets. They may not
// if it has had to wait for another root, while one of its new modules cannot wait.
func checkProviders(_ context.Context, u *unit) error {
	constraints := u.constraints()
	for _, addr := range u.needed(u.view) {
		w := u.providers[addr]
		switch {
		case w == nil || constraints[addr].Allows(w.target()):
		case w.isNamed:
			return fmt.Errorf("cannot move %s to %s: the constraints would be %q, which do not allow it; "+
				"a prerelease needs a constraint that names it", w.name, w.target(), constraints[addr])
		case u.ruleOutModule(w, w.target()):
			u.mustRetry = true
			return nil
		default:
			return u.conflict(w, addr)
		}
	}
	return nil
}

// ruleOutModule gives up the new release of a module that has left a provider with no
// version to take. It reports false if no module that the plan moves is to blame.
func (u *unit) ruleOutModule(w *want, locked provider.Version) bool {
	for _, r := range w.rules {
		call := u.calls[r.via]
		isToBlame := r.constraint != "" && (locked.IsZero() || r.excludes(locked))
		if call != nil && !call.isNamed && len(call.options) > 0 && isToBlame {
			u.ruledOut[release{r.via, call.target()}] = fmt.Sprintf(
				"it needs %s %s, which this upgrade cannot give it", w.name, r.constraint)
			return true
		}
	}
	return false
}
