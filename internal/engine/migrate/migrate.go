// Package migrate moves a lock between the public registries of terraform and
// tofu. Every provider keeps its version and its platforms, and gets hashes that
// were verified at the new registry.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// An Engine holds what the job needs. tfdeps.MigrateOptions describes the options.
type Engine struct {
	Roots  *root.Reader
	Pool   *wiring.Pool
	Loader config.Loader
	// ManyRoots makes it no error that a root has no lock.
	ManyRoots bool

	To                provider.Dialect
	Platforms         []provider.Platform
	AllowMissing      bool
	DryRun            bool
	ConfiguredSources bool
}

// A Result says what was done for one root. tfdeps.MigrateResult describes the fields.
type Result struct {
	To         provider.Dialect
	Migrations []Migration
	Kept       []provider.Addr
	Complete   bool
	Written    bool
	Lock       *lockfile.File
}

// Run migrates the lock of one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	wroteLock := cmp.Or(r.Lock.Clone().Dialect, r.Dialect)
	to, err := provider.ParseDialect(string(cmp.Or(e.To, otherDialect(wroteLock))))
	if err != nil {
		return nil, err
	}
	if r.Lock == nil {
		noLock := fmt.Errorf("%s has no %s to migrate; lock it for %s instead", r.Dir, lockfile.Name, to)
		if !e.ManyRoots {
			return nil, noLock
		}
		r.Warnings.Add(noLock.Error())
		return &Result{To: to, Complete: true}, nil
	}

	m, err := e.newMover(ctx, r, to)
	if err != nil {
		return nil, err
	}
	result, err := m.moveAll(ctx, r.Warnings)
	if err != nil {
		return nil, err
	}
	changed := len(lockfile.Diff(r.Lock, result.Lock)) > 0 || r.Lock.Dialect != to
	result.Written = changed && !e.DryRun && (result.Complete || e.AllowMissing)
	if result.Written {
		return result, result.Lock.Write(r.LockPath())
	}
	return result, nil
}

func otherDialect(d provider.Dialect) provider.Dialect {
	if d == provider.Tofu {
		return provider.Terraform
	}
	return provider.Tofu
}

// A mover holds a root as each of the two tools sees it.
type mover struct {
	pool     *wiring.Pool
	via      wiring.Route
	from, to root.Root
	// tree is the configuration as the new tool reads it, and needs is what that and the state require.
	tree  *config.Tree
	needs provider.Requirements
	asked map[provider.Addr]provider.Requirements // needs, by provider
	// declared are the platforms that the team or the options name.
	declared []provider.Platform
}

func (e Engine) newMover(ctx context.Context, r root.Root, dialect provider.Dialect) (*mover, error) {
	to, err := e.Roots.As(ctx, r, dialect)
	if err != nil {
		return nil, err
	}
	from, err := e.Roots.As(ctx, r, otherDialect(dialect))
	if err != nil {
		// The new tool's settings may be in a file that the old one cannot read.
		from = to
		from.Dialect = otherDialect(dialect)
	}
	tree, err := e.Loader.Load(ctx, to, config.Mode{})
	if err != nil {
		return nil, fmt.Errorf("reading the configuration as %s would: %w", dialect, err)
	}
	inState, _, err := tree.State(requirements.StateOptions{})
	if err != nil {
		return nil, err
	}
	needs := slices.Concat(tree.ReadRequirements(), inState)
	return &mover{
		pool:     e.Pool,
		via:      wiring.Route{Configured: e.ConfiguredSources},
		from:     from,
		to:       to,
		tree:     tree,
		needs:    needs,
		asked:    versions.ByProvider(needs),
		declared: slices.Concat(r.Team.Platforms, e.Platforms),
	}, nil
}

// moveAll moves the entries, all at once, and returns the new lock.
func (m *mover) moveAll(ctx context.Context, warnings *root.Warnings) (*Result, error) {
	moves, kept, err := m.plan()
	if err != nil {
		return nil, err
	}
	errs := lists.MapAtOnce(moves, movesAtOnce, func(mv *move) error { return m.move(ctx, mv) })

	result := &Result{To: m.to.Dialect, Kept: kept, Complete: true, Lock: m.to.Lock.Clone()}
	result.Lock.Dialect = result.To
	isKept := lists.Set(kept)
	for _, mv := range moves {
		warnings.Add(mv.warnings.List()...)
		result.Migrations = append(result.Migrations, mv.Migration)
		if len(mv.Missing) > 0 {
			result.Complete = false
		}
		if len(mv.Platforms) == 0 {
			continue // The entry cannot move, and stays as it is.
		}
		result.Lock.Providers[mv.To] = mv.entry
		if !isKept[mv.From] {
			delete(result.Lock.Providers, mv.From)
		}
	}
	m.warnOfLeftovers(result)
	warnings.Add(m.to.Warnings.List()...)
	return result, cmp.Or(ctx.Err(), errors.Join(errs...))
}

// movesAtOnce bounds the connections and staging folders that a large lock causes.
const movesAtOnce = 16
