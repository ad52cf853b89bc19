// Package disk is the only way by which package requirements and its parts reach
// the file system. A rule about what a configuration may read belongs here.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// Stat describes a file or folder. It follows symbolic links.
func Stat(path string) (fs.FileInfo, error) { return os.Stat(path) }

// ReadDir returns the entries of a folder, in order of name.
func ReadDir(dir string) ([]fs.DirEntry, error) { return os.ReadDir(dir) }

// Open opens a file that is too large to read at once. If the user named it, it may be a pipe.
func Open(path string, named bool) (fs.File, error) {
	if named {
		return limits.OpenNamed(path)
	}
	return limits.Open(path)
}

// ReadRegular reads a file that a configuration names, of at most [limits.ConfigFile] bytes.
func ReadRegular(path string) ([]byte, error) {
	src, err := limits.ReadFile(path, limits.ConfigFile)
	return src, WithoutPath(err)
}

// ReadNamed is [ReadRegular] for a file that the user named, which may be a pipe.
func ReadNamed(path string) ([]byte, error) {
	src, err := limits.ReadNamed(path, limits.ConfigFile)
	return src, WithoutPath(err)
}

// FollowLinks returns path with its symbolic links replaced by their targets.
func FollowLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }

// LinkTarget returns the absolute path that a symbolic link names, which need not
// exist. For anything else it returns path.
func LinkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	return Absolute(filepath.Dir(path), target)
}

// List returns the names in dir that are not folders, in order.
func List(dir string) ([]string, error) {
	entries, err := ReadDir(dir)
	return FileNames(dir, entries), err
}

// FileNames returns the names of those entries of dir that are neither folders
// nor links to folders.
func FileNames(dir string, entries []fs.DirEntry) []string {
	var names []string
	for _, entry := range entries {
		linksToDir := entry.Type() == fs.ModeSymlink && IsDir(filepath.Join(dir, entry.Name()))
		if !entry.IsDir() && !linksToDir {
			names = append(names, entry.Name())
		}
	}
	return names
}

// IsDir reports whether path is a folder, or a link to one.
func IsDir(path string) bool {
	info, err := Stat(path)
	return err == nil && info.IsDir()
}

// WithoutPath drops the path from an error of the file system, for a caller that
// names the file better, or must not name it.
func WithoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// Absolute returns path, taken from dir if it is relative.
func Absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Physical returns the absolute path of a folder, with no symbolic links.
func Physical(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return FollowLinks(dir)
}
