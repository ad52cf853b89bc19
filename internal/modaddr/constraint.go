package modaddr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Constraint is the version argument of a call. The zero value allows every
// version but prereleases.
type Constraint struct {
	terms goversion.Constraints
	// prerelease is the one prerelease that the real tools would select, if any.
	prerelease *goversion.Version
	// build is the metadata, such as the "b" of "1.0.0+b", that an exact term names.
	build string
	// Exact says that only one version can fit.
	Exact bool
}

// ParseConstraint parses a version argument, which may be empty.
func ParseConstraint(s string, dialect provider.Dialect) (Constraint, error) {
	if s == "" {
		return Constraint{}, nil
	}
	terms, err := goversion.NewConstraint(s)
	if err != nil {
		return Constraint{}, fmt.Errorf(`invalid version constraint %q: `+
			`write terms such as "1.2.0" or ">= 1.2, < 2.0"`, s)
	}
	c := Constraint{terms: terms}
	for term := range strings.SplitSeq(s, ",") {
		if v, err := goversion.NewVersion(strings.Trim(term, "= \t")); err == nil {
			c.Exact = true
			c.build = cmp.Or(v.Metadata(), c.build)
		}
	}
	// A prerelease must be the whole constraint, and only tofu lets it start with a "v".
	named := strings.TrimPrefix(strings.TrimSpace(s), "=")
	if dialect == provider.Tofu || !strings.HasPrefix(named, "v") {
		c.prerelease, _ = goversion.NewVersion(named)
	}
	return c, nil
}

// allows is the one filter for the versions that a call may have.
func (c Constraint) allows(v *goversion.Version) bool {
	if v.Prerelease() != "" && (c.prerelease == nil || !c.prerelease.Equal(v)) {
		return false
	}
	if c.build != "" && c.build != v.Metadata() {
		return false
	}
	return c.terms.Check(v)
}

// Keeps reports whether a recorded version is in normal form and still fits.
func (c Constraint) Keeps(recorded string) bool {
	v, err := goversion.NewVersion(recorded)
	return err == nil && v.String() == recorded && c.allows(v)
}

// Tolerates reports whether the real tools would run a module with this recorded
// version, which may be empty. Without a constraint they do not look at it.
func (c Constraint) Tolerates(recorded string) bool {
	v, err := goversion.NewVersion(recorded)
	return len(c.terms) == 0 || err == nil && c.terms.Check(v)
}

// Newest picks from a registry's list, and returns the entries that are not versions.
func (c Constraint) Newest(listed []string) (version string, invalid []string, err error) {
	var all []*goversion.Version
	for _, s := range listed {
		if v, err := goversion.NewVersion(s); err == nil {
			all = append(all, v)
		} else {
			invalid = append(invalid, s)
		}
	}
	// Of versions that differ only in metadata, the first listed wins.
	slices.SortStableFunc(all, func(a, b *goversion.Version) int { return b.Compare(a) })
	if i := slices.IndexFunc(all, c.allows); i >= 0 {
		return all[i].String(), invalid, nil
	}
	if len(all) == 0 {
		return "", invalid, fmt.Errorf("%w: the registry lists no version", provider.ErrNotFound)
	}
	conflict := &Conflict{Constraint: c.terms.String()}
	for _, v := range slices.Backward(all) {
		conflict.Available = append(conflict.Available, v.String())
	}
	return "", invalid, conflict
}

// A Conflict says that none of the versions on offer fits. modules.ConflictError is its public form.
type Conflict struct {
	Constraint string
	Available  []string // The oldest comes first.
}

func (c *Conflict) Error() string {
	const shown = 8
	newest := slices.Clone(c.Available[max(0, len(c.Available)-shown):])
	slices.Reverse(newest)
	return fmt.Sprintf(`no version meets the constraint %q. The newest on offer: %s. `+
		`Change the constraint; a prerelease fits only when it is the whole of it, as in "2.0.0-rc1"`,
		c.Constraint, text.Line(strings.Join(newest, ", ")))
}

// SameVersion reports whether a listed version is the one that [Constraint.Newest] returned.
func SameVersion(listed, chosen string) bool {
	v, err := goversion.NewVersion(listed)
	return err == nil && v.String() == chosen
}
