package provider

import (
	"errors"
	"fmt"
	"strings"
)

const wildcard = "*"

// A Pattern matches provider addresses. Each field is a literal or "*".
type Pattern struct {
	Host      Host
	Namespace string
	Type      string
}

// ParsePattern parses "[host/]namespace/type", where "*" may replace a whole
// part if it replaces every later part too. The host defaults to the dialect's
// registry, so "*/*" is that registry alone and "*/*/*" is everything.
func ParsePattern(s string, d Dialect) (Pattern, error) {
	p, err := parsePattern(s, d)
	if err != nil {
		return Pattern{}, fmt.Errorf("invalid provider pattern %q: %w", s, err)
	}
	return p, nil
}

func parsePattern(s string, d Dialect) (p Pattern, err error) {
	parts := strings.SplitN(s, "/", 4)
	if len(parts) == 2 {
		parts = []string{string(d.DefaultHost()), parts[0], parts[1]}
	}
	if len(parts) != 3 {
		return p, errors.New("write it as [host/]namespace/type")
	}
	if parts[0] == wildcard && parts[1] != wildcard || parts[1] == wildcard && parts[2] != wildcard {
		return p, errors.New("every part after a \"*\" must be \"*\" too")
	}
	p = Pattern{wildcard, wildcard, wildcard}
	if parts[0] != wildcard {
		p.Host, err = ParseHost(parts[0])
	}
	if err == nil && parts[1] != wildcard {
		p.Namespace, err = parseNamespace(parts[1])
	}
	if err == nil && parts[2] != wildcard {
		p.Type, err = parseType(parts[2])
	}
	return p, err
}

// Match reports whether a fits the pattern.
func (p Pattern) Match(a Addr) bool {
	return (p.Host == wildcard || p.Host == a.Host) &&
		(p.Namespace == wildcard || p.Namespace == a.Namespace) &&
		(p.Type == wildcard || p.Type == a.Type)
}

// String returns the three-part form.
func (p Pattern) String() string { return Addr(p).String() }

// MarshalText returns the three-part form.
func (p Pattern) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText accepts only three parts, since it knows no dialect.
func (p *Pattern) UnmarshalText(text []byte) error {
	return unmarshal(p, text, func(s string) (Pattern, error) {
		if strings.Count(s, "/") != 2 {
			return Pattern{}, fmt.Errorf("invalid provider pattern %q: write it as host/namespace/type", s)
		}
		return ParsePattern(s, Terraform)
	})
}
