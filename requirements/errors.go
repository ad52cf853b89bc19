package requirements

import (
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/requirements/internal/place"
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

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", place.At(e.File, e.Line), e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// publicError returns err with an [*Error] in the stead of each [*place.Error] in
// its chain. The message stays the same.
func publicError(err error) error {
	first, found := errors.AsType[*place.Error](err)
	if !found {
		return err
	}
	if first != err { //nolint:errorlint // asks whether err itself has the place
		return &wrapper{message: err.Error(), cause: publicError(errors.Unwrap(err))}
	}
	return &Error{File: first.At.File, Line: first.At.Line, Err: publicError(first.Err)}
}

// A wrapper stands for an error that added words to a cause which has a place.
type wrapper struct {
	message string
	cause   error
}

func (w *wrapper) Error() string { return w.message }

func (w *wrapper) Unwrap() error { return w.cause }
