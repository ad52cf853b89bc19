// Package versions is the one place that says which versions of a provider may be
// chosen, and which may stay locked. Whatever picks or proposes a version asks here.
package versions

import "github.com/tfdeps/tfdeps/provider"

// Choose returns the newest version on offer that may be chosen under the
// constraints. A prerelease may be chosen only if a constraint names it exactly.
func Choose(offered *provider.VersionList, constraints provider.Constraints) (provider.Version, bool) {
	return constraints.Newest(offered.Versions)
}

// MayStay reports whether a locked version fits what the modules ask of addr. If
// none of them asks for the provider, any version fits, even a prerelease.
func MayStay(addr provider.Addr, locked provider.Version, asked provider.Requirements) bool {
	return len(asked) == 0 || asked.Constraints(addr).Allows(locked)
}

// ByProvider returns what is asked of each provider. A loop over providers uses it
// in place of [provider.Requirements.For], which reads the whole list each time.
func ByProvider(all provider.Requirements) map[provider.Addr]provider.Requirements {
	asked := map[provider.Addr]provider.Requirements{}
	for _, r := range all {
		asked[r.Addr] = append(asked[r.Addr], r)
	}
	return asked
}
