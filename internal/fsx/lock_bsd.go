//go:build unix && !linux

package fsx

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// On macOS and the BSDs flock conflicts with tofu's fcntl lock, and unlike that
// also with another goroutine's.
func tryLock(f *os.File) (bool, error) {
	err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return err == nil, err
}

func unlockFile(f *os.File) { _ = unix.Flock(int(f.Fd()), unix.LOCK_UN) }
