package requirements

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A node is a [Module] while the tree is being built.
//
// The tree grows a package at a time. All local calls that can be reached from
// the root, or from a remote module, are followed before any of them is handed to
// the Resolver. So a cycle or a runaway tree is refused before it costs a download.
type node struct {
	*Module
	address  string      // as in [provider.Requirement]
	scope    *eval.Scope // nil for a test file, and until the module is found
	children []*node
	err      error
	origin   origin
	test     *decode.Test // for a test file

	// For a call:
	call       *decode.Call
	at         place.Place
	caller     *node
	isRun      bool
	linksOut   bool // the block may be in a file outside the checkout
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
	if n.call != nil {
		n.Constraint, n.File, n.Line = n.constraint, n.caller.origin.show(n.at.File), n.at.Line
	}
	for i := range n.Providers {
		r := &n.Providers[i]
		r.File = n.origin.show(r.File)
		r.ModuleSource, r.ModuleVersion = n.origin.source, n.origin.version
	}
	for _, child := range n.children {
		n.Children = append(n.Children, child.tree())
	}
	return n.Module
}

func (n *node) errorf(format string, args ...any) error {
	err := text.EscapeNames(fmt.Errorf(format, args...), n.Key, n.Source, n.Dir)
	return n.at.Errorf("%s: %w", text.Line(n.address), err)
}

// mayQuoteOutside reports whether the error of n may quote a file outside the checkout.
func (l *loader) mayQuoteOutside(n *node) bool {
	if n.call == nil {
		return false
	}
	isComputed := !n.call.Source.IsLiteral() || !n.call.Version.IsLiteral()
	return n.linksOut || isComputed && l.root.ReadOutside()
}

// expand adds the calls of n's module, and follows the local ones. A fault in one
// call is left in its node. The error is for a fault that ends the walk, since
// it could otherwise be met along countless paths.
func (l *loader) expand(ctx context.Context, n *node) error {
	for _, c := range n.scope.Module.Calls {
		n.children = append(n.children, &node{
			Module:   &Module{Name: "module." + c.Name, Key: strings.TrimPrefix(n.Key+"."+c.Name, ".")},
			address:  strings.TrimPrefix(n.address+".module."+c.Name, "."),
			call:     c,
			at:       c.In(n.scope.Path),
			caller:   n,
			origin:   n.origin,
			depth:    n.depth + 1,
			linksOut: n.scope.LinksOut(),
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
		return n.at.Errorf("%w", limits.TooMany("levels of modules that call modules", limits.ModuleDepth))
	}
	n.Source, n.constraint, n.err = n.caller.scope.Target(ctx, n.call, n.at)
	if errors.Is(n.err, limits.ErrExceeded) {
		return n.err
	}
	if n.err != nil {
		return nil
	}
	if !decode.IsLocal(n.Source) {
		return n.checkCycle(func(a *node) bool { return a.Source == n.Source && a.constraint == n.constraint })
	}
	dir, err := l.root.LocalDir(ctx, n.caller.Dir, n.Source)
	if err != nil {
		n.err = n.errorf("cannot read the folder %q: %w", n.Source, disk.WithoutPath(err))
		return nil
	}
	n.Dir = dir
	return l.enter(ctx, n, dir)
}

func tooManyCalls() error {
	return fmt.Errorf("%w; a module counts once for each path of calls that leads to it",
		limits.TooMany("module calls in the configuration", limits.ModuleCalls))
}

// enter reads n's module from dir, which has no symbolic links, and expands it.
func (l *loader) enter(ctx context.Context, n *node, dir string) error {
	n.scope = n.caller.scope.Enter(eval.Callee{
		Name:   n.call.Name,
		Dir:    dir,
		Remote: !decode.IsLocal(n.Source),
		InRun:  n.isRun,
	})
	// The Resolver may have moved a module that was read already.
	n.children = nil
	n.err = nil
	if err := n.checkCycle(func(a *node) bool { return a.scope.Dir == dir }); err != nil {
		return err
	}
	if err := n.scope.Open(ctx); err != nil {
		n.err = err
		if n.scope.Module == nil {
			n.err = n.errorf("%w", err)
		}
		return nil
	}
	if err := decode.CheckPassed(n.call, n.caller.scope.Module, n.scope.Module); err != nil {
		n.err = place.Locate(n.caller.scope.Path, err)
		return nil
	}
	n.Providers = n.scope.Module.Requirements(n.address, n.scope.Path)
	return l.expand(ctx, n)
}

// checkCycle fails if n is the same module as one of its callers, and the calls
// between them are sure to repeat.
func (n *node) checkCycle(same func(caller *node) bool) error {
	var names []string
	for c := n; c.isSureToRepeat(); c = c.caller {
		names = append(names, c.Name)
		if same(c.caller) {
			slices.Reverse(names)
			return n.at.Errorf("the module in %s calls itself, through %s; remove one of these calls",
				text.Line(c.caller.scope.Path), text.Line(strings.Join(names, " -> ")))
		}
	}
	return nil
}

// isSureToRepeat reports whether n is a call that its module makes, in the same
// way, each time that it is called. A computed source may change, and a run's call
// does not repeat because only the root's tests are read.
func (n *node) isSureToRepeat() bool {
	return n.call != nil && !n.isRun && n.call.Source.IsLiteral() && n.call.Version.IsLiteral()
}
