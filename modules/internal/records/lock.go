package records

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// lockName starts with a dot, as no key does.
const lockName = ".tfdeps-lock"

// Lock makes dir and waits for its lock. Release removes the folders that were
// made for the lock if nothing else has been put in them.
func Lock(ctx context.Context, dir string) (release func(), err error) {
	var made []string // the deepest first
	for d := dir; d != filepath.Dir(d); d = filepath.Dir(d) {
		if _, err := os.Lstat(d); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, d)
	}
	path := filepath.Join(dir, lockName)
	unlock, err := fsx.MkdirAndLock(ctx, path)
	if err != nil {
		return nil, err
	}
	return func() {
		fsx.RemoveLock(path, unlock)
		for _, d := range made {
			_ = os.Remove(d)
		}
	}, nil
}
