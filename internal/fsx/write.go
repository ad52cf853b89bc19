// Package fsx changes the file system so that no other process, and no later
// run, sees half of a change: atomic writes, locks, staging folders and links.
package fsx

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// tempPrefix starts the name of everything temporary. The real tools ignore such names.
const tempPrefix = ".tfdeps-tmp-"

// WriteFile replaces path by a file with this content and mode, whatever the
// umask. The content is flushed first, so a power cut leaves the old or the new.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return writeFile(path, data, mode, true)
}

// WriteFileUnflushed is like [WriteFile], for a file whose reader copes with
// finding it empty or garbled after a power cut.
func WriteFileUnflushed(path string, data []byte, mode fs.FileMode) error {
	return writeFile(path, data, mode, false)
}

func writeFile(path string, data []byte, mode fs.FileMode, flush bool) error {
	dir := filepath.Dir(path)
	f, err := os.CreateTemp(dir, tempFilePrefix)
	if err != nil {
		return writeError(path, err)
	}
	_, err = f.Write(data)
	if err == nil {
		err = f.Chmod(mode)
	}
	if err == nil && flush {
		err = f.Sync()
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return writeError(path, err)
	}
	if flush {
		Sweep(dir)
	}
	return nil
}

// writeError names the file that was meant, not the temporary one.
func writeError(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// Replace renames staged to path, whatever is there. What was there is moved
// into the folder of staged, to be removed with it. A reader finds the old
// content, the new, or for an instant nothing.
func Replace(staged, path string) error {
	var err error
	// Another process may put its own folder there between the two renames.
	for range 100 {
		if _, statErr := os.Lstat(path); statErr == nil {
			aside, err := os.MkdirTemp(filepath.Dir(staged), "old")
			if err != nil {
				return err
			}
			if err := Rename(path, filepath.Join(aside, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if err = Rename(staged, path); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return err
}

// RemoveAll is like [os.RemoveAll], and also removes folders that are read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
