package layout

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Lock creates the folder and takes the lock of that name in it. Unlocking
// removes the lock's file, so that a mirror at rest holds none.
func (f Folder) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := f.checkLinks(); err != nil {
		return nil, err
	}
	release, err := fsx.MkdirAndLock(ctx, f.Join(name))
	if err != nil {
		return nil, err
	}
	return func() { fsx.RemoveLock(f.Join(name), release) }, nil
}

// ArchiveLockName returns the name of the lock that is held while a zip is written or removed.
func ArchiveLockName(ref provider.Ref) string {
	return LockName + "-" + ref.Version.String() + "-" + ref.Platform.String()
}

// checkLinks fails if a link within the mirror leads to a folder that has JSON files
// but no package. Those files are not a mirror's, and writing an index could replace them.
func (f Folder) checkLinks() error {
	mirror := filepath.Dir(filepath.Dir(filepath.Dir(f.Path)))
	link := checkout.LinkAbove(mirror, f.Join(IndexName))
	if link == "" {
		return nil
	}
	if packages, err := f.Entries(); err != nil || len(packages) > 0 {
		return err
	}
	files, _ := os.ReadDir(f.Path) // Entries has reported any fault.
	for _, file := range files {
		if filepath.Ext(file.Name()) == DocumentSuffix {
			return checkout.Foreign(f.Join(file.Name()), link)
		}
	}
	return nil
}

// Change runs edit under the lock that guards everything in the folder but the zips.
func (f Folder) Change(ctx context.Context, edit func() error) error {
	unlock, err := f.Lock(ctx, LockName)
	if err != nil {
		return err
	}
	defer unlock()
	return edit()
}

// Write replaces a file atomically, unless it has that content already. It leaves
// what killed runs left in the folder, which a writer sweeps once for all its files.
func (f Folder) Write(name string, data []byte) error {
	if old, err := limits.ReadFile(f.Join(name), limits.Reply); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return fsx.WriteFileUnswept(f.Join(name), data, 0o666)
}

// Remove deletes those of the named files that exist.
func (f Folder) Remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.Join(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Has reports whether the folder holds that name. One that cannot be looked at counts as there.
func (f Folder) Has(name string) bool {
	_, err := os.Stat(f.Join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// MarkPrivate records that the provider was fetched with credentials.
func (f Folder) MarkPrivate(ctx context.Context) error {
	const note = "This provider was fetched with credentials. While this file exists, tfdeps\n" +
		"serves it only to clients that have a token or are on the same machine.\n"
	return f.Change(ctx, func() error { return f.Write(PrivateName, []byte(note)) })
}

// RemoveIfEmpty removes a folder that holds nothing but its mark of privacy,
// and then the namespace's and the host's if they are empty.
func (f Folder) RemoveIfEmpty(ctx context.Context) {
	if f.Has(PrivateName) {
		_ = f.Change(ctx, func() error {
			if files, err := os.ReadDir(f.Path); err != nil || len(files) != 2 { // the mark and the lock
				return err
			}
			return f.Remove(PrivateName)
		})
	}
	dir := f.Path
	for range 3 {
		info, err := os.Lstat(dir)
		if err != nil || !info.IsDir() {
			return
		}
		if os.Remove(dir) != nil {
			return
		}
		dir = filepath.Dir(dir)
	}
}
