package fsx

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const noFollow = 0

// Rename is like [os.Rename], but waits up to two seconds for readers and virus
// scanners, whose open handles make a rename fail on Windows.
func Rename(from, to string) error {
	deadline := time.Now().Add(2 * time.Second)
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
