package tfdeps

import (
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// ErrorCode returns the code that the command prints for an error under -json, or ""
// for nil. Codes keep their meaning in later releases, and there may be new ones.
//
//	checksum_mismatch  a package is not the one that the lock, or its source, vouches for
//	version_conflict   no version of a provider or a module meets the constraints
//	lock_read_only     a lock would have to change, and may not
//	policy             a policy refuses a provider or a module
//	limit              input is past a limit of size, count or nesting
//	untrusted          a signature does not hold, or a package is refused for another reason
//	offline            a request was needed, and requests are turned off
//	unauthorized       a server wants credentials, or other ones
//	not_found          no source has the provider, the module, the version or the platform
//	interrupted        the context was cancelled
//	error              anything else
//
// An error that joins several has the code of one of them. For a job on many root
// modules, ask for the code of each [Outcome]'s error.
func ErrorCode(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.As(err, new(*provider.ChecksumError)):
		return "checksum_mismatch"
	case errors.As(err, new(*provider.ConflictError)):
		return "version_conflict"
	case errors.As(err, new(*modules.ChecksumError)):
		return "checksum_mismatch"
	case errors.As(err, new(*install.LockChangeError)), errors.Is(err, modules.ErrReadOnly):
		return "lock_read_only"
	case errors.As(err, new(*verify.PolicyError)), errors.As(err, new(*provider.AgeError)):
		return "policy"
	case errors.Is(err, provider.ErrLimit):
		return "limit"
	case errors.Is(err, provider.ErrUntrusted):
		return "untrusted"
	case errors.Is(err, provider.ErrOffline):
		return "offline"
	case errors.Is(err, provider.ErrUnauthorized):
		return "unauthorized"
	case errors.As(err, new(*modules.ConflictError)): // It wraps ErrNotFound, so it must come first.
		return "version_conflict"
	case errors.Is(err, provider.ErrNotFound):
		return "not_found"
	case errors.Is(err, context.Canceled):
		return "interrupted"
	}
	return "error"
}
