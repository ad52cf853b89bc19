package diff

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
)

// verifyModuleAges reports the module releases that came in before the policies' minimum age.
func (e Engine) verifyModuleAges(ctx context.Context, place root.Place, result *Root) {
	if !e.Verify || result.Err != nil || len(result.ModuleChanges)+len(result.CallChanges) == 0 {
		return
	}
	if _, err := os.Stat(fsx.From(e.Roots.StartDir, place.Dir)); err != nil {
		return // A root that is gone has nothing to verify.
	}
	r, err := e.Roots.Open(ctx, place)
	if err == nil && len(r.AgePolicies()) > 0 {
		if result.Audit == nil {
			result.Audit = &audit.Report{
				Providers: []audit.Provider{}, Findings: []audit.Finding{}, Unchecked: []audit.Finding{},
			}
		}
		calls := lists.Map(result.CallChanges, func(c CallChange) modules.Call { return c.New })
		err = errors.Join(
			e.Auditors.CheckModuleAges(ctx, r, result.ModuleChanges, result.Audit),
			e.Auditors.CheckCallAges(ctx, r, calls, result.Audit),
		)
	}
	if err != nil {
		result.Err = fmt.Errorf("verifying the changes in %s: %w", place.Dir, err)
	}
}
