package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A Dater is a [Source] that knows when its releases appeared. Only a registry's own
// clock may answer, since a publisher can forge the date of a tag or a signature.
type Dater interface {
	// ReleaseDate returns when a version appeared. Any error means that this is unknown.
	ReleaseDate(ctx context.Context, addr Addr, v Version) (time.Time, error)
}

// ReleaseDate returns the answer of the first source for addr that is a [Dater] and knows.
func (ms Methods) ReleaseDate(ctx context.Context, addr Addr, v Version) (time.Time, error) {
	err := errors.New("it comes only from a mirror or another source that has no dates")
	for _, s := range ms.For(addr) {
		dater, ok := s.(Dater)
		if !ok {
			continue
		}
		var date time.Time
		date, err = dater.ReleaseDate(ctx, addr, v)
		if err == nil {
			return date, nil
		}
	}
	return time.Time{}, err
}

// An AgeError says that a policy holds back a release of a provider or a module, which
// is too young or has no known date. It wraps [ErrUntrusted].
type AgeError struct {
	// Policy is the name of the policy that asks for the longest wait.
	Policy string `json:"policy"`
	// Addr is the full address of the provider or the module.
	Addr    string `json:"address"`
	Version string `json:"version"`
	// Published is the release's date, and From is when the policies will accept it.
	// Both are zero if the date is unknown, and Unknown then says why.
	Published time.Time `json:"published,omitzero"`
	From      time.Time `json:"from,omitzero"`
	Unknown   string    `json:"unknown,omitempty"`
}

func (e *AgeError) Error() string { return e.Reason() + ". " + e.Remedy() }

// Reason says why the release is held back, and until when.
func (e *AgeError) Reason() string {
	policy := "the policy"
	if e.Policy != "" {
		policy += " of " + e.Policy
	}
	if e.From.IsZero() {
		return text.Line(fmt.Sprintf("%s %s is held back by min_age in %s, as its date is unknown: %s",
			e.Addr, e.Version, policy, e.Unknown))
	}
	const layout = "2006-01-02 15:04 UTC"
	from := e.From.Add(time.Minute - 1) // The layout drops seconds, so round up.
	return text.Line(fmt.Sprintf("%s %s is too young for min_age in %s: it appeared at %s, and will do from %s",
		e.Addr, e.Version, policy, e.Published.UTC().Format(layout), from.UTC().Format(layout)))
}

// Remedy says how to get the release all the same.
func (e *AgeError) Remedy() string {
	if e.From.IsZero() {
		return text.Line(fmt.Sprintf(`Lock it where its registry gives the date, or add "%s" or "%[1]s@%s" `+
			"to min_age_exempt in that policy", e.Addr, e.Version))
	}
	return text.Line(fmt.Sprintf(`To take it sooner, add "%s@%s" to min_age_exempt in that policy`, e.Addr, e.Version))
}

// Unwrap returns [ErrUntrusted].
func (e *AgeError) Unwrap() error { return ErrUntrusted }
