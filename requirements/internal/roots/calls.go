package roots

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// findCalls notes the folders of the search that f would call if it were a root.
func (s *search) findCalls(ctx context.Context, f *folder, d provider.Dialect) {
	root := &eval.Root{Settings: s.top.Settings, Dir: f.dir}
	root.Dialect = d
	module := followCalls(ctx, root, s.top, func(c call) bool {
		to := s.byDir[c.dir]
		if to != nil {
			f.reaches[to] = true
		}
		return to != nil
	})
	f.isRoot = f.isRoot || module != nil && module.Backend != nil
}

// A call is a module block whose source is a local path, or may be.
type call struct {
	// unknown says that the source cannot be computed. The paths are then empty.
	unknown bool
	// written is the absolute path that the source spells, and dir is that path
	// without symbolic links. The folder may not exist.
	written, dir string
}

// followCalls visits the local calls of a root and its tests, past any fault, and
// enters those for which visit returns true. Each module block is followed once,
// which keeps a diamond of modules cheap. The Root called links resolves symbolic
// links, and remembers them. The result is nil if the root cannot be listed.
func followCalls(ctx context.Context, root, links *eval.Root, visit func(call) bool) *decode.Module {
	type edge struct {
		from, to string
		block    *decode.Call
	}
	followed := map[edge]bool{}
	var follow func(from *eval.Scope, blocks []*decode.Call, inRun bool, depth int)
	follow = func(from *eval.Scope, blocks []*decode.Call, inRun bool, depth int) {
		for _, block := range blocks {
			c, isLocal := callee(ctx, links, from, block)
			e := edge{from.Dir, c.written, block}
			if !isLocal || followed[e] || depth > limits.ModuleDepth {
				continue
			}
			followed[e] = true
			if visit(c) && !c.unknown {
				child := from.Enter(eval.Callee{Name: block.Name, Dir: c.dir, InRun: inRun})
				follow(child, callsOf(ctx, root.Cache, child), false, depth+1)
			}
		}
	}
	scope := root.Scope()
	blocks := callsOf(ctx, root.Cache, scope)
	if scope.Module == nil {
		return nil
	}
	follow(scope, blocks, false, 0)
	tests, _, _ := root.Cache.Tests(ctx, root.Dir, root.TestDir, root.Dialect)
	for _, t := range tests {
		follow(scope, t.Calls(), true, 0)
	}
	return scope.Module
}

// callsOf opens a module and returns its calls. If it has a fault they are guessed,
// so that a slip in a root does not make roots of its modules and give them lock files.
func callsOf(ctx context.Context, cache *decode.Cache, scope *eval.Scope) []*decode.Call {
	err := scope.Open(ctx)
	switch {
	case scope.Module == nil:
		return nil
	case err != nil:
		return cache.PresumedCalls(ctx, scope.Dir, scope.Module)
	}
	return scope.Module.Calls
}

// callee returns where a module block leads, and whether that may be a local folder.
func callee(ctx context.Context, links *eval.Root, from *eval.Scope, block *decode.Call) (call, bool) {
	source, _, err := from.Text(ctx, block.Source, "the source")
	if err != nil {
		return call{unknown: true}, true
	}
	if !decode.IsLocal(source) {
		return call{}, false
	}
	c := call{written: filepath.Join(from.Dir, strings.ReplaceAll(source, `\`, "/"))}
	c.dir, err = links.LocalDir(ctx, from.Dir, source)
	if err != nil {
		c.dir = fsx.Resolve(c.written)
	}
	return c, true
}
