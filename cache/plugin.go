package cache

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

// A PluginCache is the real tools' plugin_cache_dir as a [provider.Cache]. That
// layout has room for files alone, so it knows no scope, origin or evidence, and
// of an entry's digests only H1. It takes the same lock as tofu.
type PluginCache struct {
	// TempDir is where new packages are staged if there is no store, or it cannot
	// be written. Empty means [os.TempDir]. Set it before the first use.
	TempDir string

	dir      string
	store    *Store   // may be nil
	reserved sync.Map // the slots whose lock this value holds
}

// NewPluginCache returns the plugin cache in dir, which is created when needed.
// If store is not nil, it remembers the hashes of unchanged packages, and new
// ones are staged there rather than in the temporary folder.
func NewPluginCache(dir string, store *Store) *PluginCache {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &PluginCache{dir: dir, store: store}
}

// Get implements [provider.Cache]. With no hash to tell a whole package from
// half of one, a slot that another process has locked is a miss.
func (c *PluginCache) Get(ctx context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	e := &provider.CacheEntry{Key: q.Key, Dir: q.Key.Ref.Slot(c.dir)}
	fsx.Sweep(filepath.Dir(e.Dir))
	missing := fmt.Errorf("%s in the plugin cache: %w", q.Key.Ref, provider.ErrNotFound)
	_, ours := c.reserved.Load(e.Dir)
	if len(q.Hashes) == 0 && !ours {
		if unlock, held, err := fsx.TryLock(e.Dir + ".lock"); held {
			defer unlock()
		} else if err == nil { // a read-only cache cannot be locked, and is read as it is
			return nil, missing
		}
	}
	hash := hashes.Dir
	if c.store != nil {
		hash = c.store.HashFolder
	}
	h1, err := hash(ctx, e.Dir)
	e.Digests.H1 = h1
	if err == nil && q.Matches(e) {
		return e, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, missing
}

// Reserve implements [provider.Cache]. The lock file stays, as tofu expects.
func (c *PluginCache) Reserve(ctx context.Context, key provider.CacheKey) (dir string, release func(), err error) {
	slot := key.Ref.Slot(c.dir)
	unlock, err := fsx.MkdirAndLock(ctx, slot+".lock")
	if err != nil {
		return "", nil, err
	}
	dir, unstage, err := c.stage()
	if err != nil {
		unlock()
		return "", nil, err
	}
	c.reserved.Store(slot, true)
	return dir, func() {
		c.reserved.Delete(slot)
		unlock()
		unstage()
	}, nil
}

// stage works outside the plugin cache. Terraform walks all of that, and fails
// if a name vanishes meanwhile.
func (c *PluginCache) stage() (dir string, release func(), err error) {
	if c.store != nil {
		if dir, release, err = c.store.stage(); err == nil {
			return dir, release, nil
		}
	}
	return fsx.Stage(cmp.Or(c.TempDir, os.TempDir()))
}

// Put implements [provider.Cache]. The entry's files must not be hard links,
// since the real tools rewrite a plugin cache in place.
func (c *PluginCache) Put(ctx context.Context, e provider.CacheEntry) (dir string, err error) {
	if e.Dir == "" {
		return "", nil
	}
	if c.store != nil {
		c.store.seal(e.Dir, e.Digests.H1)
	}
	slot := e.Key.Ref.Slot(c.dir)
	if err = os.MkdirAll(filepath.Dir(slot), 0o777); err == nil {
		err = fsx.Move(ctx, e.Dir, slot)
	}
	if err != nil {
		return "", fmt.Errorf("keeping %s in the plugin cache at %s: %w", e.Key.Ref, c.dir, err)
	}
	return slot, nil
}
