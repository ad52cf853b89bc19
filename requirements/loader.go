package requirements

import (
	"context"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A loader builds the tree of one configuration.
type loader struct {
	root     *eval.Root
	resolver Resolver
	calls    atomic.Int64    // how many have been followed
	notes    []place.Warning // of the root's tests
}

func newLoader(dir string, opts Options) (*loader, error) {
	settings, err := opts.settings()
	if err != nil {
		return nil, err
	}
	root, err := eval.NewRoot(dir, settings)
	if err != nil {
		return nil, err
	}
	return &loader{root: root, resolver: opts.Resolver}, nil
}

// openRoot reads the root module and its test files.
func (l *loader) openRoot(ctx context.Context) (root *node, empty bool, err error) {
	root = &node{Module: &Module{Dir: l.root.Dir}, scope: l.root.Scope()}
	if err := root.scope.Open(ctx); err != nil {
		return nil, false, err
	}
	m := root.scope.Module
	root.Providers = m.Requirements("", ".")
	if m.Empty && l.root.Dialect == provider.Tofu {
		return root, true, nil
	}
	tests, notes, err := l.root.Cache.Tests(ctx, l.root.Dir, l.root.TestDir, l.root.Dialect)
	if err != nil {
		return nil, false, err
	}
	l.notes = notes
	if m.Empty && len(tests) == 0 {
		return root, true, nil
	}
	for _, test := range tests {
		if err := l.addTest(root, test); err != nil {
			return nil, false, err
		}
	}
	return root, false, root.scope.CheckInputs(ctx)
}

// addTest adds a test file and its runs to the root.
func (l *loader) addTest(root *node, t decode.Test) error {
	leaves, err := l.root.Follow(disk.Absolute(l.root.Dir, t.Path()))
	if err != nil {
		return place.Whole(t.Path()).Errorf("%w", err)
	}
	providers, err := t.Requirements(root.scope.Module)
	switch {
	case err != nil && leaves:
		return eval.Conceal("the test file is not valid", err)
	case err != nil:
		return err
	case !leaves: // A warning may quote the file too.
		for _, w := range t.Warnings() {
			l.notes = append(l.notes, w.In(t.Dir))
		}
	}
	n := &node{Module: &Module{Name: t.Label(), Providers: providers}, address: t.Label(), test: &t}
	for _, c := range t.Runs(l.root.Dialect) {
		n.children = append(n.children, &node{
			Module:   &Module{Name: "run." + c.Name, Key: n.Name + "." + c.Name},
			address:  n.Name + ".run." + c.Name,
			call:     c,
			at:       c.In(t.Dir),
			caller:   root,
			isRun:    true,
			linksOut: leaves,
		})
	}
	root.children = append(root.children, n)
	return nil
}

// warnings returns those of each folder once, in the order of the tree.
func (l *loader) warnings(root *node) []string {
	var all []string
	add := func(from origin, dir string, warnings []place.Warning) {
		for _, w := range warnings {
			all = append(all, from.show(w.In(dir).String()))
		}
	}
	seen := map[*decode.Module]bool{}
	root.visit(func(n *node) {
		if n.scope != nil && !n.scope.LinksOut() && !seen[n.scope.Module] {
			seen[n.scope.Module] = true
			add(n.origin, n.scope.Path, n.scope.Module.Warnings)
		}
	})
	add(origin{}, ".", l.notes)
	return all
}
