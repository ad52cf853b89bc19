package serve

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/provider"
)

// statusHungUp is the customary status to log for a client that left.
const statusHungUp = 499

// refuse tells the client the kind of failure. The details, which may name
// internal hosts and paths, are for the log.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusBadGateway, "the mirror could not get a sound copy of this; its log says why"
	switch {
	case errors.Is(err, context.Canceled) && r.Context().Err() != nil:
		status = statusHungUp
	case errors.Is(err, errMethod):
		status, message = http.StatusMethodNotAllowed, err.Error()
	case errors.Is(err, errToken):
		status, message = http.StatusUnauthorized, err.Error()
	case errors.Is(err, errPrivate):
		status, message = http.StatusForbidden, err.Error()
	case errors.Is(err, errClosed):
		status, message = http.StatusServiceUnavailable, errClosed.Error()
	case errors.Is(err, errUnhealthy):
		status, message = http.StatusServiceUnavailable, errUnhealthy.Error()
	case isRefusal(err):
		status, message = http.StatusForbidden, "a signature check or a policy refused this; the mirror's log says why"
	case errors.Is(err, provider.ErrNotFound):
		status, message = http.StatusNotFound, "not found"
	}
	http.Error(w, message, status)
}

// isRefusal reports whether a signature or a rule kept something out. Damage is a failure instead.
func isRefusal(err error) bool {
	_, damaged := errors.AsType[*provider.ChecksumError](err)
	return errors.Is(err, provider.ErrUntrusted) && !damaged && !errors.Is(err, modmirror.ErrDamaged)
}

// A countingWriter notes the status and size of a reply, for the log and for events.
type countingWriter struct {
	http.ResponseWriter
	status int
	bytes  int64
	// fetched says that the reply had to wait for a download.
	fetched bool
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
