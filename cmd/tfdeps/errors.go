package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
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

// classify gives an error's stable code, and the flags that mend it.
func classify(err error) (code, hint string) {
	if e, ok := errors.AsType[usageError](err); ok {
		return "usage", fmt.Sprintf("Run %q for help.", strings.Join(strings.Fields("tfdeps "+e.command+" -help"), " "))
	}
	if e, ok := errors.AsType[*provider.ChecksumError](err); ok {
		if e.Cause == provider.MismatchPlatform || e.Cause == provider.MismatchUncheckable {
			hint = fmt.Sprintf("To lock this platform, run: tfdeps lock -platform=%s", e.Ref.Platform)
		}
		return "checksum_mismatch", hint
	}
	if e, ok := errors.AsType[*provider.ConflictError](err); ok {
		if !e.Locked.IsZero() {
			hint = fmt.Sprintf("To choose again, run init or lock with -upgrade=%s, or with -upgrade for everything.", e.Addr)
		}
		return "version_conflict", hint
	}
	switch {
	case errors.Is(err, errInterrupted):
		return "interrupted", ""
	case errors.Is(err, errUnchecked):
		return "unchecked", ""
	case errors.As(err, new(*modules.ChecksumError)):
		return "checksum_mismatch", ""
	case errors.As(err, new(*install.LockChangeError)) || errors.Is(err, modules.ErrReadOnly):
		return "lock_read_only", "Run \"tfdeps init\" without -lockfile=readonly."
	case errors.As(err, new(*verify.PolicyError)):
		return "policy", ""
	case errors.Is(err, provider.ErrLimit):
		return "limit", ""
	case errors.Is(err, provider.ErrUntrusted):
		return "untrusted", ""
	case errors.Is(err, provider.ErrOffline):
		return "offline", ""
	case errors.Is(err, provider.ErrUnauthorized):
		return "unauthorized", ""
	case errors.Is(err, provider.ErrNotFound):
		return "not_found", ""
	}
	return "error", ""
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
