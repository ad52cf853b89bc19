package hclx

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A Fault is an error at a place in a file.
type Fault struct {
	File string
	Line int
	Err  error
}

func (f *Fault) Error() string {
	if f.Line == 0 {
		return f.Err.Error()
	}
	return fmt.Sprintf("%s:%d: %v", text.Line(f.File), f.Line, f.Err)
}

func (f *Fault) Unwrap() error { return f.Err }

// Error returns the first error in diags as a [*Fault] that reads "file:line:
// summary; detail", or nil if there is none. Later errors mostly follow from it.
func Error(diags hcl.Diagnostics) error {
	if !diags.HasErrors() {
		return nil
	}
	return firstFault(diags)
}

func firstFault(diags hcl.Diagnostics) *Fault {
	var first *Fault
	for _, d := range diags {
		if d.Severity != hcl.DiagError {
			continue
		}
		f := &Fault{Err: &diagnosis{summary: d.Summary, detail: d.Detail}}
		if d.Subject != nil {
			f.File, f.Line = d.Subject.Filename, d.Subject.Start.Line
		}
		// The library reports some errors in map order, so the place decides.
		if first == nil || f.File == first.File && f.Line < first.Line && f.Line > 0 && unordered(d) {
			first = f
		}
	}
	return first
}

func unordered(d *hcl.Diagnostic) bool {
	return d.Summary == "Unsupported argument" || d.Summary == "Unsupported block type"
}

// A diagnosis keeps the detail apart, because only that can quote the input.
type diagnosis struct{ summary, detail string }

func (d *diagnosis) Error() string {
	if d.detail == "" {
		return text.Line(d.summary)
	}
	return text.Line(d.summary + "; " + strings.Join(strings.Fields(d.detail), " "))
}

// Discreet removes from an error of this package whatever may quote a value. Use
// it where the input may hold a secret.
func Discreet(err error) error {
	f, isFault := errors.AsType[*Fault](err)
	d, quotes := errors.AsType[*diagnosis](err)
	if !isFault || !quotes {
		return err
	}
	return &Fault{File: f.File, Line: f.Line, Err: &diagnosis{summary: d.summary}}
}

var (
	errConflict = errors.New("the file has merge conflict markers; resolve the conflict and remove them")
	errEncoding = errors.New("the text is not UTF-8; save the file as UTF-8")
	// ErrCarriageReturn is the cause where a line ends in a carriage return alone.
	ErrCarriageReturn = errors.New("a line ends in a carriage return alone, which terraform and tofu " +
		"do not take for the end of a line or of a comment; save the file with LF or CRLF line ends")
)

// explain replaces a syntax error by its cause, where that is a common accident.
// No such accident is an error by itself: a heredoc may hold conflict markers,
// and a comment any bytes.
func explain(src []byte, line int, f *Fault) *Fault {
	for content := range bytes.Lines(src) {
		opensConflict := bytes.HasPrefix(content, []byte("<<<<<<<"))
		inConflict := bytes.HasPrefix(content, []byte("=======")) || bytes.HasPrefix(content, []byte(">>>>>>>"))
		switch {
		case opensConflict, line == f.Line && inConflict:
			return &Fault{File: f.File, Line: line, Err: errConflict}
		case line == f.Line && (!utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0):
			return &Fault{File: f.File, Line: line, Err: errEncoding}
		case line == f.Line && bytes.ContainsRune(bytes.TrimRight(content, "\r\n"), '\r'):
			return &Fault{File: f.File, Line: line, Err: ErrCarriageReturn}
		}
		line++
	}
	return f
}

// HasOnlyCarriageReturns reports whether src has line ends, and all are carriage
// returns alone. The real tools read such a file as one line.
func HasOnlyCarriageReturns(src []byte) bool {
	return !bytes.ContainsRune(src, '\n') && bytes.ContainsRune(src, '\r')
}
