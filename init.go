package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/initialise"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// InitOptions adjust [Client.Init].
type InitOptions struct {
	Inputs

	// Upgrade chooses the newest allowed version of every provider and module. In
	// the terraform dialect, a provider that only the state needs stays as locked.
	Upgrade bool
	// UpgradeOnly does so for the named providers, such as "hashicorp/aws", and
	// leaves the text of the other entries as it is.
	UpgradeOnly []string
	// ReadOnly writes no lock file, and fails if one does not fit the configuration.
	ReadOnly bool
	// Platforms are recorded in the lock, beside the installed one and those that
	// .tfdeps.hcl declares.
	Platforms []provider.Platform
	// PluginDirs are filesystem mirrors to use in place of all other sources.
	PluginDirs []string
	// SkipModules installs no module, and fails if one is not installed already.
	SkipModules bool

	// StateFile is a state whose providers are needed too, in place of the local
	// one. With another backend and no StateFile, the state cannot be read. Then
	// the lock's unused entries are kept and installed, unless Prune is set.
	StateFile string
	Prune     bool
}

// An InitResult says what [Client.Init] did.
type InitResult struct {
	// Dir is the root module's absolute path.
	Dir       string             `json:"dir"`
	Dialect   provider.Dialect   `json:"dialect"`
	Modules   []modules.Module   `json:"modules"`
	Providers []install.Provider `json:"providers"`
	// Removed are the entries that the lock no longer needs.
	Removed []provider.Addr `json:"removed,omitempty"`
	// Kept are the entries that only a state that could not be read may need.
	Kept []provider.Addr `json:"kept,omitempty"`
	// Lock is the provider lock as it now stands. It is nil if there is none.
	Lock *lockfile.File `json:"-"`
	// LockChanged and ModuleLockChanged say which files were written.
	LockChanged       bool     `json:"lock_changed"`
	ModuleLockChanged bool     `json:"module_lock_changed"`
	Warnings          []string `json:"warnings,omitempty"`
}

// Init installs the modules and providers of the root module in dir, and writes
// its lock file, as "terraform init" does. It leaves backends to the real tool.
// When all is locked and either installed or in the store, it makes no request.
func (c *Client) Init(ctx context.Context, dir string, opts InitOptions) (*InitResult, error) {
	j := c.newJob(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j))
}

// InitAll is [Client.Init] for many root modules: those that [Client.Roots] finds
// for dirs, which may hold folders, files and "DIR/...". There is an outcome for each,
// in order, and the error joins theirs. A provider of UpgradeOnly that no root
// needs is an error too, though every outcome may be a success.
func (c *Client) InitAll(ctx context.Context, dirs []string, opts InitOptions) ([]Outcome[InitResult], error) {
	j := c.newJob(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j), opts.UpgradeOnly...)
}

func (o InitOptions) task(j *job) task[InitResult] {
	engine := initialise.Engine{
		Pool:        j.pool,
		Loader:      j.loader,
		Named:       &j.named,
		Upgrade:     o.Upgrade,
		UpgradeOnly: o.UpgradeOnly,
		ReadOnly:    o.ReadOnly,
		Platforms:   o.Platforms,
		PluginDirs:  o.PluginDirs,
		SkipModules: o.SkipModules,
		StateFile:   o.StateFile,
		Prune:       o.Prune,
	}
	return func(ctx context.Context, r root.Root) (*InitResult, error) {
		result, err := engine.Run(ctx, r)
		return (*InitResult)(result), err
	}
}
