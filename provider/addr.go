package provider

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// An Addr is a provider's source address in normal form. Addrs can be compared
// with == and used as map keys.
type Addr struct {
	Host      Host
	Namespace string
	Type      string
}

// ParseAddr parses "[[host/]namespace/]type". The host defaults to the
// dialect's registry and the namespace to "hashicorp".
func ParseAddr(s string, d Dialect) (Addr, error) {
	a, err := parseAddr(s, d)
	if err != nil {
		return Addr{}, fmt.Errorf("invalid provider address %q: %w", s, err)
	}
	return a, nil
}

func parseAddr(s string, d Dialect) (a Addr, err error) {
	parts := strings.SplitN(s, "/", 4)
	n := len(parts)
	if n > 3 || s == "" {
		return a, errors.New(`write it as [[host/]namespace/]type, such as "hashicorp/aws", ` +
			"with no scheme, version or other part of a web page's address")
	}
	a = Addr{Host: d.DefaultHost(), Namespace: "hashicorp"}
	a.Type, err = parseType(parts[n-1])
	if err != nil || n == 1 {
		return a, err
	}
	if strings.HasPrefix(a.Type, "terraform-") {
		return a, fmt.Errorf(
			"the type %q must not begin with \"terraform-\"; leave out the prefix of the repository's name", a.Type)
	}
	a.Namespace, err = parseNamespace(parts[n-2])
	if err != nil || n == 2 {
		return a, err
	}
	a.Host, err = ParseHost(parts[0])
	return a, err
}

func parseType(s string) (string, error) {
	label, ok := parseLabel(s)
	if !ok {
		return "", fmt.Errorf("the type %q must be letters and digits, with single dashes between them", s)
	}
	return label, nil
}

func parseNamespace(s string) (string, error) {
	if s == "-" {
		return "", errors.New("\"-\" is the legacy namespace of Terraform 0.12; name the provider's real namespace")
	}
	words := strings.Split(s, "_")
	for i, word := range words {
		var ok bool
		words[i], ok = parseLabel(word)
		if !ok || len(s) > maxName {
			return "", fmt.Errorf(
				"the namespace %q must be letters and digits, with single dashes or underscores between them", s)
		}
	}
	return strings.Join(words, "_"), nil
}

func parseLabel(s string) (string, bool) {
	label, ok := fold(s)
	isOneLabel := label != "" && !strings.Contains(label, ".")
	hasDoubleDash := strings.Contains(s, "--") || strings.Contains(label, "--")
	return label, ok && isOneLabel && !hasDoubleDash
}

// String returns the three-part form that lock files and state use.
func (a Addr) String() string {
	if a == (Addr{}) {
		return ""
	}
	return string(a.Host) + "/" + a.Namespace + "/" + a.Type
}

// Short is like String, but leaves out the dialect's default host.
func (a Addr) Short(d Dialect) string {
	if a.Host == d.DefaultHost() {
		return a.Namespace + "/" + a.Type
	}
	return a.String()
}

// IsBuiltin reports whether a is under terraform.io/builtin. Such a provider is
// part of the tool, and is never installed or locked.
func (a Addr) IsBuiltin() bool {
	return a.Host == "terraform.io" && a.Namespace == "builtin"
}

// Compare orders addresses as a lock file does: by host in punycode, then
// namespace, then type.
func (a Addr) Compare(b Addr) int {
	if a.Host != b.Host {
		return cmp.Compare(a.Host.ASCII(), b.Host.ASCII())
	}
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Type, b.Type))
}

// MarshalText returns the three-part form.
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText accepts only three parts, since it knows no dialect.
func (a *Addr) UnmarshalText(text []byte) error {
	return unmarshal(a, text, func(s string) (Addr, error) {
		if strings.Count(s, "/") != 2 {
			return Addr{}, fmt.Errorf("invalid provider address %q: write it as host/namespace/type", s)
		}
		return ParseAddr(s, Terraform)
	})
}

// unmarshal reads empty text as the zero value, which is how that is marshalled.
func unmarshal[T Addr | Version | Platform | Constraints | Pattern](
	dst *T, text []byte, parse func(string) (T, error),
) (err error) {
	var value T
	if len(text) > 0 {
		if value, err = parse(string(text)); err != nil {
			return err
		}
	}
	*dst = value
	return nil
}
