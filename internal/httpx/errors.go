package httpx

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A StatusError is a reply whose status is not 2xx. It wraps
// [provider.ErrNotFound] for 404, and [provider.ErrUnauthorized] for 401 and 403.
type StatusError struct {
	Status int
	// URL is the one that answered, without its user and query.
	URL string
	// Authenticated says that credentials were sent to that URL.
	Authenticated bool
	// RetryAfter is the reply's Retry-After header, if it has one.
	RetryAfter string

	lasting bool // The host has answered nothing but 429 for a long time.
}

func (e *StatusError) Error() string {
	msg := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status)))
	switch {
	case !errors.Is(e, provider.ErrUnauthorized):
		return msg
	case e.Authenticated:
		return msg + ": it refused the credentials; check that they are current and give access to this"
	}
	return msg + ": no credentials were sent to it"
}

// Unwrap returns the public form of e, which in turn wraps the shared error that the status means.
func (e *StatusError) Unwrap() error {
	return &provider.StatusError{Status: e.Status, URL: e.URL, RetryAfter: e.RetryAfter}
}

// KeepStatus returns err, which takes the place of cause and does not wrap it. [errors.As]
// still finds the [provider.StatusError] of cause, but [errors.Is] does not see what it wraps.
func KeepStatus(err, cause error) error {
	var status *provider.StatusError
	if !errors.As(cause, &status) {
		return err
	}
	return &withStatus{error: err, status: status}
}

type withStatus struct {
	error
	status *provider.StatusError
}

func (w *withStatus) Unwrap() error { return w.error }

func (w *withStatus) As(target any) bool {
	status, ok := target.(**provider.StatusError)
	if ok {
		*status = w.status
	}
	return ok
}

// MayHaveExpired reports whether err is how a server refuses a signed URL that is too old.
func MayHaveExpired(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && refusesCredentials(status.Status)
}

// Permanent marks a failure that another try would only repeat, so that
// [Client.Retry] gives up at once.
func Permanent(err error) error { return permanent{err} }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// A requestError is any failure but a status.
type requestError struct {
	msg   string
	cause error
}

func (e *requestError) Error() string { return e.msg }
func (e *requestError) Unwrap() error { return e.cause }

// failed describes an error from net/http in words that are safe to show. The
// original message may quote whole URLs, and whatever a server sent in place of HTTP.
func (r Request) failed(err error) error {
	where := text.URL(r.URL)
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
		hop, parseErr := url.Parse(outer.URL)
		redirected := parseErr == nil && hop.Host != "" && text.URL(hop) != where
		if redirected {
			where += " (redirected to " + text.URL(hop) + ")"
		}
	}
	if strings.HasPrefix(err.Error(), "failed to parse Location header") {
		err = permanent{errors.New("it redirects to a malformed URL")}
	}
	msg := err.Error()
	if r.Token != "" {
		msg = strings.ReplaceAll(msg, "Bearer "+r.Token, "Bearer (hidden)")
	}
	msg = text.Discreet(msg)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		msg += "; if the server uses a private certificate authority, name its certificate in SSL_CERT_FILE"
	}
	return &requestError{msg: "requesting " + where + ": " + msg, cause: err}
}
