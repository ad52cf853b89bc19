package requirements

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/text"
)

// An Error is a fault at a place in a configuration, test, variables or state
// file. It wraps [provider.ErrLimit] for input that is past a limit, and the
// [Resolver]'s error for a call that failed.
type Error struct {
	// File is relative to the root module, with forward slashes, where it can be.
	File string
	// Line is 0 if the fault concerns the whole file.
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", place{e.File, e.Line}, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// A place is a line of a file. What a [Cache] holds is shared between folders,
// so there the file has only its base name.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return text.Line(p.file)
	}
	return fmt.Sprintf("%s:%d", text.Line(p.file), p.line)
}

func (p place) errorf(format string, args ...any) error {
	return &Error{File: p.file, Line: p.line, Err: fmt.Errorf(format, args...)}
}

// in returns p as seen from the root module, if its file is in the folder dir.
func (p place) in(dir string) place {
	return place{filepath.ToSlash(filepath.Join(dir, p.file)), p.line}
}

// locate is [place.in] for an error. It also turns an HCL fault into an [*Error].
func locate(dir string, err error) error {
	var e *Error
	if f, ok := errors.AsType[*hclx.Fault](err); ok {
		e = &Error{File: f.File, Line: f.Line, Err: f.Err}
	} else if !errors.As(err, &e) {
		return err
	}
	return &Error{File: place{file: e.File}.in(dir).file, Line: e.Line, Err: e.Err}
}

// A warning is a message about a place.
type warning struct {
	place
	message string
}
