package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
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
	// lookups, so that large archives do not hold those up. The default is 8.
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
	opts       HandlerOptions
	patience   time.Duration
	background *background

	catalogues  lookups[provider.Addr, catalogue]
	releases    lookups[Release, offers]
	inspections recent[provider.Ref, inspection]
	hashings    *flights[hashing, measurement]
	downloads   *flights[provider.Ref, struct{}]
}

// NewHandler returns a handler, creating Dir unless it is offline. Close it when
// the server has stopped.
func NewHandler(opts HandlerOptions) (*Handler, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	b := newBackground()
	lookupSlots := make(chan struct{}, opts.MaxFetches)
	h := &Handler{opts: opts, patience: patience, background: b}
	h.catalogues.flights = newFlights[provider.Addr, catalogue](b, lookupSlots)
	h.releases.flights = newFlights[Release, offers](b, lookupSlots)
	h.hashings = newFlights[hashing, measurement](b, make(chan struct{}, 2*runtime.GOMAXPROCS(0)))
	h.downloads = newFlights[provider.Ref, struct{}](b, make(chan struct{}, opts.MaxFetches))
	return h, nil
}

func (o *HandlerOptions) complete() error {
	switch {
	case o.Dir == "" || o.Verifier == nil:
		return errors.New("a mirror handler needs a Dir and a Verifier")
	case o.Source == nil && !o.Offline:
		return errors.New("a mirror handler needs a Source, unless it is Offline")
	case o.TTL < 0 || o.URLLifetime < 0 || o.MaxFetches < 0:
		return errors.New("a mirror's times and its number of fetches must not be negative")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("a mirror's token must be printable ASCII, with no space or line break")
	}
	if _, err := provider.ParseDialect(o.Dialect.String()); err != nil {
		return err
	}
	o.Hosts = slices.Clone(o.Hosts)
	if o.Hosts == nil {
		o.Hosts = []provider.Host{provider.Terraform.DefaultHost(), provider.Tofu.DefaultHost()}
	}
	o.TTL = cmp.Or(o.TTL, 5*time.Minute)
	o.URLLifetime = cmp.Or(o.URLLifetime, 15*time.Minute)
	o.MaxFetches = cmp.Or(o.MaxFetches, 8)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.Dir = absolute(o.Dir)
	if !o.Offline {
		return os.MkdirAll(o.Dir, 0o777)
	}
	_, err := folders(o.Dir, provider.Addr{})
	return err
}

// Close stops the downloads and lookups that are still running, and waits for them.
func (h *Handler) Close() error {
	h.background.stop()
	return nil
}

// ServeHTTP answers GET and HEAD requests.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	reply := &countingWriter{ResponseWriter: w, status: http.StatusOK}
	to := parseRoute(r.URL.Path)
	err := h.serve(reply, r, to)
	if err != nil {
		refuse(reply, r, err)
	}
	level := slog.LevelInfo
	if reply.status >= http.StatusInternalServerError || reply.status == http.StatusForbidden {
		level = slog.LevelWarn
	} else if to.kind == healthRoute {
		level = slog.LevelDebug
	}
	if !h.opts.Logger.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", fmt.Sprintf("%.20s", r.Method)),
		slog.String("path", text.Line(fmt.Sprintf("%.1024s", r.URL.Path))),
		slog.Int("status", reply.status),
		slog.Int64("bytes", reply.bytes),
		slog.Duration("duration", time.Since(began)),
		slog.String("client", r.RemoteAddr),
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	h.opts.Logger.LogAttrs(r.Context(), level, "request", attrs...)
}

var (
	errMethod    = errors.New("only GET and HEAD are answered")
	errUnhealthy = errors.New("the mirror's folder cannot be reached")
)

func (h *Handler) serve(w http.ResponseWriter, r *http.Request, to route) error {
	if h.opts.Token != "" {
		w.Header().Set("Cache-Control", "private")
	}
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		return errMethod
	case to.kind == healthRoute:
		return h.serveHealth(w)
	case !h.authorised(r, to):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return errToken
	}
	switch to.kind {
	case indexRoute:
		return h.serveIndex(w, r, to.ref.Addr)
	case documentRoute:
		return h.serveDocument(w, r, releaseOf(to.ref))
	case evidenceRoute:
		return h.serveEvidence(w, r, releaseOf(to.ref))
	case archiveRoute:
		return h.serveArchive(w, r, to.ref)
	}
	return provider.ErrNotFound
}

// serveHealth does not ask the source: a mirror is most needed when that is down.
func (h *Handler) serveHealth(w http.ResponseWriter) error {
	if h.background.ctx.Err() != nil {
		return errClosed
	}
	if _, err := os.Stat(h.opts.Dir); err != nil {
		return errUnhealthy
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "ok")
	return nil
}

// statusHungUp is the customary status to log for a client that left.
const statusHungUp = 499

// refuse tells the client the kind of failure. The details, which may name
// internal hosts and paths, are for the log.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusBadGateway, "the mirror could not get a sound copy of this; its log says why"
	_, damaged := errors.AsType[*provider.ChecksumError](err)
	switch {
	case errors.Is(err, context.Canceled) && r.Context().Err() != nil:
		status = statusHungUp
	case errors.Is(err, errMethod):
		status, message = http.StatusMethodNotAllowed, err.Error()
	case errors.Is(err, errToken):
		status, message = http.StatusUnauthorized, err.Error()
	case errors.Is(err, errPrivate):
		status, message = http.StatusForbidden, err.Error()
	case errors.Is(err, errClosed), errors.Is(err, errUnhealthy):
		status, message = http.StatusServiceUnavailable, err.Error()
	case errors.Is(err, provider.ErrUntrusted) && !damaged:
		status, message = http.StatusForbidden, "a signature check or a policy refused this; the mirror's log says why"
	case errors.Is(err, provider.ErrNotFound):
		status, message = http.StatusNotFound, "not found"
	}
	http.Error(w, message, status)
}

type countingWriter struct {
	http.ResponseWriter
	status int
	bytes  int64
}

func (w *countingWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p)
	w.bytes += int64(n)
	return n, err
}

// ReadFrom keeps the server's own, which lets the kernel send a file.
func (w *countingWriter) ReadFrom(r io.Reader) (int64, error) {
	n, err := io.Copy(w.ResponseWriter, r)
	w.bytes += n
	return n, err
}
