package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// Lock works out a lock with the hashes of each requested platform, as
// "providers lock" does. It installs nothing and removes no entry. Unlike the
// real tools, it refuses a release that is not the one that was locked.
func (in *Installer) Lock(ctx context.Context, req Request) (*Result, error) {
	p, err := in.plan(req)
	if err != nil {
		return nil, err
	}
	selections, err := in.choose(ctx, p)
	if err != nil {
		return nil, err
	}
	outcomes, err := each(ctx, selections, func(s Selection) (*outcome, error) { return in.lockOne(ctx, p, s) })
	if err != nil {
		return nil, err
	}
	return p.result(outcomes), nil
}

func (in *Installer) lockOne(ctx context.Context, p *plan, s Selection) (*outcome, error) {
	out := newOutcome(s)
	platforms := lists.Distinct(p.Platforms)
	if len(platforms) == 0 {
		platforms = []provider.Platform{in.opts.Platform}
	}
	if p.KeepPlatforms && !s.Previous.IsZero() && s.Previous != s.Version {
		kept, err := in.keptPlatforms(ctx, out, p.lock.Providers[s.Addr])
		if err != nil {
			return nil, err
		}
		platforms = lists.Distinct(slices.Concat(platforms, kept))
	}
	n := need{purpose: toLock, locked: trust.Checkable(s.Locked), files: in.fillsPluginCache(s.Addr)}
	packages, err := each(ctx, platforms, func(pl provider.Platform) (*supplied, error) {
		leave, err := in.supplying.Enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		return in.findFiles(ctx, s.Ref(pl), n)
	})
	if err != nil {
		return nil, err
	}
	for _, pkg := range packages {
		out.add(pkg)
	}
	return out, nil
}

// keptPlatforms returns the old entry's platforms that the new version has too.
func (in *Installer) keptPlatforms(ctx context.Context, out *outcome, old lockfile.Entry) ([]provider.Platform, error) {
	covered, err := in.Explain(ctx, out.Addr, old.Version, old.Hashes)
	if err != nil && (!errors.Is(err, provider.ErrNotFound) || errors.Is(err, provider.ErrOffline)) {
		return nil, fmt.Errorf("working out which platforms the lock has for %s %s: %w", out.Addr, old.Version, err)
	}
	unexplained := old.Hashes.Only(hashes.H1)
	var kept []provider.Platform
	for _, pkg := range covered {
		unexplained = unexplained.Without(pkg.Digests.Set()...)
		if _, err := in.Describe(ctx, out.Ref(pkg.Ref.Platform)); errors.Is(err, provider.ErrNotFound) {
			out.warn("%s %s has no package for %s, which the lock had for %s.",
				out.Addr, out.Version, pkg.Ref.Platform, old.Version)
		} else {
			kept = append(kept, pkg.Ref.Platform)
		}
	}
	if len(unexplained) > 0 {
		out.warn("%d of the h1 hashes locked for %s %s belong to no package that is on offer, "+
			"so their platforms could not be kept. Name the platforms that you need.",
			len(unexplained), out.Addr, old.Version)
	}
	return kept, nil
}

// An outcome gathers one provider's result.
type outcome struct {
	Provider
	hashes   hashes.Set           // of the new entry
	recorded provider.Constraints // likewise
	warnings []string
	partial  bool // no package brought the hashes of a whole release
}

func newOutcome(s Selection) *outcome {
	return &outcome{
		Provider: Provider{Selection: s},
		hashes:   s.Locked,
		recorded: s.Constraints,
		warnings: slices.Clone(s.Warnings),
		partial:  true,
	}
}

func (o *outcome) warn(format string, args ...any) {
	o.warnings = append(o.warnings, fmt.Sprintf(format, args...))
}

func (o *outcome) add(s *supplied) {
	pkg := s.pkg
	r := PlatformResult{
		Platform: pkg.Ref.Platform, From: FromCache, Origin: pkg.Origin, Signer: pkg.Verdict.Signer,
		H1: pkg.Digests.H1, Added: s.add.Without(o.hashes...), Unverified: pkg.Unverified,
	}
	if pkg.Downloaded || pkg.unpacked {
		r.From = FromSource
	}
	r.From = cmp.Or(s.from, r.From)
	if s.warning != "" {
		o.warnings = append(o.warnings, s.warning)
	}
	if pkg.Unverified {
		o.warn("The hash of %s from %s is unverified: it is unsigned, and the lock has nothing to compare it with.",
			pkg.Ref, pkg.Origin)
	}
	for _, w := range pkg.Verdict.Warnings {
		o.warnings = append(o.warnings, text.Line(w))
	}
	o.hashes = o.hashes.With(s.add...)
	o.partial = o.partial && !pkg.Evidence.Authoritative
	o.Platforms = append(o.Platforms, r)
}

func (p *plan) result(outcomes []*outcome) *Result {
	r := &Result{Lock: p.lock, Providers: []Provider{}, Warnings: p.warnings}
	for _, o := range outcomes {
		entry := lockfile.Entry{Version: o.Version, Constraints: o.recorded, Hashes: o.hashes}
		if old, isLocked := p.lock.Providers[o.Addr]; isLocked && p.Partial {
			entry.Constraints = old.Constraints
		}
		r.Lock.Providers[o.Addr] = entry
		r.Providers = append(r.Providers, o.Provider)
		r.Warnings = append(r.Warnings, o.warnings...)
	}
	r.Warnings = lists.Distinct(r.Warnings)
	return r
}
