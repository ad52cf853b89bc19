// Package get installs a root module's modules, and no providers.
package get

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.GetOptions describes the option.
type Engine struct {
	Loader config.Loader
	Update bool
}

// A Result has the fields of tfdeps.GetResult, which describes them.
type Result struct {
	Dir               string
	Dialect           provider.Dialect
	Modules           []modules.Module
	ModuleLockChanged bool
	Warnings          []string
}

// Run installs the modules of one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	tree, err := e.Loader.Load(ctx, r, config.Mode{Install: true, Upgrade: e.Update})
	if err != nil {
		return nil, err
	}
	result := &Result{
		Dir:               r.Dir,
		Dialect:           r.Dialect,
		Modules:           lists.OrEmpty(tree.Modules.Modules),
		ModuleLockChanged: tree.ModuleLockChanged(),
		Warnings:          r.Warnings.List(),
	}
	return result, tree.WriteLocks(r.Folders, nil)
}
