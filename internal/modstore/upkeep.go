package modstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// An Item is one stored package.
type Item struct {
	ID   string
	Size int64
	// LastUsed is zero if the package is too damaged to tell.
	LastUsed time.Time
}

// List returns the packages of every scope, by ID. An absent store has none.
func (s *Store) List() ([]Item, error) {
	entries, err := os.ReadDir(s.path("packages"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var items []Item
	for _, e := range entries {
		if !isID(e.Name()) {
			continue
		}
		item := Item{ID: e.Name(), Size: diskSize(s.path("packages", e.Name(), "files"))}
		if info, err := os.Stat(s.path("packages", item.ID, fingerprintFile)); err == nil {
			item.LastUsed = info.ModTime()
		}
		items = append(items, item)
	}
	return items, nil
}

// diskSize counts what it can: another process may be removing the folder.
func diskSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, _ error) error {
		if d != nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// Verify hashes a package again. It fails only if it cannot tell.
func (s *Store) Verify(ctx context.Context, item Item) (sound bool, err error) {
	if err := item.check(); err != nil {
		return false, err
	}
	var tree *Tree
	want, err := limits.ReadFile(s.path("packages", item.ID, fingerprintFile), limits.Settings)
	if err == nil {
		tree, err = Scan(ctx, s.path("packages", item.ID, "files"))
	}
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	return err == nil && tree.fingerprint() == string(want), ctx.Err()
}

// Remove deletes a package, and what killed processes left in staging. An
// install that is reading the package fetches it again. Its names stay.
func (s *Store) Remove(ctx context.Context, item Item) error {
	if err := errors.Join(item.check(), ctx.Err()); err != nil {
		return err
	}
	fsx.Sweep(s.path("tmp"))
	return fsx.Discard(s.path("packages", item.ID), s.path("tmp"))
}

func (i Item) check() error {
	if !isID(i.ID) {
		return fmt.Errorf("%q is not the ID of a stored module package", i.ID)
	}
	return nil
}
