package httpx

import (
	"context"
	"errors"
	"io"
	"time"
)

var errStalled = errors.New("stalled")

// A Watchdog cancels a transfer that has stalled, which means that the server has
// been silent for too long. Unlike a deadline, it lets a slow transfer go on for
// as long as bytes keep moving.
type Watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

// NewWatchdog returns the context for a transfer, and the watchdog that cancels
// it once patience has passed. Call [Watchdog.Close] when the transfer is over.
func NewWatchdog(ctx context.Context, patience time.Duration) (context.Context, *Watchdog) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(patience, func() { cancel(errStalled) })
	return ctx, &Watchdog{ctx: ctx, cancel: cancel, timer: timer}
}

// Reset starts the clock again, and allows the server to be silent for patience.
func (w *Watchdog) Reset(patience time.Duration) { w.timer.Reset(patience) }

// Pause stops the clock until the next Reset.
func (w *Watchdog) Pause() { w.timer.Stop() }

// Stalled reports whether the watchdog has cancelled the transfer.
func (w *Watchdog) Stalled() bool { return errors.Is(context.Cause(w.ctx), errStalled) }

// Close stops the clock and ends the transfer's context.
func (w *Watchdog) Close() {
	w.Pause()
	w.cancel(nil)
}

// A watchedBody is the body of one try of a download. The clock runs only inside
// Read, so a caller that reads slowly does not count as a stall.
type watchedBody struct {
	watchdog *Watchdog
	patience time.Duration
	source   io.ReadCloser // It is nil until the server has answered.
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Reset(b.patience)
	defer b.watchdog.Pause()
	return b.source.Read(p)
}

func (b *watchedBody) close() {
	if b.source != nil {
		_ = b.source.Close()
	}
	b.watchdog.Close()
}
