package mirroring

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// RefusedModules returns a finding for each module package in a mirror's folder that a policy
// denies, or would allow to no call.
func RefusedModules(s root.Settings, dir string) ([]mirror.Finding, error) {
	policies := s.ModulePolicies()
	if len(policies) == 0 {
		return nil, nil
	}
	folder := modmirror.Folder(dir)
	listed, err := folder.List()
	if err != nil {
		return nil, err
	}
	var findings []mirror.Finding
	for _, l := range listed {
		address := addressOf(l.Source, "https")
		unlisted := firstUnlisted(policies, l.Source)
		for _, e := range l.Entries {
			denied := firstDenial(policies, append([]string{address}, e.Locations...))
			breach := cmp.Or(denied, unlisted)
			if breach == nil {
				continue
			}
			findings = append(findings, mirror.Finding{
				Code:    mirror.EvidenceRefused,
				Module:  modmirror.Key{Source: l.Source, Selector: e.Selector}.String(),
				Path:    folder.Path(modmirror.ArchivePath(l.Source, e)),
				Message: breach.Error(),
			})
		}
	}
	return findings, nil
}

// firstDenial passes over an address that is not valid, since no call can lead to it.
func firstDenial(policies []verify.Policy, addresses []string) *verify.PolicyError {
	for _, address := range addresses {
		for _, policy := range policies {
			if breach, ok := errors.AsType[*verify.PolicyError](policy.CheckModuleLocation(address)); ok {
				return breach
			}
		}
	}
	return nil
}

// firstUnlisted returns the breach of the first policy whose allow list has no part of a source.
func firstUnlisted(policies []verify.Policy, source string) *verify.PolicyError {
	covers := func(pattern string) bool { return mayAllow(pattern, source) }
	for _, policy := range policies {
		if slices.ContainsFunc(policy.Modules.Allow, covers) {
			continue
		}
		err := policy.CheckModule(addressOf(source, "https"), provider.Terraform)
		if breach, ok := errors.AsType[*verify.PolicyError](err); ok {
			return breach
		}
	}
	return nil
}

// mayAllow tries each scheme and subdirectory, since an index keeps neither.
func mayAllow(written, source string) bool {
	pattern, err := modaddr.ParsePattern(written)
	if err != nil {
		return false
	}
	return slices.ContainsFunc([]string{"https", "http", "ssh", "git", "oci", "s3"}, func(scheme string) bool {
		addr, err := modaddr.Parse(addressOf(source, scheme), provider.Terraform)
		if err != nil {
			return false
		}
		place, err := addr.Place()
		return err == nil && pattern.AllowsSomeOf(place)
	})
}

// addressOf puts a scheme back in the source of an index. A denial holds for every scheme.
func addressOf(source, scheme string) string {
	getter, place, isPackage := strings.Cut(source, "::")
	if !isPackage {
		return source
	}
	host, path, _ := strings.Cut(place, "/")
	u := url.URL{Scheme: scheme, Host: host, Path: "/" + path}
	if host == "" {
		u.Scheme = "file"
	}
	return getter + "::" + u.String()
}
