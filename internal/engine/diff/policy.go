package diff

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/review"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/verify"
)

// verifyModules reports the changed calls that a policy refuses, and the module releases that
// came in before the policies' minimum age.
func (e Engine) verifyModules(ctx context.Context, place root.Place, result *Root) {
	if !e.Verify || result.Err != nil || len(result.ModuleChanges)+len(result.CallChanges) == 0 {
		return
	}
	if _, err := os.Stat(fsx.From(e.Roots.StartDir, place.Dir)); err != nil {
		return // A root that is gone has nothing to verify.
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
		result.Audit = &audit.Report{Providers: []audit.Provider{}, Findings: []audit.Finding{}, Unchecked: []audit.Finding{}}
	}
	if hasRules {
		keys := lists.Map(result.CallChanges, func(c CallChange) string { return c.Key })
		if err := review.CheckModulePolicies(ctx, e.Loader, r, keys, result.ModuleChanges, result.Audit); err != nil {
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
