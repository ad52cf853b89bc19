package serve

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

var errUnhealthy = errors.New("the mirror's folder cannot be used")

// Drain makes /readyz fail from now on. Other requests are answered as before.
func (h *Handler) Drain() { h.draining.Store(true) }

// serveHealth does not ask the source: a mirror is most needed when that is down.
func (h *Handler) serveHealth(w http.ResponseWriter) error {
	if h.background.ctx.Err() != nil {
		return errClosed
	}
	if _, err := os.Stat(h.opts.Dir); err != nil {
		return fmt.Errorf("%w: %w", errUnhealthy, err)
	}
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintln(w, "ok")
	return nil
}

// serveReadiness is stricter than serveHealth. It fails for what another replica may do better.
func (h *Handler) serveReadiness(w http.ResponseWriter) error {
	if h.draining.Load() {
		return errClosed
	}
	if err := h.probeFolder(); err != nil {
		return fmt.Errorf("%w: %w", errUnhealthy, err)
	}
	return h.serveHealth(w)
}

// probeFolder reads the folder and, unless the handler is offline, writes to it.
func (h *Handler) probeFolder() error {
	if _, err := os.ReadDir(h.opts.Dir); err != nil || h.opts.Offline {
		return err
	}
	_, release, err := fsx.Stage(h.opts.Dir)
	if err == nil {
		release()
	}
	return err
}
