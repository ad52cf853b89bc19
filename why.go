package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/engine/why"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// WhyOptions adjust [Client.Why].
type WhyOptions struct {
	Inputs
	// Provider is the one to explain, such as "hashicorp/aws". It is required. It may also be
	// a module's source, which matches any subdirectory and any ref unless it gives one.
	Provider string
	// StateFile is a state to read in place of the local one.
	StateFile string
}

// A WhyResult says who asks for a provider or a module.
type WhyResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Addr is zero for a module.
	Addr provider.Addr `json:"address,omitzero"`
	// Locked is zero if the lock has no entry.
	Locked provider.Version `json:"locked,omitzero"`
	// Constraints pools those of all Requirements.
	Constraints  provider.Constraints  `json:"constraints,omitzero"`
	Requirements provider.Requirements `json:"requirements"`
	// Module is the source that was asked about, without secrets, and Calls are the blocks
	// that call it. Neither is set for a provider.
	Module   string         `json:"module,omitempty"`
	Calls    []modules.Call `json:"calls,omitzero"`
	Warnings []string       `json:"warnings,omitempty"`
}

// Why finds each module, file and line of the root module in dir that asks for
// a provider or calls a module. If it is neither required nor locked, the error wraps
// [install.ErrNotRequired]. Nothing in the root module is written.
func (c *Client) Why(ctx context.Context, dir string, opts WhyOptions) (*WhyResult, error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j, false))
}

// WhyAll is [Client.Why] for many root modules, in the manner of
// [Client.InitAll]. A root that does not need the provider is no error.
func (c *Client) WhyAll(ctx context.Context, dirs []string, opts WhyOptions) ([]Outcome[WhyResult], error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j, true))
}

func (o WhyOptions) task(j *job, manyRoots bool) task[WhyResult] {
	engine := why.Engine{Loader: j.loader, ManyRoots: manyRoots, Provider: o.Provider, StateFile: o.StateFile}
	return func(ctx context.Context, r root.Root) (*WhyResult, error) {
		result, err := engine.Run(ctx, r)
		return (*WhyResult)(result), err
	}
}
