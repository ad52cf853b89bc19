package requirements

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A node is a [Module] while the tree is being built.
//
// The tree grows a package at a time. All local calls that can be reached from
// the root, or from a remote module, are followed before any of them is handed to
// the Resolver. So a cycle or a runaway tree is refused before it costs a download.
type node struct {
	*Module
	address  string // as in [provider.Requirement]
	scope    *scope // nil for a test file, and until the module is found
	children []*node
	err      error

	// For a call:
	call       *call
	at         place
	caller     *node
	isRun      bool
	depth      int
	constraint string
}

func (n *node) visit(f func(*node)) {
	f(n)
	for _, child := range n.children {
		child.visit(f)
	}
}

func (n *node) tree() *Module {
	for _, child := range n.children {
		n.Children = append(n.Children, child.tree())
	}
	return n.Module
}

func (n *node) errorf(format string, args ...any) error {
	return n.at.errorf("%s: %w", text.Line(n.address), fmt.Errorf(format, args...))
}

func isLocal(source string) bool {
	return slices.ContainsFunc([]string{"./", "../", `.\`, `..\`}, func(prefix string) bool { return strings.HasPrefix(source, prefix) })
}

// localDir returns the folder that a local source names, without symbolic links.
func (l *loader) localDir(ctx context.Context, from, source string) (string, error) {
	dir := filepath.Join(from, strings.ReplaceAll(source, `\`, "/"))
	return l.links.Do(ctx, dir, func() (string, error) { return filepath.EvalSymlinks(dir) })
}

// expand adds the calls of n's module, and follows the local ones. A fault in one
// call is left in its node. The error is for a fault that ends the walk, since
// it could otherwise be met along countless paths.
func (l *loader) expand(ctx context.Context, n *node) error {
	for _, c := range n.scope.module.calls {
		n.children = append(n.children, &node{
			Module:  &Module{Name: "module." + c.name, Key: strings.TrimPrefix(n.Key+"."+c.name, ".")},
			address: strings.TrimPrefix(n.address+".module."+c.name, "."),
			call:    c, at: c.in(n.scope.path), caller: n, depth: n.depth + 1,
		})
	}
	for _, child := range n.children {
		calls := []*node{child}
		if child.call == nil {
			calls = child.children // the runs of a test file
		}
		for _, c := range calls {
			if err := l.follow(ctx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loader) follow(ctx context.Context, n *node) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case l.calls.Add(1) > limits.ModuleCalls:
		return tooManyCalls()
	case n.depth > limits.ModuleDepth:
		return n.at.errorf("%w", limits.TooMany("levels of modules that call modules", limits.ModuleDepth))
	}
	n.Source, n.constraint, n.err = n.caller.scope.target(ctx, n.call, n.at)
	if errors.Is(n.err, limits.ErrExceeded) {
		return n.err
	}
	if n.err != nil {
		return nil
	}
	if !isLocal(n.Source) {
		return n.checkCycle(func(a *node) bool { return a.Source == n.Source && a.constraint == n.constraint })
	}
	dir, err := l.localDir(ctx, n.caller.Dir, n.Source)
	if err != nil {
		n.err = n.errorf("cannot read the folder %q: %w", n.Source, withoutPath(err))
		return nil
	}
	n.Dir = dir
	return l.enter(ctx, n, dir)
}

func tooManyCalls() error {
	return fmt.Errorf("%w; a module counts once for each path of calls that leads to it", limits.TooMany("module calls in the configuration", limits.ModuleCalls))
}

// enter reads n's module from dir, which has no symbolic links, and expands it.
func (l *loader) enter(ctx context.Context, n *node, dir string) error {
	n.scope, n.children, n.err = l.newScope(dir, n.caller.scope, n.call.name), nil, nil
	n.scope.remote = n.caller.scope.remote || !isLocal(n.Source)
	n.scope.inRun = n.isRun
	if err := n.checkCycle(func(a *node) bool { return a.scope.dir == dir }); err != nil {
		return err
	}
	if err := n.scope.open(ctx, false); err != nil {
		if n.err = err; n.scope.module == nil {
			n.err = n.errorf("%w", err)
		}
		return nil
	}
	if err := checkPassed(n.call, n.caller.scope.module, n.scope.module); err != nil {
		n.err = locate(n.caller.scope.path, err)
		return nil
	}
	n.Providers = requirementsOf(n.scope.module.needs, n.address, n.scope.path)
	return l.expand(ctx, n)
}

// checkCycle fails if n is the same module as one of its callers, and the calls
// between them are sure to repeat. With a computed source they may end, and a
// run's call does not repeat because only the root's tests are read.
func (n *node) checkCycle(same func(caller *node) bool) error {
	var names []string
	for c := n; c.call != nil && !c.isRun && c.call.source.isLiteral() && c.call.version.isLiteral(); c = c.caller {
		names = append(names, c.Name)
		if same(c.caller) {
			slices.Reverse(names)
			return n.at.errorf("the module in %s calls itself, through %s; remove one of these calls",
				text.Line(c.caller.scope.path), text.Line(strings.Join(names, " -> ")))
		}
	}
	return nil
}
