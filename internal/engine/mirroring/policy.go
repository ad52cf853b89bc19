package mirroring

import (
	"errors"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/verify"
)

// DeniedModules returns a finding for each module package in a mirror's folder that a policy
// denies. An index keeps no scheme and no call's subdirectory, so allow cannot be applied to it.
func DeniedModules(s root.Settings, dir string) ([]mirror.Finding, error) {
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
		for _, e := range l.Entries {
			breach := firstDenial(policies, append([]string{addressOf(l.Source)}, e.Locations...))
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

// addressOf puts a scheme back in the source of an index. A denial holds for every scheme.
func addressOf(source string) string {
	getter, place, isPackage := strings.Cut(source, "::")
	if !isPackage {
		return source
	}
	host, path, _ := strings.Cut(place, "/")
	u := url.URL{Scheme: "https", Host: host, Path: "/" + path}
	if host == "" {
		u.Scheme = "file"
	}
	return getter + "::" + u.String()
}
