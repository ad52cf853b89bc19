package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// Install puts each required provider in its slot below dataDir, which is
// usually a root module's ".terraform", and works out the new lock, as "init"
// does. All versions are chosen before anything is downloaded. After one
// provider fails the others are still tried, and all the errors are joined.
func (in *Installer) Install(ctx context.Context, dataDir string, req Request) (*Result, error) {
	p, err := in.plan(req)
	if err != nil {
		return nil, err
	}
	if req.ReadOnly {
		if err := p.checkReadOnly(); err != nil {
			return nil, err
		}
	}
	selections, err := in.choose(ctx, p)
	if err != nil {
		return nil, err
	}
	root, err := filepath.Abs(filepath.Join(dataDir, "providers"))
	if err != nil {
		return nil, err
	}
	in.nearby.offerParent(filepath.Dir(root))
	to := &target{dir: root}
	defer to.close()
	outcomes, err := each(ctx, selections, func(s Selection) (*outcome, error) { return in.installOne(ctx, p, s, to) })
	if err != nil {
		return nil, err
	}
	r := p.result(outcomes)
	r.Warnings = append(r.Warnings, lockWarnings(p, outcomes)...)
	if in.opts.Dialect != provider.Tofu {
		r.Warnings = append(r.Warnings, to.hiddenSlots(outcomes)...)
	}
	p.settleLock(r)
	return r, nil
}

// settleLock has the last word on what the lock holds after an install.
func (p *plan) settleLock(r *Result) {
	for _, addr := range p.unused {
		delete(r.Lock.Providers, addr)
		if p.wasLocked(addr) {
			r.Removed = append(r.Removed, addr)
		}
	}
	switch {
	case p.ReadOnly:
		r.Lock = p.Lock.Clone()
	case p.KeepOthers && !p.Upgrade:
		p.keepOthers(r)
	}
}

// keepOthers puts back the old entries of all but the upgraded providers, and warns
// of those that an ordinary install would have removed or given other hashes.
func (p *plan) keepOthers(r *Result) {
	var behind []provider.Addr
	for _, addr := range p.Lock.Addrs() {
		if p.isUpgraded[addr] {
			continue
		}
		old := p.Lock.Providers[addr]
		updated, stays := r.Lock.Providers[addr]
		if !stays || !slices.Equal(hashes.NewSet(updated.Hashes...), hashes.NewSet(old.Hashes...)) {
			behind = append(behind, addr)
		}
		old.Hashes = slices.Clone(old.Hashes) // The request's lock stays the caller's own.
		r.Lock.Providers[addr] = old
	}
	r.Removed = nil
	if len(behind) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf(
			"The entries of %s are left as they were, since they were not to be upgraded. "+
				"Install again with no upgrade to bring them up to date.", text.Join(behind)))
	}
}

// wasLocked reports whether the request's lock has an entry for addr.
func (p *plan) wasLocked(addr provider.Addr) bool {
	_, ok := p.Lock.Providers[addr]
	return ok
}

func (p *plan) checkReadOnly() error {
	if p.Upgrade || len(p.UpgradeOnly) > 0 {
		return errors.New("an upgrade changes the lock file, so it cannot be combined with a read-only one")
	}
	e := &LockChangeError{
		Added:   slices.DeleteFunc(slices.Clone(p.wanted), p.wasLocked),
		Removed: slices.DeleteFunc(slices.Clone(p.unused), func(a provider.Addr) bool { return !p.wasLocked(a) }),
	}
	if len(e.Added)+len(e.Removed) > 0 {
		return e
	}
	return nil
}

func (in *Installer) installOne(ctx context.Context, p *plan, s Selection, to *target) (*outcome, error) {
	here := in.opts.Platform
	others := slices.DeleteFunc(lists.Distinct(p.Platforms), func(pl provider.Platform) bool { return pl == here })
	n := need{purpose: toInstall, locked: trust.Checkable(s.Locked)}
	if p.ReadOnly {
		n.purpose = toInstallReadOnly
		others = nil // Their hashes could not be recorded.
	} else if len(p.Platforms) > 0 {
		n.purpose = toInstallDeclared
	}

	var wg sync.WaitGroup
	var packages []*supplied
	var othersErr error
	if len(others) > 0 {
		beside := need{purpose: toLockBeside, locked: n.locked}
		wg.Go(func() {
			packages, othersErr = each(ctx, others, func(pl provider.Platform) (*supplied, error) {
				return in.fromPipeline(ctx, s.Ref(pl), beside)
			})
		})
	}
	out := newOutcome(s)
	out.Dir = s.Ref(here).Slot(to.dir)
	err := in.supply(ctx, to, out, n)
	wg.Wait()
	if errors.Is(othersErr, provider.ErrNotFound) {
		othersErr = fmt.Errorf("%w\nThe lock is to record %s too, so their packages are needed. "+
			"Add them to the source, stop asking for those platforms, or install with a read-only lock",
			othersErr, text.Join(others))
	}
	if err != nil || othersErr != nil {
		return nil, joinDistinct([]error{err, othersErr})
	}
	if out.Platforms[0].From == FromSlot && in.opts.Dialect != provider.Tofu && len(p.Platforms) == 0 {
		// Terraform refreshes an entry's constraints only when it installs.
		out.recorded = p.lock.Providers[s.Addr].Constraints
	}
	for _, pkg := range packages {
		out.add(pkg)
	}
	return out, nil
}

func lockWarnings(p *plan, outcomes []*outcome) []string {
	var partial, unrecorded, unusable []provider.Addr
	for _, o := range outcomes {
		switch here := o.Platforms[0]; {
		case p.ReadOnly && here.Added.ContainsAny(here.H1):
			unusable = append(unusable, o.Addr)
		case p.ReadOnly && len(here.Added) > 0:
			unrecorded = append(unrecorded, o.Addr)
		case o.partial && len(o.Platforms) == 1 && len(trust.Checkable(o.Locked)) == 0:
			partial = append(partial, o.Addr)
		}
	}
	var warnings []string
	if len(unusable) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s is read-only and has no h1 hash of %s for %s, "+
			"so the real tools will refuse what was installed. Lock this platform and commit the change.",
			lockfile.Name, text.Join(unusable), outcomes[0].Platforms[0].Platform))
	}
	if len(unrecorded) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s is read-only, so new hashes of %s were not recorded.",
			lockfile.Name, text.Join(unrecorded)))
	}
	if len(partial) > 0 {
		warnings = append(warnings, fmt.Sprintf("Incomplete lock file information: "+
			"the entries for %s cover only %s, because they did not come from the providers' registries. "+
			"Lock the other platforms that you use, or installing there will fail.",
			text.Join(partial), outcomes[0].Platforms[0].Platform))
	}
	return warnings
}
