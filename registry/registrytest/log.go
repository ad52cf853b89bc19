package registrytest

import (
	"net/http"
	"slices"
	"strings"
)

// A Kind is a class of request.
type Kind string

// The kinds of request.
const (
	KindDiscovery      Kind = "discovery"
	KindVersions       Kind = "versions"
	KindPackage        Kind = "package"
	KindSums           Kind = "sums"
	KindSignature      Kind = "signature"
	KindArchive        Kind = "archive"
	KindModuleVersions Kind = "module versions"
	KindModuleLocation Kind = "module location"
	KindModuleArchive  Kind = "module archive"
	KindDates          Kind = "dates"
	KindOther          Kind = "other"
)

// KindOf tells the kind of a request, for use in a [Middleware].
func KindOf(req *http.Request) Kind {
	is := func(prefix, suffix string) bool {
		return strings.HasPrefix(req.URL.Path, prefix) && strings.HasSuffix(req.URL.Path, suffix)
	}
	switch {
	case req.URL.Path == discoveryPath:
		return KindDiscovery
	case isDatePath(req.URL.Path):
		return KindDates
	case is(providersPath, "/versions"):
		return KindVersions
	case is(providersPath, ""):
		return KindPackage
	case is(filesPath, sumsName):
		return KindSums
	case is(filesPath, signatureName):
		return KindSignature
	case is(filesPath, ".zip"):
		return KindArchive
	case is(modulesPath, "/versions"):
		return KindModuleVersions
	case is(modulesPath, ""):
		return KindModuleLocation
	case is(moduleFilesPath, ""):
		return KindModuleArchive
	}
	return KindOther
}

// A Request is a request that the registry has received.
type Request struct {
	Kind               Kind
	Method, Host, Path string
	Header             http.Header
	// Status is that of the reply, or 0 if none has been written.
	Status int
	// Bytes is how much of the reply's body has been sent so far.
	Bytes int64
}

// A Log is a list of requests in the order of their arrival.
type Log []Request

// Only returns the requests of the given kinds.
func (l Log) Only(kinds ...Kind) Log {
	return slices.DeleteFunc(slices.Clone(l), func(req Request) bool { return !slices.Contains(kinds, req.Kind) })
}

// Count returns the number of requests of one kind.
func (l Log) Count(kind Kind) int { return len(l.Only(kind)) }

// Bytes returns the total size of the bodies sent.
func (l Log) Bytes() (total int64) {
	for _, req := range l {
		total += req.Bytes
	}
	return total
}

// Requests returns a copy of the log. Whatever a client has received is in it.
func (r *Registry) Requests() Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	log := make(Log, len(r.log))
	for i, req := range r.log {
		log[i] = *req
	}
	return log
}

// ResetRequests empties the log.
func (r *Registry) ResetRequests() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = nil
}

// serve logs a request and passes it through the middleware to the routes.
func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	entry := &Request{
		Kind:   KindOf(req),
		Method: req.Method,
		Host:   req.Host,
		Path:   req.URL.Path,
		Header: req.Header.Clone(),
	}
	r.mu.Lock()
	r.log = append(r.log, entry)
	middleware := r.middleware
	r.mu.Unlock()

	handler := r.routes
	for _, m := range slices.Backward(middleware) {
		handler = (*m)(handler)
	}
	handler.ServeHTTP(&recorder{w, r, entry}, req)
}

// A recorder counts before it writes, so that the log is never behind a client.
type recorder struct {
	http.ResponseWriter
	registry *Registry
	entry    *Request
}

func (w *recorder) note(status, bytes int) {
	w.registry.mu.Lock()
	defer w.registry.mu.Unlock()
	if w.entry.Status == 0 {
		w.entry.Status = status
	}
	w.entry.Bytes += int64(bytes)
}

func (w *recorder) WriteHeader(status int) {
	w.note(status, 0)
	w.ResponseWriter.WriteHeader(status)
}

func (w *recorder) Write(p []byte) (int, error) {
	w.note(http.StatusOK, len(p))
	n, err := w.ResponseWriter.Write(p)
	if n < len(p) {
		w.note(http.StatusOK, n-len(p))
	}
	return n, err
}

// Flush lets middleware send a part of a reply. A failure shows at the next Write.
func (w *recorder) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *recorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
