package modaddr

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
)

// publicArgument reports whether a query argument says which package is meant.
// Any other may be a credential or part of a signature.
func publicArgument(name string) bool {
	public := []string{"ref", "depth", "rev", "archive", "checksum", "tag", "digest", "version", "region"}
	return slices.Contains(public, name)
}

// filterQuery keeps some arguments of a raw query, with their bytes and order,
// which a signature may depend on.
func filterQuery(query string, keep func(name string) bool) string {
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(argument string) bool {
		name, _, _ := strings.Cut(argument, "=")
		return !keep(name)
	})
	return strings.Join(kept, "&")
}

// withoutArguments returns a raw query that lacks the named arguments.
func withoutArguments(query string, names ...string) string {
	return filterQuery(query, func(name string) bool { return !slices.Contains(names, name) })
}

var (
	userinfo    = lazyregexp.New(`^([^/]*://)([^/:]*)(?::[^/]*)?@`)
	checksumURL = lazyregexp.New(`checksum=file[^&]*`) // which may have secrets of its own
)

// redact removes the secrets from a package's normal address.
func redact(addr string) string {
	head, query := cutQuery(addr)
	if m := userinfo.FindStringSubmatch(head); m != nil {
		user := "" // Over HTTP a token often stands in the user's place.
		if strings.Contains(m[1], "ssh") {
			user = m[2] + "@"
		}
		head = m[1] + user + head[len(m[0]):]
	}
	query = checksumURL.ReplaceAllString(query, "")
	query = filterQuery(strings.TrimPrefix(query, "?"), publicArgument)
	if query != "" {
		return head + "?" + query
	}
	return head
}

var (
	// The text before the last @ of an address that did not parse may hold anything.
	anyUserinfo = lazyregexp.New(`(?s)^([^/@]*://)?.*@`)
	urlUserinfo = lazyregexp.New(`://[^\s/]*@`)
	urlQuery    = lazyregexp.New(`(://[^\s?]*)\?[^\s'"]*`)
)

// scrubAddress removes whatever could be a secret from an invalid address.
func scrubAddress(s string) string {
	head, query := cutQuery(s)
	if strings.Contains(query, "@") { // The question mark may be in a password.
		return "..."
	}
	head = awsSecret.ReplaceAllString(head, "...")
	return anyUserinfo.ReplaceAllString(head, "$1...@")
}

// A scrubbedError is an error from another's code, without the secrets of the
// URL that the code was given.
type scrubbedError struct {
	message string
	cause   error
}

func (e *scrubbedError) Error() string { return e.message }
func (e *scrubbedError) Unwrap() error { return e.cause }

// ScrubError returns err with a message that lacks the secrets of u, and the user
// and query of any other URL.
func ScrubError(err error, u *url.URL) error {
	message := urlUserinfo.ReplaceAllString(err.Error(), "://")
	message = urlQuery.ReplaceAllString(message, "$1")
	password, _ := u.User.Password()
	secrets := []string{password, u.User.Username()}
	for name, values := range u.Query() {
		if !publicArgument(name) {
			secrets = append(secrets, values...)
		}
	}
	for _, secret := range secrets {
		// A short value such as "git" or "1" would match all over the message.
		if len(secret) >= 8 {
			message = strings.NewReplacer(secret, "...", url.QueryEscape(secret), "...").Replace(message)
		}
	}
	return &scrubbedError{text.Block(message), err}
}

// misplacedKey matches an AWS key that does not start an argument of the query, as after a second "?".
var misplacedKey = lazyregexp.New(`(?is)(?:^[^?]*|\?.*[^&])aws_access_\w+=`)

// awsSecret matches the argument for an AWS secret key or session token, and all that follows it.
var awsSecret = lazyregexp.New(`(?is)aws_access_(?:key_secret|token)=.*`)

// HasSecretKey reports whether an address holds an AWS secret key or session token.
func HasSecretKey(addr string) bool {
	return strings.Contains(addr, "aws_access_") && awsSecret.MatchString(addr)
}
