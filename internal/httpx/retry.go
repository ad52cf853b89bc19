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
	longWait      = 5 * time.Second // A wait this long looks like a hang, so it is logged as a warning.
	maxWait       = 30 * time.Second
	maxRetryAfter = time.Minute
)

// Retry calls try until it succeeds, fails in a way that another try would only
// repeat, or has used up [Options.Retries]. It waits longer after each failure.
//
// A failure is taken to be one that may pass, unless it is known not to be. So try
// must mark as [Permanent] the errors that do not come from the network.
func (c *Client) Retry(ctx context.Context, try func() error) error {
	tries := allowance{retries: c.retries}
	for {
		err := try()
		if err == nil {
			return nil
		}
		if err := c.pause(ctx, err, &tries); err != nil {
			return err
		}
	}
}

// An allowance counts the failed tries of one request. Those that were throttled are
// counted apart, since they show no fault and deserve more patience.
type allowance struct {
	retries   int
	failures  int
	throttles int
	waited    time.Duration // This is the sum of the waits after being throttled.
}

// spend counts a failure. It returns the time to wait, and whether another try is due.
func (a *allowance) spend(err error) (wait time.Duration, again bool) {
	var asked time.Duration
	if status, ok := errors.AsType[*StatusError](err); ok {
		asked = retryAfter(status.RetryAfter, time.Now())
	}
	status := throttled(err)
	if status == nil {
		a.failures++
		return max(backoff(a.failures), asked), a.failures <= a.retries
	}
	patient := a.waited < throttlePatience && !status.lasting
	wait = max(min(firstThrottleWait<<min(a.throttles, 10), maxThrottleWait), asked)
	a.throttles++
	a.waited += wait
	return wait, patient || a.throttles <= a.retries
}

// pause is called after a try has failed with err. If another try is due, pause
// waits and returns nil. Otherwise it returns the error to report.
func (c *Client) pause(ctx context.Context, err error, tries *allowance) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !transient(err) || tries.retries == 0:
		return err
	}
	wait, again := tries.spend(err)
	if !again {
		return fmt.Errorf("%w (tried %d times)", err, tries.failures+tries.throttles)
	}
	level := slog.LevelInfo
	if wait >= longWait {
		level = slog.LevelWarn
	}
	c.log.Log(ctx, level, "trying again", "error", err.Error(), "wait", wait)
	return c.sleep(ctx, wait)
}

// transient reports whether another try might end differently.
func transient(err error) bool {
	if _, marked := errors.AsType[permanent](err); marked {
		return false
	}
	if e, ok := errors.AsType[*StatusError](err); ok {
		serverFault := e.Status >= 500 && e.Status != http.StatusNotImplemented
		return serverFault || e.Status == http.StatusTooManyRequests
	}
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return !e.IsNotFound
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	badTLS := badCertificate || errors.Is(err, http.ErrSchemeMismatch)
	ownRefusal := errors.Is(err, provider.ErrOffline) || errors.Is(err, provider.ErrLimit)
	return !badTLS && !ownRefusal
}

// backoff returns the time to wait, which triples with each failure. Up to a quarter
// is added at random, so that machines which failed together do not return together.
func backoff(failures int) time.Duration {
	wait := firstWait
	for i := 1; i < failures && wait < maxWait; i++ {
		wait *= 3
	}
	return min(wait+rand.N(wait/4), maxWait)
}

// retryAfter reads a Retry-After header, which holds seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	seconds, err := strconv.ParseUint(header, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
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
