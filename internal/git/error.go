package git

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// An Error is what git said when a [Fetcher]'s command failed. It may quote a
// URL with its secrets.
type Error struct {
	// From is that of the [Repo].
	From    string
	message string
}

func (e *Error) Error() string {
	s := "git failed:\n  " + strings.NewReplacer("\r", "", "\n", "\n  ").Replace(e.message)
	if errors.Is(e, provider.ErrUnauthorized) {
		s += "\nGive git credentials that need no prompt, by a credential helper or an ssh agent, " +
			"and make sure that ssh knows the host's key."
	}
	return s
}

// Unwrap returns [provider.ErrUnauthorized] or [provider.ErrNotFound] if git's
// message means one of those.
func (e *Error) Unwrap() error {
	switch {
	case e.says("authentication failed", "could not read username", "could not read password", "permission denied (",
		"host key verification failed", "returned error: 401", "returned error: 403"):
		return provider.ErrUnauthorized
	case e.says("' not found", "repository not found", "does not appear to be a git repository"):
		return provider.ErrNotFound
	}
	return nil
}

// RefusedTransport reports whether git's settings forbade the URL's scheme, as
// they do offline.
func (e *Error) RefusedTransport() bool { return e.says("' not allowed") }

// Unreachable reports whether any other command for the same remote would fail
// in the same way.
func (e *Error) Unreachable() bool {
	return e.Unwrap() != nil || e.RefusedTransport() || e.dropped() || e.says("unable to access", "ssh: ")
}

// OtherObjectFormat reports whether the remote names its objects by another hash function.
func (e *Error) OtherObjectFormat() bool { return e.says("mismatched algorithms", "object format") }

// dropped reports whether the server closed a connection that it had accepted.
func (e *Error) dropped() bool {
	return e.Unwrap() == nil && e.says("_exchange_identification", "connection reset by", "connection closed by")
}

func (e *Error) says(phrases ...string) bool {
	message := strings.ToLower(e.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}
