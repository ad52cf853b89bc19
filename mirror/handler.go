package mirror

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/serve"
	"github.com/tfdeps/tfdeps/provider"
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
	Dialect  provider.Dialect
	// Cache, if not nil, supplies and gains facts about archives, within Scope.
	Cache provider.Cache
	Scope string
	// TempDir holds packages while they are checked, if there is no Cache. The
	// default is [os.TempDir].
	TempDir string

	// Hosts are the registries whose providers Source may be asked about. Nil
	// means registry.terraform.io and registry.opentofu.org, and an empty list
	// none. Providers of other hosts are served only from Dir.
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
	// fetched with credentials are refused.
	Loopback bool

	// Logger gets a record of each request, without its query, and of each failure.
	Logger *slog.Logger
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
//	/healthz, which needs no token
//
// The status is 401 without the token, 403 for what the verifier refuses or is
// private, 404 for what nobody has, and 502 if the source or an archive fails.
// The first reply for an archive begins only after its download, so the server
// should have no WriteTimeout.
type Handler struct {
	server *serve.Handler
}

// NewHandler returns a handler, creating Dir unless it is offline. Close it when
// the server has stopped.
func NewHandler(opts HandlerOptions) (*Handler, error) {
	server, err := serve.NewHandler(serve.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Handler{server}, nil
}

// Close stops the downloads and lookups that are still running, and waits for them.
func (h *Handler) Close() error {
	return h.server.Close()
}

// ServeHTTP answers GET and HEAD requests.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.server.ServeHTTP(w, r)
}
