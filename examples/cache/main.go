// Cache installs root modules with a Cache of its own, which keeps its index in
// memory and its files in a folder that lasts as long as the process.
//
//	cache envs/dev envs/prod
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
)

func main() {
	if err := run(context.Background(), tfdeps.Options{}, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, opts tfdeps.Options, roots []string) error {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	opts.Cache = &memory{dir: dir, busy: map[provider.CacheKey]chan struct{}{}}
	opts.Link = install.LinkCopy // This cache would not notice a write through a hard link.
	client, err := tfdeps.New(opts)
	if err != nil {
		return err
	}
	for _, root := range roots {
		if _, err := client.Init(ctx, root, tfdeps.InitOptions{}); err != nil {
			return err
		}
	}
	return nil
}

type memory struct {
	dir string

	mu      sync.Mutex
	entries []provider.CacheEntry
	busy    map[provider.CacheKey]chan struct{}
}

func (m *memory) Get(_ context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entries {
		if q.Matches(&e) && (e.Dir != "" || !q.Files) {
			return &e, nil
		}
	}
	return nil, provider.ErrNotFound
}

func (m *memory) Reserve(ctx context.Context, key provider.CacheKey) (dir string, release func(), err error) {
	m.mu.Lock()
	if m.busy[key] == nil {
		m.busy[key] = make(chan struct{}, 1)
	}
	busy := m.busy[key]
	m.mu.Unlock()
	select {
	case busy <- struct{}{}:
	case <-ctx.Done():
		return "", nil, ctx.Err()
	}
	if dir, err = os.MkdirTemp(m.dir, "work"); err != nil {
		<-busy
		return "", nil, err
	}
	return dir, func() { _ = os.RemoveAll(dir); <-busy }, nil
}

func (m *memory) Put(_ context.Context, e provider.CacheEntry) (dir string, err error) {
	if e.Dir != "" { // Move the files out of the reserved folder, which is about to go.
		parent, err := os.MkdirTemp(m.dir, "package")
		if err != nil {
			return "", err
		}
		dir = filepath.Join(parent, "files")
		if err := os.Rename(e.Dir, dir); err != nil {
			return "", err
		}
		e.Dir = dir
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entries = append(m.entries, e)
	return dir, nil
}
