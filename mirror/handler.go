package mirror

import (
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/pull"
	"github.com/tfdeps/tfdeps/mirror/internal/serve"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/verify"
)

// HandlerOptions configure [NewHandler]. Dir and Verifier are required, and so
// is Source unless Offline is set.
type HandlerOptions struct {
	// Dir keeps the archives, and stays an ordinary mirror folder. Instances may
	// share it; tenants must not.
	Dir string
	// Source is asked for what clients want. If it cannot fill in
	// [provider.VersionList.Platforms], give it a Platforms method like
	// [Network.Platforms]; otherwise the usual platforms are tried one by one.
	Source provider.Source
	// Verifier judges the source's evidence, and that of what is already in Dir.
	Verifier provider.Verifier
	// CheckVersion, if not nil, keeps the versions for which it fails out of a provider's
	// list, so that clients choose another. It is the Verifier that must refuse them.
	CheckVersion func(provider.Addr, provider.Version) error
	Dialect      provider.Dialect
	// Cache, if not nil, supplies and gains facts about archives, within Scope.
	Cache provider.Cache
	Scope string
	// TempDir holds packages while they are checked, if there is no Cache. The
	// default is [os.TempDir].
	TempDir string

	// Modules say where registry modules come from, and which may be served.
	Modules ModuleOptions

	// Hosts are the registries whose providers and modules may be asked for. Nil
	// means registry.terraform.io and registry.opentofu.org, and an empty list
	// none. Those of other hosts are served only from Dir.
	Hosts []provider.Host
	// Offline serves Dir alone, and never writes to it.
	Offline bool
	// TTL is how long the source's lists of versions and platforms are used. The
	// default is five minutes.
	TTL time.Duration
	// MaxFetches bounds the downloads that run at once and, apart from them, the
	// lookups, so that large archives do not hold those up. It counts for each
	// registry host, so that a silent one holds up no other. The default is 8.
	MaxFetches int

	// Token, unless empty, must be sent as a bearer token. The real clients send
	// none for archives, so the URLs of those are signed with it and expire after
	// URLLifetime, by default 15 minutes. Make it long and random.
	Token       string
	URLLifetime time.Duration
	// Loopback says that only this machine's users can reach the handler, which is
	// not so behind a proxy. Without it or a Token, providers that were ever
	// fetched with credentials are refused, and so are all modules but those that a
	// public registry gives without a token.
	Loopback bool

	// MaxSize, unless zero, is how many bytes Dir may hold. Beyond it, the archives
	// that were used least recently are removed, whoever put them there. Give every
	// instance that shares Dir the same size. It cannot be combined with Offline.
	MaxSize int64

	// Observe, if not nil, is told what the handler does, for metrics. It is called
	// from many goroutines at once, and must not block.
	Observe func(HandlerEvent)
	// Metrics, if not nil, answers /metrics for the clients that have the Token.
	Metrics http.Handler
	// Logger gets a record of each request, without its query, and of each failure.
	Logger *slog.Logger
}

// ModuleOptions configure a [Handler] for modules. With the zero value it serves
// those that are in its folder, and fetches none.
type ModuleOptions struct {
	// Registry is asked for the modules of [HandlerOptions.Hosts].
	Registry *registry.Client
	// Mirror, unless empty, is the folder or the HTTPS URL of a module mirror that
	// is asked in place of Registry.
	Mirror string
	// Sources are, for each registry, further hosts that its packages may come from.
	// The registry's own host always counts, and GitHub does for the public ones.
	// A location, pointer, redirect or submodule that leads elsewhere is refused.
	Sources map[provider.Host][]provider.Host
	// Policies must all allow a module, and none may deny where its files are.
	Policies []verify.Policy

	// HTTPClient fetches archives, and Credentials must be those of Registry. Env is
	// git's environment, and locates .netrc. The packages of a public registry are
	// fetched without the logins that it leads to.
	HTTPClient  *http.Client
	Credentials provider.Credentials
	Env         []string
}

// ModulesPath returns the path, from a [Handler]'s own, that a host block must give as
// "modules.v1" for a registry. The real clients send that registry's token there, and never
// the handler's. So if the handler has a token, the path holds a key and is a secret.
func ModulesPath(host provider.Host, token string) string {
	return serve.ModulesPath(host, token)
}

// A Handler is a pull-through network mirror. It fetches an archive when a client
// first asks for it, and serves no byte of one before it has checked the whole.
// When the source is down or slow, it serves what it has.
//
// It answers these paths, and its URLs are relative, so it can be mounted with
// [http.StripPrefix]:
//
//	/HOST/NAMESPACE/TYPE/index.json
//	/HOST/NAMESPACE/TYPE/VERSION.json
//	/HOST/NAMESPACE/TYPE/VERSION.evidence
//	/HOST/NAMESPACE/TYPE/terraform-provider-TYPE_VERSION_OS_ARCH.zip
//	/MODULES/NAMESPACE/NAME/SYSTEM/versions, where MODULES is a [ModulesPath]
//	/MODULES/NAMESPACE/NAME/SYSTEM/VERSION/download
//	/MODULES/NAMESPACE/NAME/SYSTEM/VERSION/module.zip
//	/modules_v1/..., the files of a module mirror
//	/healthz and /readyz, which need no token
//	/metrics
//
// The status is 401 without the token, 403 for what the verifier refuses or is
// private, 404 for what nobody has, and 502 if the source or an archive fails.
// The first reply for an archive begins only after its download, so the server
// should have no WriteTimeout.
type Handler struct {
	server atomic.Pointer[serve.Handler]
}

// NewHandler returns a handler, creating Dir unless it is offline. Close it when
// the server has stopped.
func NewHandler(opts HandlerOptions) (*Handler, error) {
	server, err := serve.NewHandler(opts.internal())
	if err != nil {
		return nil, err
	}
	h := &Handler{}
	h.server.Store(server)
	return h, nil
}

func (o HandlerOptions) internal() serve.Options {
	opts := serve.Options{
		Dir: o.Dir, Source: o.Source, Verifier: o.Verifier, CheckVersion: o.CheckVersion, Dialect: o.Dialect,
		Cache: o.Cache, Scope: o.Scope, TempDir: o.TempDir,
		Hosts: o.Hosts, Offline: o.Offline, TTL: o.TTL, MaxFetches: o.MaxFetches,
		Token: o.Token, URLLifetime: o.URLLifetime, Loopback: o.Loopback,
		Modules: pull.Options(o.Modules), MaxSize: o.MaxSize, Metrics: o.Metrics, Logger: o.Logger,
	}
	if o.Observe != nil {
		opts.Observe = func(e serve.Event) { o.Observe(newHandlerEvent(e)) }
	}
	return opts
}

// Reload replaces the options for all later requests. What is in the folder is judged
// anew, and URLs that were signed with another token stop working. Requests in progress
// end as they began. Dir, Offline and MaxSize must stay the same, and MaxFetches keeps
// its first value. After an error nothing has changed.
func (h *Handler) Reload(opts HandlerOptions) error {
	server, err := h.server.Load().Reloaded(opts.internal())
	if err == nil {
		h.server.Store(server)
	}
	return err
}

// Drain makes /readyz fail from now on, so that a load balancer stops sending
// requests before the server stops. Those that still come are answered.
func (h *Handler) Drain() {
	h.server.Load().Drain()
}

// Close stops the downloads and lookups that are still running, and waits for them.
func (h *Handler) Close() error {
	return h.server.Load().Close()
}

// ServeHTTP answers GET and HEAD requests.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.server.Load().ServeHTTP(w, r)
}
