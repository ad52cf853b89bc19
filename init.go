package tfdeps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// InitOptions adjust [Client.Init].
type InitOptions struct {
	Inputs

	// Upgrade chooses the newest allowed version of every provider and module. In
	// the terraform dialect, a provider that only the state needs stays as locked.
	Upgrade bool
	// UpgradeOnly does so for the named providers, such as "hashicorp/aws", and
	// leaves the text of the other entries as it is.
	UpgradeOnly []string
	// ReadOnly writes no lock file, and fails if one does not fit the configuration.
	ReadOnly bool
	// Platforms are recorded in the lock, beside the installed one and those that
	// .tfdeps.hcl declares.
	Platforms []provider.Platform
	// PluginDirs are filesystem mirrors to use in place of all other sources.
	PluginDirs []string
	// SkipModules installs no module, and fails if one is not installed already.
	SkipModules bool

	// StateFile is a state whose providers are needed too, in place of the local
	// one. With another backend and no StateFile, the state cannot be read. Then
	// the lock's unused entries are kept and installed, unless Prune is set.
	StateFile string
	Prune     bool
}

// An InitResult says what [Client.Init] did.
type InitResult struct {
	// Dir is the root module's absolute path.
	Dir       string             `json:"dir"`
	Dialect   provider.Dialect   `json:"dialect"`
	Modules   []modules.Module   `json:"modules"`
	Providers []install.Provider `json:"providers"`
	// Removed are the entries that the lock no longer needs.
	Removed []provider.Addr `json:"removed,omitempty"`
	// Kept are the entries that only a state that could not be read may need.
	Kept []provider.Addr `json:"kept,omitempty"`
	// Lock is the provider lock as it now stands. It is nil if there is none.
	Lock *lockfile.File `json:"-"`
	// LockChanged and ModuleLockChanged say which files were written.
	LockChanged       bool     `json:"lock_changed"`
	ModuleLockChanged bool     `json:"module_lock_changed"`
	Warnings          []string `json:"warnings,omitempty"`
}

// Init installs the modules and providers of the root module in dir, and writes
// its lock file, as "terraform init" does. It leaves backends to the real tool.
// When all is locked and either installed or in the store, it makes no request.
func (c *Client) Init(ctx context.Context, dir string, opts InitOptions) (*InitResult, error) {
	return runOne(ctx, c, dir, opts.task(false))
}

// InitAll is [Client.Init] for many root modules. There is an outcome for each,
// in order, and the error joins theirs. A provider of UpgradeOnly that no root
// needs is an error too, though every outcome may be a success.
func (c *Client) InitAll(ctx context.Context, dirs []string, opts InitOptions) ([]Outcome[InitResult], error) {
	return runAll(ctx, c, dirs, opts.task(true), opts.UpgradeOnly...)
}

func (o InitOptions) task(many bool) task[InitResult] {
	return func(ctx context.Context, r *root) (*InitResult, error) {
		if o.ReadOnly && (o.Upgrade || len(o.UpgradeOnly) > 0) {
			return nil, errors.New("an upgrade changes the lock file, so it cannot be combined with a read-only one")
		}
		lock, err := r.readLock()
		if err != nil {
			return nil, err
		}
		l, err := r.load(ctx, o.Inputs, loading{install: !o.SkipModules, noFetch: o.SkipModules, upgrade: o.Upgrade && !o.SkipModules, readOnly: o.ReadOnly})
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(l.modules.Modules, func(m modules.Module) bool { return m.NotInstalled }); i >= 0 {
			return nil, notInstalled(l.modules.Modules[i])
		}
		result := &InitResult{Dir: r.dir, Dialect: r.dialect, Modules: orEmpty(l.modules.Modules), Providers: []install.Provider{}, Lock: lock}
		if l.Empty {
			r.warn(fmt.Sprintf("%s has no configuration files, so there is nothing to install.", r.dir))
		} else if err := r.initProviders(ctx, l, o, many, result); err != nil {
			return nil, err
		}
		result.Warnings = r.warnings
		return result, nil
	}
}

func notInstalled(m modules.Module) error {
	state := "is not installed"
	if m.ExcludedDir != "" {
		state = "is installed with other content than the module lock has"
	}
	return fmt.Errorf("module %s %s, and this run is to install no modules; install them first, or let it", text.Line(m.Key), state)
}

func (r *root) initProviders(ctx context.Context, l *loaded, o InitOptions, many bool, result *InitResult) error {
	req, err := r.initRequest(l, o, many)
	if err != nil {
		return err
	}
	in, err := r.installer(ctx, route{configured: true, only: r.folderMethods(o.PluginDirs...), pluginCache: true})
	if err != nil {
		return err
	}
	done, err := in.Install(ctx, r.path(r.dataDir), req)
	if err != nil {
		return err
	}
	r.warn(done.Warnings...)
	write := done.Lock.Write
	if len(o.UpgradeOnly) > 0 && !o.Upgrade {
		r.keepOthers(done, req.UpgradeOnly)
		write = done.Lock.Update
	}
	result.Providers, result.Removed = done.Providers, done.Removed
	if req.KeepUnused {
		result.Kept = without(r.lock.Addrs(), slices.Concat(req.Requirements.Addrs(), req.Skip, done.Removed))
	}
	if len(result.Kept) > 0 {
		r.warn(fmt.Sprintf("The configuration does not need %s, but the state in the %q backend may, and it cannot be read from here.",
			text.Join(result.Kept), cmp.Or(l.Backend, "local")))
	}
	if err := r.savePluginPath(o.PluginDirs); err != nil || o.ReadOnly {
		return err
	}
	result.ModuleLockChanged = l.moduleLockChanged()
	return r.writeLocks(l, func() error {
		if done.Lock.SameSelections(r.lock) {
			return nil
		}
		result.Lock, result.LockChanged = done.Lock, true
		return write(r.path(lockfile.Name))
	})
}

func (r *root) initRequest(l *loaded, o InitOptions, many bool) (req install.Request, err error) {
	inState, known, err := l.State(requirements.StateOptions{File: o.StateFile})
	if err != nil {
		return req, err
	}
	req = install.Request{
		Requirements: slices.Concat(l.Requirements(), inState), Lock: r.lock, Upgrade: o.Upgrade, ReadOnly: o.ReadOnly,
		Platforms: slices.Concat(r.project.Platforms, o.Platforms), KeepUnused: !known && !o.Prune,
	}
	needed := req.Requirements.Addrs()
	if req.UpgradeOnly, err = r.named(o.UpgradeOnly, req, many); err != nil {
		return req, err
	}
	overridden := slices.SortedFunc(maps.Keys(r.cli.DevOverrides), provider.Addr.Compare)
	if o.Upgrade && r.dialect == provider.Terraform {
		// Unlike tofu, it does not upgrade what it installs only for the state's sake.
		configured := without(l.Requirements().Addrs(), overridden)
		req.Upgrade, req.UpgradeOnly = false, append(req.UpgradeOnly, configured...)
	}
	if err := r.checkPolicy(needed); err != nil {
		return req, err
	}
	for _, addr := range overridden {
		r.warn(fmt.Sprintf("A development override is in effect: the real tools run %s from %s, with no check of its version or hash.", addr, r.cli.DevOverrides[addr]))
		if r.dialect == provider.Terraform && len(inState.For(addr)) == 0 {
			req.Skip = append(req.Skip, addr)
		}
	}
	return req, nil
}

// named parses the providers that an option names. Each must be one that the
// request covers, unless the job has many roots, where the others are dropped.
func (r *root) named(names []string, req install.Request, many bool) ([]provider.Addr, error) {
	addrs, err := r.parseAddrs(names)
	if err != nil {
		return nil, err
	}
	covered := req.Requirements.Addrs()
	if req.KeepUnused {
		covered = append(covered, req.Lock.Addrs()...)
	}
	missing := without(addrs, covered)
	for i, addr := range addrs {
		if !slices.Contains(missing, addr) {
			r.needed.Store(names[i], struct{}{})
		}
	}
	if len(missing) > 0 && !many {
		return nil, fmt.Errorf("%s: %w; it requires: %s", text.Join(missing), install.ErrNotRequired, text.Join(covered))
	}
	return without(addrs, missing), nil
}

// keepOthers puts back the old entries of all but the upgraded providers.
func (r *root) keepOthers(done *install.Result, upgraded []provider.Addr) {
	var behind []provider.Addr
	for _, addr := range without(r.lock.Addrs(), upgraded) {
		was := r.lock.Providers[addr]
		if now, ok := done.Lock.Providers[addr]; !ok || !slices.Equal(now.Hashes.With(), was.Hashes.With()) {
			behind = append(behind, addr)
		}
		done.Lock.Providers[addr] = was
	}
	if done.Removed = nil; len(behind) > 0 {
		r.warn(fmt.Sprintf("The entries of %s are left as they were, since they were not to be upgraded. Install again with no upgrade to bring them up to date.", text.Join(behind)))
	}
}

// savePluginPath records the folders, as the real tools do.
func (r *root) savePluginPath(dirs []string) error {
	if dirs = without(dirs, []string{""}); len(dirs) == 0 {
		return nil
	}
	data, err := json.MarshalIndent(dirs, "", "  ")
	if err != nil {
		return err
	}
	dataDir := r.path(r.dataDir)
	if err := os.MkdirAll(dataDir, 0o777); err != nil {
		return err
	}
	return fsx.WriteFileUnflushed(filepath.Join(dataDir, "plugin_path"), data, 0o644)
}

func without[T comparable](items, unwanted []T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(unwanted, item) })
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
