package standin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// A cannotDo error says why the real tool should run the whole command.
type cannotDo struct{ error }

// ifUnreadable asks for the real tool if the failure lies in the configuration or its modules.
func ifUnreadable(err error) error {
	if errors.As(err, new(*requirements.Error)) {
		return &cannotDo{err}
	}
	return err
}

// isRefusal reports whether tfdeps has turned something down for the user's
// safety. Running the real tool would then be a way round that.
func isRefusal(err error) bool {
	return errors.Is(err, provider.ErrUntrusted) || errors.As(err, new(*verify.PolicyError)) ||
		errors.Is(err, provider.ErrLimit) || errors.Is(err, modules.ErrReadOnly)
}

// HandOverNotice is the line that tells the user of a hand-over.
func HandOverNotice(d provider.Dialect, reason string) string {
	return fmt.Sprintf("the real %s runs this command, since tfdeps cannot: %s", d, reason)
}

// handOver lets the real tool run the whole command, unless that is unsafe.
func (r *run) handOver(ctx context.Context, reason error) error {
	if isRefusal(reason) {
		return reason
	}
	if guard := r.bypassed(); guard != "" {
		return fmt.Errorf("%w\nThe real %s %s was not run in its place, since it would bypass %s",
			reason, r.result.Dialect, r.Line.Command, guard)
	}
	firstLine, _, _ := strings.Cut(reason.Error(), "\n")
	r.result.HandedOver = text.Line(firstLine)
	r.result.Warnings = nil // They concern work that the real tool now does afresh.
	if r.root.NoUnit != nil {
		r.result.Warnings = []string{r.root.NoUnit.Error() + "."}
	}
	if err := r.runTool(ctx, r.call); err != nil {
		return err
	}
	return r.keepHiddenEntries()
}

// bypassed names a safeguard that the real tool would not heed in this command, or is empty.
func (r *run) bypassed() string {
	fetchesProviders := r.Line.Command != Get
	fetchesModules := r.Line.Command == Get || r.Line.Command == Init
	_, err := os.Lstat(r.root.ModuleLockPath())
	hasModuleLock := !errors.Is(err, fs.ErrNotExist)
	switch {
	case r.Restriction != "":
		return r.Restriction
	case fetchesProviders && len(r.root.Policies) > 0:
		return strings.TrimSpace("the policy " + text.Line(r.root.Policies[0].Name))
	case fetchesModules && len(r.root.AgePolicies()) > 0:
		return strings.TrimSpace("min_age in the policy " + text.Line(r.root.AgePolicies()[0].Name))
	case fetchesModules && len(r.root.ModulePolicies()) > 0:
		return strings.TrimSpace("the rules for modules in the policy " + text.Line(r.root.ModulePolicies()[0].Name))
	case fetchesModules && r.Pool.HasModuleMirror():
		return "the module mirror"
	case fetchesModules && hasModuleLock:
		return "the module lock " + lockfile.ModulesName
	}
	return ""
}
