package modules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/provider"
)

// Test for these errors with [errors.Is], as for those of package provider.
var (
	// ErrNoFetcher means that an address needs a [Fetcher] that was not supplied.
	ErrNoFetcher = fetch.ErrNoFetcher
	// ErrReadOnly means that the module lock would change, and may not.
	ErrReadOnly = errors.New("the module lock is read-only")
)

// A ConflictError says that a registry has versions of a module, and none that meets a
// call's constraint. It wraps [provider.ErrNotFound], so test for it before that error.
type ConflictError struct {
	// Key names the call, as in modules.json.
	Key string
	// Source is the call's address, and Constraint its version argument.
	Source, Constraint string
	// Available are the versions on offer, oldest first.
	Available []string
}

func (e *ConflictError) Error() string {
	return (&modaddr.Conflict{Constraint: e.Constraint, Available: e.Available}).Error()
}

// Unwrap returns [provider.ErrNotFound].
func (e *ConflictError) Unwrap() error { return provider.ErrNotFound }

// A ChecksumError says that a package is not the one in the module lock. It
// wraps [provider.ErrUntrusted].
type ChecksumError struct {
	// Key names the call, as in modules.json.
	Key string
	// Source is the call's address, without secrets.
	Source          string
	Found, Expected hashes.Hash
	// Dir is set if the content is that of an installed folder, not of a fetch.
	// The folder is left as it is.
	Dir string
	// Files are those of Dir that differ from the package, if that is known.
	Files []string
}

func (e *ChecksumError) Error() string {
	sums := fmt.Sprintf("\n  found:    %s\n  expected: %s\n", e.Found, text.Line(string(e.Expected)))
	if e.Dir == "" {
		return "checksum mismatch: the package is not the one in the module lock" + sums +
			"It was replaced or altered after it was locked. Find out why from its publisher, " +
			"and upgrade the module only if you trust the new content."
	}
	if len(e.Files) > 0 {
		const shown = 5
		sums += "  differs:  " + text.Line(strings.Join(e.Files[:min(len(e.Files), shown)], ", "))
		if len(e.Files) > shown {
			sums += fmt.Sprintf(" and %d more", len(e.Files)-shown)
		}
		sums += "\n"
	}
	return "checksum mismatch: " + text.Line(e.Dir) + " was edited, or installed from other content" + sums +
		"It has been left as it is. Save any changes that you want to keep, delete that folder, and install again."
}

// Unwrap returns [provider.ErrUntrusted].
func (e *ChecksumError) Unwrap() error { return provider.ErrUntrusted }
