package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// GetOptions adjust [Client.Get].
type GetOptions struct {
	Inputs
	// Update installs the newest allowed version of every module afresh, and
	// moves the module lock if there is one.
	Update bool
}

// A GetResult says what [Client.Get] did.
type GetResult struct {
	// Dir is the root module's absolute path.
	Dir               string           `json:"dir"`
	Dialect           provider.Dialect `json:"dialect"`
	Modules           []modules.Module `json:"modules"`
	ModuleLockChanged bool             `json:"module_lock_changed"`
	Warnings          []string         `json:"warnings,omitempty"`
}

// Get installs the modules of the root module in dir, and no providers.
func (c *Client) Get(ctx context.Context, dir string, opts GetOptions) (*GetResult, error) {
	return runOne(ctx, c, dir, opts.run)
}

// GetAll is [Client.Get] for many root modules, in the manner of [Client.InitAll].
func (c *Client) GetAll(ctx context.Context, dirs []string, opts GetOptions) ([]Outcome[GetResult], error) {
	return runAll(ctx, c, dirs, opts.run)
}

func (o GetOptions) run(ctx context.Context, r *root) (*GetResult, error) {
	l, err := r.load(ctx, o.Inputs, loading{install: true, upgrade: o.Update})
	if err != nil {
		return nil, err
	}
	result := &GetResult{Dir: r.dir, Dialect: r.dialect, Modules: orEmpty(l.modules.Modules), ModuleLockChanged: l.moduleLockChanged(), Warnings: r.warnings}
	return result, r.writeLocks(l, func() error { return nil })
}
