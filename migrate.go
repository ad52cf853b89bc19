package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/engine/migrate"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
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
	j := c.newJob(opts.Inputs)
	j.roots.Confined = opts.DryRun
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j, false))
}

// MigrateAll is [Client.Migrate] for many root modules, in the manner of
// [Client.InitAll]. Each lock is written or not on its own, and a root without one is no error.
func (c *Client) MigrateAll(ctx context.Context, dirs []string, opts MigrateOptions) ([]Outcome[MigrateResult], error) {
	j := c.newJob(opts.Inputs)
	j.roots.Confined = opts.DryRun
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j, true))
}

func (o MigrateOptions) task(j *job, manyRoots bool) task[MigrateResult] {
	engine := migrate.Engine{
		Roots:             j.roots,
		Pool:              j.pool,
		Loader:            j.loader,
		ManyRoots:         manyRoots,
		To:                o.To,
		Platforms:         o.Platforms,
		AllowMissing:      o.AllowMissing,
		DryRun:            o.DryRun,
		ConfiguredSources: o.ConfiguredSources,
	}
	return func(ctx context.Context, r root.Root) (*MigrateResult, error) {
		done, err := engine.Run(ctx, r)
		if err != nil {
			return nil, err
		}
		return &MigrateResult{
			Dir:       r.Dir,
			To:        done.To,
			Providers: lists.Map(done.Migrations, func(m migrate.Migration) Migration { return Migration(m) }),
			Kept:      done.Kept,
			Complete:  done.Complete,
			Written:   done.Written,
			Lock:      done.Lock,
			Warnings:  r.Warnings.List(),
		}, nil
	}
}
