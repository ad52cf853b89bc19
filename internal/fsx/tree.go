package fsx

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Walk calls visit for everything below dir, parents first and in name order,
// with its path relative to dir. Dir itself may be a symbolic link; those below
// it are not followed.
func Walk(dir string, visit func(rel string, d fs.DirEntry) error) error {
	return walk(dir, "", visit)
}

func walk(top, sub string, visit func(string, fs.DirEntry) error) error {
	entries, err := readDir(filepath.Join(top, sub))
	if err != nil {
		return err
	}
	for _, e := range entries {
		rel := filepath.Join(sub, e.Name())
		err = visit(rel, e)
		if err == nil && e.IsDir() {
			err = walk(top, rel, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// PinIdentity prepares info, which may be nil, for a later [os.SameFile]. Windows reads a file's
// identity only when it is first compared, and by then its name may be another file's.
func PinIdentity(info fs.FileInfo) { os.SameFile(info, info) }

// From returns the absolute form of a path that may be relative to base.
func From(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
