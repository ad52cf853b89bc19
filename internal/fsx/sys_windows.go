package fsx

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const noFollow = 0

// How long to wait for another program to let go of a file.
const (
	patience = 2 * time.Second
	// A file whose deletion is pending gives the same error as one that this user may
	// not write. So that wait is short.
	deletionPatience = 100 * time.Millisecond
)

// openLock waits while the last holder is deleting the file, since Windows lets nobody open it then.
func openLock(path string, flags int) (*os.File, error) {
	start := time.Now()
	for {
		f, err := os.OpenFile(path, flags, 0o666)
		waited := time.Since(start)
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) && waited < patience
		pending := errors.Is(err, windows.ERROR_ACCESS_DENIED) && waited < deletionPatience
		if !inUse && !pending {
			return f, err
		}
		time.Sleep(time.Millisecond)
	}
}

// readDir waits for a rename to end. Until then, a folder has its new name but cannot be opened.
func readDir(dir string) ([]os.DirEntry, error) {
	deadline := time.Now().Add(patience)
	for {
		entries, err := os.ReadDir(dir)
		if !errors.Is(err, windows.ERROR_SHARING_VIOLATION) || time.Now().After(deadline) {
			return entries, err
		}
		time.Sleep(time.Millisecond)
	}
}

// Rename is like [os.Rename], but waits up to two seconds for readers and virus
// scanners, whose open handles make a rename fail on Windows.
func Rename(from, to string) error {
	deadline := time.Now().Add(patience)
	for {
		err := os.Rename(from, to)
		if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
			return err
		}
		if info, statErr := os.Lstat(to); statErr == nil && !info.Mode().IsRegular() {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
		}
		if time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Windows flushes only a file that is open for writing.
const openForFlush = os.O_RDWR

// touchAsWriter has nothing more to try, since Windows lets any writer choose a time.
func touchAsWriter(string) {}
