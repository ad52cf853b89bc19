// Package fetch gets module packages, from the store or from their sources. It
// knows nothing of root modules, and installs nothing.
//
// Start with [New] and [Job.Obtain]. A request passes through these files:
//
//	obtain.go   looks for a locked package in the store, and asks a registry where a version is
//	target.go   follows pointers, and downloads, unpacks and hashes the package
//	sources.go  says how each kind of address is reached; add a module source there
//	tags.go     lists the tags of a repository
//	answers.go  finds out what a policy must know before a package is fetched
//	mirror.go   takes everything from a module mirror, if the job has one
//	copy.go     copies packages into a mirror's folder
//	shared.go   shares a download with other jobs
//	store.go    names packages in the store, and keeps new ones
//	scratch.go  finds room for the job's own copies
package fetch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/flight"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// ErrNoFetcher means that no [Source] serves an address's getter.
var ErrNoFetcher = errors.New("no fetcher")

// A Registry speaks the module registry protocol.
type Registry interface {
	ModuleVersions(ctx context.Context, addr registry.ModuleAddr) ([]string, error)
	ModuleLocation(ctx context.Context, addr registry.ModuleAddr, version string) (registry.ModuleLocation, error)
}

// Options configure a [Job]. Sources are by getter, and the rest are as in
// package modules. Registry and Logger are required.
type Options struct {
	Sources  map[string]Source
	Registry Registry
	Dialect  provider.Dialect
	Env      env.List
	StoreDir string
	Scope    string
	Offline  bool
	Mirror   string
	// Client reads a Mirror that is on a web server.
	Client    *httpx.Client
	Downloads *Downloads
	Progress  func(provider.Event)
	Logger    *slog.Logger
}

// A Job fetches each package once, and remembers version lists, packages and
// failures until it is closed. It is safe for concurrent use.
type Job struct {
	opts  Options
	store *modstore.Store // nil if there is none
	// scratch holds the job's own copy of each package.
	scratch  scratch
	fetching *semaphore.Weighted
	self     flight.Job

	versions  memo.Map[modaddr.Module, []string]
	locations memo.Map[release, registry.ModuleLocation]
	obtained  memo.Map[attempt[Want], *Package]
	fetched   memo.Map[attempt[modaddr.Target], *Package]
	tags      memo.Map[attempt[string], map[string]string]
	// These are for the questions that a policy raises.
	shortCommits memo.Map[attempt[modaddr.Target], bool]
	hops         memo.Map[modaddr.Target, hop]
	remembered   memo.Map[modstore.Name, struct{}]

	// If the options name a mirror, one of these two is set.
	mirror    modmirror.Reader
	mirrorErr error
	indexes   memo.Map[string, modmirror.Index]
	reused    memo.Map[attempt[copying], *Package]
	copied    memo.Map[copying, Copy]

	progressMu sync.Mutex
}

// maxFetches is how many packages and version lists are fetched at once.
const maxFetches = 16

// New returns a job. It does no I/O.
func New(opts Options) *Job {
	j := &Job{opts: opts, fetching: semaphore.NewWeighted(int64(turns.WithinFileLimit(maxFetches)))}
	j.self = flight.Job{TempDir: opts.Env.TempDir(), Logger: opts.Logger}
	if opts.StoreDir != "" {
		j.store = modstore.Open(opts.StoreDir)
	}
	if j.HasMirror() {
		j.useMirror()
	}
	j.scratch.preferred.Stage = j.stageInStore
	j.scratch.spare.Stage = j.stageInTemp
	return j
}

// An attempt is at getting a package. The first has no root module, and serves them all.
type attempt[K comparable] struct {
	what K
	from string
}

// once gets a package, or a list of tags, once for all root modules. Git may have other
// keys and settings in each, so one root module's refusal by a server does not count for another.
func once[K comparable, V any](
	ctx context.Context, done *memo.Map[attempt[K], V], what K, from string, get func() (V, error),
) (V, error) {
	p, err := done.Do(ctx, attempt[K]{what: what}, get)
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.From != from && failure.Unwrap() != nil {
		return done.Do(ctx, attempt[K]{what: what, from: from}, get)
	}
	return p, err
}

// Close removes the job's copies of packages.
func (j *Job) Close() { j.scratch.Close() }

func (j *Job) announce(ctx context.Context, source string) {
	j.opts.Logger.Debug("fetching a module package", "source", source)
	if j.opts.Progress != nil {
		j.progressMu.Lock()
		defer j.progressMu.Unlock()
		j.opts.Progress(trace.Stamp(ctx, provider.Event{Kind: provider.ModuleStarted, Module: source}))
	}
}

// errNotStored is the error of an offline job that needs a request.
func errNotStored(what string) error {
	return fmt.Errorf("%w: %s would have to be fetched. Install it once while online; "+
		"with a module lock, the store then serves every checkout", provider.ErrOffline, what)
}
