package install

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/flight"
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
	if e := in.get(ctx, in.scratch, q); e != nil {
		return e
	}
	return in.get(ctx, in.nearby, q)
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
	cache provider.Cache
	dir   string
	turn  *flight.Turn[string] // It passes downloads to and from other jobs.
}

// reserved runs work with a reservation in the Cache. If that cannot be written or
// has no room, it tries the system's temporary folder, and then the data folder.
func (in *Installer) reserved(ctx context.Context, o *offer, do func(reservation) error) error {
	turn, leave, err := in.enterFlight(ctx, o)
	if err != nil {
		return err
	}
	defer leave()
	ref := o.Ref
	work := func(r reservation) error {
		r.turn = turn
		return do(r)
	}
	if in.opts.Cache != nil {
		unusable, err := in.reservedIn(ctx, in.opts.Cache, ref, work)
		if !unusable {
			return err
		}
		in.warnOfCache(ctx, err)
	}
	unusable, err := in.reservedIn(ctx, in.scratch, ref, work)
	if unusable && in.nearby.hasParent() {
		_, err = in.reservedIn(ctx, in.nearby, ref, work)
	}
	return err
}

// reservedIn also reports whether the failure is one that another cache might not have.
func (in *Installer) reservedIn(
	ctx context.Context, cache provider.Cache, ref provider.Ref, work func(reservation) error,
) (unusable bool, err error) {
	dir, release, err := reserveIn(ctx, cache, in.key(ref))
	if err != nil {
		return ctx.Err() == nil, err
	}
	defer release()
	err = work(reservation{cache: cache, dir: dir})
	return fsx.IsFull(err) || errors.As(err, new(unkept)), err
}

// An unkept error says that a cache had no room for a checked package, or no right to keep it.
type unkept struct{ error }

func (u unkept) Unwrap() error { return u.error }

// keep puts an entry in the reserved cache, and returns the folder of its files.
func (in *Installer) keep(ctx context.Context, r reservation, e provider.CacheEntry) (string, error) {
	dir, err := r.cache.Put(ctx, e)
	switch {
	case !fsx.IsFull(err) && !errors.Is(err, fs.ErrPermission):
		return dir, err
	case e.Dir != "":
		return "", unkept{err}
	}
	in.warnOfCache(ctx, err)
	return in.scratch.Put(ctx, e) // Facts alone take no room there.
}

func (in *Installer) warnOfCache(ctx context.Context, err error) {
	in.cacheWarning.Do(func() {
		in.opts.Logger.WarnContext(ctx, "cannot write the cache; using a temporary folder, without the store. "+
			"Free some space, or set TFDEPS_CACHE_DIR", "error", err)
	})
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

// A scratchCache lasts for one job, in a temporary folder below parent.
type scratchCache struct {
	mu      sync.Mutex
	parent  string
	dir     string
	release func()
	locks   map[provider.CacheKey]string
	entries map[provider.CacheKey][]provider.CacheEntry
	folders int // It counts the packages whose files are kept.
}

// offerParent sets the parent, unless there is one.
func (c *scratchCache) offerParent(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.parent = cmp.Or(c.parent, dir)
}

func (c *scratchCache) hasParent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parent != ""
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
