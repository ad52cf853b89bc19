package modules

import (
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A constraint is the version argument of a call. The zero value allows every
// version but prereleases.
type constraint struct {
	terms goversion.Constraints
	// prerelease is the one prerelease that the real tools would select, if any.
	prerelease *goversion.Version
	// exact says that only one version can fit.
	exact bool
}

func parseConstraint(s string, dialect provider.Dialect) (constraint, error) {
	if s == "" {
		return constraint{}, nil
	}
	terms, err := goversion.NewConstraint(s)
	if err != nil {
		return constraint{}, fmt.Errorf(`invalid version constraint %q: write terms such as "1.2.0" or ">= 1.2, < 2.0"`, s)
	}
	c := constraint{terms: terms}
	for term := range strings.SplitSeq(s, ",") {
		_, err := goversion.NewVersion(strings.Trim(term, "= \t"))
		c.exact = c.exact || err == nil
	}
	if named := strings.TrimPrefix(strings.TrimSpace(s), "="); dialect == provider.Tofu || !strings.HasPrefix(named, "v") {
		c.prerelease, _ = goversion.NewVersion(named)
	}
	return c, nil
}

func (c constraint) allows(v *goversion.Version) bool {
	if v.Prerelease() != "" && (c.prerelease == nil || !c.prerelease.Equal(v)) {
		return false
	}
	return c.terms.Check(v)
}

// keeps reports whether a recorded version is in normal form and still fits.
func (c constraint) keeps(recorded string) bool {
	v, err := goversion.NewVersion(recorded)
	return err == nil && v.String() == recorded && c.allows(v)
}

// newest picks from a registry's list, and returns the entries that are not versions.
func (c constraint) newest(listed []string) (version string, invalid []string, err error) {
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
	return "", invalid, fmt.Errorf(`%w: no version meets the constraint %q. The newest on offer: %s. `+
		`Change the constraint; a prerelease fits only when it is the whole of it, as in "2.0.0-rc1"`,
		provider.ErrNotFound, c.terms.String(), text.Join(all[:min(len(all), 8)]))
}
