package pull

import (
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// Check applies the policies to a source, as a mirror's index names it.
func (s *Source) Check(source string) error {
	for _, policy := range s.opts.Policies {
		var err error
		for _, address := range addressesOf(source) {
			if err = policy.CheckModule(address, provider.Terraform); err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addressesOf returns the addresses that a mirror's source can stand for. It has lost its
// scheme, so a policy may allow it by any. What a policy denies, it denies by all of them.
func addressesOf(source string) []string {
	getter, place, isPackage := strings.Cut(source, "::")
	switch {
	case !isPackage:
		return []string{source}
	case strings.HasPrefix(place, "/"):
		return []string{getter + "::file://" + place}
	case getter == "http" || getter == "https" || getter == "oci":
		return []string{getter + "://" + place}
	case getter == "git" || getter == "hg":
		return []string{getter + "::ssh://" + place, getter + "::http://" + place, getter + "::https://" + place}
	}
	return []string{getter + "::http://" + place, getter + "::https://" + place}
}

// JudgesLocations reports whether a policy can refuse a module for where its files are.
func (s *Source) JudgesLocations() bool {
	return slices.ContainsFunc(s.opts.Policies, func(p verify.Policy) bool { return len(p.Modules.Deny) > 0 })
}

// CheckEntry refuses a mirror's entry if a policy denies a place that it came from.
func (s *Source) CheckEntry(entry modmirror.Entry) error {
	for _, location := range entry.Locations {
		if err := s.checkLocation(location); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) checkLocation(location string) error {
	for _, policy := range s.opts.Policies {
		if err := policy.CheckModuleLocation(location); err != nil {
			return err
		}
	}
	return nil
}
