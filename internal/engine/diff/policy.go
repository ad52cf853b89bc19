package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/review"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/verify"
)

// findBreaches reports the changes that a policy refuses, as far as that is known without a request.
// It leaves the result without a report if there are none. Lock is the newer provider lock, and may be nil.
func (e Engine) findBreaches(ctx context.Context, place root.Place, lock *lockfile.File, result *Root) {
	hasChanges := len(result.Changes) > 0 || result.changesModules()
	if result.Err != nil || !hasChanges || e.isGone(place) {
		return
	}
	report := newReport()
	r, err := e.open(ctx, place, lock)
	if err == nil {
		changes := lists.Map(result.Changes, func(c Change) lockfile.Change { return c.Change })
		report.Findings = audit.Trust{Policies: r.Policies}.Breaches(changes)
	}
	if err == nil && result.changesModules() && len(r.ModulePolicies()) > 0 {
		err = e.checkModuleRules(ctx, r, result, report)
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		result.Warnings = append(result.Warnings, "The changes were not checked against a policy: "+text.Line(reason))
	}
	if len(report.Findings) > 0 {
		result.Audit = report
	}
}

func (r *Root) changesModules() bool { return len(r.ModuleChanges)+len(r.CallChanges) > 0 }

func newReport() *audit.Report {
	return &audit.Report{Providers: []audit.Provider{}, Findings: []audit.Finding{}, Unchecked: []audit.Finding{}}
}

func (e Engine) checkModuleRules(ctx context.Context, r root.Root, result *Root, report *audit.Report) error {
	change := review.ModuleChanges{
		Keys:    lists.Map(result.CallChanges, func(c CallChange) string { return c.Key }),
		Locked:  result.ModuleChanges,
		NoFetch: !e.Verify,
	}
	return review.CheckModulePolicies(ctx, e.Loader, r, change, report)
}

// verifyModules reports the changed calls that a policy refuses, and the module releases that
// came in before the policies' minimum age.
func (e Engine) verifyModules(ctx context.Context, place root.Place, result *Root) {
	if result.Err != nil || !result.changesModules() || e.isGone(place) {
		return
	}
	r, err := e.Roots.Open(ctx, place)
	if err == nil {
		err = e.applyModulePolicies(ctx, r, result)
	}
	if err != nil {
		result.Err = fmt.Errorf("verifying the changes in %s: %w", place.Dir, err)
	}
}

func (e Engine) applyModulePolicies(ctx context.Context, r root.Root, result *Root) error {
	hasRules := len(r.ModulePolicies()) > 0
	hasAges := len(r.AgePolicies()) > 0
	if result.Audit == nil && (hasRules || hasAges) {
		result.Audit = newReport()
	}
	if hasRules {
		if err := e.checkModuleRules(ctx, r, result, result.Audit); err != nil {
			return err
		}
	}
	if !hasAges {
		return nil
	}
	// No request is made about a module that a policy does not allow.
	isRefused := func(source string) bool {
		return slices.ContainsFunc(r.Policies, func(p verify.Policy) bool {
			return errors.As(p.CheckModule(source, r.Dialect), new(*verify.PolicyError))
		})
	}
	locked := slices.DeleteFunc(slices.Clone(result.ModuleChanges), func(c lockfile.ModuleChange) bool {
		return isRefused(c.New.Source)
	})
	calls := lists.Map(result.CallChanges, func(c CallChange) modules.Call { return c.New })
	calls = slices.DeleteFunc(calls, func(c modules.Call) bool { return isRefused(c.Source) })
	return errors.Join(
		e.Auditors.CheckModuleAges(ctx, r, locked, result.Audit),
		e.Auditors.CheckCallAges(ctx, r, calls, result.Audit),
	)
}
