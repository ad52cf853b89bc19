package fsx

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// An overlay file system, such as a container's, cannot rename a folder that comes
// from a lower layer. It fails with EXDEV, as if the new name were on another disk.
// So a folder that this process did not make is moved only by this file's functions.

// A renamer is [Rename], or in a test something that fails as an overlay does.
type renamer func(from, to string) error

// MoveAside moves a file or folder to a new name, in a folder that exists on the same
// file system. What cannot be renamed is copied in full before it is removed.
func MoveAside(from, to string) error { return moveAside(from, to, Rename) }

func moveAside(from, to string, rename renamer) error {
	err := rename(from, to)
	if !errors.Is(err, syscall.EXDEV) || !canRenameBetween(filepath.Dir(to), filepath.Dir(from), rename) {
		return err
	}
	if err := copyTree(context.Background(), from, to); err != nil {
		_ = RemoveAll(to)
		return err
	}
	return RemoveAll(from)
}

// canRenameBetween tells a lower layer from another disk, by moving a new folder.
func canRenameBetween(fromDir, toDir string, rename renamer) bool {
	probe, err := os.MkdirTemp(fromDir, stagePrefix)
	if err != nil {
		return false
	}
	moved := filepath.Join(toDir, filepath.Base(probe)+"-moved")
	err = rename(probe, moved)
	_ = os.Remove(probe)
	_ = os.Remove(moved)
	return !errors.Is(err, syscall.EXDEV)
}

// copyTree creates the folder to, with the files, folders and links of from.
func copyTree(ctx context.Context, from, to string) error {
	if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	return copyInto(ctx, from, to)
}

// copyInto leaves out pipes, sockets and devices, which have no content.
func copyInto(ctx context.Context, from, to string) error {
	return Walk(from, func(rel string, d fs.DirEntry) error {
		source, destination := filepath.Join(from, rel), filepath.Join(to, rel)
		switch {
		case d.IsDir():
			return os.Mkdir(destination, 0o777)
		case d.Type().IsRegular():
			return CloneOrCopy(ctx, source, destination)
		case d.Type()&fs.ModeSymlink != 0:
			target, err := os.Readlink(source)
			if err != nil {
				return err
			}
			return os.Symlink(target, destination)
		}
		return nil
	})
}

// Discard removes the folder at path, if there is one. It first renames the folder
// into a staging folder below stageIn, so that nobody finds half of it. Where that
// cannot be done, as on a full disk or in a lower layer, it is removed in place.
func Discard(path, stageIn string) error {
	if bin, release, err := StageUnswept(stageIn); err == nil {
		defer release()
		if Rename(path, filepath.Join(bin, ".removed")) == nil {
			return nil
		}
	}
	return RemoveAll(path)
}

// Abandon gives a folder that this user may not remove a temporary name beside
// its own, which needs no right to the folder itself. Its owner's next [Sweep]
// of the parent removes it.
func Abandon(path string) error {
	return Rename(path, newStageName(filepath.Dir(path)))
}
