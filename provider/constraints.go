package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// Constraints are terms that a provider's version must all meet. They are
// immutable. The zero value allows every version but prereleases.
type Constraints struct {
	terms []term // in normal order, without repeats
}

type term struct {
	op      operator
	version Version
}

// Operators are declared in the order in which the normal form sorts them.
type operator int

const (
	opGreater operator = iota
	opAtLeast
	opExact
	opSameMinor // ~> with three numbers
	opSameMajor // ~> with one or two
	opAtMost
	opLess
	opNot
)

func (op operator) prefix() string {
	return [...]string{"> ", ">= ", "", "~> ", "~> ", "<= ", "< ", "!= "}[op]
}

// ParseConstraints parses terms separated by commas, such as ">= 1.2, < 2.0".
// The operators are =, !=, >, >=, <, <= and ~>; none means =.
func ParseConstraints(s string) (Constraints, error) {
	var terms []term
	for part := range strings.SplitSeq(s, ",") {
		t, err := parseTerm(strings.TrimSpace(part))
		if err != nil {
			return Constraints{}, fmt.Errorf("invalid version constraint %q: %w", s, err)
		}
		terms = append(terms, t)
	}
	return normalise(terms), nil
}

func parseTerm(s string) (term, error) {
	if s == "" {
		return term{}, errors.New("a term is empty; write terms such as \">= 1.2\", with one comma between two of them")
	}
	rest := strings.TrimLeft(s, "=!<>~^")
	var op operator
	switch symbol := s[:len(s)-len(rest)]; symbol {
	case "", "=":
		op = opExact
	case "!=":
		op = opNot
	case ">":
		op = opGreater
	case ">=":
		op = opAtLeast
	case "<":
		op = opLess
	case "<=":
		op = opAtMost
	case "~>":
		op = opSameMinor
	default:
		return term{}, fmt.Errorf("%q is not an operator; use =, !=, >, >=, <, <= or ~>", symbol)
	}
	rest = strings.TrimPrefix(rest, " ")
	if strings.ContainsAny(rest, " \t") {
		return term{}, errors.New("put at most one space after an operator, and a comma between terms")
	}
	v, numbers, err := parseVersion(rest)
	if op == opSameMinor && numbers < 3 {
		op = opSameMajor
	}
	return term{op, v}, err
}

func normalise(terms []term) Constraints {
	slices.SortFunc(terms, func(a, b term) int {
		return cmp.Or(a.version.Compare(b.version), cmp.Compare(a.op, b.op))
	})
	return Constraints{slices.Compact(terms)}
}

// And returns constraints that hold the terms of c and of all the others.
func (c Constraints) And(others ...Constraints) Constraints {
	terms := slices.Clone(c.terms)
	for _, other := range others {
		terms = append(terms, other.terms...)
	}
	return normalise(terms)
}

// IsZero reports whether there are no terms.
func (c Constraints) IsZero() bool { return len(c.terms) == 0 }

// Allows reports whether v may be selected. It must pass every term, and a
// prerelease must also be named exactly by one.
func (c Constraints) Allows(v Version) bool {
	if v.IsZero() || v.Prerelease != "" && !slices.Contains(c.terms, term{opExact, v}) {
		return false
	}
	return !c.Excludes(v)
}

// Excludes reports whether some term rules v out. Unlike [Constraints.Allows]
// it treats a prerelease as any other version, so it tells which of several
// modules stands in a version's way.
func (c Constraints) Excludes(v Version) bool {
	return slices.ContainsFunc(c.terms, func(t term) bool { return !t.passes(v) })
}

// Newest returns the highest of the versions that c allows.
func (c Constraints) Newest(versions []Version) (newest Version, ok bool) {
	for _, v := range versions {
		if (!ok || v.Compare(newest) > 0) && c.Allows(v) {
			newest, ok = v, true
		}
	}
	return newest, ok
}

func (t term) passes(v Version) bool {
	order := v.precedence(t.version)
	switch t.op {
	case opGreater:
		return order > 0
	case opAtLeast:
		return order >= 0
	case opExact:
		return v == t.version
	case opSameMinor:
		return order >= 0 && v.precedence(Version{Major: t.version.Major, Minor: t.version.Minor + 1}) < 0
	case opSameMajor:
		return order >= 0 && v.precedence(Version{Major: t.version.Major + 1}) < 0
	case opAtMost:
		return order <= 0
	case opLess:
		return order < 0
	default:
		return v != t.version
	}
}

func (t term) String() string {
	if t.op == opSameMajor {
		return fmt.Sprintf("~> %d.%d%s", t.version.Major, t.version.Minor, t.version.suffix())
	}
	return t.op.prefix() + t.version.String()
}

// String returns the normal form that a lock file records.
func (c Constraints) String() string { return text.Join(c.terms) }

// MarshalText returns the normal form.
func (c Constraints) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText parses constraints. Empty text gives the zero value.
func (c *Constraints) UnmarshalText(text []byte) error { return unmarshal(c, text, ParseConstraints) }
