//go:build !linux && !darwin

package fsx

import (
	"errors"
	"os"
)

// Clone always fails: only Linux and macOS make copy-on-write clones.
func Clone(_, _ string) error { return os.NewSyscallError("clone", errors.ErrUnsupported) }

func exchange(_, _ string) error { return errors.ErrUnsupported }

func createUnnamed(string) (*os.File, func(string) error, error) {
	return nil, nil, errors.ErrUnsupported
}
