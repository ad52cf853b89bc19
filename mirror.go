package tfdeps

import (
	"cmp"
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/internal/engine/mirroring"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// MirrorOptions adjust [Client.Mirror].
type MirrorOptions struct {
	Inputs
	// Platforms are those to mirror. The default is those that .tfdeps.hcl
	// declares, and with none the Client's platform.
	Platforms []provider.Platform
	// IgnoreLock takes the newest allowed versions, whatever the lock says.
	IgnoreLock bool
	// ConfiguredSources follows the CLI configuration, as Init does, in place of
	// each provider's own registry.
	ConfiguredSources bool
	// Modules also copies every remote module, at any depth, for [Options.ModuleMirror].
	// The target must be a folder.
	Modules bool
}

// A MirrorResult says what [Client.Mirror] did.
type MirrorResult struct {
	// Roots has an outcome for each root module.
	Roots []Outcome[MirroredRoot] `json:"-"`
	// Packages has each package once, however many roots need it.
	Packages []mirror.WrittenPackage `json:"packages"`
	Warnings []string                `json:"warnings,omitempty"`
	// Modules has each module package once, if [MirrorOptions.Modules] is set.
	Modules []modules.MirroredPackage `json:"modules,omitempty"`
}

// A MirroredRoot says what was mirrored for one root module.
type MirroredRoot struct {
	// Dir is the root module's absolute path.
	Dir      string                    `json:"dir"`
	Dialect  provider.Dialect          `json:"dialect"`
	Packages []provider.Ref            `json:"packages"`
	Warnings []string                  `json:"warnings,omitempty"`
	Modules  []modules.MirroredPackage `json:"modules,omitempty"`
}

// Mirror copies the providers of the root modules in dirs to target, as
// "terraform providers mirror" does, and checks them against each root's lock.
// Dirs is as for [Client.InitAll], and nothing in a root is written.
//
// The target is a folder, relative to the starting folder, or a template of OCI
// repositories such as "oci://example.com/providers/${namespace}/${type}".
// Mirror goes on past a root or a package that fails, so with an error there may
// be a result too.
func (c *Client) Mirror(ctx context.Context, target string, dirs []string, opts MirrorOptions) (*MirrorResult, error) {
	to, err := mirroring.ParseTarget(c.roots.StartDir, target)
	if err != nil {
		return nil, err
	}
	j := c.newJob(opts.Inputs)
	defer j.close()
	engine := mirroring.Engine{
		Pool:              j.pool,
		Loader:            j.loader,
		Platforms:         opts.Platforms,
		IgnoreLock:        opts.IgnoreLock,
		ConfiguredSources: opts.ConfiguredSources,
	}
	if opts.Modules {
		if engine.ModulesTo, err = to.ModuleFolder(); err != nil {
			return nil, err
		}
	}
	planned, err := runAll(ctx, j, dirs, engine.Plan)
	if len(planned) == 0 && err != nil {
		return nil, err
	}
	var plans []*mirroring.Plan
	var mirrored []modules.MirroredPackage
	for _, o := range planned {
		if o.Err == nil {
			plans = append(plans, o.Result)
			mirrored = append(mirrored, o.Result.Modules...)
		}
	}
	written, err := engine.Write(ctx, to, plans)

	result := &MirrorResult{Packages: written.Packages, Warnings: written.Warnings}
	result.Modules = mirroring.Distinct(mirrored)
	for _, o := range planned {
		outcome := Outcome[MirroredRoot]{Dir: o.Dir, Err: cmp.Or(o.Err, written.Failed[o.Result])}
		if outcome.Err == nil {
			outcome.Result = newMirroredRoot(o.Result)
		}
		result.Roots = append(result.Roots, outcome)
	}
	if len(result.Roots) == 1 {
		return result, errors.Join(result.Roots[0].Err, err)
	}
	return result, errors.Join(joinOutcomes(ctx, result.Roots), err)
}

func newMirroredRoot(plan *mirroring.Plan) *MirroredRoot {
	r := plan.Root
	packages := lists.Map(plan.Wants, func(w mirror.Want) provider.Ref { return w.Ref })
	return &MirroredRoot{
		Dir: r.Dir, Dialect: r.Dialect, Packages: packages, Modules: plan.Modules, Warnings: r.Warnings.List(),
	}
}
