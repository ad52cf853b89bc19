package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// A Handler is a pull-through network mirror.
type Handler struct {
	// Patience is how long a request waits for the source when the folder could
	// answer it. It may be changed before the first request.
	Patience time.Duration

	opts       Options
	background *background
	finder     *layout.Finder

	catalogues  lookups[provider.Addr, catalogue]
	releases    lookups[layout.Release, offers]
	inspections recent[provider.Ref, inspection]
	hashings    *flights[hashing, layout.Measurement]
	downloads   *flights[provider.Ref, struct{}]
}

// NewHandler returns a handler, creating Dir unless it is offline. Close it when
// the server has stopped.
func NewHandler(opts Options) (*Handler, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	b := newBackground()
	lookupSlots := &turns.PerHost{Limit: opts.MaxFetches}
	downloadSlots := &turns.PerHost{Limit: opts.MaxFetches}
	hashingSlots := &turns.PerHost{Limit: 2 * runtime.GOMAXPROCS(0)}
	hostOfAddr := func(addr provider.Addr) provider.Host { return addr.Host }
	hostOfRelease := func(rel layout.Release) provider.Host { return rel.Addr.Host }
	hostOfRef := func(ref provider.Ref) provider.Host { return ref.Addr.Host }
	noHost := func(hashing) (none provider.Host) { return none } // All hashing shares the processors.

	h := &Handler{opts: opts, Patience: defaultPatience, background: b, finder: layout.NewFinder()}
	h.catalogues.flights = newFlights[provider.Addr, catalogue](b, lookupSlots, hostOfAddr)
	h.releases.flights = newFlights[layout.Release, offers](b, lookupSlots, hostOfRelease)
	h.hashings = newFlights[hashing, layout.Measurement](b, hashingSlots, noHost)
	h.downloads = newFlights[provider.Ref, struct{}](b, downloadSlots, hostOfRef)
	return h, nil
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
	h.logRequest(r, to, reply, time.Since(began), err)
}

// logRequest records how a request ended. Every request passes through it.
func (h *Handler) logRequest(r *http.Request, to route, reply *countingWriter, took time.Duration, err error) {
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
		slog.Duration("duration", took),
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
		return h.serveDocument(w, r, layout.ReleaseOf(to.ref))
	case evidenceRoute:
		return h.serveEvidence(w, r, layout.ReleaseOf(to.ref))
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
