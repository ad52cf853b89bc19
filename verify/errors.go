package verify

import (
	"fmt"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Check is one of the tests that [OpenPGP] puts evidence to.
type Check string

// The checks.
const (
	// CheckLimits: the evidence is not past a limit of size or count.
	CheckLimits Check = "limits"
	// CheckSignature: a listed key, still acceptable, signed the sums.
	CheckSignature Check = "signature"
	// CheckSums: the sums hold the archive, with the checksum that the source gave.
	CheckSums Check = "sums"
	// CheckName: the archive's name in the sums fits the version and platform.
	CheckName Check = "name"
)

// An EvidenceError says that a package's evidence does not hold. It wraps
// [provider.ErrUntrusted] and Err.
type EvidenceError struct {
	Ref provider.Ref
	// Check is the one that failed.
	Check Check
	Err   error
}

func (e *EvidenceError) Error() string {
	return fmt.Sprintf("cannot trust %s: %s", e.Ref, text.Line(fmt.Sprint(e.Err)))
}

// Unwrap returns [provider.ErrUntrusted] and the cause.
func (e *EvidenceError) Unwrap() []error { return []error{provider.ErrUntrusted, e.Err} }

// A failure is an EvidenceError without the package, so that the platforms of one
// release can share it.
type failure struct {
	check Check
	err   error
}

func (f *failure) Error() string { return f.err.Error() }

func fail(check Check, format string, args ...any) error {
	return &failure{check, fmt.Errorf(format, args...)}
}
