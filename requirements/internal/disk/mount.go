package disk

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// ErrOutside is the cause for a path that leads out of a mounted file system.
var ErrOutside = errors.New("it leads out of the file system that was given; give one that holds it too")

// maxLinks is how many symbolic links one path may pass through, as on Linux.
const maxLinks = 40

// MountPoint is the absolute path that stands for the top of a mounted file system.
// It is below the system's root so that a path can leave it: "/.." is "/" again.
func MountPoint() string {
	if runtime.GOOS == "windows" {
		return `C:\<fs>`
	}
	return "/<fs>"
}

// A mount is an [fs.FS] that is reached by absolute paths below [MountPoint].
type mount struct {
	fsys    fs.FS
	targets sync.Map // It has a link's target, or "", for each name that was looked at.
}

// nameOf returns the name in the file system for an absolute path, going by its text alone.
func nameOf(full string) (string, error) {
	rel, err := filepath.Rel(MountPoint(), full)
	name := filepath.ToSlash(rel)
	if err != nil || name == ".." || strings.HasPrefix(name, "../") {
		return "", ErrOutside
	}
	return name, nil
}

func pathOf(name string) string { return filepath.Join(MountPoint(), filepath.FromSlash(name)) }

// target returns what a symbolic link names, or "" for anything else.
func (m *mount) target(name string) (string, error) {
	links, ok := m.fsys.(fs.ReadLinkFS)
	if !ok {
		return "", nil
	}
	if known, ok := m.targets.Load(name); ok {
		return known.(string), nil
	}
	info, err := links.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	target := ""
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, err = links.ReadLink(name)
	}
	if err == nil {
		m.targets.Store(name, target)
	}
	return target, err
}

// resolve returns the name for an absolute path, without symbolic links. The file need not
// exist. Links are followed here, since a file system such as [os.DirFS] would follow one out.
func (m *mount) resolve(full string) (string, error) {
	name, err := nameOf(full)
	if err != nil {
		return "", err
	}
	resolved := "."
	rest := strings.Split(name, "/")
	for followed := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if next == ".." {
			return "", ErrOutside
		}
		target, err := m.target(next)
		if err != nil {
			return "", err
		}
		if target == "" {
			resolved = next
			continue
		}
		followed++
		if followed > maxLinks {
			return "", syscall.ELOOP
		}
		slashed := filepath.ToSlash(target)
		if path.IsAbs(slashed) || filepath.VolumeName(target) != "" {
			return "", ErrOutside
		}
		rest = append(strings.Split(slashed, "/"), rest...)
	}
	return resolved, nil
}

// find is [mount.resolve] for a file or folder that must exist.
func (m *mount) find(full string) (string, fs.FileInfo, error) {
	name, err := m.resolve(full)
	if err != nil {
		return "", nil, err
	}
	info, err := fs.Stat(m.fsys, name)
	return name, info, err
}

func (m *mount) readDir(full string) ([]fs.DirEntry, error) {
	name, info, err := m.find(full)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return fs.ReadDir(m.fsys, name)
}

// open opens a regular file, and refuses anything else.
func (m *mount) open(full string) (fs.File, error) {
	name, info, err := m.find(full)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, limits.ErrNotRegular
	}
	return m.fsys.Open(name)
}

// read reads a regular file of at most [limits.ConfigFile] bytes.
func (m *mount) read(full string) ([]byte, error) {
	f, err := m.open(full)
	if err != nil {
		return nil, WithoutPath(err)
	}
	defer f.Close()
	name, _ := nameOf(full)
	if info, err := f.Stat(); err == nil && info.Size() > limits.ConfigFile {
		return nil, limits.TooLarge(name, limits.ConfigFile)
	}
	src, err := limits.ReadAll(f, name, limits.ConfigFile)
	return src, WithoutPath(err)
}

func (m *mount) isLink(full string) bool {
	dir, err := m.resolve(filepath.Dir(full))
	if err != nil {
		return false
	}
	target, _ := m.target(path.Join(dir, filepath.Base(full)))
	return target != ""
}
