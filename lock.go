package tfdeps

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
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

	// Packages come from each provider's own registry, unless one of these three
	// is set. ConfiguredSources follows the CLI configuration, as Init does.
	FilesystemMirror  string
	NetworkMirror     string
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
	return runOne(ctx, c, dir, opts.task(false))
}

// LockAll is [Client.Lock] for many root modules, in the manner of [Client.InitAll].
func (c *Client) LockAll(ctx context.Context, dirs []string, opts LockOptions) ([]Outcome[LockResult], error) {
	return runAll(ctx, c, dirs, opts.task(true), slices.Concat(opts.Providers, opts.UpgradeOnly)...)
}

func (o LockOptions) task(many bool) task[LockResult] {
	return func(ctx context.Context, r *root) (*LockResult, error) {
		via, err := o.route(r)
		if err != nil {
			return nil, err
		}
		if _, err := r.readLock(); err != nil {
			return nil, err
		}
		l, err := r.load(ctx, o.Inputs, loading{upgrade: o.Upgrade && len(o.Providers) == 0, record: o.Modules})
		if err != nil {
			return nil, err
		}
		req, err := r.lockRequest(l, o, many)
		if err != nil {
			return nil, err
		}
		in, err := r.installer(ctx, via)
		if err != nil {
			return nil, err
		}
		done, err := in.Lock(ctx, req)
		if err != nil {
			return nil, err
		}
		r.warn(done.Warnings...)
		result := r.lockResult(l, done)
		if o.DryRun {
			return result, nil
		}
		write := done.Lock.Write
		if len(o.UpgradeOnly) > 0 && !o.Upgrade {
			write = done.Lock.Update
		}
		return result, r.writeLocks(l, func() error { return write(r.path(lockfile.Name)) })
	}
}

func (o LockOptions) route(r *root) (route, error) {
	via := route{configured: o.ConfiguredSources, only: r.folderMethods(o.FilesystemMirror), pluginCache: o.UsePluginCache}
	if o.NetworkMirror != "" {
		if u, err := url.Parse(o.NetworkMirror); err == nil && u.Host != "" && u.Path != "" && !strings.HasSuffix(u.EscapedPath(), "/") {
			r.warn(fmt.Sprintf("A final slash was added to %s. Without it, terraform and tofu drop the last part of the path.", text.URL(u)))
		}
		via.only = append(via.only, cliconfig.Method{Kind: cliconfig.NetworkMirror, Location: o.NetworkMirror})
	}
	if len(via.only) > 1 || len(via.only) > 0 && via.configured {
		return via, errors.New("choose one of a filesystem mirror, a network mirror and the configured sources")
	}
	return via, nil
}

func (r *root) lockRequest(l *loaded, o LockOptions, many bool) (req install.Request, err error) {
	req = install.Request{
		Requirements: l.Requirements(), Lock: r.lock, Upgrade: o.Upgrade, KeepUnused: l.Empty,
		Platforms: slices.Concat(r.project.Platforms, o.Platforms), KeepPlatforms: len(r.project.Platforms) == 0,
	}
	if l.Empty && r.lock == nil {
		if o.DryRun {
			return req, fmt.Errorf("%s has neither a configuration nor a lock file to check; name the folder of a root module", r.dir)
		}
		r.warn(fmt.Sprintf("%s has no configuration files, so there is nothing to lock.", r.dir))
	}
	needed := req.Requirements.Addrs()
	if l.Empty {
		needed = r.lock.Addrs()
	} else if unused := without(r.lock.Addrs(), needed); len(unused) > 0 {
		r.warn(fmt.Sprintf("The configuration does not need %s. Locking keeps such entries; installing removes those that the state does not need either.", text.Join(unused)))
	}
	only, err := r.named(o.Providers, req, many)
	if err != nil {
		return req, err
	}
	if req.UpgradeOnly, err = r.named(o.UpgradeOnly, req, many); err != nil {
		return req, err
	}
	if len(o.Providers) > 0 {
		req.Skip = without(needed, slices.Concat(only, req.UpgradeOnly))
	} else if len(o.UpgradeOnly) > 0 && !o.Upgrade {
		req.Skip = without(r.lock.Addrs(), req.UpgradeOnly)
	}
	for _, addr := range r.lock.Addrs() {
		if !slices.Contains(req.Skip, addr) {
			continue
		}
		asked, version := req.Requirements.For(addr), r.lock.Providers[addr].Version
		if len(asked) > 0 && !asked.Constraints(addr).Allows(version) {
			r.warn(fmt.Sprintf("%s is left at %s, which the configuration does not allow. Upgrade it too, or installing will fail.", addr, version))
		}
	}
	return req, r.checkPolicy(without(needed, req.Skip))
}

func (r *root) lockResult(l *loaded, done *install.Result) *LockResult {
	result := &LockResult{
		Dir: r.dir, Dialect: r.dialect, Providers: done.Providers, Lock: done.Lock, ModuleLock: l.modules.Lock,
		Changes: orEmpty(lockfile.Diff(r.lock, done.Lock)), ModuleChanges: []lockfile.ModuleChange{}, Warnings: r.warnings,
	}
	if l.moduleLockChanged() {
		result.ModuleChanges = orEmpty(lockfile.DiffModules(l.moduleLock, l.modules.Lock))
	}
	result.Changed = len(result.Changes) > 0 || l.moduleLockChanged()
	return result
}
