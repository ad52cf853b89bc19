package provider

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// A Version is a provider's version. Versions can be compared with == and used
// as map keys; metadata is part of their identity. The zero value, 0.0.0, means
// "no version" and is never selected.
type Version struct {
	Major, Minor, Patch uint64
	Prerelease          string
	Metadata            string
}

const identifiers = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`

var versionSyntax = lazyregexp.New(`^(\d+)(?:\.(\d+))?(?:\.(\d+))?` +
	`(?:-(` + identifiers + `)?)?(?:\+(` + identifiers + `))?$`)

// ParseVersion parses "major[.minor[.patch]][-prerelease][+metadata]". Missing
// numbers are zero. A "v" prefix is an error, as it is for the real tools.
func ParseVersion(s string) (Version, error) {
	v, _, err := parseVersion(s)
	return v, err
}

// parseVersion also returns how many numbers were written.
func parseVersion(s string) (v Version, numbers int, err error) {
	m := versionSyntax.FindStringSubmatch(s)
	if m == nil {
		return Version{}, 0, fmt.Errorf("invalid version %q: write up to three numbers, "+
			"such as 1.2.3 or 1.2.3-beta1, with no \"v\" and no wildcard", s)
	}
	v = Version{Prerelease: m[4], Metadata: m[5]}
	for i, field := range []*uint64{&v.Major, &v.Minor, &v.Patch} {
		if m[i+1] == "" {
			break
		}
		if *field, err = strconv.ParseUint(m[i+1], 10, 64); err != nil {
			return Version{}, 0, fmt.Errorf("invalid version %q: a number is too large for 64 bits", s)
		}
		numbers++
	}
	return v, numbers, nil
}

// IsZero reports whether v is "no version".
func (v Version) IsZero() bool { return v == Version{} }

// String returns the normal form, which always has three numbers.
func (v Version) String() string {
	return fmt.Sprintf("%d.%d.%d%s", v.Major, v.Minor, v.Patch, v.suffix())
}

func (v Version) suffix() string {
	s := ""
	if v.Prerelease != "" {
		s += "-" + v.Prerelease
	}
	if v.Metadata != "" {
		s += "+" + v.Metadata
	}
	return s
}

// Compare orders versions as the real tools do, with metadata as the last
// tie-break. Their order of prereleases is not SemVer's: one with fewer
// identifiers comes first, once the identifiers before its last are equal.
func (v Version) Compare(w Version) int {
	return cmp.Or(v.precedence(w), cmp.Compare(v.Metadata, w.Metadata))
}

// precedence is Compare without the metadata.
func (v Version) precedence(w Version) int {
	if c := cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch)); c != 0 {
		return c
	}
	if v.Prerelease == "" || w.Prerelease == "" {
		return compareBool(v.Prerelease == "", w.Prerelease == "")
	}
	for a, b := v.Prerelease, w.Prerelease; ; {
		x, restA, moreA := strings.Cut(a, ".")
		y, restB, moreB := strings.Cut(b, ".")
		if c := cmp.Or(compareBool(moreA, moreB), compareIdentifier(x, y)); c != 0 || !moreA {
			return c
		}
		a, b = restA, restB
	}
}

func compareIdentifier(a, b string) int {
	textA, textB := strings.Trim(a, "0123456789") != "", strings.Trim(b, "0123456789") != ""
	if !textA && !textB {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}
	return cmp.Or(compareBool(textA, textB), cmp.Compare(a, b))
}

// compareBool orders false before true.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// MarshalText returns the normal form.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText parses a version.
func (v *Version) UnmarshalText(text []byte) error { return unmarshal(v, text, ParseVersion) }
