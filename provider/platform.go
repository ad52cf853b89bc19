package provider

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
)

// A Platform is an operating system and an architecture, by Go's names.
type Platform struct {
	OS   string
	Arch string
}

// ParsePlatform parses "os_arch". There is no list of known values.
func ParsePlatform(s string) (Platform, error) {
	system, arch, _ := strings.Cut(s, "_")
	if !isPlatformPart(system) || !isPlatformPart(arch) {
		return Platform{}, fmt.Errorf("invalid platform %q: write it as os_arch, such as linux_amd64", s)
	}
	return Platform{OS: system, Arch: arch}, nil
}

// isPlatformPart allows a small alphabet, since platforms become parts of paths and URLs.
func isPlatformPart(s string) bool {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-"
	return s != "" && len(s) <= 64 && strings.Trim(s, alphabet) == ""
}

// CurrentPlatform returns the platform that this program runs on.
func CurrentPlatform() Platform { return Platform{OS: runtime.GOOS, Arch: runtime.GOARCH} }

// String returns "os_arch", or "" for the zero value.
func (p Platform) String() string {
	if p == (Platform{}) {
		return ""
	}
	return p.OS + "_" + p.Arch
}

// Compare orders platforms by system, then architecture.
func (p Platform) Compare(q Platform) int {
	return cmp.Or(cmp.Compare(p.OS, q.OS), cmp.Compare(p.Arch, q.Arch))
}

// MarshalText returns "os_arch".
func (p Platform) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText parses "os_arch".
func (p *Platform) UnmarshalText(text []byte) error { return unmarshal(p, text, ParsePlatform) }
