package review

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// CheckProviderAges adds to a report the releases that changes bring in before the policies'
// minimum age. Each date comes from where the audit gets that provider's evidence.
func (a *Auditors) CheckProviderAges(
	ctx context.Context, r root.Root, changes []lockfile.Change, trust audit.Trust, report *audit.Report,
) error {
	for _, c := range changes {
		isNew := c.Kind == lockfile.Moved || c.New.Version != c.Old.Version
		// No request is made about a provider that a policy does not allow.
		if c.Kind == lockfile.Removed || !isNew || r.CheckPolicy([]provider.Addr{c.Addr}) != nil {
			continue
		}
		var via wiring.Route
		if slices.Contains(trust.MirrorOnly, c.Addr) {
			via = a.route(r)
		}
		err := a.Pool.AdmitProvider(ctx, r.Settings, via, c.Addr, c.New.Version)
		if err := addHeld(report, audit.Finding{Addr: c.Addr, Version: c.New.Version}, err); err != nil {
			return err
		}
	}
	return nil
}

// CheckModuleAges is [Auditors.CheckProviderAges] for the changes of a module lock.
func (a *Auditors) CheckModuleAges(
	ctx context.Context, r root.Root, changes []lockfile.ModuleChange, report *audit.Report,
) error {
	type release struct{ source, version string }
	known := map[release]bool{{}: true} // A call that was removed has the zero release.
	for _, c := range changes {
		known[release{c.Old.Source, c.Old.Version}] = true
	}
	for _, c := range changes {
		if c.New.Version == "" || known[release{c.New.Source, c.New.Version}] {
			continue
		}
		source, err := modules.ParseSource(c.New.Source, r.Dialect)
		if err == nil {
			err = a.Pool.AdmitModule(ctx, r.Settings, source, c.New.Version)
		}
		if err := addHeld(report, audit.Finding{Module: c.Key}, err); err != nil {
			return err
		}
	}
	return nil
}

// CheckCallAges reports the calls that only a release which is held back can satisfy. It
// leaves out those that the module lock decides.
func (a *Auditors) CheckCallAges(ctx context.Context, r root.Root, calls []modules.Call, report *audit.Report) error {
	lock, err := lockfile.ReadModules(r.ModuleLockPath())
	if errors.Is(err, fs.ErrNotExist) {
		lock = &lockfile.Modules{}
	} else if err != nil {
		return err
	}
	for _, call := range calls {
		source, err := modules.ParseSource(call.Source, r.Dialect)
		if err != nil || source.Kind() != modules.RegistrySource {
			continue // The call was removed, or has no registry to date it.
		}
		constraint, err := modaddr.ParseConstraint(call.Constraint, r.Dialect)
		if err != nil {
			return err
		}
		if entry := lock.Calls[call.Key]; entry.Source == call.Source && constraint.Keeps(entry.Version) {
			continue
		}
		err = a.admitAny(ctx, r, source, constraint)
		if err := addHeld(report, audit.Finding{Module: call.Key}, err); err != nil {
			return err
		}
	}
	return nil
}

// admitAny returns why the newest release that meets a constraint is held back, if all that do are.
func (a *Auditors) admitAny(ctx context.Context, r root.Root, source modules.Source, c modaddr.Constraint) error {
	installer, err := a.Pool.ModuleInstaller(ctx, r.Settings, false)
	if err != nil {
		return err
	}
	releases, err := installer.Releases(ctx, r.Dir, source, "")
	if err != nil {
		return err
	}
	var ofNewest error
	for _, release := range slices.Backward(releases) {
		if !c.Keeps(release.Version) {
			continue
		}
		err := a.Pool.AdmitModule(ctx, r.Settings, source, release.Version)
		if err == nil {
			return nil
		}
		ofNewest = cmp.Or(ofNewest, err)
	}
	return ofNewest
}

// addHeld completes a finding and reports it, if err holds a release back. It returns any other error.
func addHeld(report *audit.Report, f audit.Finding, err error) error {
	held, ok := errors.AsType[*provider.AgeError](err)
	if !ok {
		return err
	}
	f.Message = held.Reason()
	f.Remedy = held.Remedy() + "."
	if held.From.IsZero() {
		f.Code = audit.Unavailable
		report.Unchecked = append(report.Unchecked, f)
		return nil
	}
	f.Code = audit.PolicyBreach
	report.Findings = append(report.Findings, f)
	return nil
}
