package roots

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// findCalls follows f's local calls as if it were a root, past any fault. Each
// module block is followed once, which keeps a diamond of modules cheap.
func (s *search) findCalls(ctx context.Context, f *folder, d provider.Dialect) {
	root := &eval.Root{Settings: s.top.Settings, Dir: f.dir}
	root.Dialect = d
	type edge struct {
		from, to *folder
		call     *decode.Call
	}
	followed := map[edge]bool{}
	var follow func(from *eval.Scope, calls []*decode.Call, inRun bool, depth int)
	follow = func(from *eval.Scope, calls []*decode.Call, inRun bool, depth int) {
		for _, c := range calls {
			to := s.callee(ctx, from, c)
			e := edge{s.byDir[from.Dir], to, c}
			if to == nil || followed[e] || depth > limits.ModuleDepth {
				continue
			}
			followed[e] = true
			f.reaches[to] = true
			child := from.Enter(eval.Callee{Name: c.Name, Dir: to.dir, InRun: inRun})
			follow(child, s.callsOf(ctx, child), false, depth+1)
		}
	}
	scope := root.Scope()
	calls := s.callsOf(ctx, scope)
	if scope.Module == nil {
		return
	}
	f.isRoot = f.isRoot || scope.Module.Backend != nil
	follow(scope, calls, false, 0)
	tests, _, _ := root.Cache.Tests(ctx, root.Dir, root.TestDir, d)
	for _, t := range tests {
		follow(scope, t.Calls(), true, 0)
	}
}

// callsOf opens a module and returns its calls. If it has a fault they are guessed,
// so that a slip in a root does not make roots of its modules and give them lock files.
func (s *search) callsOf(ctx context.Context, scope *eval.Scope) []*decode.Call {
	err := scope.Open(ctx)
	switch {
	case scope.Module == nil:
		return nil
	case err != nil:
		return s.top.Cache.PresumedCalls(ctx, scope.Dir, scope.Module)
	}
	return scope.Module.Calls
}

// callee returns the folder of the search that c names, or nil.
func (s *search) callee(ctx context.Context, from *eval.Scope, c *decode.Call) *folder {
	source, _, err := from.Text(ctx, c.Source, "the source")
	if err != nil || !decode.IsLocal(source) {
		return nil
	}
	dir, _ := s.top.LocalDir(ctx, from.Dir, source)
	return s.byDir[dir]
}
