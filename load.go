package tfdeps

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// Inputs are what reading a configuration may need beside its files.
type Inputs struct {
	// Vars are values for variables that module sources use, as -var and
	// -var-file give them. A later one wins.
	Vars []requirements.Var
	// TestDir is the folder of test files. The default is "tests".
	TestDir string
}

// A loading says how a job treats modules while it reads a configuration.
type loading struct {
	install  bool // write to the data folder; otherwise nothing in the root is touched
	upgrade  bool
	record   bool // work out a module lock even if there is none yet
	readOnly bool
	noFetch  bool
}

// loaded is a root's configuration, with all its modules.
type loaded struct {
	*requirements.Config
	modules    *modules.Result
	moduleLock *lockfile.Modules // as it was; nil if there is none
}

type fetcherKey struct {
	dialect provider.Dialect
	offline bool
}

func (r *root) load(ctx context.Context, inputs Inputs, how loading) (*loaded, error) {
	lock, err := lockfile.ReadModules(r.path(lockfile.ModulesName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	fetcher, err := r.moduleInstaller(ctx, r.opts.Offline || how.noFetch)
	if err != nil {
		return nil, err
	}
	// An upgrade that is neither installed nor locked would only mislead.
	upgrade := how.upgrade && (how.install || how.record || lock != nil)
	resolver, err := fetcher.Open(r.dir, modules.RootOptions{
		DataDir: r.dataDir, Upgrade: upgrade, Lock: lock, Record: how.record, ReadOnly: how.readOnly, NoWrite: !how.install,
	})
	if err != nil {
		return nil, err
	}
	config, loadErr := requirements.Load(ctx, r.dir, requirements.Options{
		Dialect: r.dialect, Env: r.env, DataDir: r.dataDir, TestDir: inputs.TestDir, Vars: inputs.Vars, Resolver: resolver, Cache: &r.parsed,
	})
	installed, err := resolver.Finish()
	if loadErr != nil {
		return nil, loadErr
	}
	if err != nil {
		return nil, err
	}
	r.warn(config.Warnings...)
	r.warn(installed.Warnings...)
	return &loaded{config, installed, lock}, nil
}

func (r *root) moduleInstaller(ctx context.Context, offline bool) (*modules.Installer, error) {
	return r.fetchers.Do(ctx, fetcherKey{r.dialect, offline}, func() (*modules.Installer, error) {
		reg, err := r.registry(ctx)
		if err != nil {
			return nil, err
		}
		in := modules.New(modules.Options{
			Dialect: r.dialect, Registry: reg, HTTPClient: r.opts.HTTPClient, Credentials: r.credentials(), Env: r.env,
			Fetchers: r.moduleFetchers(), StoreDir: r.opts.CacheDir, Scope: r.opts.Scope, Offline: offline,
			Retries: r.cli.Retries, Timeout: r.cli.Timeout, Interactive: r.opts.Interactive, Progress: r.report, Logger: r.opts.Logger,
		})
		r.closeLater(in)
		return in, nil
	})
}

// moduleLockChanged reports whether the module lock must be written.
func (l *loaded) moduleLockChanged() bool {
	return l.modules.Lock != nil && !l.Empty && (l.modules.LockChanged || l.moduleLock == nil)
}

// writeLocks saves the module lock if it changed, and calls writeProviders. If
// either fails, both files are as they were.
func (r *root) writeLocks(l *loaded, writeProviders func() error) error {
	if !l.moduleLockChanged() {
		return writeProviders()
	}
	path := r.path(lockfile.ModulesName)
	undo, err := snapshot(path)
	if err != nil {
		return err
	}
	if err := l.modules.Lock.Write(path); err != nil {
		return err
	}
	if err := writeProviders(); err != nil {
		return errors.Join(err, undo())
	}
	return nil
}

// snapshot returns a function that puts a file back as it is now.
func snapshot(path string) (undo func() error, err error) {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return func() error { return os.Remove(path) }, nil
	} else if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(target)
	return func() error { return fsx.WriteFile(target, data, 0o644) }, err
}
