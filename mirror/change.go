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

// lock creates the folder and takes the lock of that name in it. While the lock
// is held the folder is not empty, so nobody removes it.
func (f folder) lock(ctx context.Context, name string) (unlock func(), err error) {
	var release func()
	// Another process may remove the empty folder between the two steps.
	for range 100 {
		if err = os.MkdirAll(f.path, 0o777); err == nil {
			release, err = fsx.Lock(ctx, f.join(name))
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(f.join(name))
		release()
	}, nil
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

func (f folder) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.join(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f folder) has(name string) bool {
	_, err := os.Stat(f.join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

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
	for dir, level := f.path, 0; level < 3; dir, level = filepath.Dir(dir), level+1 {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || os.Remove(dir) != nil {
			return
		}
	}
}
