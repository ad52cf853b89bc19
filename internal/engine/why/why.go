// Package why finds who asks for a provider or a module.
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// An Engine holds what the job needs. tfdeps.WhyOptions describes the options.
type Engine struct {
	Loader config.Loader
	// ManyRoots makes it no error that a root does not need the provider or the module.
	ManyRoots bool

	Provider  string
	StateFile string
}

// A Result has the fields of tfdeps.WhyResult, which describes them.
type Result struct {
	Dir          string
	Dialect      provider.Dialect
	Addr         provider.Addr
	Locked       provider.Version
	Constraints  provider.Constraints
	Requirements provider.Requirements
	Module       string
	Calls        []modules.Call
	Warnings     []string
}

// Run explains the provider or the module for one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	if e.Provider == "" {
		return nil, errors.New("name the provider to explain, such as hashicorp/aws, or a module's source")
	}
	name, err := ParseName(e.Provider, r.Dialect)
	if err != nil {
		return nil, err
	}
	tree, err := e.Loader.LoadBesideLock(ctx, r)
	if err != nil {
		return nil, err
	}
	// A name such as "localhost/acme/widget" could be either. It is a provider if the root has that one.
	isProvider := len(tree.Requirements().For(name.Addr)) > 0 || !r.LockedVersion(name.Addr).IsZero()
	if name.IsSource() && !isProvider {
		return e.explainModule(r, tree, name.Source)
	}
	return e.explainProvider(r, tree, name.Addr)
}

func (e Engine) explainProvider(r root.Root, tree *config.Tree, addr provider.Addr) (*Result, error) {
	inState, stateKnown, err := tree.State(requirements.StateOptions{File: e.StateFile})
	if err != nil {
		return nil, err
	}
	needs := slices.Concat(tree.Requirements(), inState)
	asked := needs.For(addr)
	locked := r.LockedVersion(addr)
	if r.Partial && (len(asked) > 0 || !locked.IsZero()) {
		r.Warnings.Add(root.PartialNotice)
	}
	switch {
	case len(asked) > 0:
	case locked.IsZero() && !e.ManyRoots:
		required := cmp.Or(text.Join(needs.Addrs()), "none")
		return nil, fmt.Errorf("%s: %w; it requires: %s", addr, install.ErrNotRequired, required)
	case !locked.IsZero() && !stateKnown:
		r.Warnings.Addf("The state in the %q backend may need %s, and cannot be read from here.", tree.Backend, addr)
	}
	return &Result{
		Dir:          r.Dir,
		Dialect:      r.Dialect,
		Addr:         addr,
		Locked:       locked,
		Constraints:  needs.Constraints(addr),
		Requirements: lists.OrEmpty(asked),
		Warnings:     r.Warnings.List(),
	}, nil
}
