package lockfile

import (
	"errors"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// An Error is a fault in the content of a provider lock or a module lock. It wraps
// provider.ErrLimit for a file that is past a limit.
type Error struct {
	// File is the path or the name that the lock was read under.
	File string
	// Line is 0 if the fault concerns the whole file.
	Line int
	Err  error
}

func (e *Error) Error() string { return (*hclx.Fault)(e).Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// faultIn returns an error from parsing the named file as an [*Error].
func faultIn(name string, err error) error {
	var fault *hclx.Fault
	if errors.As(err, &fault) {
		return &Error{File: name, Line: fault.Line, Err: fault.Err}
	}
	return &Error{File: name, Err: err}
}

// readFile reads a lock's bytes. One that is too large is a fault in its content.
func readFile(path string) ([]byte, error) {
	src, err := limits.ReadFile(path, limits.Settings)
	if errors.Is(err, limits.ErrExceeded) {
		return nil, faultIn(path, err)
	}
	return src, err
}
