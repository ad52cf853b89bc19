package httpx

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"
)

// A server that answers 429 is throttling: it asks for fewer requests.
const (
	firstThrottleWait = 250 * time.Millisecond
	maxThrottleWait   = 8 * time.Second
	throttlePatience  = time.Minute

	// The gap is the time between the starts of two requests to a host that throttles.
	firstGap = 30 * time.Millisecond
	maxGap   = 2 * time.Second
)

// A pacer slows all requests to a host together once it has throttled one. It doubles
// the gap when the host throttles again, and narrows it a little after each other
// reply. It forgets a host that has not throttled for a minute.
type pacer struct {
	mu    sync.Mutex
	hosts map[string]*pace
}

type pace struct {
	gap  time.Duration
	next time.Time // The next turn is at this time.
	// A hold is a time in which no request starts. Each new one cancels the turns that were given out.
	heldUntil time.Time
	holds     int
	// refusingSince is zero unless the host has throttled every request since that time.
	refusingSince time.Time
}

func (p *pace) isStale() bool { return time.Since(p.heldUntil) > throttlePatience }

// awaitTurn returns when a request to host may start.
func (c *Client) awaitTurn(ctx context.Context, host string) error {
	for {
		wait, holds := c.pacer.takeTurn(host)
		if wait <= 0 {
			return nil
		}
		if err := c.sleep(ctx, wait); err != nil {
			return err
		}
		if c.pacer.holds(host) == holds {
			return nil
		}
	}
}

func (p *pacer) takeTurn(host string) (wait time.Duration, holds int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[host]
	if h == nil || h.isStale() {
		return 0, 0
	}
	wait = max(0, time.Until(h.next))
	h.next = time.Now().Add(wait + h.gap)
	return wait, h.holds
}

func (p *pacer) holds(host string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.hosts[host]; h != nil {
		return h.holds
	}
	return 0
}

// note learns from how a request to host ended.
func (p *pacer) note(host string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if status := throttled(err); status != nil {
		h := p.slowDown(host, retryAfter(status.RetryAfter, time.Now()))
		status.lasting = time.Since(h.refusingSince) > throttlePatience
		return
	}
	// A reply that comes during a hold is to a request from before it, and so shows nothing.
	if h := p.hosts[host]; h != nil && time.Now().After(h.heldUntil) {
		h.refusingSince = time.Time{}
		h.gap -= h.gap / 50
	}
}

func (p *pacer) slowDown(host string, asked time.Duration) *pace {
	if p.hosts == nil {
		p.hosts = map[string]*pace{}
	}
	maps.DeleteFunc(p.hosts, func(_ string, h *pace) bool { return h.isStale() })
	h := p.hosts[host]
	if h == nil {
		h = &pace{}
		p.hosts[host] = h
	}
	now := time.Now()
	if h.refusingSince.IsZero() {
		h.refusingSince = now
		h.gap = min(max(2*h.gap, firstGap), maxGap)
	}
	until := now.Add(max(asked, firstThrottleWait))
	if until.After(h.heldUntil) {
		h.heldUntil = until
		h.next = until
		h.holds++
	}
	return h
}

// throttled returns the reply if err is a 429, and otherwise nil.
func throttled(err error) *StatusError {
	if status, ok := errors.AsType[*StatusError](err); ok && status.Status == http.StatusTooManyRequests {
		return status
	}
	return nil
}
