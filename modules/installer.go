package modules

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/modstore"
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
	// Retries, Timeout and DownloadRetries are as in [registry.Options].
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
	// Progress is told of each package that is fetched, one event at a time.
	Progress func(provider.Event)
	Logger   *slog.Logger
}

// An Installer is one job over any number of roots. It fetches a package once,
// and remembers version lists, packages and failures until it is closed. It is
// safe for concurrent use.
type Installer struct {
	opts  Options
	http  *httpx.Client
	git   *gitFetcher
	store *modstore.Store // nil if there is none

	fetching, copying *semaphore.Weighted

	versions  memo.Map[registry.ModuleAddr, []string]
	obtained  memo.Map[want, *pkg]
	fetched   memo.Map[target, *pkg]
	locations memo.Map[release, registry.ModuleLocation]

	scratch    workspace
	claims     claims
	progressMu sync.Mutex
}

// How many packages are fetched, and how many folders hashed or filled, at once.
const (
	maxFetches = 16
	maxCopies  = 8
)

// New returns an installer. It does no I/O.
func New(opts Options) *Installer {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Fetchers = maps.Clone(opts.Fetchers)
	if opts.Registry == nil {
		opts.Registry = registry.New(registry.Options{
			Dialect: opts.Dialect, HTTPClient: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env,
			Retries: opts.Retries, Timeout: opts.Timeout, Logger: opts.Logger,
		})
	}
	in := &Installer{
		opts: opts,
		http: httpx.New(httpx.Options{
			Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Offline: opts.Offline,
			Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries, Logger: opts.Logger,
		}),
		git:      newGitFetcher(opts),
		fetching: semaphore.NewWeighted(maxFetches),
		copying:  semaphore.NewWeighted(maxCopies),
	}
	if opts.StoreDir != "" {
		in.store = modstore.Open(opts.StoreDir)
	}
	in.scratch.stage = in.stage
	return in
}

// Close removes the job's working files, and with them any folder outside a
// data directory that [Root.Resolve] returned. It ends the turn of any [Root]
// that was not finished.
func (in *Installer) Close() error {
	in.scratch.close()
	in.claims.releaseAll()
	return nil
}

// stage prefers the store's file system, where files may be cloned.
func (in *Installer) stage() (dir string, release func(), err error) {
	if in.store != nil {
		if dir, release, err = in.store.Stage(); err == nil {
			return dir, release, nil
		}
	}
	return fsx.Stage(cmp.Or(env.List(in.opts.Env).Get("TMPDIR"), os.TempDir()))
}

func (in *Installer) announce(source string) {
	in.opts.Logger.Debug("fetching a module package", "source", source)
	if in.opts.Progress != nil {
		in.progressMu.Lock()
		defer in.progressMu.Unlock()
		in.opts.Progress(provider.Event{Kind: provider.ModuleStarted, Module: source})
	}
}

// A workspace is a staging folder that is made on first use.
type workspace struct {
	stage func() (dir string, release func(), err error)

	mu      sync.Mutex
	dir     string
	release func()
	names   int
	closed  bool
}

// newPath returns an absolute path that does not exist yet.
func (w *workspace) newPath() (path string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return "", errors.New("the module installer was used after its job had ended")
	}
	if w.release == nil {
		if w.dir, w.release, err = w.stage(); err != nil {
			return "", err
		}
	}
	w.names++
	return filepath.Abs(filepath.Join(w.dir, strconv.Itoa(w.names)))
}

func (w *workspace) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.release != nil && !w.closed {
		w.release()
	}
	w.closed = true
}
