package provider

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// These errors have one meaning in every package. Test for them with [errors.Is].
var (
	// ErrNotFound means that a source or a cache does not have what was asked for.
	ErrNotFound = errors.New("not found")
	// ErrUnauthorized means that a server wants credentials, or other ones.
	ErrUnauthorized = errors.New("not authorized")
	// ErrUntrusted means that a checksum, a signature or a policy refused a package.
	ErrUntrusted = errors.New("not trusted")
	// ErrOffline means that a request was needed and requests are turned off.
	ErrOffline = errors.New("offline")
	// ErrLimit means that input is past a limit of size, count or nesting.
	ErrLimit = limits.ErrExceeded
)

// A ConflictError says that no version of a provider meets its requirements.
type ConflictError struct {
	Addr         Addr
	Requirements Requirements
	// Locked, unless zero, is the locked version, which the requirements exclude.
	Locked Version
	// Available are the versions on offer, oldest first, if they were listed.
	Available []Version
}

func (e *ConflictError) Error() string {
	var b strings.Builder
	if e.Locked.IsZero() {
		fmt.Fprintf(&b, "no available version of %s meets all constraints:", e.Addr)
	} else {
		fmt.Fprintf(&b, "%s is locked at %s, which the configuration does not allow:", e.Addr, e.Locked)
	}
	constrained := !e.Requirements.Constraints(e.Addr).IsZero()
	for _, r := range e.Requirements {
		if !constrained || !r.Constraints.IsZero() {
			b.WriteString("\n  " + r.String())
		}
	}
	const shown = 8
	switch {
	case !e.Locked.IsZero():
		b.WriteString("\nUpgrade the provider, or change the constraints.")
	case len(e.Available) == 0:
		b.WriteString("\nIts sources list no versions at all.")
	default:
		fmt.Fprintf(&b, "\nThe newest on offer: %s. Change the constraints so that one fits; "+
			"a prerelease fits only when named exactly.",
			text.Join(e.Available[max(0, len(e.Available)-shown):]))
	}
	return b.String()
}

// A MismatchCause is the likely reason for a [ChecksumError].
type MismatchCause string

// The causes of a mismatch.
const (
	// MismatchSource: the package is not the one that its own source vouches for.
	MismatchSource MismatchCause = "source"
	// MismatchPlatform: the lock seems to have no hash for this platform.
	MismatchPlatform MismatchCause = "platform"
	// MismatchChanged: the package is not the one that was locked.
	MismatchChanged MismatchCause = "changed"
	// MismatchUncheckable: the package is a folder and the lock has only zh hashes.
	MismatchUncheckable MismatchCause = "uncheckable"
)

// A ChecksumError says that a package has none of the hashes expected of it.
// It wraps [ErrUntrusted].
type ChecksumError struct {
	Ref    Ref
	Origin string
	Cause  MismatchCause
	// Found are the package's hashes.
	Found hashes.Set
	// Expected are the source's hashes for [MismatchSource], and else the lock's.
	Expected hashes.Set
}

func (e *ChecksumError) Error() string {
	head := fmt.Sprintf("checksum mismatch for %s from %s\n  found:    %s\n", e.Ref, e.Origin, joinHashes(e.Found))
	locked := fmt.Sprintf("  expected: one of the lock file's %d h1 and %d zh hashes\n",
		len(e.Expected.Only(hashes.H1)), len(e.Expected.Only(hashes.ZH)))
	switch e.Cause {
	case MismatchSource:
		return head + "  expected: " + joinHashes(e.Expected) + " (from the source's own checksums)\n" +
			"The bytes were changed or damaged after those checksums were made. " +
			"Try again; if it persists, tell whoever runs the source."
	case MismatchPlatform:
		return head + locked + fmt.Sprintf("The likely cause is a lock made without %s. "+
			"Lock this platform too, from the provider's registry. If it was locked before, the bytes have changed.",
			e.Ref.Platform)
	case MismatchUncheckable:
		return head + locked + fmt.Sprintf("An unpacked package cannot be checked against zh hashes. "+
			"Lock %s from the provider's registry to record its h1, or use a packed mirror.", e.Ref.Platform)
	default:
		return head + locked + "The likely cause is changed bytes: " +
			"the release was replaced, or the package altered, after it was locked. " +
			"Find out why from the publisher or whoever runs the source before you trust it."
	}
}

// Unwrap returns [ErrUntrusted].
func (e *ChecksumError) Unwrap() error { return ErrUntrusted }

func joinHashes(s hashes.Set) string {
	shown := make([]string, len(s))
	for i, h := range s {
		shown[i] = text.Line(string(h))
	}
	return strings.Join(shown, ", ")
}
