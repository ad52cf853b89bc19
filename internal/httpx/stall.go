package httpx

import (
	"context"
	"errors"
	"io"
	"time"
)

var errStalled = errors.New("stalled")

// A watchedBody is one try of a download, which is cancelled when the server
// stays silent. The clock runs only inside Read, so a slow reader is no stall.
type watchedBody struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	source   io.ReadCloser // nil until the server has answered
}

// watch starts the clock, for the wait until the server answers.
func watch(ctx context.Context, patience time.Duration) *watchedBody {
	b := &watchedBody{patience: patience}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	b.timer = time.AfterFunc(patience, func() { b.cancel(errStalled) })
	return b
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.patience)
	defer b.timer.Stop()
	return b.source.Read(p)
}

func (b *watchedBody) stalled() bool { return errors.Is(context.Cause(b.ctx), errStalled) }

func (b *watchedBody) close() {
	if b.source != nil {
		_ = b.source.Close()
	}
	b.cancel(nil)
}
