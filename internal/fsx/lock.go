package fsx

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Lock waits for an exclusive lock on the file at path, creating the file. The
// lock excludes other goroutines as well as other processes, ends with its
// process, and conflicts with the lock that tofu takes in a plugin cache.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	for wait := time.Millisecond; ; wait = min(2*wait, 50*time.Millisecond) {
		if unlock, held, err := TryLock(path); held || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// MkdirAndLock is like [Lock], but first creates the file's folder. While the
// lock is held that folder is not empty, so nobody removes it.
func MkdirAndLock(ctx context.Context, path string) (unlock func(), err error) {
	// Another process may remove the empty folder between the two steps.
	for range 100 {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
		if err == nil {
			unlock, err = Lock(ctx, path)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return unlock, err
}

// TryLock is like [Lock], but does not wait. The holder may delete the file.
func TryLock(path string) (unlock func(), held bool, err error) {
	return openAndLock(path, os.O_CREATE)
}

// RemoveUnlocked removes the file at path unless someone holds its lock.
func RemoveUnlocked(path string) {
	if unlock, held, _ := openAndLock(path, 0); held {
		RemoveLock(path, unlock)
	}
}

// RemoveLock ends a lock and removes its file.
func RemoveLock(path string, unlock func()) {
	err := os.Remove(path)
	unlock()
	// Windows cannot remove an open file, and so not the next holder's either.
	if err != nil && runtime.GOOS == "windows" {
		_ = os.Remove(path)
	}
}

func openAndLock(path string, create int) (unlock func(), held bool, err error) {
	f, err := openLock(path, os.O_RDWR|create|noFollow)
	if err != nil {
		return nil, false, err
	}
	held, err = tryLock(f)
	if err != nil {
		err = &fs.PathError{Op: "lock", Path: path, Err: err}
	}
	if !held || !stillNames(path, f) {
		_ = f.Close()
		return nil, false, err
	}
	return func() {
		unlockFile(f)
		_ = f.Close()
	}, true, nil
}

// stillNames reports whether the last holder left the file in place.
func stillNames(path string, f *os.File) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}
