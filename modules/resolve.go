package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
	"github.com/tfdeps/tfdeps/modules/internal/records"
	"github.com/tfdeps/tfdeps/requirements"
)

// A node is a call, or the root module.
type node struct {
	key    string
	source modaddr.Source
	parent *node
	depth  int
	// call is the module block, for messages.
	call Call
	// dir is the module's folder: relative to the root, or absolute.
	dir string
	// packageDir is the absolute folder of the fetched package that holds dir, if any.
	packageDir string
	// detached says that nothing is written for this call or those below it.
	detached bool
	// replaced says that a remote call's record no longer applied, so neither do those below it.
	replaced bool
	// sound is set when dir is in the job's own copy of a package, but a real tool's
	// copy of that package is installed. It is the module's folder in that copy.
	sound string
	// slot is the absolute folder in which the package that holds dir is installed, if any.
	slot string
	// unreached says that the real tools would not come to this module by its record,
	// so that the records below it describe something else.
	unreached bool

	module   Module
	entry    lockfile.Module
	mirrored MirroredPackage
}

// Resolve installs one call if need be, and returns its folder. The call's
// parent must have been resolved by the same Root.
func (r *Root) Resolve(ctx context.Context, call requirements.Call) (requirements.Resolved, error) {
	n, err := r.resolve(ctx, call)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.failed = true
		return requirements.Resolved{}, err
	}
	n.module.Key = n.key
	n.module.Source = n.source.Redacted()
	n.module.Dir = filepath.ToSlash(n.dir)
	r.nodes[n.key] = n
	resolved := requirements.Resolved{Dir: fsx.From(r.dir, n.dir), Version: n.module.Version}
	if n.source.Kind == modaddr.Local {
		return resolved, nil
	}
	resolved.Source = n.module.Source
	if n.module.Remote && n.packageDir != n.slot {
		resolved.StagedDir, resolved.InstallDir = n.packageDir, n.slot
	}
	return resolved, nil
}

func (r *Root) resolve(ctx context.Context, call requirements.Call) (*node, error) {
	n, err := r.newNode(call)
	if err != nil {
		return nil, err
	}
	if n.source.Kind == modaddr.Local {
		err = r.resolveLocal(n)
	} else {
		err = r.resolveRemote(ctx, n, call.Version)
	}
	if errors.As(err, new(*CallError)) { // It names the source itself.
		return nil, err
	}
	if err != nil {
		return nil, modaddr.WithSuggestion(fmt.Errorf("%s: %w", n.source.Redacted(), err), call.Source)
	}
	return n, nil
}

func (r *Root) newNode(call requirements.Call) (*node, error) {
	source, err := modaddr.Parse(call.Source, r.in.dialect)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	parent, same := r.nodes[call.Parent], r.nodes[call.Key]
	r.mu.Unlock()
	switch {
	case parent == nil:
		return nil, fmt.Errorf("the calling module %q has not been resolved", call.Parent)
	case same != nil && same.source != source:
		return nil, fmt.Errorf("another call has the key %q; rename one of them", call.Key)
	case parent.depth == limits.ModuleDepth:
		return nil, limits.TooMany("module calls inside one another", limits.ModuleDepth)
	case call.Version != "" && source.Kind != modaddr.Registry:
		return nil, fmt.Errorf(`%s is not a registry address, so it takes no version; `+
			`for git, add "?ref=TAG" to the source`, source.Redacted())
	}
	n := &node{key: call.Key, source: source, parent: parent, depth: parent.depth + 1, detached: parent.detached}
	n.call = Call{Key: call.Key, Source: source.Redacted(), Constraint: call.Version, File: call.File, Line: call.Line}
	return n, nil
}

// resolveLocal finds the folder of a call whose source is a local path.
func (r *Root) resolveLocal(n *node) (err error) {
	written := paths.Under(n.parent.dir, n.source.Addr)
	n.dir, err = paths.EvalLinks(r.dir, written)
	if err == nil {
		err = paths.RequireFolder(fsx.From(r.dir, n.dir))
	}
	n.packageDir = n.parent.packageDir
	if n.packageDir != "" {
		_, inside := paths.Within(n.packageDir, fsx.From(r.dir, written))
		if err == nil {
			_, inside = paths.Within(realPath(n.packageDir), fsx.From(r.dir, n.dir))
		}
		// The real tools let a module reach out of its package. No hash covers what it finds there.
		mayReachOut := err == nil && !r.locking() && !n.detached
		if !inside && !mayReachOut {
			return errors.New("the path leads out of the package that its caller came in; " +
				"call the module by an address of its own")
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no folder %s; a local path is relative to the calling module: %w",
			text.Line(written), fs.ErrNotExist)
	}
	if err != nil {
		return err
	}

	n.module.Pinned = true
	n.slot = n.parent.slot
	if n.parent.sound != "" {
		n.sound = paths.Under(n.parent.sound, n.source.Addr)
	}
	if !n.detached {
		r.ledger.Set(n.record(), r.opts.Upgrade)
	}
	if r.opts.NoWrite {
		r.compareLocalRecord(n)
	}
	return nil
}

// recordedDir returns the absolute folder that modules.json gave for a call.
func (r *Root) recordedDir(key string) string {
	return fsx.From(r.dir, filepath.FromSlash(r.ledger.Found[key].Dir))
}

// replaced reports whether the records of the calls below n no longer apply.
func (r *Root) replaced(n *node) bool {
	for ; n.source.Kind == modaddr.Local; n = n.parent {
		if r.ledger.Found[n.key].Source != n.source.String() {
			return true
		}
	}
	return n.replaced
}

func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

func (n *node) record() records.Record {
	return records.Record{
		Key: n.key, Source: n.source.String(), Version: n.module.Version, Dir: filepath.ToSlash(n.dir),
	}
}
