package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// An Inventory is the readings of many roots, with each release once. tfdeps.ListResult describes the fields.
type Inventory struct {
	Providers []Provider
	Modules   []Module
	Roots     []Root
	Warnings  []string
}

// Merge joins readings. Their order makes no difference.
func Merge(readings []*Reading) Inventory {
	var all Inventory
	var providers []Provider
	var called []Module
	for _, r := range readings {
		all.Roots = append(all.Roots, r.Root)
		providers = append(providers, r.Providers...)
		called = append(called, r.Modules...)
	}
	for _, same := range lists.GroupBy(providers, func(p Provider) string { return p.ID }) {
		all.Providers = append(all.Providers, mergeProviders(same))
	}
	for _, same := range lists.GroupBy(called, func(m Module) string { return m.ID }) {
		all.Modules = append(all.Modules, mergeModules(same))
	}
	slices.SortFunc(all.Roots, func(a, b Root) int { return strings.Compare(a.Dir, b.Dir) })
	slices.SortFunc(all.Providers, func(a, b Provider) int {
		return cmp.Or(a.Addr.Compare(b.Addr), a.Version.Compare(b.Version), strings.Compare(a.ID, b.ID))
	})
	slices.SortFunc(all.Modules, compareModules)
	for _, m := range all.Modules {
		if len(m.Hashes) > 1 {
			release := text.Line(strings.TrimSpace(m.Source + " " + m.Version))
			warning := fmt.Sprintf("The module locks have %d different hashes for %s.", len(m.Hashes), release)
			all.Warnings = append(all.Warnings, warning)
		}
	}
	return all
}

func mergeProviders(same []Provider) Provider {
	first := same[0]
	merged := Provider{ID: first.ID, Addr: first.Addr, Version: first.Version, Constraints: first.Constraints}
	for _, p := range same {
		merged.Hashes = append(merged.Hashes, p.Hashes...)
		merged.Signers = append(merged.Signers, p.Signers...)
		merged.Dirs = append(merged.Dirs, p.Dirs...)
		merged.LockOnly = append(merged.LockOnly, p.LockOnly...)
	}
	merged.Hashes = hashes.NewSet(lists.Distinct(merged.Hashes)...)
	merged.Signers = lists.Distinct(merged.Signers)
	slices.SortFunc(merged.Signers, func(a, b provider.Signer) int {
		return strings.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b))
	})
	slices.Sort(merged.Dirs)
	slices.Sort(merged.LockOnly)
	return merged
}

func mergeModules(same []Module) Module {
	merged := same[0]
	merged.Hashes, merged.Dirs, merged.DependsOn = nil, nil, nil
	var inUse []string
	for _, m := range same {
		merged.Hashes = append(merged.Hashes, m.Hashes...)
		merged.Dirs = append(merged.Dirs, m.Dirs...)
		merged.DependsOn = append(merged.DependsOn, m.DependsOn...)
		// One reading of its files is enough to know what it needs.
		merged.Incomplete = merged.Incomplete && m.Incomplete
		if len(m.LockOnly) == 0 {
			inUse = append(inUse, m.Dirs...)
		}
	}
	merged.Hashes = hashes.NewSet(lists.Distinct(merged.Hashes)...)
	merged.Dirs = sortedSet(merged.Dirs)
	merged.LockOnly = lists.Without(merged.Dirs, inUse)
	merged.DependsOn = lists.Without(sortedSet(merged.DependsOn), []string{merged.ID})
	return merged
}

// compareModules keeps the releases of one module together, oldest first.
func compareModules(a, b Module) int {
	addressA, _, _ := strings.Cut(a.Source, "?")
	addressB, _, _ := strings.Cut(b.Source, "?")
	if addressA != addressB {
		return strings.Compare(addressA, addressB)
	}
	return cmp.Or(a.release().Compare(b.release()), strings.Compare(a.ID, b.ID))
}

// release returns the module's version, or that of its tag, or else 0.0.0.
func (m Module) release() *goversion.Version {
	if version, err := goversion.NewVersion(m.Version); err == nil {
		return version
	}
	if _, version := modaddr.SplitTag(m.Ref); version != nil {
		return version
	}
	return goversion.Must(goversion.NewVersion("0.0.0"))
}
