//go:build unix

package fsx

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// noFollow keeps a planted link from choosing where a lock file is created.
const noFollow = syscall.O_NOFOLLOW

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }

const openForFlush = os.O_RDONLY

// touchAsWriter names no time, since only the owner of a file may choose one.
func touchAsWriter(path string) { _ = unix.Utimes(path, nil) }
