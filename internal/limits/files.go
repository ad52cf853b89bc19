package limits

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// ErrNotRegular is wrapped by the error for a folder, a pipe or a device where a file is needed.
var ErrNotRegular = errors.New("not a regular file")

// kernelWait bounds the reading of a file that claims to be regular but waits for
// data, as some below /proc do. It has no effect on a file of a disk.
const kernelWait = time.Second

// Open opens a regular file, or a link to one, for reading. It refuses anything
// else, since opening or reading a pipe or a device may never end.
func Open(path string) (*os.File, error) {
	notRegular := &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	// Merely opening a device can have effects, so the first look comes before that.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, notRegular
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	if info.Size() == 0 {
		_ = f.SetReadDeadline(time.Now().Add(kernelWait))
	}
	return f, nil
}

// OpenNamed is [Open] for a path that the user gave. That may also be a pipe or a
// device, such as /dev/stdin, unless a link outside the system's folders leads to it.
func OpenNamed(path string) (*os.File, error) {
	info, err := os.Lstat(path)
	isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
	clean := filepath.Clean(path)
	namesDescriptor := strings.HasPrefix(clean, "/dev/std") || filepath.Base(filepath.Dir(clean)) == "fd" &&
		(strings.HasPrefix(clean, "/dev/") || strings.HasPrefix(clean, "/proc/"))
	if isLink && !namesDescriptor {
		return Open(path)
	}
	return os.Open(path)
}

// ReadFile reads a regular file of at most limit bytes. See [Open].
func ReadFile(path string, limit int64) ([]byte, error) { return read(Open, path, limit) }

// ReadNamed is [ReadFile] for a path that the user gave. See [OpenNamed].
func ReadNamed(path string, limit int64) ([]byte, error) { return read(OpenNamed, path, limit) }

func read(open func(string) (*os.File, error), path string, limit int64) ([]byte, error) {
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, TooLarge(path, limit)
	}
	return ReadAll(f, path, limit)
}
