package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

// A PluginCache is the real tools' plugin_cache_dir as a [provider.Cache]. That
// layout has room for files alone, so it knows no scope, origin or evidence, and
// of an entry's digests only H1. It takes the same lock as tofu.
type PluginCache struct {
	dir    string
	stamps *Store
}

// NewPluginCache returns the plugin cache in dir, which is created when needed.
// If stamps is not nil, that store remembers the hashes of unchanged packages.
func NewPluginCache(dir string, stamps *Store) *PluginCache {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &PluginCache{dir: dir, stamps: stamps}
}

// Get implements [provider.Cache].
func (c *PluginCache) Get(ctx context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	e := &provider.CacheEntry{Key: q.Key, Dir: q.Key.Ref.Slot(c.dir)}
	hash := hashes.Dir
	if c.stamps != nil {
		hash = c.stamps.HashFolder
	}
	var err error
	if e.Digests.H1, err = hash(ctx, e.Dir); err == nil && q.Matches(e) {
		return e, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s in the plugin cache: %w", q.Key.Ref, provider.ErrNotFound)
}

// Reserve implements [provider.Cache]. The lock file stays, as tofu expects.
func (c *PluginCache) Reserve(ctx context.Context, key provider.CacheKey) (dir string, release func(), err error) {
	slot := key.Ref.Slot(c.dir)
	return reserve(ctx, slot+".lock", filepath.Dir(slot), func() {})
}

// Put implements [provider.Cache]. The entry's files must not be hard links,
// since the real tools rewrite a plugin cache in place.
func (c *PluginCache) Put(_ context.Context, e provider.CacheEntry) (dir string, err error) {
	if e.Dir == "" {
		return "", nil
	}
	if c.stamps != nil {
		_ = c.stamps.seal(e.Dir, e.Digests.H1) // without a stamp the folder is just hashed again
	}
	slot := e.Key.Ref.Slot(c.dir)
	if err = os.MkdirAll(filepath.Dir(slot), 0o777); err == nil {
		err = fsx.Replace(e.Dir, slot)
	}
	if err != nil {
		return "", fmt.Errorf("keeping %s in the plugin cache: %w", e.Key.Ref, err)
	}
	return slot, nil
}
