// Package place names lines of a configuration's files, and ties errors and
// warnings to them.
package place

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A Place is a line of a file. Decoded files are shared between folders, so in
// them File is only a base name, until [Place.In] adds the folder.
type Place struct {
	File string
	Line int // 0 for the whole file
}

// At returns the place of a line in a file.
func At(file string, line int) Place { return Place{File: file, Line: line} }

// Whole returns the place that stands for a whole file or folder.
func Whole(file string) Place { return Place{File: file} }

// Of returns the place where r starts.
func Of(r hcl.Range) Place { return At(r.Filename, r.Start.Line) }

func (p Place) String() string {
	if p.Line == 0 {
		return text.Line(p.File)
	}
	return fmt.Sprintf("%s:%d", text.Line(p.File), p.Line)
}

// Compare orders places by file, and then by line.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line))
}

// In returns p as seen from the root module, if its file is in the folder dir.
func (p Place) In(dir string) Place {
	return At(filepath.ToSlash(filepath.Join(dir, p.File)), p.Line)
}

// Errorf returns an [*Error] at p.
func (p Place) Errorf(format string, args ...any) error {
	return &Error{At: p, Err: fmt.Errorf(format, args...)}
}

// Warnf returns a warning about p.
func (p Place) Warnf(format string, args ...any) Warning {
	return Warning{At: p, Message: fmt.Sprintf(format, args...)}
}

// An Error is a fault at a place. Package requirements turns it into its own
// Error before a caller sees it.
type Error struct {
	At  Place
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.At, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Locate is [Place.In] for an error. It also turns an HCL fault into an [*Error].
func Locate(dir string, err error) error {
	if f, ok := errors.AsType[*hclx.Fault](err); ok {
		return &Error{At: At(f.File, f.Line).In(dir), Err: f.Err}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{At: e.At.In(dir), Err: e.Err}
	}
	return err
}

// A Warning is a message about a place.
type Warning struct {
	At      Place
	Message string
}

// In is [Place.In] for a warning.
func (w Warning) In(dir string) Warning { return Warning{At: w.At.In(dir), Message: w.Message} }

func (w Warning) String() string { return fmt.Sprintf("%s: %s", w.At, w.Message) }
