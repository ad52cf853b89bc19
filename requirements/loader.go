package requirements

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A loader holds what the modules of one configuration share.
type loader struct {
	Options
	root    string // absolute, with no symbolic links
	lenient bool   // any variable may be used, whatever the dialect

	fetched memo.Map[moduleKey, *module] // folders that a Resolver filled
	links   memo.Map[string, string]     // folders without their symbolic links
	calls   atomic.Int64
	notes   []warning // of the root's tests

	evaluating sync.Mutex // guards every scope, and inputs
	inputs     map[string]input
}

func newLoader(dir string, opts Options) (*loader, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	root, err := physical(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", text.Line(dir), withoutPath(err))
	}
	return &loader{Options: opts, root: root}, nil
}

// relative returns a path as seen from the root module, where it can be.
func (l *loader) relative(path string) string {
	if rel, err := filepath.Rel(l.root, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// open reads the module in s.dir, and returns its first fault if it has one. Even
// then s has a module, unless the folder could not be listed.
func (s *scope) open(ctx context.Context, values bool) error {
	modules := &s.Cache.modules
	if s.remote {
		modules = &s.fetched
	}
	key := moduleKey{s.dir, s.Dialect, values}
	m, err := modules.Do(ctx, key, func() (*module, error) { return s.Cache.readModule(ctx, key) })
	if err != nil {
		return fmt.Errorf("cannot read the folder %s: %w", text.Line(s.dir), withoutPath(err))
	}
	if s.module == nil {
		s.module = m
	}
	if m.hasValues {
		s.declared = m
	}
	return locate(s.path, m.err)
}

func (l *loader) newScope(dir string, caller *scope, name string) *scope {
	return &scope{loader: l, dir: dir, path: l.relative(dir), caller: caller, name: name}
}

// openRoot reads the root module and its test files.
func (l *loader) openRoot(ctx context.Context) (root *node, empty bool, err error) {
	root = &node{Module: &Module{Dir: l.root}, scope: l.newScope(l.root, nil, "")}
	if err := root.scope.open(ctx, len(l.Vars) > 0); err != nil {
		return nil, false, err
	}
	m := root.scope.module
	root.Providers = requirementsOf(m.needs, "", ".")
	if m.empty && l.isTofu() {
		return root, true, nil
	}
	tests, err := l.readTests(ctx)
	if err != nil {
		return nil, false, err
	}
	if m.empty && len(tests) == 0 {
		return root, true, nil
	}
	for _, test := range tests {
		if err := l.addTest(root, test); err != nil {
			return nil, false, err
		}
	}
	return root, false, root.scope.checkInputs(ctx)
}

// warnings returns those of each folder once, in the order of the tree.
func (l *loader) warnings(root *node) []string {
	var all []string
	add := func(dir string, warnings []warning) {
		for _, w := range warnings {
			all = append(all, fmt.Sprintf("%s: %s", w.in(dir), w.message))
		}
	}
	seen := map[*module]bool{}
	root.visit(func(n *node) {
		if n.scope != nil && !seen[n.scope.module] {
			seen[n.scope.module] = true
			add(n.scope.path, n.scope.module.warnings)
		}
	})
	add(".", l.notes)
	return all
}
