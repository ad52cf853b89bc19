package modules

import (
	"context"
	"sync"

	"github.com/tfdeps/tfdeps/modules/internal/records"
)

// claim waits until no other run is installing into the data directory, and reads
// what the last one recorded. A remote call does this before it takes on anything
// that others wait for, such as a fetch, so the holder never waits for a waiter.
func (r *Root) claim(ctx context.Context) error {
	if r.opts.NoWrite {
		return nil
	}
	_, err := r.claimed.Do(ctx, struct{}{}, func() (none struct{}, _ error) {
		release, err := records.Lock(ctx, r.ledger.Dir)
		if err != nil { // A read-only folder may hold all that is needed.
			return none, ctx.Err()
		}
		r.in.claims.hold(r, release)
		return none, r.ledger.Read()
	})
	return err
}

// claims are the locks that a job holds on data directories.
type claims struct {
	mu   sync.Mutex
	held map[*Root]func()
}

func (c *claims) hold(r *Root, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		c.held = map[*Root]func(){}
	}
	c.held[r] = release
}

func (c *claims) release(r *Root) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if release, ok := c.held[r]; ok {
		release()
		delete(c.held, r)
	}
}

func (c *claims) releaseAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, release := range c.held {
		release()
	}
	clear(c.held)
}
