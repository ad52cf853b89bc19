package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/initialise"
	"github.com/tfdeps/tfdeps/internal/engine/named"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// reattachVariable names providers that someone else has started. The real init
// does not look up, download or hash those, and it never connects to one.
const reattachVariable = "TF_REATTACH_PROVIDERS"

// BackendStep returns the arguments of the backend step, and the variable to add
// to its environment. Args are those of a plain init, with the word "init".
func BackendStep(args []string, installed []install.Provider) (stepArgs, env []string) {
	// There is no process ID, since older releases kill that process when they cannot connect.
	unreachable := json.RawMessage(`{"Addr":{"Network":"unix"}}`)
	byAddr := map[string]json.RawMessage{}
	for _, p := range installed {
		byAddr[p.Addr.String()] = unreachable
	}
	value, _ := json.Marshal(byAddr) // The raw message is valid.
	// The last -get wins, also over TF_CLI_ARGS.
	return slices.Concat(args, []string{"-get=false"}), []string{reattachVariable + "=" + string(value)}
}

// init installs, and then runs the backend step. As after a plain init, a
// failure leaves the lock files as they were.
func (r *run) init(ctx context.Context) error {
	if r.Roots.Env.Get(reattachVariable) != "" {
		return &cannotDo{fmt.Errorf("%s is set", reattachVariable)}
	}
	undo, err := config.SnapshotLocks(r.root.Folders)
	if err != nil {
		return err
	}
	plan, err := r.install(ctx)
	if err != nil {
		return err
	}
	r.result.Warnings = r.result.Init.Warnings

	step := r.call
	step.Args, step.Env = BackendStep(r.Line.Args, r.result.Init.Providers)
	err = r.runTool(ctx, step)
	if err == nil {
		err = r.finishLock(ctx, plan.Refreshed)
	}
	if err != nil {
		return errors.Join(err, undo())
	}
	return nil
}

func (r *run) initEngine() initialise.Engine {
	// The backend that was last set up may still hold the state, until it is migrated.
	_, err := os.Stat(r.root.DataPath("terraform.tfstate"))
	hadBackend := err == nil
	return initialise.Engine{
		Pool:             r.Pool,
		Loader:           r.Loader,
		Named:            &named.Providers{},
		Upgrade:          r.flags.upgrade,
		ReadOnly:         r.flags.readOnly,
		PluginDirs:       r.flags.pluginDirs,
		SkipModules:      !r.flags.get,
		BackendFollows:   true,
		StateElsewhere:   r.flags.otherState || hadBackend,
		UpgradeStateOnly: r.release.Before(provider.Terraform, "1.15.0-0"),
	}
}

// install does tfdeps's half of init. Up to the choice of versions, a failure is
// left for the real tool to overcome or to report. A failure with a package is not.
func (r *run) install(ctx context.Context) (*initialise.Plan, error) {
	plan, err := r.initEngine().Prepare(ctx, r.root)
	if err == nil {
		err = plan.Check(ctx)
		for isRefusal(err) && skipDropped(plan, err) {
			err = plan.Check(ctx)
		}
	}
	if err != nil {
		return nil, &cannotDo{err}
	}
	r.result.Init, err = plan.Apply(ctx)
	for err != nil && skipDropped(plan, err) {
		r.result.Init, err = plan.Apply(ctx)
	}
	if errors.As(err, new(*install.LockChangeError)) {
		return nil, &cannotDo{err}
	}
	return plan, err
}

// skipDropped leaves out the locked providers that the configuration has dropped,
// if they may be the cause of err, and reports whether there were any. Such a one
// may be gone from its source, or be forbidden by now. Only the backend step can
// tell whether the state still needs it, and [run.checkTheirs] then judges it.
func skipDropped(plan *initialise.Plan, err error) bool {
	if breach, ok := errors.AsType[*verify.PolicyError](err); ok {
		return plan.SkipIfUnneeded(breach.Addr)
	}
	return !isRefusal(err) && plan.SkipUnneeded()
}
