package layout

import "github.com/tfdeps/tfdeps/provider"

// A Release is a provider at one version, for all its platforms.
type Release struct {
	Addr    provider.Addr
	Version provider.Version
}

// String returns the address and version.
func (r Release) String() string { return r.Addr.String() + " " + r.Version.String() }

// ReleaseOf returns the release that a package belongs to.
func ReleaseOf(ref provider.Ref) Release { return Release{ref.Addr, ref.Version} }
