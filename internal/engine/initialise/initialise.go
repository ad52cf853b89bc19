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

	// BackendFollows says that the real tool will read the state next, and drop the
	// lock entries that nothing needs.
	BackendFollows bool
	// StateElsewhere says that the state may not be the one that the configuration names.
	StateElsewhere bool
	// UpgradeStateOnly makes an upgrade move the providers that only the state
	// needs too, as terraform did before 1.15.
	UpgradeStateOnly bool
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
	plan, err := e.Prepare(ctx, r)
	if err != nil {
		return nil, err
	}
	return plan.Apply(ctx)
}

// A Plan is a root whose modules are installed, and whose providers are still to come.
type Plan struct {
	// Refreshed is set by Apply. It is the lock that the installer worked out, with
	// renewed constraints, which is written only if a version or a hash has changed.
	Refreshed *lockfile.File

	engine    Engine
	root      root.Root
	tree      *config.Tree
	request   install.Request
	installer *install.Installer // It is nil if there is no configuration.
}

// Prepare installs a root's modules, and works out which providers it needs.
func (e Engine) Prepare(ctx context.Context, r root.Root) (*Plan, error) {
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
	plan := &Plan{engine: e, root: r, tree: tree}
	if tree.Empty {
		if !e.BackendFollows {
			r.WarnEmpty("there is nothing to install")
		}
		return plan, nil
	}
	plan.request, err = e.request(r, tree)
	if err != nil {
		return nil, err
	}
	via := wiring.Route{Configured: true, Only: wiring.FolderMirrors(r.Folders, e.PluginDirs...), PluginCache: true}
	plan.installer, err = e.Pool.Installer(ctx, r.Settings, via, r.Warnings)
	return plan, err
}

// checkInstalled fails if a run that is to install no modules would need one.
func checkInstalled(all []modules.Module) error {
	for _, m := range all {
		if !m.NotInstalled {
			continue
		}
		state := "is not installed"
		if m.ExcludedDir != "" {
			state = "is installed with other content than the module lock or the configuration gives"
		}
		return fmt.Errorf("module %s %s, and this run is to install no modules; install them first, or let it",
			text.Line(m.Key), state)
	}
	return nil
}

// Check fails if no version can be chosen for some provider. It fetches no package.
func (p *Plan) Check(ctx context.Context) error {
	if p.installer == nil {
		return nil
	}
	_, err := p.installer.Select(ctx, p.request)
	return err
}

// unneeded returns the entries that are installed only because a state may need them.
func (p *Plan) unneeded() []provider.Addr {
	if !p.request.KeepUnused {
		return nil
	}
	return lists.Without(p.root.Lock.Addrs(), slices.Concat(p.request.Requirements.Addrs(), p.request.Skip))
}

// SkipUnneeded makes Apply leave alone the entries that only a state may need.
// It reports whether there are any.
func (p *Plan) SkipUnneeded() bool { return p.skip(p.unneeded()) }

// SkipIfUnneeded is [Plan.SkipUnneeded] for one provider.
func (p *Plan) SkipIfUnneeded(addr provider.Addr) bool {
	return slices.Contains(p.unneeded(), addr) && p.skip([]provider.Addr{addr})
}

func (p *Plan) skip(unneeded []provider.Addr) bool {
	p.request.Skip = append(p.request.Skip, unneeded...)
	p.request.UpgradeOnly = lists.Without(p.request.UpgradeOnly, unneeded)
	return len(unneeded) > 0
}

// Apply installs the providers, and writes both locks.
func (p *Plan) Apply(ctx context.Context) (*Result, error) {
	r := p.root
	result := &Result{
		Dir:       r.Dir,
		Dialect:   r.Dialect,
		Modules:   lists.OrEmpty(p.tree.Modules.Modules),
		Providers: []install.Provider{},
		Lock:      r.Lock,
	}
	if p.installer != nil {
		if err := p.installProviders(ctx, result); err != nil {
			return nil, err
		}
	}
	result.Warnings = r.Warnings.List()
	return result, nil
}

func (p *Plan) installProviders(ctx context.Context, result *Result) error {
	r := p.root
	done, err := p.installer.Install(ctx, r.DataPath(), p.request)
	if err != nil {
		return err
	}
	p.Refreshed = done.Lock
	r.Warnings.Add(done.Warnings...)
	result.Providers = done.Providers
	result.Removed = done.Removed
	result.Kept = lists.Without(p.unneeded(), done.Removed)
	if len(result.Kept) > 0 && !p.engine.BackendFollows {
		r.Warnings.Addf("The configuration does not need %s, but the state in the %q backend may, "+
			"and it cannot be read from here.", text.Join(result.Kept), cmp.Or(p.tree.Backend, "local"))
	}
	if err := savePluginPath(r.Folders, p.engine.PluginDirs); err != nil {
		return err
	}
	if p.request.ReadOnly {
		return nil
	}

	result.ModuleLockChanged = p.tree.ModuleLockChanged()
	if done.Lock.SameSelections(r.Lock) {
		return p.tree.WriteLocks(r.Folders, nil)
	}
	result.Lock = done.Lock
	result.LockChanged = true
	if p.request.KeepOthers {
		return p.tree.WriteLocks(r.Folders, done.Lock.Update)
	}
	return p.tree.WriteLocks(r.Folders, done.Lock.Write)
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
	return fsx.WriteFileUnflushed(folders.DataPath("plugin_path"), data, 0o666)
}
