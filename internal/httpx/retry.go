package httpx

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

const (
	firstWait     = 100 * time.Millisecond
	longWait      = 5 * time.Second // someone may take it for a hang
	maxWait       = 30 * time.Second
	maxRetryAfter = time.Minute
)

// pause follows the given number of failures, of which err is the last. It waits
// and returns nil if the request should be tried again, and else the error to report.
func (c *Client) pause(ctx context.Context, req Request, err error, failures, retries int) error {
	switch {
	case ctx.Err() != nil:
		return req.failed(ctx.Err())
	case !transient(err) || retries == 0:
		return err
	case failures > retries:
		return fmt.Errorf("%w (tried %d times)", err, failures)
	}
	wait := backoff(failures)
	if status, ok := errors.AsType[*StatusError](err); ok {
		wait = max(wait, retryAfter(status.retryAfter, time.Now()))
	}
	level := slog.LevelInfo
	if wait >= longWait {
		level = slog.LevelWarn
	}
	c.log.Log(ctx, level, "trying again", "error", err.Error(), "wait", wait)
	if err := c.sleep(ctx, wait); err != nil {
		return req.failed(err)
	}
	return nil
}

// transient reports whether another try might end differently.
func transient(err error) bool {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status == http.StatusTooManyRequests || e.Status >= 500 && e.Status != http.StatusNotImplemented
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return !e.IsNotFound
	}
	_, marked := errors.AsType[permanent](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return !marked && !certificate && !errors.Is(err, http.ErrSchemeMismatch) &&
		!errors.Is(err, provider.ErrOffline) && !errors.Is(err, provider.ErrLimit)
}

// backoff triples with each failure. Up to a quarter is added at random, so that
// a fleet which failed together does not return together.
func backoff(failures int) time.Duration {
	wait := firstWait
	for i := 1; i < failures && wait < maxWait; i++ {
		wait *= 3
	}
	return min(wait+rand.N(wait/4), maxWait)
}

// retryAfter reads a Retry-After header, which holds seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	return 0
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
