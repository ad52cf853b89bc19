package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// MigrateOptions adjust [Client.Migrate].
type MigrateOptions struct {
	Inputs
	// To is the tool whose registry to move to. The default is the one that did
	// not write the lock.
	To provider.Dialect
	// Platforms are recorded beside those that .tfdeps.hcl declares and those that
	// each entry covered. With either declared, the latter need not all be known.
	Platforms []provider.Platform
	// AllowMissing writes the lock though something is missing. An entry that
	// cannot move at all then stays as it is.
	AllowMissing bool
	// DryRun writes nothing.
	DryRun bool
	// ConfiguredSources follows the CLI configuration in place of the registries.
	ConfiguredSources bool
}

// A MigrateResult says what [Client.Migrate] did.
type MigrateResult struct {
	// Dir is the root module's absolute path.
	Dir string           `json:"dir"`
	To  provider.Dialect `json:"to"`
	// Providers are those that had to move.
	Providers []Migration `json:"providers"`
	// Kept are the entries that stay because the configuration or the state names their host.
	Kept []provider.Addr `json:"kept,omitempty"`
	// Complete says that nothing is missing.
	Complete bool `json:"complete"`
	// Written says that the lock file was changed.
	Written bool `json:"written"`
	// Lock is the new lock, written or not.
	Lock     *lockfile.File `json:"-"`
	Warnings []string       `json:"warnings,omitempty"`
}

// A Migration is the move of one entry.
type Migration struct {
	From    provider.Addr    `json:"from"`
	To      provider.Addr    `json:"to"`
	Version provider.Version `json:"version"`
	// Platforms are those that the new entry has. With none, the entry cannot move.
	Platforms []provider.Platform `json:"platforms"`
	// OldSigner is zero if the old registry was not heard.
	OldSigner provider.Signer `json:"old_signer,omitzero"`
	Signer    provider.Signer `json:"signer,omitzero"`
	// SameFiles says that every new h1 was in the old entry too. Otherwise the
	// other registry has builds of its own.
	SameFiles bool `json:"same_files"`
	// Missing says what could not be carried over.
	Missing []string `json:"missing,omitempty"`
}

// Migrate moves the lock of the root module in dir between the two public
// registries. Every provider keeps its version and its platforms, and gets hashes
// verified at the new registry, under that tool's settings and the policies.
// Entries on other hosts stay.
//
// It is no error that the new registry lacks something: the result is then not
// Complete, and unless AllowMissing is set nothing is written.
func (c *Client) Migrate(ctx context.Context, dir string, opts MigrateOptions) (*MigrateResult, error) {
	return runOne(ctx, c, dir, opts.task(false))
}

// MigrateAll is [Client.Migrate] for many root modules, in the manner of
// [Client.InitAll]. Each lock is written or not on its own, and a root without one is no error.
func (c *Client) MigrateAll(ctx context.Context, dirs []string, opts MigrateOptions) ([]Outcome[MigrateResult], error) {
	return runAll(ctx, c, dirs, opts.task(true))
}

func otherDialect(d provider.Dialect) provider.Dialect {
	if d == provider.Tofu {
		return provider.Terraform
	}
	return provider.Tofu
}

func (o MigrateOptions) task(many bool) task[MigrateResult] {
	return func(ctx context.Context, r *root) (*MigrateResult, error) {
		lock, err := r.readLock()
		if err != nil {
			return nil, err
		}
		to, err := provider.ParseDialect(string(cmp.Or(o.To, otherDialect(cmp.Or(lock.Clone().Dialect, r.dialect)))))
		if err != nil {
			return nil, err
		}
		result := &MigrateResult{Dir: r.dir, To: to, Providers: []Migration{}, Complete: true}
		if lock == nil {
			err := fmt.Errorf("%s has no %s to migrate; lock it for %s instead", r.dir, lockfile.Name, to)
			if result.Warnings = []string{err.Error()}; many {
				return result, nil
			}
			return nil, err
		}
		if err := o.migrate(ctx, r, result); err != nil {
			return nil, err
		}
		changed := len(lockfile.Diff(lock, result.Lock)) > 0 || lock.Dialect != to
		if result.Written = changed && !o.DryRun && (result.Complete || o.AllowMissing); result.Written {
			return result, result.Lock.Write(r.path(lockfile.Name))
		}
		return result, nil
	}
}

func (o MigrateOptions) migrate(ctx context.Context, r *root, result *MigrateResult) error {
	m, err := o.newMover(ctx, r, result.To)
	if err != nil {
		return err
	}
	result.Lock = r.lock.Clone()
	result.Lock.Dialect = result.To
	moves, err := m.plan(result)
	if err != nil {
		return err
	}
	var wg sync.WaitGroup
	for _, mv := range moves {
		wg.Go(func() { mv.err = m.move(ctx, mv) })
	}
	wg.Wait()
	var errs []error
	for _, mv := range moves {
		errs = append(errs, mv.err)
		r.warn(mv.warnings...)
		result.Providers = append(result.Providers, mv.Migration)
		result.Complete = result.Complete && len(mv.Missing) == 0
		if len(mv.Platforms) > 0 {
			result.Lock.Providers[mv.To] = mv.entry
			if !slices.Contains(result.Kept, mv.From) {
				delete(result.Lock.Providers, mv.From)
			}
		}
	}
	m.warnOfLeftovers(result)
	r.warn(m.to.warnings...)
	result.Warnings = r.warnings
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}

// A mover is a root as each of the two tools sees it.
type mover struct {
	MigrateOptions
	from, to *root
	config   *loaded               // as the new tool reads it
	needs    provider.Requirements // of that and of the state
}

func (o MigrateOptions) newMover(ctx context.Context, r *root, to provider.Dialect) (m *mover, err error) {
	m = &mover{MigrateOptions: o}
	if m.to, err = r.as(ctx, to); err != nil {
		return nil, err
	}
	if m.from, err = r.as(ctx, otherDialect(to)); err != nil {
		// The new tool's settings may be in a file that the old one cannot read.
		old := *m.to
		old.dialect, m.from = otherDialect(to), &old
	}
	if m.config, err = m.to.load(ctx, o.Inputs, loading{}); err != nil {
		return nil, fmt.Errorf("reading the configuration as %s would: %w", to, err)
	}
	inState, _, err := m.config.State(requirements.StateOptions{})
	m.needs = slices.Concat(m.config.Requirements(), inState)
	return m, err
}

// plan returns the entries to move, and notes those that stay.
func (m *mover) plan(result *MigrateResult) (moves []*move, err error) {
	lock, needed := m.to.lock, m.needs.Addrs()
	var targets []provider.Addr
	for _, addr := range lock.Addrs() {
		if addr.Host != m.from.dialect.DefaultHost() {
			continue
		}
		target, old := addr, lock.Providers[addr]
		target.Host = result.To.DefaultHost()
		there, exists := lock.Providers[target]
		if slices.Contains(needed, addr) {
			if result.Kept = append(result.Kept, addr); exists || !slices.Contains(needed, target) {
				continue
			}
		}
		asked := m.needs.For(target)
		if exists && there.Version != old.Version {
			return nil, fmt.Errorf("%s has both %s %s and %s %s; delete the entry whose version you do not want", lockfile.Name, addr, old.Version, target, there.Version)
		} else if len(asked) > 0 && !asked.Constraints(target).Allows(old.Version) {
			return nil, fmt.Errorf("migrating keeps every version, so the lock must fit the configuration first: %w",
				&provider.ConflictError{Addr: addr, Requirements: asked, Locked: old.Version})
		}
		mv := &move{Migration: Migration{From: addr, To: target, Version: old.Version, Platforms: []provider.Platform{}}, old: old}
		if mv.entry = (lockfile.Entry{Version: old.Version, Constraints: old.Constraints, Hashes: there.Hashes}); len(asked) > 0 {
			mv.entry.Constraints = asked.Constraints(target)
		}
		moves, targets = append(moves, mv), append(targets, target)
	}
	return moves, m.to.checkPolicy(targets)
}

// warnOfLeftovers names what else must change before the new tool is content.
func (m *mover) warnOfLeftovers(result *MigrateResult) {
	r := m.to
	unlocked := without(m.needs.Addrs(), result.Lock.Addrs())
	for _, mv := range result.Providers {
		unlocked = without(unlocked, []provider.Addr{mv.To})
	}
	if len(unlocked) > 0 {
		r.warn(fmt.Sprintf("The lock has no entry for %s, which %s needs. Lock again after migrating.", text.Join(unlocked), result.To))
	}
	for _, addr := range result.Lock.Addrs() {
		carried := provider.Addr{Host: provider.Tofu.DefaultHost(), Namespace: addr.Namespace, Type: addr.Type}
		if _, ok := result.Lock.Providers[carried]; !ok && result.To == provider.Tofu && addr.Host == provider.Terraform.DefaultHost() && addr.Namespace == "hashicorp" {
			r.warn(fmt.Sprintf("tofu tries to move the entry of %s on every init, even where its source names that host. It installs it, but fails if the lock is read-only.", addr))
		}
	}
	if m.config.moduleLock != nil && m.config.moduleLockChanged() {
		r.warn(fmt.Sprintf("%s is left as it is, and does not fit the modules that %s would use. Lock again after migrating, and review their versions.", lockfile.ModulesName, result.To))
	}
	if r.project.Dialect != "" && r.project.Dialect != result.To {
		r.warn(fmt.Sprintf("%s still sets the dialect %s. Change it to %s.", r.project.DialectFile, r.project.Dialect, result.To))
	}
}
