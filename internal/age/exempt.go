package age

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tfdeps/tfdeps/provider"
)

// An Exemption frees some addresses, or one release, from a [Rule].
type Exemption struct {
	host    provider.Host // It is "*" for any host, and empty for both public registries.
	names   []string      // These follow the host. A final "*" stands for all the rest.
	version string        // It is empty for every version.
}

// ParseExemption reads "[host/]namespace/type" or "[host/]namespace/name/system".
// Either "*" replaces the last parts, or "@VERSION" may follow.
func ParseExemption(s string) (Exemption, error) {
	e, err := parseExemption(s)
	if err != nil {
		return Exemption{}, fmt.Errorf("invalid exemption %q: %w", s, err)
	}
	return e, nil
}

func parseExemption(s string) (e Exemption, err error) {
	addr, version, hasVersion := strings.Cut(s, "@")
	e.names = strings.Split(addr, "/")
	wildcard := slices.Index(e.names, "*")
	if wildcard >= 0 && slices.ContainsFunc(e.names[wildcard:], func(name string) bool { return name != "*" }) {
		return e, errors.New(`every part after a "*" must be "*" too`)
	}

	first := e.names[0]
	switch {
	case first == "*" && len(e.names) > 2:
		e.host, e.names = "*", e.names[1:]
	case strings.ContainsAny(first, ".:") || len(e.names) == 4:
		e.names = e.names[1:]
		if e.host, err = provider.ParseHost(first); err != nil {
			return e, err
		}
	}
	if len(e.names) < 2 || len(e.names) > 3 || slices.ContainsFunc(e.names, isBadName) {
		return e, errors.New(`write it as [host/]namespace/type or [host/]namespace/name/system, ` +
			`where "*" may replace whole parts`)
	}
	if !hasVersion {
		return e, nil
	}

	if wildcard >= 0 {
		return e, errors.New(`a version needs one address, without "*"`)
	}
	core, _, _ := strings.Cut(version, "-")
	if _, err := provider.ParseVersion(strings.TrimPrefix(version, "v")); err != nil || strings.Count(core, ".") < 2 {
		return e, errors.New(`give one exact version after the "@", such as 1.2.3`)
	}
	e.version = NormalVersion(version)
	return e, nil
}

func isBadName(name string) bool {
	isOdd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }
	return name == "" || name != "*" && strings.ContainsFunc(name, isOdd)
}

// NormalVersion gives the spellings of one version, such as "v1.2" and "1.2.0", the same form.
func NormalVersion(s string) string {
	s = strings.TrimPrefix(s, "v")
	if v, err := provider.ParseVersion(s); err == nil {
		return v.String()
	}
	return s
}

func (e Exemption) covers(r Release) bool {
	parts := strings.Split(r.Addr, "/")
	sameVersion := e.version == "" || e.version == NormalVersion(r.Version)
	return sameVersion && e.coversHost(provider.Host(parts[0])) && e.coversNames(parts[1:])
}

func (e Exemption) coversHost(host provider.Host) bool {
	if e.host == "" {
		return host == provider.Terraform.DefaultHost() || host == provider.Tofu.DefaultHost()
	}
	return e.host == "*" || e.host == host
}

func (e Exemption) coversNames(names []string) bool {
	// A pattern of three names is about modules only, and "namespace/*" about both kinds.
	if len(e.names) > len(names) {
		return false
	}
	for i, name := range e.names {
		if name == "*" {
			return true
		}
		if !strings.EqualFold(name, names[i]) {
			return false
		}
	}
	return len(e.names) == len(names)
}
