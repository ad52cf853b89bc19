// Package lock writes a root module's locks, for several platforms, and installs nothing.
package lock

import (
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/named"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.LockOptions describes the options.
type Engine struct {
	Pool   *wiring.Pool
	Loader config.Loader
	Named  *named.Providers

	Platforms         []provider.Platform
	Providers         []string
	Upgrade           bool
	UpgradeOnly       []string
	Modules           bool
	DryRun            bool
	FilesystemMirror  string
	NetworkMirror     string
	OCIMirror         string
	ConfiguredSources bool
	UsePluginCache    bool
}

// A Result has the fields of tfdeps.LockResult, which describes them.
type Result struct {
	Dir           string
	Dialect       provider.Dialect
	Providers     []install.Provider
	Lock          *lockfile.File
	ModuleLock    *lockfile.Modules
	Changed       bool
	Changes       []lockfile.Change
	ModuleChanges []lockfile.ModuleChange
	Warnings      []string
}

// Run locks one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	mirrors := wiring.NamedMirrors(r, e.FilesystemMirror, e.NetworkMirror)
	via := wiring.Route{
		Configured:  e.ConfiguredSources,
		Only:        append(mirrors, wiring.OCIMirrors(e.OCIMirror)...),
		PluginCache: e.UsePluginCache,
	}
	if len(via.Only) > 1 || len(via.Only) > 0 && via.Configured {
		return nil, errors.New("choose one of a filesystem mirror, a network or OCI mirror and the configured sources")
	}
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	tree, err := e.Loader.Load(ctx, r, config.Mode{Upgrade: e.Upgrade && len(e.Providers) == 0, Record: e.Modules})
	if err != nil {
		return nil, err
	}
	req, err := e.request(r, tree)
	if err != nil {
		return nil, err
	}
	installer, err := e.Pool.Installer(ctx, r.Settings, via, r.Warnings)
	if err != nil {
		return nil, err
	}
	done, err := installer.Lock(ctx, req)
	if err != nil {
		return nil, err
	}
	r.Warnings.Add(done.Warnings...)

	result := describe(r, tree, done)
	switch {
	case e.DryRun:
		return result, nil
	case e.upgradesSome():
		return result, tree.WriteLocks(r.Folders, done.Lock.Update)
	}
	return result, tree.WriteLocks(r.Folders, done.Lock.Write)
}

// upgradesSome reports whether only named providers are upgraded. The other
// entries then keep their text.
func (e Engine) upgradesSome() bool { return len(e.UpgradeOnly) > 0 && !e.Upgrade }

func describe(r root.Root, tree *config.Tree, done *install.Result) *Result {
	changes := lockfile.Diff(r.Lock, done.Lock)
	var moduleChanges []lockfile.ModuleChange
	if tree.ModuleLockChanged() {
		moduleChanges = lockfile.DiffModules(tree.OldModuleLock, tree.Modules.Lock)
	}
	return &Result{
		Dir:           r.Dir,
		Dialect:       r.Dialect,
		Providers:     done.Providers,
		Lock:          done.Lock,
		ModuleLock:    tree.Modules.Lock,
		Changed:       len(changes) > 0 || tree.ModuleLockChanged(),
		Changes:       lists.OrEmpty(changes),
		ModuleChanges: lists.OrEmpty(moduleChanges),
		Warnings:      r.Warnings.List(),
	}
}
