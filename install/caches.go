package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

func (in *Installer) key(ref provider.Ref) provider.CacheKey {
	return provider.CacheKey{Scope: in.opts.Scope, Ref: ref}
}

// lookup asks the Cache and then the job's own scratch space. It returns nil on a miss.
func (in *Installer) lookup(ctx context.Context, q provider.CacheQuery) *provider.CacheEntry {
	if e := in.get(ctx, in.opts.Cache, q); e != nil {
		return e
	}
	return in.get(ctx, in.scratch, q)
}

// get takes a failing cache, or an answer that does not fit the question, for a miss.
func (in *Installer) get(ctx context.Context, cache provider.Cache, q provider.CacheQuery) *provider.CacheEntry {
	if cache == nil {
		return nil
	}
	e, err := cache.Get(ctx, q)
	if err != nil && !errors.Is(err, provider.ErrNotFound) {
		in.opts.Logger.WarnContext(ctx, "cannot read the cache", "package", q.Key.Ref, "error", err)
	}
	if err != nil || e == nil || !q.Matches(e) || e.Digests.H1 == "" || q.Files && e.Dir == "" {
		return nil
	}
	return e
}

// A reservation is the sole right to fetch a package, and a place to do it.
type reservation struct {
	cache   provider.Cache
	dir     string
	release func()
}

func (in *Installer) reserve(ctx context.Context, ref provider.Ref) (r reservation, err error) {
	if in.opts.Cache != nil {
		r.cache = in.opts.Cache
		r.dir, r.release, err = reserveIn(ctx, r.cache, in.key(ref))
		if err == nil || ctx.Err() != nil {
			return r, err
		}
		in.opts.Logger.WarnContext(ctx, "cannot write the cache; using a temporary folder", "package", ref, "error", err)
	}
	r.cache = in.scratch
	r.dir, r.release, err = r.cache.Reserve(ctx, in.key(ref))
	return r, err
}

// reserveIn allows a cache with nothing to release to say so by nil.
func reserveIn(ctx context.Context, cache provider.Cache, key provider.CacheKey) (dir string, release func(), err error) {
	dir, release, err = cache.Reserve(ctx, key)
	if release == nil {
		release = func() {}
	}
	if err == nil && dir == "" {
		release()
		err = errors.New("the cache reserved no folder")
	}
	return dir, release, err
}

func (in *Installer) hashFolder(ctx context.Context, dir string) (hashes.Hash, error) {
	if hasher, ok := in.opts.Cache.(provider.FolderHasher); ok {
		return hasher.HashFolder(ctx, dir)
	}
	return hashes.Dir(ctx, dir)
}

// A scratchCache lasts for one job, in the system's temporary folder.
type scratchCache struct {
	parent string

	mu      sync.Mutex
	dir     string
	release func()
	locks   map[provider.CacheKey]string
	entries map[provider.CacheKey][]provider.CacheEntry
	folders int // It counts the packages whose files are kept.
}

func (c *scratchCache) Get(_ context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries[q.Key] {
		if q.Matches(&e) && (!q.Files || e.Dir != "") {
			return &e, nil
		}
	}
	return nil, provider.ErrNotFound
}

func (c *scratchCache) Reserve(ctx context.Context, key provider.CacheKey) (string, func(), error) {
	lock, err := c.lockFile(key)
	if err != nil {
		return "", nil, err
	}
	unlock, err := fsx.Lock(ctx, lock)
	if err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(filepath.Dir(lock), "work")
	if err != nil {
		unlock()
		return "", nil, err
	}
	return dir, func() { _ = fsx.RemoveAll(dir); unlock() }, nil
}

func (c *scratchCache) lockFile(key provider.CacheKey) (path string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir == "" {
		if c.dir, c.release, err = fsx.Stage(c.parent); err != nil {
			return "", err
		}
		c.locks = map[provider.CacheKey]string{}
	}
	if c.locks[key] == "" {
		c.locks[key] = filepath.Join(c.dir, "lock"+strconv.Itoa(len(c.locks)))
	}
	return c.locks[key], nil
}

func (c *scratchCache) Put(_ context.Context, e provider.CacheEntry) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.Dir != "" {
		c.folders++
		kept := filepath.Join(c.dir, "package"+strconv.Itoa(c.folders))
		if err := fsx.Rename(e.Dir, kept); err != nil {
			return "", err
		}
		e.Dir = kept
	}
	if c.entries == nil {
		c.entries = map[provider.CacheKey][]provider.CacheEntry{}
	}
	c.entries[e.Key] = append(c.entries[e.Key], e)
	return e.Dir, nil
}

// holds reports whether dir will be gone after Close.
func (c *scratchCache) holds(dir string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dir != "" && filepath.Dir(dir) == c.dir
}

func (c *scratchCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir != "" {
		c.release()
	}
	c.dir, c.entries = "", nil
}
