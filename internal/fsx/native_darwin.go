package fsx

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Clone creates to as a copy-on-write clone of from, with its mode and time.
func Clone(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	// Given a folder, clonefile would clone all that is in it.
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	// Without the flag, a clone that root makes would belong to the owner of from.
	return os.NewSyscallError("clonefile", unix.Clonefile(from, to, unix.CLONE_NOOWNERCOPY))
}

// exchange swaps two names in one step. It fails on a volume that cannot, such as a network share.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

func createUnnamed(string) (*os.File, func(string) error, error) {
	return nil, nil, errors.ErrUnsupported
}
