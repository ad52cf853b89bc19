// Package text keeps other people's text from being read as anything but text.
package text

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// Line escapes control characters, line breaks and the characters that reorder
// text, so that s shows as itself on one line of a terminal or a log.
func Line(s string) string { return escape(s, "") }

// Block is like [Line], but keeps newlines and tabs.
func Block(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	for _, r := range s {
		if Unsafe(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Unsafe reports whether a terminal may act on r rather than show it.
func Unsafe(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// URL returns u without its user, password, query and fragment, any of which
// may be a secret.
func URL(u *url.URL) string {
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	return Line(shown.String())
}

var userAndQuery = lazyregexp.New(`(//)[^/\s"]*@|\?[^\s"]+`)

// Discreet is [Line] for a message that may quote URLs. It drops their users and queries.
func Discreet(message string) string { return Line(userAndQuery.ReplaceAllString(message, "$1")) }

// Join lists values, separated by commas.
func Join[T interface{ String() string }](values []T) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = v.String()
	}
	return strings.Join(names, ", ")
}

// Count returns a number and a noun whose plural ends in "s".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
