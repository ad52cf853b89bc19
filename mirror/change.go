package mirror

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// lock creates the folder and takes the lock of that name in it. Unlocking
// removes the lock's file, so that a mirror at rest holds none.
func (f folder) lock(ctx context.Context, name string) (unlock func(), err error) {
	release, err := fsx.MkdirAndLock(ctx, f.join(name))
	if err != nil {
		return nil, err
	}
	return func() { fsx.RemoveLock(f.join(name), release) }, nil
}

// change runs edit under the lock that guards everything in the folder but the zips.
func (f folder) change(ctx context.Context, edit func() error) error {
	unlock, err := f.lock(ctx, lockName)
	if err != nil {
		return err
	}
	defer unlock()
	return edit()
}

// write replaces a file atomically, unless it has that content already.
func (f folder) write(name string, data []byte) error {
	if old, err := limits.ReadFile(f.join(name), limits.Reply); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return fsx.WriteFile(f.join(name), data, 0o644)
}

// remove deletes those of the named files that exist.
func (f folder) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.join(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// has reports whether the folder holds that name. One that cannot be looked at counts as there.
func (f folder) has(name string) bool {
	_, err := os.Stat(f.join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// markPrivate records that the provider was fetched with credentials.
func (f folder) markPrivate(ctx context.Context) error {
	const note = "This provider was fetched with credentials. While this file exists, tfdeps\n" +
		"serves it only to clients that have a token or are on the same machine.\n"
	return f.change(ctx, func() error { return f.write(privateName, []byte(note)) })
}

// removeIfEmpty removes a folder that holds nothing but its mark of privacy,
// and then the namespace's and the host's if they are empty.
func (f folder) removeIfEmpty(ctx context.Context) {
	if f.has(privateName) {
		_ = f.change(ctx, func() error {
			if files, err := os.ReadDir(f.path); err != nil || len(files) != 2 { // the mark and the lock
				return err
			}
			return f.remove(privateName)
		})
	}
	dir := f.path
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
