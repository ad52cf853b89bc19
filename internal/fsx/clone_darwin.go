package fsx

import (
	"os"

	"golang.org/x/sys/unix"
)

// Clone creates to as a copy-on-write clone of from, with its mode and time.
func Clone(from, to string) error {
	return os.NewSyscallError("clonefile", unix.Clonefile(from, to, 0))
}
