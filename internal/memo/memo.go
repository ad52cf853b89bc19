// Package memo does a piece of work once, however many goroutines ask for it.
package memo

import (
	"context"
	"maps"
	"sync"
	"time"
)

// A Map remembers results by key. The zero value remembers successes and
// failures for ever, which suits a value that lives for one job.
type Map[K comparable, V any] struct {
	// TTL, if positive, is how long a success is remembered. Failures are then
	// shared only with the callers that were already waiting.
	TTL time.Duration

	mu      sync.Mutex
	calls   map[K]*call[V]
	sweepAt int // When calls has grown to this size, the expired ones are dropped.
}

// A call is one run of the work for a key.
type call[V any] struct {
	done  chan struct{}
	value V
	err   error
	// abandoned says that the caller who did the work gave up or panicked, so the
	// result is of no use to those who wait for it.
	abandoned bool
	// expires is zero while the work runs, and without a TTL. Map.mu guards it.
	expires time.Time
}

// Do returns the result for key, calling work if no other caller has or is.
// The work runs on the caller's goroutine and should use ctx. If it fails
// because ctx ended, a waiting caller takes over.
func (m *Map[K, V]) Do(ctx context.Context, key K, work func() (V, error)) (V, error) {
	for {
		c, mine := m.join(key)
		if mine {
			m.run(ctx, key, c, work)
			return c.value, c.err
		}
		select {
		case <-ctx.Done():
			var zero V
			return zero, ctx.Err()
		case <-c.done:
			if !c.abandoned {
				return c.value, c.err
			}
		}
	}
}

// Forget makes the next Do for key do the work again.
func (m *Map[K, V]) Forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.calls, key)
}

// join returns the call for key. If there was none, it adds one that the caller must run.
func (m *Map[K, V]) join(key K) (c *call[V], mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.calls[key]; c != nil && !c.expired() {
		return c, false
	}
	if m.calls == nil {
		m.calls = map[K]*call[V]{}
	}
	if m.TTL > 0 && len(m.calls) >= m.sweepAt {
		maps.DeleteFunc(m.calls, func(_ K, c *call[V]) bool { return c.expired() })
		m.sweepAt = 2*len(m.calls) + 16
	}
	c = &call[V]{done: make(chan struct{}), abandoned: true}
	m.calls[key] = c
	return c, true
}

func (m *Map[K, V]) run(ctx context.Context, key K, c *call[V], work func() (V, error)) {
	defer func() { // This is deferred so that a panic in work also releases those who wait.
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.TTL > 0 {
			c.expires = time.Now().Add(m.TTL)
		}
		forgetFailure := c.err != nil && m.TTL > 0
		stillCurrent := m.calls[key] == c // After Forget, another call may have the key.
		if stillCurrent && (c.abandoned || forgetFailure) {
			delete(m.calls, key)
		}
		close(c.done)
	}()
	c.value, c.err = work()
	c.abandoned = c.err != nil && ctx.Err() != nil
}

func (c *call[V]) expired() bool {
	return !c.expires.IsZero() && time.Now().After(c.expires)
}
