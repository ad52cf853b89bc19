package fsx

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Clone creates to as a copy-on-write clone of from, with its mode and time.
func Clone(from, to string) error {
	return derive(from, to, func(dst, src *os.File) error {
		return os.NewSyscallError("clone", unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())))
	})
}

// exchange swaps two names in one step.
func exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// createUnnamed makes a file on dir's file system that has no name until link
// gives it one, and that otherwise ends with its process.
func createUnnamed(dir string) (f *os.File, link func(path string) error, err error) {
	if f, err = os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600); err != nil {
		return nil, nil, err
	}
	self := "/proc/self/fd/" + strconv.Itoa(int(f.Fd()))
	if _, err := os.Stat(self); err != nil {
		return nil, nil, errors.Join(err, f.Close())
	}
	return f, func(path string) error {
		return os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW))
	}, nil
}
