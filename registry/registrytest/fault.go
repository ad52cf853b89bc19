package registrytest

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// A Middleware stands between clients and the registry. It may change, delay or
// answer any request. It is called anew for each one.
type Middleware func(next http.Handler) http.Handler

// Use adds middleware, until remove is called. The earliest added sees a
// request first. The log shows what clients sent and received.
func (r *Registry) Use(m Middleware) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.middleware = append(slices.Clip(r.middleware), &m)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.middleware = slices.DeleteFunc(
			slices.Clone(r.middleware),
			func(other *Middleware) bool { return other == &m },
		)
	}
}

// A Fault is a failure of the server or the network. Kind, Path and Times choose
// requests, and the other fields say what happens to them.
type Fault struct {
	// Kind, if set, limits the fault to one kind of request.
	Kind Kind
	// Path, if set, must be a part of the request's path, such as "linux_amd64".
	Path string
	// Times limits the fault to that many requests. Zero means no limit.
	Times int

	// Status, if set, is the reply's status, and the registry is not asked.
	Status int
	// RetryAfter is the Retry-After header to send with Status, such as "1".
	RetryAfter string
	// Break drops the connection once After bytes of the body are sent.
	Break bool
	// Stall stops sending after that many bytes, until the client gives up or
	// the registry is closed.
	Stall bool
	// After is where Break or Stall strikes. A body no longer than that is spared.
	After int64
	// NoRanges ignores Range headers and refuses HEAD, as a presigned URL may.
	NoRanges bool
}

// Inject adds a fault, until it is used up or remove is called.
func (r *Registry) Inject(f Fault) (remove func()) {
	var seen atomic.Int64
	return r.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			chosen := (f.Kind == "" || f.Kind == KindOf(req)) && strings.Contains(req.URL.Path, f.Path)
			if chosen && (f.Times == 0 || seen.Add(1) <= int64(f.Times)) {
				f.serve(w, req, next)
			} else {
				next.ServeHTTP(w, req)
			}
		})
	})
}

func (f Fault) serve(w http.ResponseWriter, req *http.Request, next http.Handler) {
	switch {
	case f.Status != 0:
		if f.RetryAfter != "" {
			w.Header().Set("Retry-After", f.RetryAfter)
		}
		http.Error(w, http.StatusText(f.Status), f.Status)
	case f.NoRanges && req.Method == http.MethodHead:
		w.WriteHeader(http.StatusForbidden)
	default:
		if f.NoRanges {
			req = req.Clone(req.Context())
			req.Header.Del("Range")
		}
		next.ServeHTTP(&faultyWriter{ResponseWriter: w, fault: f, done: req.Context().Done()}, req)
	}
}

type faultyWriter struct {
	http.ResponseWriter
	fault Fault
	done  <-chan struct{}
	sent  int64
}

func (w *faultyWriter) WriteHeader(status int) {
	if w.fault.NoRanges {
		w.Header().Del("Accept-Ranges")
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	left := w.fault.After - w.sent
	if !w.fault.Break && !w.fault.Stall || int64(len(p)) <= left {
		w.sent += int64(len(p))
		return w.ResponseWriter.Write(p)
	}
	// The connection is about to be dropped, so a failure to write changes nothing.
	_, _ = w.ResponseWriter.Write(p[:max(left, 0)])
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	if w.fault.Stall {
		<-w.done
	}
	panic(http.ErrAbortHandler)
}

func (w *faultyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
