package serve

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/mirror/internal/evict"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/pull"
	"github.com/tfdeps/tfdeps/provider"
)

// A Handler is a pull-through mirror with one set of options. A reload makes a new
// Handler, so a request sees the same token and policy from its start to its end.
type Handler struct {
	*shared
	opts Options

	// These hold what was judged by opts, so they do not outlast it.
	catalogues lookups[provider.Addr, catalogue]
	releases   lookups[layout.Release, offers]
	downloads  *flights[provider.Ref, struct{}]
	// cleared are the zips that passed every check. Each may be served while its stamp holds.
	cleared recent[provider.Ref, layout.Measurement]

	modules         *pull.Source
	moduleLists     lookups[modaddr.Module, moduleVersions]
	moduleLocations lookups[moduleRelease, subdir]
	moduleDownloads *flights[moduleRelease, struct{}]
}

// shared is what a Handler passes on to the one that replaces it.
type shared struct {
	// Patience is how long a request waits for the source when the folder could
	// answer it. It may be changed before the first request.
	Patience time.Duration

	background *background
	finder     *layout.Finder
	draining   atomic.Bool

	lookupSlots, downloadSlots *turns.PerHost
	// inspections are what this process has computed from the zips in the folder.
	inspections recent[provider.Ref, layout.Measurement]
	hashings    *flights[hashing, layout.Measurement]
	// These are the same for the zips of modules, by their paths in the mirror.
	moduleInspections recent[string, layout.Measurement]
	moduleHashings    *flights[string, layout.Measurement]

	keeper   *evict.Keeper // It is nil if the folder may have any size.
	tooLarge chan struct{}
}

// NewHandler returns a handler, creating Dir unless it is offline. Close it when
// the server has stopped.
func NewHandler(opts Options) (*Handler, error) {
	if err := opts.complete(); err != nil {
		return nil, err
	}
	s := &shared{
		Patience:      defaultPatience,
		background:    newBackground(),
		finder:        layout.NewFinder(),
		lookupSlots:   &turns.PerHost{Limit: opts.MaxFetches},
		downloadSlots: &turns.PerHost{Limit: opts.MaxFetches},
		tooLarge:      make(chan struct{}, 1),
	}
	hashingSlots := &turns.PerHost{Limit: 2 * runtime.GOMAXPROCS(0)}
	noHost := func(hashing) (none provider.Host) { return none } // All hashing shares the processors.
	s.hashings = newFlights[hashing, layout.Measurement](s.background, hashingSlots, noHost)
	noModuleHost := func(string) (none provider.Host) { return none }
	s.moduleHashings = newFlights[string, layout.Measurement](s.background, hashingSlots, noModuleHost)

	h, err := s.newHandler(opts)
	if err != nil {
		return nil, err
	}
	if opts.MaxSize > 0 {
		s.keeper = evict.New(opts.Dir, opts.MaxSize, h.survey)
		s.background.start(func() {
			h.makeRoom(s.background.ctx)
			h.keepRoom(s.background.ctx)
		})
	}
	return h, nil
}

func (s *shared) newHandler(opts Options) (*Handler, error) {
	modules, err := pull.New(opts.Modules, opts.Logger)
	if err != nil {
		return nil, err
	}
	hostOfModule := func(module modaddr.Module) provider.Host { return module.Host }
	hostOfVersion := func(rel moduleRelease) provider.Host { return rel.Host }
	hostOfAddr := func(addr provider.Addr) provider.Host { return addr.Host }
	hostOfRelease := func(rel layout.Release) provider.Host { return rel.Addr.Host }
	hostOfRef := func(ref provider.Ref) provider.Host { return ref.Addr.Host }

	h := &Handler{shared: s, opts: opts, modules: modules}
	h.catalogues.flights = newFlights[provider.Addr, catalogue](s.background, s.lookupSlots, hostOfAddr)
	h.releases.flights = newFlights[layout.Release, offers](s.background, s.lookupSlots, hostOfRelease)
	h.downloads = newFlights[provider.Ref, struct{}](s.background, s.downloadSlots, hostOfRef)
	h.moduleLists.flights = newFlights[modaddr.Module, moduleVersions](s.background, s.lookupSlots, hostOfModule)
	h.moduleLocations.flights = newFlights[moduleRelease, subdir](s.background, s.lookupSlots, hostOfVersion)
	h.moduleDownloads = newFlights[moduleRelease, struct{}](s.background, s.downloadSlots, hostOfVersion)
	return h, nil
}

// Reloaded returns a handler with other options. Closing either one closes both.
func (h *Handler) Reloaded(opts Options) (*Handler, error) {
	sameFolder := layout.Absolute(opts.Dir) == h.opts.Dir && opts.Offline == h.opts.Offline
	if !sameFolder || opts.MaxSize != h.opts.MaxSize {
		return nil, errors.New("a reload cannot change a mirror's Dir, Offline or MaxSize; make a new handler")
	}
	if err := opts.complete(); err != nil {
		return nil, err
	}
	return h.newHandler(opts)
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
	took := time.Since(began)
	h.observeRequest(r, to, reply, took, err)
	h.logRequest(r, to, reply, took, err)
}

// logRequest records how a request ended. Every request passes through it.
func (h *Handler) logRequest(r *http.Request, to route, reply *countingWriter, took time.Duration, err error) {
	level := slog.LevelInfo
	if reply.status >= http.StatusInternalServerError || reply.status == http.StatusForbidden {
		level = slog.LevelWarn
	} else if to.kind == healthRoute || to.kind == readyRoute || to.kind == metricsRoute && err == nil {
		level = slog.LevelDebug
	}
	if !h.opts.Logger.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", fmt.Sprintf("%.20s", r.Method)),
		slog.String("path", text.Line(withoutKey(fmt.Sprintf("%.1024s", r.URL.Path)))),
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

var errMethod = errors.New("only GET and HEAD are answered")

func (h *Handler) serve(w *countingWriter, r *http.Request, to route) error {
	if h.opts.Token != "" {
		w.Header().Set("Cache-Control", "private")
	}
	switch {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		return errMethod
	case to.kind == healthRoute:
		return h.serveHealth(w)
	case to.kind == readyRoute:
		return h.serveReadiness(w)
	case !h.authorised(r, to):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return errToken
	}
	if to.module.Host != "" {
		if err := h.admitModule(r.Context(), to.module.key().Source); err != nil {
			return err
		}
	}
	switch to.kind {
	case metricsRoute:
		h.opts.Metrics.ServeHTTP(w, r)
		return nil
	case indexRoute:
		return h.serveIndex(w, r, to.ref.Addr)
	case documentRoute:
		return h.serveDocument(w, r, layout.ReleaseOf(to.ref))
	case evidenceRoute:
		return h.serveEvidence(w, r, layout.ReleaseOf(to.ref))
	case archiveRoute:
		return h.serveArchive(w, r, to.ref)
	case moduleVersionsRoute:
		return h.serveModuleVersions(w, r, to.module)
	case moduleDownloadRoute:
		return h.serveModuleLocation(w, r, to)
	case moduleArchiveRoute:
		return h.serveModuleArchive(w, r, to.module)
	case moduleFileRoute:
		return h.serveModuleFile(w, r, to.file)
	}
	return provider.ErrNotFound
}
