// Package install chooses provider versions, fetches and checks their packages,
// puts them in a working directory and works out the new lock. It knows no
// transport: a [provider.Source] delivers, a [provider.Verifier] judges and a
// [provider.Cache] remembers.
//
// Most programs want package tfdeps, which wires all of that from the
// environment. Otherwise, make an [Installer] with [New] and call
// [Installer.Install] or [Installer.Lock]. [Installer.Fetch] is the pipeline
// below both, for one package. Nothing here writes a lock file.
package install

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/flight"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
)

// Options configure an [Installer]. Source and Verifier are required.
type Options struct {
	Dialect  provider.Dialect
	Source   provider.Source
	Verifier provider.Verifier

	// Admit, if set, is asked about each version that is about to be chosen, but never about the
	// locked one. After a [*provider.AgeError] the next newest is tried. Any other error is final.
	Admit func(context.Context, provider.Addr, provider.Version) error
	// CheckVersion, if set, returns why a version may not be used at all. Such a version is passed
	// over when one is chosen, and is an error if it is the locked one, even if it is installed.
	CheckVersion func(provider.Addr, provider.Version) error

	// Cache keeps packages between jobs. Without one, or when it cannot be
	// written or is full, they are kept in a temporary folder until Close.
	Cache provider.Cache
	// TempDir is where that temporary folder is made. The default is [os.TempDir].
	TempDir string
	// Scope keeps one tenant's entries in the Cache from another's.
	Scope string

	// PluginCache is used and filled as the real tools use plugin_cache_dir.
	PluginCache provider.Cache
	// TrustPluginCache takes a package from the PluginCache even when the lock has
	// no hash for it, as plugin_cache_may_break_dependency_lock_file does.
	TrustPluginCache bool

	// Platform is the one to install for. The default is the current platform.
	Platform provider.Platform
	// Link says how a slot gets its files.
	Link LinkMode
	// AlwaysVerify shows the Verifier the evidence for packages that are already
	// installed or in the PluginCache too. Set it when the Verifier has a policy.
	AlwaysVerify bool
	// Offline uses the Cache's evidence wherever there is some, and passes over
	// sources that fail with [provider.ErrOffline]. It is for the Source to make
	// no request.
	Offline bool

	// Concurrency bounds the downloads in progress. The default is 16, or less if
	// the process may open fewer than 1,024 files. One request works on at most
	// 32 providers at once.
	Concurrency int
	// ShareWith, if set, is another Installer of the same job, perhaps with another
	// Verifier. The two download a package once, even with no Cache, and each checks it
	// for itself. Its Concurrency and TempDir apply to both. Close neither until both are done.
	ShareWith *Installer
	// Downloads, if set, is shared with the Installers of other jobs.
	Downloads *Downloads
	// Progress, if set, receives events, one at a time.
	Progress func(provider.Event)
	// Logger, if set, receives details for debugging.
	Logger *slog.Logger
}

// An Installer runs one job, on any number of root modules at once. It remembers
// version lists, packages and failures until it is closed, so each is asked for
// once. Make a new one to see what has changed; that is cheap.
type Installer struct {
	opts Options
	*shared
	cacheWarning sync.Once
	reporting    sync.Mutex
	noClones     atomic.Bool

	// These gates bound the files that are open, however many packages are wanted.
	// They are entered in this order, and each before the lock that its work takes.
	// So whoever holds a lock never waits for someone who needs that lock.
	supplying turns.Gate // a slot, and the plugin cache's lock
	obtaining turns.Gate // a package's evidence, and the lock on a mirror's archive
	// Comparing a package with the lock may inspect others, so those have a gate of their own.
	inspecting turns.Gate
	// The last gate is shared.downloads.

	versions memo.Map[provider.Addr, *provider.VersionList]
	offers   memo.Map[offerKey, *offer]
	packages memo.Map[packageKey, *Package]

	swept sync.Map // Its keys are the folders of archives that have been cleared of leftovers.
}

// shared is what the Installers of one job have in common.
type shared struct {
	scratch    *scratchCache // This one is in TempDir.
	nearby     *scratchCache // This one is in the first data folder, for when TempDir has no room.
	downloads  turns.Gate    // It bounds the open archives, and the cache's reservations.
	downloaded sync.Map      // It holds the zh hash of each offerKey that was downloaded.
	order      turns.LargestFirst
	job        flight.Job
}

func sharedFor(opts Options) *shared {
	if opts.ShareWith != nil {
		return opts.ShareWith.shared
	}
	return &shared{
		scratch:   &scratchCache{parent: cmp.Or(opts.TempDir, os.TempDir())},
		nearby:    &scratchCache{},
		downloads: turns.NewGate(opts.Concurrency),
		job:       flight.Job{TempDir: cmp.Or(opts.TempDir, os.TempDir()), Logger: opts.Logger},
	}
}

// New returns an Installer, which the caller must close.
func New(opts Options) (*Installer, error) {
	if opts.Source == nil || opts.Verifier == nil {
		return nil, errors.New("install: Options needs both a Source and a Verifier")
	}
	if _, err := ParseLinkMode(string(cmp.Or(opts.Link, LinkAuto))); err != nil {
		return nil, err
	}
	opts.Link = cmp.Or(opts.Link, LinkAuto)
	opts.Platform = cmp.Or(opts.Platform, provider.CurrentPlatform())
	if _, err := provider.ParseDialect(opts.Dialect.String()); err != nil {
		return nil, err
	}
	if err := checkPlatforms(opts.Platform); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Concurrency <= 0 {
		opts.Concurrency = turns.WithinFileLimit(16)
	}
	packagesAtOnce := max(opts.Concurrency, turns.WithinFileLimit(64))
	return &Installer{
		opts:       opts,
		shared:     sharedFor(opts),
		supplying:  turns.NewGate(packagesAtOnce),
		obtaining:  turns.NewGate(packagesAtOnce),
		inspecting: turns.NewGate(packagesAtOnce),
	}, nil
}

// checkPlatforms refuses a platform that was not made by parsing and could not be.
func checkPlatforms(platforms ...provider.Platform) error {
	for _, p := range platforms {
		if _, err := provider.ParsePlatform(p.String()); err != nil {
			return err
		}
	}
	return nil
}

// Close removes the Installer's temporary files. What it installed stays.
func (in *Installer) Close() error {
	in.scratch.close()
	in.nearby.close()
	return nil
}

// Versions lists the versions of a provider that the Source offers.
func (in *Installer) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return in.versions.Do(ctx, addr, func() (*provider.VersionList, error) {
		return in.methods().Versions(ctx, addr)
	})
}

func (in *Installer) methods() provider.Methods { return provider.Methods{{Source: in.opts.Source}} }

func (in *Installer) report(e provider.Event) {
	if in.opts.Progress != nil {
		in.reporting.Lock()
		defer in.reporting.Unlock()
		in.opts.Progress(e)
	}
}

// itemsAtOnce bounds the calls that [each] has in progress. Each may hold a
// connection, locks and a staging folder, and every new staging folder looks at
// all the others to see whether their owners live.
const itemsAtOnce = 32

// each calls do for many items at once. It goes on past a failure, and returns
// the results and the errors in the order of the items.
func each[T, R any](ctx context.Context, items []T, do func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(itemsAtOnce)
	for i, item := range items {
		group.Go(func() error {
			results[i], errs[i] = do(item)
			return nil
		})
	}
	_ = group.Wait() // The failures are in errs.
	if err := ctx.Err(); err != nil {
		return results, err
	}
	return results, joinDistinct(errs)
}

// joinDistinct reports once a failure that several platforms share.
func joinDistinct(errs []error) error {
	var distinct []error
	seen := map[string]bool{}
	for _, err := range errs {
		if err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			distinct = append(distinct, err)
		}
	}
	return errors.Join(distinct...)
}
