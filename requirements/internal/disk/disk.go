// Package disk is the only way by which package requirements and its parts reach
// the file system. A rule about what a configuration may read belongs here.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Disk is where a configuration's files are: the real disk, which is the zero value,
// or a mounted [fs.FS]. Its methods take absolute paths.
type Disk struct{ mount *mount }

// Real is the real disk.
var Real Disk

// Mount returns a Disk that has fsys at [MountPoint], and nothing else.
func Mount(fsys fs.FS) Disk { return Disk{&mount{fsys: fsys}} }

// IsMounted reports whether d came from [Mount].
func (d Disk) IsMounted() bool { return d.mount != nil }

// Name returns what the user calls a path. In a mounted file system, that is its name there.
func (d Disk) Name(path string) string {
	if !d.IsMounted() {
		return path
	}
	if name, err := nameOf(path); err == nil {
		return name
	}
	return path
}

// Stat describes a file or folder. It follows symbolic links.
func (d Disk) Stat(path string) (fs.FileInfo, error) {
	if d.IsMounted() {
		_, info, err := d.mount.find(path)
		return info, err
	}
	return os.Stat(path)
}

// ReadDir returns the entries of a folder, in order of name.
func (d Disk) ReadDir(dir string) ([]fs.DirEntry, error) {
	if d.IsMounted() {
		return d.mount.readDir(dir)
	}
	return os.ReadDir(dir)
}

// Open opens a file that is too large to read at once. If the user named it, it may be a pipe.
func (d Disk) Open(path string, named bool) (fs.File, error) {
	switch {
	case d.IsMounted():
		return d.mount.open(path)
	case named:
		return limits.OpenNamed(path)
	}
	return limits.Open(path)
}

// ReadRegular reads a file that a configuration names, of at most [limits.ConfigFile] bytes.
func (d Disk) ReadRegular(path string) ([]byte, error) {
	if d.IsMounted() {
		return d.mount.read(path)
	}
	src, err := limits.ReadFile(path, limits.ConfigFile)
	return src, WithoutPath(err)
}

// ReadNamed is [Disk.ReadRegular] for a file that the user named, which may be a pipe.
func (d Disk) ReadNamed(path string) ([]byte, error) {
	if d.IsMounted() {
		return d.mount.read(path)
	}
	src, err := limits.ReadNamed(path, limits.ConfigFile)
	return src, WithoutPath(err)
}

// FollowLinks returns path with its symbolic links replaced by their targets.
func (d Disk) FollowLinks(path string) (string, error) {
	if !d.IsMounted() {
		return filepath.EvalSymlinks(path)
	}
	name, _, err := d.mount.find(path)
	if err != nil {
		return "", err
	}
	return pathOf(name), nil
}

// IsLink reports whether path is a symbolic link.
func (d Disk) IsLink(path string) bool {
	if d.IsMounted() {
		return d.mount.isLink(path)
	}
	return checkout.IsLink(path)
}

// Holds is [checkout.Holds] on this disk.
func (d Disk) Holds(top, path string) bool {
	if !d.IsMounted() {
		return checkout.Holds(top, path)
	}
	name, err := d.mount.resolve(path)
	if err != nil {
		return !errors.Is(err, ErrOutside) // Any other fault is for whoever opens the path to report.
	}
	return checkout.HoldsResolved(top, pathOf(name))
}

// LinkTarget returns the absolute path that a symbolic link on the real disk names, which
// need not exist. For anything else it returns path.
func LinkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	return Absolute(filepath.Dir(path), target)
}

// List returns the names in dir that are not folders, in order.
func (d Disk) List(dir string) ([]string, error) {
	entries, err := d.ReadDir(dir)
	return d.FileNames(dir, entries), err
}

// FileNames returns the names of those entries of dir that are neither folders
// nor links to folders.
func (d Disk) FileNames(dir string, entries []fs.DirEntry) []string {
	var names []string
	for _, entry := range entries {
		linksToDir := entry.Type() == fs.ModeSymlink && d.IsDir(filepath.Join(dir, entry.Name()))
		if !entry.IsDir() && !linksToDir {
			names = append(names, entry.Name())
		}
	}
	return names
}

// IsDir reports whether path is a folder, or a link to one.
func (d Disk) IsDir(path string) bool {
	info, err := d.Stat(path)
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
func (d Disk) Physical(dir string) (string, error) {
	if d.IsMounted() {
		return d.FollowLinks(Absolute(MountPoint(), dir))
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return d.FollowLinks(dir)
}
