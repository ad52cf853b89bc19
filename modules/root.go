package modules

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/records"
	"github.com/tfdeps/tfdeps/modules/internal/workspace"
)

// RootOptions configure a [Root]. The zero value installs as the real tools do.
type RootOptions struct {
	// DataDir is as TF_DATA_DIR: ".terraform" by default, and relative to the root.
	DataDir string
	// Upgrade chooses every version and commit anew, whatever is installed or locked.
	Upgrade bool
	// Lock is the module lock to enforce, or nil if the root has none. It is not changed.
	Lock *lockfile.Modules
	// Record works out a module lock even if Lock is nil. A folder that differs
	// from a package that is being locked for the first time then gives a warning
	// rather than an error.
	Record bool
	// ReadOnly turns any change to the module lock into [ErrReadOnly].
	ReadOnly bool
	// NoWrite touches nothing in the root or its data directory. What is not
	// installed is read from a folder that lasts until [Installer.Close].
	NoWrite bool
	// Confirm, with NoWrite, also checks what the module lock does not record: the
	// folder that a registry picks within a package, which may take a request, and
	// the link to a module that is named by an absolute path. Any file that was added
	// to a locked module's folder then counts as an edit.
	Confirm bool
	// Rules, if set, say which calls are accepted, and which versions may be chosen.
	Rules *Rules
	// MirrorTo, if set, is the folder of a mirror. Each remote call's package is copied
	// there, once the lock has admitted it. An installed folder never stands in for it.
	MirrorTo string
}

// A Root installs the calls of one root module. It is a [requirements.Resolver]
// for one Load, and is safe for concurrent use.
//
// Roots that install into one data directory take turns, in one process or many.
// A turn lasts from the first remote call to [Root.Finish].
type Root struct {
	in   *Installer
	opts RootOptions
	dir  string // absolute, without links
	// modulesDir is as modules.json spells it: relative to dir, or absolute.
	modulesDir string
	ledger     *records.Ledger
	staging    workspace.Workspace
	claimed    memo.Map[struct{}, struct{}]
	borrowed   memo.Map[hashes.Hash, *fetch.Package]
	lockedKeys func() map[hashes.Hash][]string

	mu       sync.Mutex
	nodes    map[string]*node
	warnings []string
	failed   bool
}

// A Module is one call that was resolved.
type Module struct {
	// Key is the names of the calls from the root down, joined by dots.
	Key string `json:"key"`
	// Source is the normal form of the address, without secrets.
	Source string `json:"source"`
	// Version is set for a registry module.
	Version string `json:"version,omitempty"`
	// Commit is set if the package has one, and was locked or obtained in this job.
	Commit string `json:"commit,omitempty"`
	// Dir is the module's folder as modules.json gives it: relative to the root, or absolute.
	Dir string `json:"dir"`
	// Fetched says that the package was not installed already. It may have come from the store.
	Fetched bool `json:"fetched"`
	// Remote is false for a local path and for a folder named by an absolute one.
	Remote bool `json:"remote"`
	// Pinned says that another release cannot be chosen without a diff: the call is
	// not remote, is in the lock that was given, or names a commit, a digest, a
	// SHA-2 checksum or one exact version.
	Pinned bool `json:"pinned"`
	// NotInstalled says that the data directory does not lead the real tools to this
	// module. It is set only with [RootOptions.NoWrite].
	NotInstalled bool `json:"not_installed,omitempty"`
	// ExcludedDir is then the absolute folder that they would run in its place, if
	// the module lock or the configuration excludes that.
	ExcludedDir string `json:"excluded_dir,omitempty"`
}

// A Result says what a [Root] did.
type Result struct {
	// Modules are sorted by key.
	Modules []Module `json:"modules"`
	// Lock is the module lock for these calls, for the caller to write. It is nil
	// unless [RootOptions] has Lock or Record, and if any call failed.
	Lock *lockfile.Modules `json:"lock,omitempty"`
	// LockChanged says that Lock differs from the one given, or that none was.
	LockChanged bool     `json:"lock_changed"`
	Warnings    []string `json:"warnings,omitempty"`
	// Mirrored has the package of each remote call, if [RootOptions.MirrorTo] is set.
	Mirrored []MirroredPackage `json:"mirrored,omitempty"`
}

// Open prepares to install the modules of the root module in dir. It reads
// modules.json and writes nothing. Call [Root.Finish] when done.
func (in *Installer) Open(dir string, opts RootOptions) (*Root, error) {
	dir, err := physicalPath(dir)
	if err == nil && opts.MirrorTo != "" {
		opts.MirrorTo, err = filepath.Abs(opts.MirrorTo)
	}
	if err != nil {
		return nil, err
	}
	r := &Root{
		in: in, opts: opts, dir: dir,
		modulesDir: filepath.Join(cmp.Or(opts.DataDir, ".terraform"), "modules"),
		nodes:      map[string]*node{"": {dir: ".", detached: opts.NoWrite}},
	}
	r.lockedKeys = sync.OnceValue(func() map[hashes.Hash][]string { return keysByHash(opts.Lock) })
	if r.ledger, err = records.Open(fsx.From(dir, r.modulesDir), in.dialect); err != nil {
		return nil, err
	}
	if !opts.NoWrite {
		if err := r.checkManifest(); err != nil {
			return nil, err
		}
		fsx.Sweep(r.ledger.Dir)
	}
	r.staging.Stage = func() (string, func(), error) { return fsx.Stage(r.ledger.Dir) }
	return r, nil
}

// physicalPath returns a folder's absolute path, without symbolic links.
func physicalPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Finish writes modules.json if it has changed. Call it after a failed Load too,
// so that the records match the disk. The result is never nil, but then covers
// only the calls that were reached: do not write its lock, and report the Load's
// error in preference to this one.
func (r *Root) Finish() (*Result, error) {
	defer r.in.claims.release(r)
	r.staging.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	result := &Result{Warnings: slices.Compact(slices.Sorted(slices.Values(r.warnings)))}
	lock := &lockfile.Modules{Calls: map[string]lockfile.Module{}}
	for _, key := range slices.Sorted(maps.Keys(r.nodes))[1:] { // The root's key is first.
		n := r.nodes[key]
		result.Modules = append(result.Modules, n.module)
		if n.mirrored.Hash != "" {
			result.Mirrored = append(result.Mirrored, n.mirrored)
		}
		if n.entry.Hash != "" {
			lock.Calls[key] = n.entry
		}
	}
	if !r.opts.NoWrite {
		if err := r.ledger.Save(); err != nil {
			return result, err
		}
	}
	if !r.locking() || r.failed {
		return result, nil
	}
	changed := r.opts.Lock == nil || !maps.Equal(lock.Calls, r.opts.Lock.Calls)
	if changed && r.opts.ReadOnly {
		return result, r.staleLockError(lock)
	}
	result.Lock = lock
	result.LockChanged = changed
	return result, nil
}

func (r *Root) staleLockError(lock *lockfile.Modules) error {
	if r.opts.Lock == nil {
		return fmt.Errorf("%w, and there is none yet", ErrReadOnly)
	}
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(r.opts.Lock.Calls)), func(key string) bool {
		return lock.Calls[key] != lockfile.Module{}
	})
	return fmt.Errorf("%w, but has calls that the configuration no longer makes: %s. "+
		"Update the lock and commit it", ErrReadOnly, text.Line(strings.Join(removed, ", ")))
}

// locking reports whether the run enforces or records a module lock.
func (r *Root) locking() bool { return r.opts.Lock != nil || r.opts.Record }

func (r *Root) warn(key, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, text.Line("module "+key+": "+fmt.Sprintf(format, args...)))
}
