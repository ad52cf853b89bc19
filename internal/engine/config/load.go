// Package config reads a root module's configuration together with the modules
// that it calls, and keeps the module lock in step. Every engine starts here.
package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A Loader reads configurations for one job.
type Loader struct {
	Pool *wiring.Pool
	// Options have the job's environment, variables and cache of parsed files.
	// Load fills in what depends on the root.
	Options requirements.Options
}

// A Mode says how modules are treated. The zero value fetches what is not
// installed, to read it, and writes nothing in the root.
type Mode struct {
	// Install puts the modules in the data folder.
	Install bool
	// Upgrade chooses the newest allowed version of each.
	Upgrade bool
	// Record works out a module lock even if there is none yet.
	Record bool
	// ReadOnly fails if the module lock does not fit the configuration.
	ReadOnly bool
	// NoFetch makes no request.
	NoFetch bool
	// Confirm is as in [modules.RootOptions].
	Confirm bool
	// Steer, if set, may change the source or the version of each call before it is resolved.
	Steer func(context.Context, requirements.Call) (requirements.Call, error)
	// Around, if set, returns the resolver to use in place of the one that it is given.
	Around func(requirements.Resolver) requirements.Resolver
	// Unlock has the keys of calls whose entries in the module lock do not hold.
	Unlock []string
	// Report is as in [modules.Rules].
	Report func(*modules.CallError)
	// MirrorTo is as in [modules.RootOptions].
	MirrorTo string
}

// A steered resolver applies [Mode.Steer].
type steered struct {
	next  requirements.Resolver
	steer func(context.Context, requirements.Call) (requirements.Call, error)
}

func (s steered) Resolve(ctx context.Context, call requirements.Call) (requirements.Resolved, error) {
	call, err := s.steer(ctx, call)
	if err != nil {
		return requirements.Resolved{}, err
	}
	return s.next.Resolve(ctx, call)
}

// without returns a module lock, which may be nil, without some of its entries.
func without(lock *lockfile.Modules, keys []string) *lockfile.Modules {
	if lock == nil || len(keys) == 0 {
		return lock
	}
	calls := maps.Clone(lock.Calls)
	for _, key := range keys {
		delete(calls, key)
	}
	return &lockfile.Modules{Calls: calls}
}

// A Tree is a root's configuration, with all its modules.
type Tree struct {
	*requirements.Config
	// Modules has the outcome for each call, and the new module lock.
	Modules *modules.Result
	// OldModuleLock is the module lock as the job found it, or nil if there is none.
	OldModuleLock *lockfile.Modules

	unread provider.Requirements // These are set only for a partial root.
}

// Load reads the root's configuration, and adds its warnings to the root's.
func (l Loader) Load(ctx context.Context, r root.Root, mode Mode) (*Tree, error) {
	ctx = trace.WithRoot(ctx, r.Dir)
	if mode.Record && r.NoUnit != nil {
		return nil, fmt.Errorf("there is no place for a module lock: %w", r.NoUnit)
	}
	lock, err := lockfile.ReadModules(r.ModuleLockPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	installer, err := l.Pool.ModuleInstaller(ctx, r.Settings, mode.NoFetch)
	if err != nil {
		return nil, err
	}
	// An upgrade that is neither installed nor locked would only mislead.
	upgradeLasts := mode.Install || mode.Record || lock != nil || mode.MirrorTo != ""
	resolver, err := installer.Open(r.Dir, modules.RootOptions{
		DataDir:  r.DataDir,
		Lock:     without(lock, mode.Unlock),
		Upgrade:  mode.Upgrade && upgradeLasts,
		Record:   mode.Record,
		ReadOnly: mode.ReadOnly,
		NoWrite:  !mode.Install,
		Confirm:  mode.Confirm,
		MirrorTo: mode.MirrorTo,
		Rules: &modules.Rules{
			Policies: r.ModulePolicies(),
			Admit:    l.Pool.AdmitModules(r.Settings),
			Report:   mode.Report,
		},
	})
	if err != nil {
		return nil, err
	}

	opts := r.Apply(l.Options)
	opts.Resolver = resolver
	if mode.Steer != nil {
		opts.Resolver = steered{opts.Resolver, mode.Steer}
	}
	if mode.Around != nil {
		opts.Resolver = mode.Around(opts.Resolver)
	}
	config, loadErr := requirements.Load(ctx, r.Dir, opts)
	installed, finishErr := resolver.Finish()
	if loadErr != nil {
		return nil, loadErr
	}
	// Once every call has loaded, a read-only lock can only fail for the calls that were not seen.
	keepsCalls := r.Partial && lock != nil
	isExcused := keepsCalls && errors.Is(finishErr, modules.ErrReadOnly)
	if finishErr != nil && !isExcused {
		return nil, finishErr
	}
	if keepsCalls {
		keepUnreadCalls(installed, lock)
	}
	r.Warnings.Add(config.Warnings...)
	r.Warnings.Add(installed.Warnings...)
	tree := &Tree{Config: config, Modules: installed, OldModuleLock: lock}
	if r.Partial {
		tree.unread = unreadRequirements(r)
	}
	return tree, nil
}

// LoadBesideLock is Load for a job that writes nothing, and that can go by the
// provider lock where there is no configuration. One of the two must exist.
func (l Loader) LoadBesideLock(ctx context.Context, r root.Root) (*Tree, error) {
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	tree, err := l.Load(ctx, r, Mode{})
	if err != nil {
		return nil, err
	}
	if tree.Empty && r.Lock == nil {
		return nil, fmt.Errorf("%s has neither a configuration nor a lock file; name the folder of a root module", r.Dir)
	}
	return tree, nil
}
