package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Archives are the zips that were checked and not unpacked. Each has a folder of its
// own, whose time records its last use. The file's time cannot do that, since a
// mirror may have a hard link to the file.
const (
	archivesDir = "archives-v1"
	archiveFile = "package.zip"
)

// archiveID returns the name of an archive's folder, or "" for what is not a zh hash.
func archiveID(key provider.CacheKey, zh hashes.Hash) string {
	sum, err := hex.DecodeString(zh.Digest())
	if err != nil || zh.Scheme() != hashes.ZH || len(sum) != sha256.Size {
		return ""
	}
	return keyName(key) + "-" + hex.EncodeToString(sum)
}

func (s *Store) archiveDir(id string) string { return filepath.Join(s.dir, archivesDir, id) }

// KeepArchive implements [provider.ArchiveKeeper]. It makes a clone or a hard link,
// and copies the file only where it can make neither.
func (s *Store) KeepArchive(ctx context.Context, key provider.CacheKey, zh hashes.Hash, path string) error {
	id := archiveID(key, zh)
	if id == "" {
		return fmt.Errorf("keeping the archive of %s in the store: %q is not a zh hash", key.Ref, zh)
	}
	stage, release, err := s.stage()
	if err != nil {
		return err
	}
	defer release()
	staged := filepath.Join(stage, archiveFile)
	if fsx.Clone(path, staged) != nil && os.Link(path, staged) != nil {
		if err := fsx.Copy(ctx, path, staged); err != nil {
			return err
		}
	}
	dir := s.archiveDir(id)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return fsx.Rename(staged, filepath.Join(dir, archiveFile))
}

// OpenArchive implements [provider.ArchiveKeeper].
func (s *Store) OpenArchive(_ context.Context, key provider.CacheKey, zh hashes.Hash) (io.ReadCloser, error) {
	missing := fmt.Errorf("the archive of %s in the store: %w", key.Ref, provider.ErrNotFound)
	id := archiveID(key, zh)
	if id == "" {
		return nil, missing
	}
	f, err := limits.Open(filepath.Join(s.archiveDir(id), archiveFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	fsx.Touch(s.archiveDir(id))
	return f, nil
}

// archiveItems lists the archives. Names gives the packages of each ID.
func (s *Store) archiveItems(names map[string][]provider.Ref) ([]Item, error) {
	folders, err := os.ReadDir(filepath.Join(s.dir, archivesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var items []Item
	for _, folder := range folders {
		if !folder.IsDir() || fsx.IsTemp(folder.Name()) {
			continue
		}
		item := Item{Kind: ArchiveItem, ID: folder.Name(), Packages: names[folder.Name()], LastUsed: modTime(folder)}
		if info, err := os.Stat(filepath.Join(s.archiveDir(item.ID), archiveFile)); err == nil {
			item.Size = info.Size()
		}
		items = append(items, item)
	}
	return items, nil
}

func (s *Store) archiveHasItsHash(ctx context.Context, id string) (bool, error) {
	zh, err := hashes.Archive(ctx, filepath.Join(s.archiveDir(id), archiveFile))
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil // The folder is new, and its file is about to arrive.
	}
	return err == nil && strings.HasSuffix(id, "-"+zh.Digest()), nil
}
