// Package initialise installs a root module's modules and providers, and writes its locks.
package initialise

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/named"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.InitOptions describes the options.
type Engine struct {
	Pool   *wiring.Pool
	Loader config.Loader
	Named  *named.Providers

	Upgrade     bool
	UpgradeOnly []string
	ReadOnly    bool
	Platforms   []provider.Platform
	PluginDirs  []string
	SkipModules bool
	StateFile   string
	Prune       bool
}

// A Result has the fields of tfdeps.InitResult, which describes them.
type Result struct {
	Dir               string
	Dialect           provider.Dialect
	Modules           []modules.Module
	Providers         []install.Provider
	Removed           []provider.Addr
	Kept              []provider.Addr
	Lock              *lockfile.File
	LockChanged       bool
	ModuleLockChanged bool
	Warnings          []string
}

// Run initialises one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	if e.ReadOnly && (e.Upgrade || len(e.UpgradeOnly) > 0) {
		return nil, errors.New("an upgrade changes the lock file, so it cannot be combined with a read-only one")
	}
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	tree, err := e.Loader.Load(ctx, r, config.Mode{
		Install:  !e.SkipModules,
		NoFetch:  e.SkipModules,
		Upgrade:  e.Upgrade && !e.SkipModules,
		ReadOnly: e.ReadOnly,
	})
	if err != nil {
		return nil, err
	}
	if err := checkInstalled(tree.Modules.Modules); err != nil {
		return nil, err
	}
	result := &Result{
		Dir:       r.Dir,
		Dialect:   r.Dialect,
		Modules:   lists.OrEmpty(tree.Modules.Modules),
		Providers: []install.Provider{},
		Lock:      r.Lock,
	}
	if tree.Empty {
		r.Warnings.Addf("%s has no configuration files, so there is nothing to install.", r.Dir)
	} else if err := e.installProviders(ctx, r, tree, result); err != nil {
		return nil, err
	}
	result.Warnings = r.Warnings.List()
	return result, nil
}

// checkInstalled fails if a run that is to install no modules would need one.
func checkInstalled(all []modules.Module) error {
	for _, m := range all {
		if !m.NotInstalled {
			continue
		}
		state := "is not installed"
		if m.ExcludedDir != "" {
			state = "is installed with other content than the module lock has"
		}
		return fmt.Errorf("module %s %s, and this run is to install no modules; install them first, or let it",
			text.Line(m.Key), state)
	}
	return nil
}

// installProviders installs the providers, writes both locks and fills in the result.
func (e Engine) installProviders(ctx context.Context, r root.Root, tree *config.Tree, result *Result) error {
	req, err := e.request(r, tree)
	if err != nil {
		return err
	}
	via := wiring.Route{Configured: true, Only: wiring.FolderMirrors(r.Folders, e.PluginDirs...), PluginCache: true}
	installer, err := e.Pool.Installer(ctx, r.Settings, via, r.Warnings)
	if err != nil {
		return err
	}
	done, err := installer.Install(ctx, r.DataPath(), req)
	if err != nil {
		return err
	}
	r.Warnings.Add(done.Warnings...)
	result.Providers = done.Providers
	result.Removed = done.Removed
	if req.KeepUnused {
		result.Kept = lists.Without(r.Lock.Addrs(), slices.Concat(req.Requirements.Addrs(), req.Skip, done.Removed))
	}
	if len(result.Kept) > 0 {
		r.Warnings.Addf("The configuration does not need %s, but the state in the %q backend may, "+
			"and it cannot be read from here.", text.Join(result.Kept), cmp.Or(tree.Backend, "local"))
	}
	if err := savePluginPath(r.Folders, e.PluginDirs); err != nil {
		return err
	}
	if e.ReadOnly {
		return nil
	}

	result.ModuleLockChanged = tree.ModuleLockChanged()
	if done.Lock.SameSelections(r.Lock) {
		return tree.WriteLocks(r.Folders, nil)
	}
	result.Lock = done.Lock
	result.LockChanged = true
	if req.KeepOthers {
		return tree.WriteLocks(r.Folders, done.Lock.Update)
	}
	return tree.WriteLocks(r.Folders, done.Lock.Write)
}

// savePluginPath records the folders of -plugin-dir, as the real tools do.
func savePluginPath(folders root.Folders, dirs []string) error {
	dirs = lists.Without(dirs, []string{""})
	if len(dirs) == 0 {
		return nil
	}
	data, err := json.MarshalIndent(dirs, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folders.DataPath(), 0o777); err != nil {
		return err
	}
	return fsx.WriteFileUnflushed(folders.DataPath("plugin_path"), data, 0o644)
}
