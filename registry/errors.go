package registry

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A PlatformError says that a version exists, but not for the platform that was
// asked for. It wraps [provider.ErrNotFound].
type PlatformError struct {
	Ref provider.Ref
	// Available are the platforms that the registry lists for the version.
	Available []provider.Platform

	reply error // It is the registry's 404.
}

func (e *PlatformError) Error() string {
	return fmt.Sprintf("%s %s has no package for the platform %s; its registry lists %s. "+
		"Choose a version that is built for %[3]s",
		e.Ref.Addr, e.Ref.Version, e.Ref.Platform, text.Join(e.Available))
}

// Unwrap returns [provider.ErrNotFound], or the registry's reply, which wraps it.
func (e *PlatformError) Unwrap() error { return cmp.Or(e.reply, provider.ErrNotFound) }

// A ProtocolError says that a version speaks neither plugin protocol 5 nor 6, so
// that terraform and tofu cannot run it.
type ProtocolError struct {
	Ref provider.Ref
	// Protocols are those that it does speak.
	Protocols []string
	// Compatible is the newest version that they can run, or zero if none is known.
	Compatible provider.Version
}

func (e *ProtocolError) Error() string {
	remedy := "No compatible version was found; ask the publisher for one"
	if !e.Compatible.IsZero() {
		remedy = fmt.Sprintf("The newest compatible version is %s; change the constraints to select it", e.Compatible)
	}
	return fmt.Sprintf("incompatible provider version: %s %s speaks plugin protocol %.100s, not 5 or 6. %s",
		e.Ref.Addr, e.Ref.Version, text.Line(strings.Join(e.Protocols, ", ")), remedy)
}

// adviseLogin adds the remedy to a refusal for want of a token.
func adviseLogin(err error, host provider.Host, token string) error {
	if token != "" || !errors.Is(err, provider.ErrUnauthorized) {
		return err
	}
	return fmt.Errorf("%w; give a token for %s, in a TF_TOKEN_ variable or a credentials block", err, host)
}

// required keeps a 404 for something that must exist from passing for
// [provider.ErrNotFound], which would send an installer on to its next source.
func required(err error) error {
	if errors.Is(err, provider.ErrNotFound) {
		return httpx.KeepStatus(errors.New(err.Error()+"; the release is incomplete, so tell its publisher"), err)
	}
	return err
}
