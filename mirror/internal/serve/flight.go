package serve

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
)

var errClosed = errors.New("the mirror is shutting down")

// background owns the work that outlives the request that began it.
type background struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	wg     sync.WaitGroup
}

func newBackground() *background {
	ctx, cancel := context.WithCancel(context.Background())
	return &background{ctx: ctx, cancel: cancel}
}

func (b *background) start(work func()) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return false
	}
	b.wg.Go(work)
	return true
}

func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.wg.Wait()
}

// flights shares each piece of work among all who ask for it at once. Work that
// has begun goes on when they leave. Work that still waits for a slot is dropped
// with its last caller, so the queue is never longer than the open requests.
// Each registry has slots of its own, so that a silent one holds up no other.
type flights[K comparable, V any] struct {
	background *background
	slots      *turns.PerHost
	hostOf     func(K) provider.Host

	mu      sync.Mutex
	running map[K]*flight[V]
}

type flight[V any] struct {
	done  chan struct{}
	drop  context.CancelFunc // It ends the wait for a slot.
	value V
	err   error

	waiters int // guarded by flights.mu, as begun is
	begun   bool
}

func newFlights[K comparable, V any](b *background, slots *turns.PerHost, hostOf func(K) provider.Host) *flights[K, V] {
	return &flights[K, V]{background: b, slots: slots, hostOf: hostOf, running: map[K]*flight[V]{}}
}

func (g *flights[K, V]) do(ctx context.Context, key K, work func(context.Context) (V, error)) (zero V, _ error) {
	f := g.join(key, work)
	if f == nil {
		return zero, errClosed
	}
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	f.waiters--
	if f.waiters == 0 && !f.begun {
		delete(g.running, key)
		f.drop()
	}
	return zero, context.Cause(ctx)
}

func (g *flights[K, V]) join(key K, work func(context.Context) (V, error)) *flight[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.running[key]
	if f == nil {
		queued, drop := context.WithCancel(context.Background())
		f = &flight[V]{done: make(chan struct{}), drop: drop}
		if !g.background.start(func() { g.run(queued, key, f, work) }) {
			drop()
			return nil
		}
		g.running[key] = f
	}
	f.waiters++
	return f
}

func (g *flights[K, V]) run(queued context.Context, key K, f *flight[V], work func(context.Context) (V, error)) {
	leave, err := g.slots.Enter(queued, string(g.hostOf(key)))
	if err != nil {
		return
	}
	defer leave()
	g.mu.Lock()
	wanted := f.waiters > 0
	f.begun = wanted
	g.mu.Unlock()
	if !wanted {
		return
	}
	defer func() {
		// On a request's own goroutine, net/http would have saved the server.
		if p := recover(); p != nil {
			f.err = fmt.Errorf("panic: %v", p)
		}
		g.mu.Lock()
		delete(g.running, key)
		g.mu.Unlock()
		close(f.done)
	}()
	f.value, f.err = work(g.background.ctx)
}
