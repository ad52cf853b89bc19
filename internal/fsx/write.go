// Package fsx changes the file system so that no other process, and no later
// run, sees half of a change: atomic writes, locks, staging folders and links.
package fsx

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// tempPrefix starts the name of everything temporary. The real tools ignore such names.
const tempPrefix = ".tfdeps-tmp-"

// attempts bounds the loops that go round again only after losing a race.
const attempts = 100

// WriteFile replaces path by a file with this content and mode, less the
// umask. The content is flushed first, so a power cut leaves the old or the new.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	Sweep(filepath.Dir(path))
	return WriteFileUnswept(path, data, mode)
}

// WriteFileUnswept is [WriteFile] without the [Sweep], as [StageUnswept] is [Stage].
func WriteFileUnswept(path string, data []byte, mode fs.FileMode) error {
	return writeFile(filepath.Dir(path), path, data, mode, true)
}

// WriteFileUnflushed is like [WriteFile], for a file whose reader copes with
// finding it empty or garbled after a power cut.
func WriteFileUnflushed(path string, data []byte, mode fs.FileMode) error {
	Sweep(filepath.Dir(path))
	return writeFile(filepath.Dir(path), path, data, mode, false)
}

// WriteFileVia is like [WriteFileUnflushed], with the temporary file in tempDir,
// which must be on the file system of path.
func WriteFileVia(tempDir, path string, data []byte, mode fs.FileMode) error {
	Sweep(tempDir)
	return writeFile(tempDir, path, data, mode, false)
}

func writeFile(tempDir, path string, data []byte, mode fs.FileMode, flush bool) (err error) {
	// Another process's sweep may take the file in the instants when it is not locked.
	for range attempts {
		var temp string
		if temp, err = writeTemp(tempDir, data, mode, flush); err != nil {
			break
		}
		if err = Rename(temp, path); err == nil {
			return nil
		}
		if swept := errors.Is(os.Remove(temp), fs.ErrNotExist); !swept {
			break
		}
	}
	return writeError(path, err)
}

func writeTemp(dir string, data []byte, mode fs.FileMode, flush bool) (name string, err error) {
	f, err := os.OpenFile(uniqueName(dir, tempFilePrefix), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	_, _ = tryLock(f) // keeps sweeps away until the file is closed
	_, err = f.Write(data)
	if err == nil && flush {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
	}
	return f.Name(), err
}

// writeError names the file that was meant, not the temporary one.
func writeError(path string, err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// Replace renames staged to path, whatever is there. A folder that was there is
// moved into the folder of staged, to be removed with it. If Replace fails, path
// is as it was. A reader finds the old content or the new; only where the system
// cannot exchange two names does it find nothing for an instant. A folder in a lower
// layer of an overlay is the exception: it goes as [MoveAside] says, file by file.
func Replace(staged, path string) (err error) {
	// Other processes may be replacing or removing path too.
	for range attempts {
		err = Rename(staged, path)
		if err == nil || !exists(staged) {
			return err
		}
		if !errors.Is(err, fs.ErrExist) && !exists(path) {
			return err
		}
		err = displace(staged, path, exchange, Rename)
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return err
}

// displace puts staged in the place of something that a rename cannot overwrite.
func displace(staged, path string, exchange, rename renamer) error {
	aside, err := os.MkdirTemp(filepath.Dir(staged), "old")
	if err != nil {
		return err
	}
	old := filepath.Join(aside, "old")
	if exchange(staged, path) == nil {
		_ = Rename(staged, old)
		return nil
	}
	if err := moveAside(path, old, rename); err != nil {
		return err
	}
	if err = rename(staged, path); err != nil {
		_ = rename(old, path)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// RemoveAll is like [os.RemoveAll], and also removes folders that are read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			makeWritable(name)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// makeWritable keeps the rights that others have to a folder.
func makeWritable(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Chmod(dir, info.Mode()|0o700)
	}
}

// Flush waits until the content of the file at path is on the disk.
func Flush(path string) error {
	f, err := os.OpenFile(path, openForFlush, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
