//go:build unix

package fsx

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// noFollow keeps a planted link from choosing where a lock file is created.
const noFollow = syscall.O_NOFOLLOW

func openLock(path string, flags int) (*os.File, error) { return os.OpenFile(path, flags, 0o666) }

func readDir(dir string) ([]os.DirEntry, error) { return os.ReadDir(dir) }

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }

const openForFlush = os.O_RDONLY

// touchAsWriter names no time, since only the owner of a file may choose one.
func touchAsWriter(path string) { _ = unix.Utimes(path, nil) }
