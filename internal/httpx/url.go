package httpx

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
)

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a != nil && b != nil && a.Scheme == b.Scheme &&
		strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// Resolve returns the HTTP or HTTPS URL that ref means in a document from base,
// without a fragment. Its error does not repeat ref, which may hold a secret.
func Resolve(base *url.URL, ref string) (*url.URL, error) {
	if ref == "" {
		return nil, errors.New("the URL is missing")
	}
	u, err := base.Parse(ref)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	u.Fragment, u.RawFragment = "", ""
	if err := checkURL(u); err != nil {
		return nil, err
	}
	return u, nil
}

func checkURL(u *url.URL) error {
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	if !isHTTP || u.Hostname() == "" {
		return errors.New("the URL must start with https:// or http:// and name a host")
	}
	return nil
}
