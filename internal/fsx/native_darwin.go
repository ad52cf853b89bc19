package fsx

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Clone creates to as a copy-on-write clone of from, with its mode and time.
func Clone(from, to string) error {
	return os.NewSyscallError("clonefile", unix.Clonefile(from, to, 0))
}

// exchange swaps two names in one step.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func createUnnamed(string) (*os.File, func(string) error, error) {
	return nil, nil, errors.ErrUnsupported
}
