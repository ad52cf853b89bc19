package fsx

import (
	"os"

	"golang.org/x/sys/unix"
)

// Clone creates to as a copy-on-write clone of from, with its mode and time.
func Clone(from, to string) error {
	return derive(from, to, func(dst, src *os.File) error {
		return os.NewSyscallError("clone", unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())))
	})
}
