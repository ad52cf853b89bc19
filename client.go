package tfdeps

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// Options configure a [Client]. The zero value behaves as the command does.
type Options struct {
	// Dialect says which tool to follow. If it is empty, each root's comes from
	// TFDEPS_DIALECT, .tfdeps.hcl, its lock file's header, a version manager's
	// files or its .tofu files, in that order, and otherwise is terraform.
	Dialect provider.Dialect
	// Env is the environment, in the form of [os.Environ]. Nil means that of the
	// process. With any other value, even an empty one, the process's variables
	// and its user's files are not used.
	Env []string
	// Dir is the starting folder, from which relative root modules are found. The
	// default is the working directory.
	Dir string
	// Platform is the one to install for. The default is the current platform.
	Platform provider.Platform

	// HTTPClient sends every request. The default follows the proxy and
	// certificate variables. Leave its Timeout at zero, for large downloads.
	HTTPClient *http.Client
	// Credentials, if set, replaces the tokens of the environment and the CLI
	// configuration.
	Credentials provider.Credentials
	// Offline makes no request. A job then fails with [provider.ErrOffline] for
	// each thing that is neither installed, in the store nor in a local mirror.
	Offline bool

	// Source, if set, replaces the registries and the configured mirrors.
	Source provider.Source
	// Verifier, if set, replaces the OpenPGP verifier. Policies apply on top of it.
	Verifier provider.Verifier
	// WrapVerifier, if set, adds a check to the verifier, which it is given with the root's
	// dialect and the Client's environment. The wrapper sees every package, even one that is
	// stored or installed. It can refuse a package or add Warnings. Any other change to the
	// verdict is ignored, and what next refuses stays refused.
	WrapVerifier func(next provider.Verifier) provider.Verifier
	// WrapSource, if set, wraps each source of providers: the registries, each mirror, or Source.
	// The wrapper's Package is called even for a package that is stored or installed, and next
	// then answers from the store where it can. Open is called only for a download. Dates for
	// min_age always come from next. A wrapper that reroutes should give an Origin of its own,
	// or the store cannot supply its packages offline. The plugin cache is read, but never filled.
	//
	// Each job may call WrapSource and WrapVerifier several times, and concurrently.
	WrapSource func(next provider.Source) provider.Source
	// Policies and PolicyFiles apply together with those of TFDEPS_POLICY and
	// .tfdeps.hcl. None can loosen another.
	Policies    []verify.Policy
	PolicyFiles []string
	// Fetchers add or replace ways to fetch modules, by getter name, such as "s3".
	Fetchers map[string]modules.Fetcher
	// ModuleMirror is the folder or the HTTPS URL of a mirror that [MirrorOptions.Modules]
	// wrote. Modules then come from there and nowhere else. The default is
	// TFDEPS_MODULE_MIRROR. A relative folder starts at the process's working directory.
	ModuleMirror string
	// Interactive lets git ask for a password on the terminal.
	Interactive bool

	// CacheDir is the store's folder. The default is TFDEPS_CACHE_DIR, or "tfdeps"
	// in the user's cache folder. With none of them, nothing is kept between jobs.
	CacheDir string
	// Cache, if set, keeps providers in place of the store.
	Cache provider.Cache
	// Scope names a tenant. What the store keeps for one scope is never given to another.
	Scope string
	// Link says how a working directory gets a provider's files. Choose
	// [install.LinkCopy] if tenants can write to their working directories.
	Link install.LinkMode

	// Parallelism is how many root modules a job works on at once. The default is
	// 32, since most roots only wait for the same downloads. Unless it is set, the
	// number of processors also bounds how many real tools run at once.
	Parallelism int
	// Selection narrows the root modules of the jobs that work on many.
	Selection Selection

	// Progress, if set, receives events. Those of one call come one at a time, but
	// concurrent calls call it concurrently. The call waits for it to return.
	Progress func(provider.Event)
	// Logger, if set, receives details for debugging. They hold no secrets.
	Logger *slog.Logger
}

// A Client runs jobs. It is safe for concurrent use and needs no closing. The
// environment is read once, by [New]; files are read afresh by each job.
//
// Concurrent calls share a download that is in flight. If the call that is downloading
// fails or is cancelled, one of those that wait starts the download again.
type Client struct {
	roots  root.Options
	wiring wiring.Options
	// storeOrigin names what chose the store's folder.
	storeOrigin string
	// mirrorOrigin names what chose the module mirror.
	mirrorOrigin string
	chooser      fleet.Chooser
	reportRoots  func(*RootsResult)
}

// New checks the options and returns a Client. It writes nothing.
func New(opts Options) (*Client, error) {
	roots, err := opts.forRoots()
	if err != nil {
		return nil, err
	}
	wired, err := opts.forWiring(roots.Env)
	if err != nil {
		return nil, err
	}
	chooser, err := opts.Selection.chooser(roots.StartDir, opts.Offline)
	if err != nil {
		return nil, err
	}
	c := &Client{roots: roots, wiring: wired, storeOrigin: "option", chooser: chooser, reportRoots: opts.Selection.Report}
	c.mirrorOrigin = "option"
	if opts.ModuleMirror == "" {
		c.mirrorOrigin = "TFDEPS_MODULE_MIRROR"
	}
	if opts.CacheDir == "" {
		c.storeOrigin = originOf(roots.Env, "TFDEPS_CACHE_DIR")
	}
	return c, nil
}

// WithCall returns a context that gives calls a name of your choice, such as a request's ID.
// The name is the [provider.Event.Call] of the events that they cause.
func WithCall(ctx context.Context, name string) context.Context { return trace.WithCall(ctx, name) }

// Store returns the store that the Client keeps packages in, or nil if it has none.
func (c *Client) Store() *cache.Store { return c.wiring.Store }

// forRoots checks and completes the options that a root's settings start from.
func (o Options) forRoots() (root.Options, error) {
	opts := root.Options{
		Env:         slices.Clone(o.Env),
		ProcessEnv:  o.Env == nil,
		Platform:    cmp.Or(o.Platform, provider.CurrentPlatform()),
		Policies:    slices.Clone(o.Policies),
		Parallelism: o.Parallelism,
	}
	if o.Parallelism < 0 {
		return opts, fmt.Errorf("the parallelism is %d; give a positive number, or zero for the default", o.Parallelism)
	}
	if opts.ProcessEnv {
		opts.Env = os.Environ()
	}
	_, err := provider.ParsePlatform(opts.Platform.String())
	if err != nil {
		return opts, err
	}
	opts.Dialect, opts.DialectOrigin, err = o.dialect(opts.Env)
	if err != nil {
		return opts, err
	}
	opts.StartDir, err = filepath.Abs(o.Dir)
	if err != nil {
		return opts, fmt.Errorf("finding the working directory: %w", err)
	}
	files := slices.Clone(o.PolicyFiles)
	if file := opts.Env.Get("TFDEPS_POLICY"); file != "" {
		files = append(files, file)
	}
	for _, file := range files {
		abs, err := filepath.Abs(file)
		if err != nil {
			return opts, err
		}
		opts.PolicyFiles = append(opts.PolicyFiles, abs)
	}
	for _, p := range opts.Policies {
		if err := p.Validate(); err != nil {
			return opts, err
		}
	}
	return opts, nil
}

// dialect returns the dialect of all roots, or "" if each has its own.
func (o Options) dialect(environ env.List) (dialect provider.Dialect, origin string, err error) {
	name, origin := string(o.Dialect), "option"
	if name == "" {
		name, origin = environ.Get("TFDEPS_DIALECT"), "TFDEPS_DIALECT"
	}
	if name == "" {
		return "", "", nil
	}
	dialect, err = provider.ParseDialect(name)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", origin, err)
	}
	return dialect, origin, nil
}

// forWiring checks and completes the options that sources and installers are made from.
func (o Options) forWiring(environ env.List) (wiring.Options, error) {
	opts := wiring.Options{
		Env:          environ,
		HTTPClient:   o.HTTPClient,
		Credentials:  o.Credentials,
		Offline:      o.Offline,
		Interactive:  o.Interactive,
		Source:       o.Source,
		Verifier:     o.Verifier,
		WrapSource:   o.WrapSource,
		WrapVerifier: o.WrapVerifier,
		Shared:       &wiring.Shared{},
		OpenPGP:      map[provider.Dialect]provider.Verifier{},
		Fetchers:     o.Fetchers,
		Cache:        o.Cache,
		Scope:        o.Scope,
		Link:         cmp.Or(o.Link, install.LinkAuto),
		Progress:     o.Progress,
		Logger:       cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
	}
	_, err := install.ParseLinkMode(string(opts.Link))
	if err != nil {
		return opts, err
	}
	opts.ModuleMirror, err = modmirror.Locate(cmp.Or(o.ModuleMirror, environ.Get("TFDEPS_MODULE_MIRROR")))
	if err != nil {
		return opts, err
	}
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		opts.OpenPGP[d] = verify.New(verify.Options{Dialect: d, Env: environ})
	}
	if dir := cmp.Or(o.CacheDir, environ.Get("TFDEPS_CACHE_DIR"), defaultCacheDir(environ)); dir != "" {
		opts.Store = cache.Open(dir)
	}
	if opts.Cache == nil && opts.Store != nil {
		opts.Cache = opts.Store
	}
	switch {
	case o.Offline:
		opts.HTTPClient = httpx.OfflineClient()
	case o.HTTPClient == nil:
		opts.HTTPClient, err = httpx.NewHTTPClient(environ)
	}
	return opts, err
}

// defaultCacheDir follows [os.UserCacheDir], for an environment that is passed in.
func defaultCacheDir(e env.List) string {
	base, below := e.Get("HOME"), ".cache"
	switch xdg := e.Get("XDG_CACHE_HOME"); {
	case runtime.GOOS == "windows":
		base, below = e.Get("LocalAppData"), ""
	case runtime.GOOS == "darwin":
		below = "Library/Caches"
	case filepath.IsAbs(xdg):
		base, below = xdg, ""
	}
	if base == "" {
		return ""
	}
	return filepath.Join(base, below, "tfdeps")
}
