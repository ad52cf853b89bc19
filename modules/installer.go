package modules

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// A Registry speaks the module registry protocol, as a [*registry.Client] does.
type Registry interface {
	ModuleVersions(ctx context.Context, addr registry.ModuleAddr) ([]string, error)
	ModuleLocation(ctx context.Context, addr registry.ModuleAddr, version string) (registry.ModuleLocation, error)
}

// Options configure an [Installer]. The zero value works, but finds no git.
type Options struct {
	Dialect provider.Dialect
	// Registry defaults to a [registry.Client] made from these options.
	Registry Registry
	// HTTPClient fetches archives and pointers. The default follows the proxy and
	// certificate variables in Env. Git does not use it.
	HTTPClient *http.Client
	// Credentials gives a registry's token. An archive is sent it only if that
	// registry asks.
	Credentials provider.Credentials
	// Env is the whole environment of git, which is looked for on its PATH. It also
	// locates .netrc. Nil is an empty environment, not the process's.
	Env []string
	// Interactive lets git ask for a password, or ssh about a host's key, on the
	// terminal. Set it only if someone is there to answer.
	Interactive bool
	// CheckRepository, if set, is asked about the URL of each git repository, submodules
	// included, before git connects to it. An error stops the fetch. The URL may hold secrets.
	CheckRepository func(url string) error
	// Retries, Timeout and DownloadRetries are as in [registry.Options]. Timeout
	// also bounds the silence of a git server.
	Retries         int
	Timeout         time.Duration
	DownloadRetries int
	// Fetchers are by getter name. They extend or replace the built-in "git",
	// "http", "https" and "file".
	Fetchers map[string]Fetcher
	// StoreDir is the root of the store that keeps packages for later jobs. If it
	// is empty, or cannot be written, nothing is kept.
	StoreDir string
	// Scope names a tenant. A stored package is handed only to the scope that fetched it.
	Scope string
	// Offline turns whatever needs a request into [provider.ErrOffline].
	Offline bool
	// Mirror is the folder or the HTTPS URL of a module mirror, as [RootOptions.MirrorTo]
	// writes one. If it is set, versions, tags and packages come from there and nowhere else.
	Mirror string
	// Downloads, if set, is shared with the Installers of other jobs.
	Downloads *Downloads
	// Progress is told of each package that is fetched, one event at a time.
	Progress func(provider.Event)
	Logger   *slog.Logger
}

// Downloads lets the Installers of different jobs share a download that is in flight, even with
// no store. They must have the same registries, fetchers and credentials. The zero value is ready to use.
type Downloads struct{ table fetch.Downloads }

// An Installer is one job over any number of roots. It fetches a package once,
// and remembers version lists, packages and failures until it is closed. It is
// safe for concurrent use.
type Installer struct {
	dialect  provider.Dialect
	packages *fetch.Job
	copying  *semaphore.Weighted
	claims   claims
	listed   memo.Map[listing, struct{}]
}

// maxCopies is how many installed folders are hashed or filled at once.
const maxCopies = 8

// New returns an installer. It does no I/O.
func New(opts Options) *Installer {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Registry == nil {
		opts.Registry = registry.New(registry.Options{
			Dialect: opts.Dialect, HTTPClient: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env,
			Retries: opts.Retries, Timeout: opts.Timeout, Logger: opts.Logger,
		})
	}
	client := httpx.New(httpx.Options{
		Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Offline: opts.Offline,
		Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries, Logger: opts.Logger,
	})
	runner := git.NewFetcher(git.FetchOptions{
		Env: opts.Env, Offline: opts.Offline, Interactive: opts.Interactive, Timeout: opts.Timeout,
		Admit: opts.CheckRepository,
	})
	sources := fetch.BuiltIn(runner, client)
	for getter, fetcher := range opts.Fetchers {
		if fetcher != nil {
			sources[getter] = sourceOf(fetcher, opts)
		}
	}
	var downloads *fetch.Downloads
	if opts.Downloads != nil {
		downloads = &opts.Downloads.table
	}
	packages := fetch.New(fetch.Options{
		Sources: sources, Registry: opts.Registry, Dialect: opts.Dialect, Env: opts.Env, StoreDir: opts.StoreDir,
		Scope: opts.Scope, Offline: opts.Offline, Progress: opts.Progress, Logger: opts.Logger,
		Mirror: opts.Mirror, Client: client, Downloads: downloads,
	})
	return &Installer{dialect: opts.Dialect, packages: packages, copying: semaphore.NewWeighted(maxCopies)}
}

// Close removes the job's working files, and with them any folder outside a
// data directory that [Root.Resolve] returned. It ends the turn of any [Root]
// that was not finished.
func (in *Installer) Close() error {
	in.packages.Close()
	in.claims.releaseAll()
	return nil
}
