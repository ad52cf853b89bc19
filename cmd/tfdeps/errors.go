package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

var (
	// errFindings ends a command that has printed its findings.
	errFindings    = errors.New("there are findings")
	errInterrupted = errors.New("interrupted; nothing was left half written")
)

// A usageError is a fault in the command line.
type usageError struct {
	command string
	error
}

// An errorReport is an error as JSON gives it.
type errorReport struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Hint is the remedy, as a command line.
	Hint string `json:"hint,omitempty"`

	parts []*errorReport // of joined errors, which people are shown one by one
}

func describe(err error) *errorReport {
	if err == nil {
		return nil
	}
	r := &errorReport{Message: text.EscapeNames(err).Error()}
	r.Code, r.Hint = classify(err)
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == err.Error() {
		for _, part := range joined.Unwrap() {
			r.parts = append(r.parts, describe(part))
		}
	}
	return r
}

// classify gives an error's stable code, and the flags that mend it. The command
// has three errors of its own, and the library knows the codes of all others.
func classify(err error) (code, hint string) {
	var (
		usage    usageError
		mismatch *provider.ChecksumError
		conflict *provider.ConflictError
	)
	code = tfdeps.ErrorCode(err)
	switch {
	case errors.As(err, &usage):
		help := strings.Join(strings.Fields("tfdeps "+usage.command+" -help"), " ")
		return "usage", fmt.Sprintf("Run %q for help.", help)
	case errors.As(err, &mismatch):
		if mismatch.Cause == provider.MismatchPlatform || mismatch.Cause == provider.MismatchUncheckable {
			hint = fmt.Sprintf("To lock this platform, run: tfdeps lock -platform=%s", mismatch.Ref.Platform)
		}
	case errors.As(err, &conflict):
		if !conflict.Locked.IsZero() {
			hint = fmt.Sprintf("To choose again, run init or lock with -upgrade=%s, or with -upgrade for everything.",
				conflict.Addr)
		}
	case errors.Is(err, errInterrupted):
		code = "interrupted"
	case errors.Is(err, errUnchecked):
		code = "unchecked"
	case code == "lock_read_only":
		hint = "Run \"tfdeps init\" without -lockfile=readonly."
	}
	return code, hint
}

// fail reports the error that ends the run.
func (a *app) fail(err error) {
	report := describe(err)
	document := struct {
		Error *errorReport `json:"error"`
	}{report}
	if err := saveJSON(a, document); err != nil {
		a.warn("", []string{err.Error()})
	}
	if a.json && !a.printed {
		_ = printJSON(a, document)
	}
	for _, part := range report.flatten() {
		fmt.Fprintf(a.stderr, "Error: %s\n", part)
	}
}

// flatten returns the errors that a report joins, or the report itself. For nil, it returns none.
func (r *errorReport) flatten() []*errorReport {
	if r == nil {
		return nil
	}
	if len(r.parts) == 0 {
		return []*errorReport{r}
	}
	var all []*errorReport
	for _, part := range r.parts {
		all = append(all, part.flatten()...)
	}
	return all
}

// String gives the message, and the hint on a line of its own.
func (r *errorReport) String() string {
	if r.Hint == "" {
		return r.Message
	}
	return r.Message + "\n" + r.Hint
}
