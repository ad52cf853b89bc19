package modules

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// claimName starts with a dot, as no key does.
const claimName = ".tfdeps-lock"

// claim waits until no other run is installing into the data directory, and reads
// what the last one recorded. A remote call does this before it takes on anything
// that others wait for, such as a fetch, so the holder never waits for a waiter.
func (r *Root) claim(ctx context.Context) error {
	if r.opts.NoWrite {
		return nil
	}
	_, err := r.claimed.Do(ctx, struct{}{}, func() (none struct{}, _ error) {
		release, err := lockFolder(ctx, r.ledger.dir)
		if err != nil { // A read-only folder may hold all that is needed.
			return none, ctx.Err()
		}
		r.in.claims.hold(r, release)
		return none, r.ledger.read()
	})
	return err
}

// lockFolder makes dir and locks it. Release removes the folders that were made
// for the lock if nothing else has been put in them.
func lockFolder(ctx context.Context, dir string) (release func(), err error) {
	var made []string // the deepest first
	for d := dir; d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Lstat(d); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, d)
	}
	path := filepath.Join(dir, claimName)
	for {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
		unlock, err := fsx.Lock(ctx, path)
		if errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
			continue // The last holder took the folder with it.
		}
		if err != nil {
			return nil, err
		}
		return func() {
			fsx.RemoveLock(path, unlock)
			for _, d := range made {
				_ = os.Remove(d)
			}
		}, nil
	}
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
