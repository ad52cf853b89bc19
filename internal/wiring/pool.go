// Package wiring turns a root module's settings into the objects that do the
// work: sources, verifiers and installers.
//
// A job has one [Pool]. The Pool makes each object when the first root needs it,
// and gives the same one to every root with the same settings. That is why a
// thousand roots make the requests of one.
package wiring

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/requirements"
)

// Options are the same for every root. Package tfdeps describes most of them.
type Options struct {
	Env         env.List
	HTTPClient  *http.Client
	Credentials provider.Credentials
	Offline     bool
	Interactive bool
	// ModuleMirror is an absolute folder, an HTTPS URL or empty.
	ModuleMirror string

	// Source and Verifier are the embedder's own, or nil.
	Source   provider.Source
	Verifier provider.Verifier
	// WrapSource and WrapVerifier may be nil.
	WrapSource   func(provider.Source) provider.Source
	WrapVerifier func(provider.Verifier) provider.Verifier
	// OpenPGP has the default verifier of each dialect.
	OpenPGP  map[provider.Dialect]provider.Verifier
	Fetchers map[string]modules.Fetcher

	// Store is nil if there is no folder for one. Cache keeps the providers, and is
	// the Store unless the embedder has another.
	Store *cache.Store
	Cache provider.Cache
	Scope string
	Link  install.LinkMode
	// alone keeps a job from using the downloads of others.
	alone bool

	// Shared is what the jobs of one Client have in common.
	Shared *Shared

	Progress func(provider.Event)
	Logger   *slog.Logger
}

// Shared holds the downloads that a Client's jobs have in flight. The zero value is ready to use.
type Shared struct {
	providers install.Downloads
	// A root's cloud decides which registry a generic host means, and may bring a token.
	modules memo.Map[requirements.Cloud, *modules.Downloads]
	jobs    atomic.Uint64
}

// WithoutStore returns the same options for a job that must neither read nor
// write what other jobs have stored.
func (o Options) WithoutStore() Options {
	o.Store, o.Cache = nil, nil
	o.alone = true
	return o
}

// StoreDir returns the store's folder, or "" if there is none.
func (o Options) StoreDir() string {
	if o.Store == nil {
		return ""
	}
	return o.Store.Dir()
}

// Restriction names an option that limits where packages may come from, which
// the real tools would not heed. It is empty if there is none.
func (o Options) Restriction() string {
	switch {
	case o.Offline:
		return "working offline"
	case o.Source != nil || o.WrapSource != nil:
		return "the program's own source of providers"
	case o.Verifier != nil || o.WrapVerifier != nil:
		return "the program's own verifier"
	}
	return ""
}

// A Pool holds what the roots of one job share. It is safe for concurrent use.
type Pool struct {
	opts  Options
	roots *root.Reader
	// started is when the job began. All its roots measure the age of a release from then.
	started time.Time
	// name is that of the job in its events, unless the caller gives one.
	name string

	registries       memo.Map[registryKey, *registry.Client]
	ociClients       memo.Map[int, *oci.Client]        // The key is the number of download retries.
	mirrorContents   memo.Map[string, []provider.Addr] // The key is the mirror's folder.
	sources          memo.Map[sourceKey, provider.Source]
	installers       memo.Map[installerKey, *install.Installer]
	moduleInstallers memo.Map[moduleInstallerKey, *modules.Installer]

	mu            sync.Mutex         // It guards the fields below, and keeps events in order.
	lastInstaller *install.Installer // The next installer shares its downloads.
	closers       []io.Closer
}

// NewPool returns an empty Pool, which the caller must close.
func NewPool(opts Options, roots *root.Reader) *Pool {
	name := fmt.Sprintf("#%d", opts.Shared.jobs.Add(1))
	if opts.alone {
		opts.Shared = &Shared{}
	}
	return &Pool{opts: opts, roots: roots, started: time.Now(), name: name}
}

// Close removes temporary files. What it cannot remove, a later job sweeps up.
func (p *Pool) Close() {
	for _, c := range p.closers {
		if err := c.Close(); err != nil {
			p.opts.Logger.Warn("cannot remove temporary files", "error", err)
		}
	}
}

func (p *Pool) closeLater(c io.Closer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closers = append(p.closers, c)
}

func (p *Pool) report(e provider.Event) {
	if p.opts.Progress == nil {
		return
	}
	e.Call = cmp.Or(e.Call, p.name)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opts.Progress(e)
}

// registryCredentials gives a generic host the token of the root's cloud. As in the
// real tools, that is the user's token for the cloud's host. The block's own comes next.
func (p *Pool) registryCredentials(s root.Settings) provider.Credentials {
	ofUser, aliases := p.credentials(s), s.Aliases()
	return func(ctx context.Context, host provider.Host) (string, error) {
		if aliases[host] == "" {
			return ofUser(ctx, host)
		}
		token, err := ofUser(ctx, aliases[host])
		return cmp.Or(token, s.Cloud.Token), err
	}
}

func (p *Pool) credentials(s root.Settings) provider.Credentials {
	if p.opts.Credentials != nil {
		return p.opts.Credentials
	}
	return s.CLI.Token
}
