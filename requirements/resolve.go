package requirements

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

const (
	maxResolving = 64 // goroutines of one Load
	maxErrors    = 100
)

// A resolution hands the calls of one tree to the Resolver.
type resolution struct {
	*loader
	slots chan struct{}
	wait  sync.WaitGroup
	stop  context.CancelCauseFunc
	runs  map[string]*node // by key
}

// complete builds the tree below root.
func (l *loader) complete(ctx context.Context, root *node) error {
	if err := l.expand(ctx, root); err != nil {
		return publicError(err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &resolution{loader: l, slots: make(chan struct{}, maxResolving), stop: stop, runs: map[string]*node{}}
	root.visit(func(n *node) {
		if n.isRun && r.runs[n.Key] == nil {
			r.runs[n.Key] = n
		}
	})
	r.resolveChildren(ctx, root)
	r.wait.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.faults(root)
}

func (r *resolution) resolveChildren(ctx context.Context, n *node) {
	for _, child := range n.children {
		select {
		case r.slots <- struct{}{}:
			r.wait.Go(func() {
				r.resolve(ctx, child)
				<-r.slots
			})
		default:
			r.resolve(ctx, child)
		}
	}
}

func (r *resolution) resolve(ctx context.Context, n *node) {
	sourceFailed := n.call != nil && n.Source == ""
	if ctx.Err() != nil || sourceFailed {
		return
	}
	if n.call != nil {
		if err := r.locate(ctx, n); err != nil {
			n.err = err
			n.children = nil
		}
		if r.calls.Load() > limits.ModuleCalls {
			r.stop(tooManyCalls())
		}
	}
	r.resolveChildren(ctx, n)
}

// locate asks the Resolver where n is, and reads it unless that was done already.
func (r *resolution) locate(ctx context.Context, n *node) error {
	if run := r.runs[n.Key]; run != nil && run != n {
		return n.errorf("it would be installed under the same key as the run at %s; rename one of them", run.at)
	}
	if r.resolver == nil {
		if !decode.IsLocal(n.Source) {
			return n.errorf("the source is not a local path, and there is no resolver to fetch it; " +
				"a local path starts with ./ or ../")
		}
		return nil
	}
	resolved, err := r.resolver.Resolve(ctx, Call{
		Key: n.Key, Source: n.Source, Version: n.constraint,
		Parent: n.caller.Key, Dir: n.caller.Dir, File: n.at.File, Line: n.at.Line,
	})
	if err != nil {
		return n.errorf("%w", err)
	}
	if resolved.Unread && !decode.IsLocal(n.Source) {
		return nil
	}
	if !filepath.IsAbs(resolved.Dir) {
		return n.errorf("the resolver gave %q, which is not an absolute path", resolved.Dir)
	}
	n.Dir, n.Version = resolved.Dir, resolved.Version
	n.origin = r.originOf(resolved, n.caller.origin)
	if n.scope != nil && n.scope.Dir == n.Dir {
		return nil
	}
	dir, err := r.root.Disk.FollowLinks(n.Dir)
	switch {
	case err != nil:
		return n.errorf("cannot read the folder %q: %w", r.root.Relative(n.Dir), disk.WithoutPath(err))
	case n.scope != nil && n.scope.Dir == dir:
		return nil
	}
	return r.enter(ctx, n, dir)
}

// faults joins the errors in a tree. A broken module that is called many times
// is reported once.
func (l *loader) faults(root *node) error {
	var errs []error
	seen := map[string]bool{}
	root.visit(func(n *node) {
		if n.err != nil && l.mayQuoteOutside(n) {
			n.err = eval.Conceal("the module call has failed", n.err)
		}
		if n.err != nil && !seen[n.err.Error()] {
			seen[n.err.Error()] = true
			errs = append(errs, n.origin.showError(publicError(n.err)))
		}
	})
	if len(errs) > maxErrors {
		errs = append(errs[:maxErrors], fmt.Errorf("and %d more errors", len(errs)-maxErrors))
	}
	return errors.Join(errs...)
}
