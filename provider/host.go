package provider

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// A Host is a registry's name in normal form: case-folded Unicode, with a port
// unless that is 443. Lock files and folders use this form.
type Host string

// Credentials returns the bearer token for a host, or "" if there is none. It
// must be safe for concurrent use.
type Credentials func(ctx context.Context, host Host) (token string, err error)

// ParseHost normalises a host name with an optional port. An international name
// must be written in Unicode.
func ParseHost(s string) (Host, error) {
	name, port, hasPort := strings.Cut(s, ":")
	suffix := ""
	if hasPort {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return "", fmt.Errorf(
				"invalid host %q: write a name and an optional port up to 65535, with no scheme or path", s)
		}
		if n != 443 {
			suffix = ":" + strconv.FormatUint(n, 10)
		}
	}
	for label := range strings.SplitSeq(strings.ToLower(name), ".") {
		if strings.HasPrefix(label, "xn--") {
			return "", fmt.Errorf("invalid host %q: write an international name in Unicode, not punycode", s)
		}
	}
	folded, ok := fold(name)
	if !ok || strings.Contains("."+strings.TrimSuffix(folded, ".")+".", "..") {
		return "", fmt.Errorf("invalid host %q: use labels of letters, digits and dashes, separated by single dots", s)
	}
	return Host(folded + suffix), nil
}

// ASCII returns the punycode form, which URLs and sorting use.
func (h Host) ASCII() string {
	name, port, hasPort := strings.Cut(string(h), ":")
	ascii, err := idna.Punycode.ToASCII(name)
	if err != nil {
		return string(h)
	}
	if hasPort {
		return ascii + ":" + port
	}
	return ascii
}

// maxName bounds a host name or a label. No file system holds a longer name.
const maxName = 255

// fold applies the IDNA lookup mapping, and insists on a result that maps to itself.
func fold(s string) (string, bool) {
	if len(s) > maxName {
		return "", false
	}
	folded, err := idna.Lookup.ToUnicode(strings.ToValidUTF8(s, "?"))
	if err != nil || folded == s {
		return folded, err == nil
	}
	again, err := idna.Lookup.ToUnicode(folded)
	return folded, err == nil && again == folded
}
