package upgrade

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/requirements"
)

// This file is about a remote module that keeps a provider from a version, and the
// search for the oldest release of it that would not.

type remedyKey struct {
	source, version string
	addr            provider.Addr
	target          provider.Version
}

// A verdict is what a module's release says to a provider's version.
type verdict int

const (
	tooOld verdict = iota // It asks for older versions, or cannot be read.
	allows
	refuses // It asks for newer versions, or rules this one out by name.
)

func judge(c provider.Constraints, target provider.Version) verdict {
	for _, t := range edit.Terms(c.String()) {
		if t.Operator != "!=" && t.Operator != ">" && t.Version.Compare(target) <= 0 && excluder(t.String(), false)(target) {
			return tooOld
		}
	}
	if c.Excludes(target) {
		return refuses
	}
	return allows
}

// explainBlocker names the module that brings a rule, and says what to do about it.
func (p *plan) explainBlocker(
	ctx context.Context, u *unit, r rule, addr provider.Addr, target provider.Version,
) string {
	site := u.sites[slices.IndexFunc(u.sites, func(s requirements.Site) bool { return s.Key == r.via })]
	source, _ := modaddr.Parse(site.Source, u.Dialect)
	version := site.Version
	if ref, isGit := source.GitRef(); isGit {
		version = ref
	}
	blocker := strings.TrimSpace(moduleName(source, u.Dialect) + " " + version)
	remedy, err := p.remedies.Do(ctx, remedyKey{site.Source, version, addr, target}, func() (string, error) {
		return p.findRemedy(ctx, u, site, addr, target)
	})
	if err != nil {
		remedy = "; its other releases could not be searched: " + err.Error()
	}
	return fmt.Sprintf("%s needs %s %s%s", blocker, addr.Short(u.Dialect), r.constraint, remedy)
}

// findRemedy returns the end of explainBlocker's sentence.
func (p *plan) findRemedy(
	ctx context.Context, u *unit, site requirements.Site, addr provider.Addr, target provider.Version,
) (string, error) {
	source, _ := modaddr.Parse(site.Source, u.Dialect)
	ref, isGit := source.GitRef()
	var pin pinning
	var err error
	switch {
	case isGit:
		pin, err = p.pinning(ctx, u, site.Source, ref, nil)
	case source.Kind == modaddr.Registry:
		pin.catalogue, err = p.catalogue(ctx, u, site.Source, "")
		pin.current, _ = provider.ParseVersion(site.Version)
	}
	if err != nil || pin.current.IsZero() {
		return "", err
	}
	var told map[string]provider.Constraints
	if !isGit { // Without the registry's hints, the search only fetches more.
		told, _ = p.Pool.ModuleRequirements(ctx, u.Settings, registry.ModuleAddr(source.Module), addr)
	}
	later := slices.DeleteFunc(pin.versions, func(v provider.Version) bool {
		isToldOff := source.Subdir == "" && told[v.String()].Excludes(target)
		return v.Compare(pin.current) <= 0 || v.Prerelease != "" || isToldOff
	})
	verdicts := map[int]verdict{}
	try := func(i int) verdict {
		if _, known := verdicts[i]; !known {
			call := requirements.Call{Key: site.Key, Source: site.Source, Version: later[i].String()}
			if isGit {
				call.Source, call.Version = withRef(site.Source, pin.releases[later[i]].Tag), ""
			}
			verdicts[i] = p.probe(ctx, u, call, addr, target)
		}
		return verdicts[i]
	}
	// Releases tend to raise their ceilings and keep them there, so the list can be halved.
	first := 0
	if len(later) > 0 && (len(told) == 0 || try(0) == tooOld) {
		first = sort.Search(len(later), func(i int) bool { return try(i) != tooOld })
	}
	for i := first; i < min(len(later), first+triesAfterRefusal); i++ {
		if try(i) == allows {
			return fmt.Sprintf("; its %s allows %s. To move both: tfdeps upgrade %s@%s %s@%s", later[i], target,
				moduleName(source, u.Dialect), later[i], addr.Short(u.Dialect), target), nil
		}
	}
	return fmt.Sprintf("; no later release of it was found that allows %s", target), ctx.Err()
}

// triesAfterRefusal bounds the releases that are fetched one by one, once the halving has ended.
const triesAfterRefusal = 3

// probe reads a root with one call changed, and judges all that this call then leads to.
func (p *plan) probe(
	ctx context.Context, u *unit, changed requirements.Call, addr provider.Addr, target provider.Version,
) verdict {
	steer := func(_ context.Context, call requirements.Call) (requirements.Call, error) {
		if call.Key == changed.Key {
			call.Source, call.Version = changed.Source, changed.Version
		}
		return call, nil
	}
	tree, err := p.edited.Load(ctx, quiet(u.Root), config.Mode{Steer: steer})
	if err != nil {
		return tooOld
	}
	var asked provider.Constraints
	for _, site := range tree.Sites() {
		if site.Via == changed.Key && site.Requirement.Addr == addr {
			asked = asked.And(site.Requirement.Constraints)
		}
	}
	return judge(asked, target)
}
