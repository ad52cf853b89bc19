package tfdeps

import (
	"cmp"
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
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// Options configure a [Client]. The zero value behaves as the command does.
type Options struct {
	// Dialect says which tool to follow. If it is empty, each root's comes from
	// TFDEPS_DIALECT, .tfdeps.hcl, its lock file's header or its .tofu files, in
	// that order, and otherwise is terraform.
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
	// Policies and PolicyFiles apply together with those of TFDEPS_POLICY and
	// .tfdeps.hcl. None can loosen another.
	Policies    []verify.Policy
	PolicyFiles []string
	// Fetchers add or replace ways to fetch modules, by getter name, such as "s3".
	Fetchers map[string]modules.Fetcher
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

	// Progress, if set, receives a job's events, one at a time.
	Progress func(provider.Event)
	// Logger, if set, receives details for debugging. They hold no secrets.
	Logger *slog.Logger
}

// A Client runs jobs. It is safe for concurrent use and needs no closing. The
// environment is read once, by [New]; files are read afresh by each job.
type Client struct {
	opts       Options // with the defaults filled in
	env        env.List
	processEnv bool
	store      *cache.Store // nil if there is no folder for one
	openPGP    map[provider.Dialect]provider.Verifier

	dialectOrigin, storeOrigin string // where opts.Dialect and opts.CacheDir came from
}

// New checks the options and returns a Client. It writes nothing.
func New(opts Options) (*Client, error) {
	c := &Client{opts: opts, env: slices.Clone(opts.Env), processEnv: opts.Env == nil}
	if c.processEnv {
		c.env = os.Environ()
	}
	c.opts.Platform = cmp.Or(opts.Platform, provider.CurrentPlatform())
	c.opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	c.opts.Link = cmp.Or(opts.Link, install.LinkAuto)
	if _, err := install.ParseLinkMode(string(c.opts.Link)); err != nil {
		return nil, err
	}
	if _, err := provider.ParsePlatform(c.opts.Platform.String()); err != nil {
		return nil, err
	}
	for _, step := range []func() error{c.resolveDialect, c.resolvePaths, c.resolveHTTP, c.resolveTrust} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Store returns the store that the Client keeps packages in, or nil if it has none.
func (c *Client) Store() *cache.Store { return c.store }

func (c *Client) resolveDialect() (err error) {
	name := string(c.opts.Dialect)
	c.dialectOrigin = "option"
	if name == "" {
		name, c.dialectOrigin = c.env.Get("TFDEPS_DIALECT"), "TFDEPS_DIALECT"
	}
	if name == "" {
		return nil
	}
	if c.opts.Dialect, err = provider.ParseDialect(name); err != nil {
		return fmt.Errorf("%s: %w", c.dialectOrigin, err)
	}
	return nil
}

func (c *Client) resolvePaths() (err error) {
	if c.opts.Dir, err = filepath.Abs(c.opts.Dir); err != nil {
		return fmt.Errorf("finding the working directory: %w", err)
	}
	if c.storeOrigin = "option"; c.opts.CacheDir == "" {
		c.storeOrigin = c.variableOrDefault("TFDEPS_CACHE_DIR")
	}
	if dir := cmp.Or(c.opts.CacheDir, c.env.Get("TFDEPS_CACHE_DIR"), defaultCacheDir(c.env)); dir != "" {
		c.store = cache.Open(dir)
		c.opts.CacheDir = c.store.Dir()
		if c.opts.Cache == nil {
			c.opts.Cache = c.store
		}
	}
	c.opts.PolicyFiles = slices.Clone(c.opts.PolicyFiles)
	if file := c.env.Get("TFDEPS_POLICY"); file != "" {
		c.opts.PolicyFiles = append(c.opts.PolicyFiles, file)
	}
	for i, file := range c.opts.PolicyFiles {
		if c.opts.PolicyFiles[i], err = filepath.Abs(file); err != nil {
			return err
		}
	}
	return nil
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

func (c *Client) resolveHTTP() (err error) {
	switch {
	case c.opts.Offline:
		c.opts.HTTPClient = httpx.OfflineClient()
	case c.opts.HTTPClient == nil:
		c.opts.HTTPClient, err = httpx.NewHTTPClient(c.env)
	}
	return err
}

func (c *Client) resolveTrust() error {
	c.opts.Policies = slices.Clone(c.opts.Policies)
	for _, p := range c.opts.Policies {
		if err := p.Validate(); err != nil {
			return err
		}
	}
	c.openPGP = map[provider.Dialect]provider.Verifier{}
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		c.openPGP[d] = verify.New(verify.Options{Dialect: d, Env: c.env})
	}
	return nil
}

// from returns path, made absolute from base.
func from(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
