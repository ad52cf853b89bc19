package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/engine/get"
	"github.com/tfdeps/tfdeps/internal/root"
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
	j := c.newJob(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j))
}

// GetAll is [Client.Get] for many root modules, in the manner of [Client.InitAll].
func (c *Client) GetAll(ctx context.Context, dirs []string, opts GetOptions) ([]Outcome[GetResult], error) {
	j := c.newJob(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j))
}

func (o GetOptions) task(j *job) task[GetResult] {
	engine := get.Engine{Loader: j.loader, Update: o.Update}
	return func(ctx context.Context, r root.Root) (*GetResult, error) {
		result, err := engine.Run(ctx, r)
		return (*GetResult)(result), err
	}
}
