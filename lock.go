package tfdeps

import (
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/lock"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// LockOptions adjust [Client.Lock].
type LockOptions struct {
	Inputs

	// Platforms are recorded beside those that .tfdeps.hcl declares. With none at
	// all, the Client's platform is.
	Platforms []provider.Platform
	// Providers, such as "hashicorp/aws", limits the work to those named.
	Providers []string

	// Upgrade chooses the newest allowed version of every provider, and of every
	// module if modules are locked. Unless .tfdeps.hcl declares platforms, those
	// that the old entry covered are worked out and kept.
	Upgrade bool
	// UpgradeOnly does so for the named providers, and leaves the text of every
	// other entry as it is.
	UpgradeOnly []string

	// Modules starts a module lock. One that exists is always kept up to date.
	Modules bool
	// DryRun writes nothing. The result says what would change.
	DryRun bool

	// Packages come from each provider's own registry, unless one of these four
	// is set. ConfiguredSources follows the CLI configuration, as Init does.
	FilesystemMirror string
	NetworkMirror    string
	// OCIMirror is a template such as "example.com/${namespace}/${type}". The dollar signs are optional.
	OCIMirror         string
	ConfiguredSources bool
	// UsePluginCache uses and fills the plugin cache, if one is configured.
	UsePluginCache bool
}

// A LockResult says what [Client.Lock] did.
type LockResult struct {
	// Dir is the root module's absolute path.
	Dir       string             `json:"dir"`
	Dialect   provider.Dialect   `json:"dialect"`
	Providers []install.Provider `json:"providers"`
	// Lock and ModuleLock are the new locks. ModuleLock is nil if modules are not locked.
	Lock       *lockfile.File    `json:"-"`
	ModuleLock *lockfile.Modules `json:"-"`
	// Changed says that what a lock records has changed, or with DryRun would.
	// Comments and layout do not count.
	Changed       bool                    `json:"changed"`
	Changes       []lockfile.Change       `json:"changes"`
	ModuleChanges []lockfile.ModuleChange `json:"module_changes"`
	Warnings      []string                `json:"warnings,omitempty"`
}

// Lock writes the lock file of the root module in dir with hashes for several
// platforms, as "terraform providers lock" does, and installs nothing. It needs
// no Init first. In a folder with a lock and no configuration, it adds hashes
// for the locked versions. It never removes a provider's entry.
func (c *Client) Lock(ctx context.Context, dir string, opts LockOptions) (*LockResult, error) {
	j := c.newJob(opts.Inputs)
	j.roots.Confined = opts.DryRun
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j))
}

// LockAll is [Client.Lock] for many root modules, in the manner of [Client.InitAll].
func (c *Client) LockAll(ctx context.Context, dirs []string, opts LockOptions) ([]Outcome[LockResult], error) {
	j := c.newJob(opts.Inputs)
	j.roots.Confined = opts.DryRun
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j), slices.Concat(opts.Providers, opts.UpgradeOnly)...)
}

func (o LockOptions) task(j *job) task[LockResult] {
	engine := lock.Engine{
		Pool:              j.pool,
		Loader:            j.loader,
		Named:             &j.named,
		Platforms:         o.Platforms,
		Providers:         o.Providers,
		Upgrade:           o.Upgrade,
		UpgradeOnly:       o.UpgradeOnly,
		Modules:           o.Modules,
		DryRun:            o.DryRun,
		FilesystemMirror:  o.FilesystemMirror,
		NetworkMirror:     o.NetworkMirror,
		OCIMirror:         o.OCIMirror,
		ConfiguredSources: o.ConfiguredSources,
		UsePluginCache:    o.UsePluginCache,
	}
	return func(ctx context.Context, r root.Root) (*LockResult, error) {
		result, err := engine.Run(ctx, r)
		return (*LockResult)(result), err
	}
}
