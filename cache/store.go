// Package cache keeps checked provider packages, so that each is downloaded and
// unpacked once for a whole machine.
//
// Start with [Open]. The [Store] that it returns is a [provider.Cache], and also
// has the upkeep methods Info, Verify and Prune. [NewPluginCache] gives the real
// tools' plugin_cache_dir the same interface.
//
// Any number of processes may share a store. Everything in it is staged, checked
// and then renamed, so a kill or a full disk leaves nothing that is trusted.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

// formatVersion names the folder that holds this format, so that releases with
// different formats can share a store.
const formatVersion = 1

// The folders of a store.
const (
	packagesDir = "packages" // unpacked packages, by h1
	recordsDir  = "records"  // facts and evidence, by scope and package
	stampsDir   = "stamps"   // the h1 of folders, by their files' identity
	locksDir    = "locks"
	stagingDir  = "tmp"
	modulesDir  = "modules" // belongs to internal/modstore
)

// A Store keeps packages unpacked, by content, with the evidence and the facts
// about each archive. It is safe for concurrent use.
type Store struct {
	dir  string
	boot string // names this run of the operating system; empty if it cannot be known

	tidied sync.Once
}

// Open returns the store in dir. Nothing is created until something is kept,
// and a store that cannot be written is still read.
func Open(dir string) *Store {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Store{dir: dir, boot: fileid.Boot()}
}

// Dir returns the store's folder.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(elem ...string) string {
	return filepath.Join(s.dir, fmt.Sprintf("v%d", formatVersion), filepath.Join(elem...))
}

// packageDir returns "" for what is not an h1 hash.
func (s *Store) packageDir(h1 hashes.Hash) string {
	sum, err := base64.StdEncoding.DecodeString(h1.Digest())
	if err != nil || h1.Scheme() != hashes.H1 || len(sum) != sha256.Size {
		return ""
	}
	return s.path(packagesDir, hex.EncodeToString(sum))
}

// Get implements [provider.Cache]. It returns files only if they are unchanged.
func (s *Store) Get(ctx context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	s.tidied.Do(s.tidy)
	for _, e := range readRecords(s.recordDir(q.Key)) {
		if !q.Matches(e) {
			continue
		}
		if !q.Files {
			return e, nil
		}
		if s.holds(ctx, e.Digests.H1) {
			e.Dir = s.packageDir(e.Digests.H1)
			return e, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%s in the store: %w", q.Key.Ref, provider.ErrNotFound)
}

// holds reports whether the package with this hash is there and unchanged.
func (s *Store) holds(ctx context.Context, h1 hashes.Hash) bool {
	dir := s.packageDir(h1)
	if dir == "" {
		return false
	}
	found, err := s.hashFolder(ctx, dir)
	if err != nil || found != h1 {
		return false
	}
	s.touch(h1)
	return true
}

// touch records a use of a package, as the time of its folder.
func (s *Store) touch(h1 hashes.Hash) {
	if dir := s.packageDir(h1); dir != "" {
		fsx.Touch(dir)
	}
}

// writeFile keeps its temporary file in the staging folder, where the next run
// looks for leftovers.
func (s *Store) writeFile(path string, data []byte) error {
	for _, dir := range []string{filepath.Dir(path), s.path(stagingDir)} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
	}
	return fsx.WriteFileVia(s.path(stagingDir), path, data, 0o666)
}

// Reserve implements [provider.Cache]. It excludes other processes too.
func (s *Store) Reserve(ctx context.Context, key provider.CacheKey) (dir string, release func(), err error) {
	lock := s.path(locksDir, keyName(key))
	unlock, err := fsx.MkdirAndLock(ctx, lock)
	if err != nil {
		return "", nil, err
	}
	dir, unstage, err := s.stage()
	if err != nil {
		fsx.RemoveLock(lock, unlock)
		return "", nil, err
	}
	return dir, func() {
		unstage()
		fsx.RemoveLock(lock, unlock)
	}, nil
}

func (s *Store) stage() (dir string, release func(), err error) { return fsx.Stage(s.path(stagingDir)) }

// Put implements [provider.Cache].
func (s *Store) Put(ctx context.Context, e provider.CacheEntry) (dir string, err error) {
	if s.packageDir(e.Digests.H1) == "" {
		return "", fmt.Errorf("keeping %s in the store: %q is not an h1 hash", e.Key.Ref, e.Digests.H1)
	}
	if e.Dir != "" {
		dir, err = s.keepFiles(ctx, e.Dir, e.Digests.H1)
	}
	if err == nil {
		err = s.writeRecord(e)
	}
	if err != nil {
		return "", fmt.Errorf("keeping %s in the store at %s: %w", e.Key.Ref, s.dir, err)
	}
	return dir, nil
}

// keepFiles leaves a sound copy in place, so that links to it stay shared.
func (s *Store) keepFiles(ctx context.Context, staged string, h1 hashes.Hash) (string, error) {
	dir := s.packageDir(h1)
	if s.holds(ctx, h1) {
		return dir, nil
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	s.seal(staged, h1)
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return "", err
	}
	err := fsx.Rename(staged, dir)
	if errors.Is(err, fs.ErrExist) && s.holds(ctx, h1) {
		return dir, nil // the same content has just arrived under another name
	}
	if err != nil {
		err = fsx.Replace(staged, dir)
	}
	// Another user of the store may have made the damaged copy with no rights for the group.
	if errors.Is(err, fs.ErrPermission) && fsx.Abandon(dir) == nil {
		err = fsx.Replace(staged, dir)
	}
	s.touch(h1)
	return dir, err
}
