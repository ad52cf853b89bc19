package provider

import "fmt"

// A StatusError is an HTTP reply whose status is not 2xx, from a registry, a mirror,
// a download, an OCI registry or a bucket. Find it with [errors.As]: the error
// around it has the fuller message.
//
// It wraps [ErrNotFound] for 404, and [ErrUnauthorized] for 401 and 403. Even so, test
// the outer error for those. A 404 for a file that a release must have is a broken
// release, and the outer error is then not ErrNotFound.
type StatusError struct {
	Status int
	// URL is the one that answered, without its user and query.
	URL string
	// RetryAfter is the reply's Retry-After header, if it has one.
	RetryAfter string
}

func (e *StatusError) Error() string { return fmt.Sprintf("%s answered %d", e.URL, e.Status) }

// Unwrap returns the shared error that the status means, if any.
func (e *StatusError) Unwrap() error {
	// This package does not import net/http, which has these names.
	const unauthorized, forbidden, notFound = 401, 403, 404
	switch e.Status {
	case notFound:
		return ErrNotFound
	case unauthorized, forbidden:
		return ErrUnauthorized
	}
	return nil
}
