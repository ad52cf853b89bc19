package lockfile

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A ModuleChange is the difference between two module locks for one call.
type ModuleChange struct {
	// Kind is [Added], [Removed], [Moved], [Upgraded], [Downgraded] or [Replaced].
	Kind ChangeKind `json:"kind"`
	Key  string     `json:"key"`
	// Old is zero for an added call, and New for a removed one.
	Old Module `json:"old,omitzero"`
	New Module `json:"new,omitzero"`

	// Major says that the first number of the version changed.
	Major bool `json:"major,omitempty"`
	// Suspicious says that the same source and version now give something else,
	// as when a tag was moved. Upgrading a call that follows a branch does it too.
	// An added or moved call is compared with the entries that it may stand in for.
	Suspicious bool `json:"suspicious"`
}

// DiffModules returns one change for each call that differs, ordered by key.
// Nil is an empty lock.
func DiffModules(before, after *Modules) []ModuleChange {
	var changes []ModuleChange
	for key, m := range before.calls() {
		if _, kept := after.calls()[key]; !kept {
			changes = append(changes, ModuleChange{Kind: Removed, Key: key, Old: m})
		}
	}
	for key, m := range after.calls() {
		was, kept := before.calls()[key]
		c := ModuleChange{Kind: Added, Key: key, Old: was, New: m}
		if kept {
			if was == m {
				continue
			}
			c.classify()
		}
		changes = append(changes, c)
	}
	markStandIns(changes)
	slices.SortFunc(changes, func(a, b ModuleChange) int { return cmp.Compare(a.Key, b.Key) })
	return changes
}

// markStandIns keeps a call's new name from hiding that its package has changed.
func markStandIns(changes []ModuleChange) {
	gone := map[packageID]map[hashes.Hash]bool{}
	for _, c := range changes {
		if c.Kind != Added && c.Old.Hash != "" {
			id := c.Old.identity()
			if gone[id] == nil {
				gone[id] = map[hashes.Hash]bool{}
			}
			gone[id][c.Old.Hash] = true
		}
	}
	for i, c := range changes {
		isNewSource := c.Kind == Added || c.Kind == Moved
		was := gone[c.New.identity()]
		if isNewSource && len(was) > 0 && !was[c.New.Hash] {
			changes[i].Suspicious = true
		}
	}
}

// A packageID is equal for entries that stand for the same package.
type packageID struct{ scheme, path, query, version string }

// identity names the package that an entry stands for, without the parts of its
// source that do not choose one: a subdirectory, git's depth and the query's order.
func (m Module) identity() packageID {
	address, query, _ := strings.Cut(m.Source, "?")
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		scheme, rest = "", address
	}
	rest, _, _ = strings.Cut(rest, "//")
	args, _ := url.ParseQuery(query)
	args.Del("depth")
	path := strings.TrimSuffix(strings.TrimSuffix(rest, "/"), ".git")
	return packageID{scheme: scheme, path: path, query: args.Encode(), version: m.Version}
}

// classify sets the kind for two entries that differ. Versions are compared by
// value, so that respelling or adding one cannot pass other content off as an upgrade.
func (c *ModuleChange) classify() {
	order := 0
	before, errBefore := goversion.NewVersion(c.Old.Version)
	after, errAfter := goversion.NewVersion(c.New.Version)
	if errBefore == nil && errAfter == nil {
		order = cmp.Or(after.Compare(before), cmp.Compare(after.Metadata(), before.Metadata()))
		c.Major = after.Segments64()[0] != before.Segments64()[0]
	}
	switch {
	case c.Old.Source != c.New.Source:
		c.Kind = Moved
	case order != 0:
		c.Kind = direction(order)
	default:
		c.Kind = Replaced
		c.Suspicious = true
	}
}

// String describes the change on one line, starting with the call.
func (c ModuleChange) String() string {
	return text.Line("module " + c.Key + ": " + c.describe())
}

func (c ModuleChange) describe() string {
	major := ""
	if c.Major {
		major = " (major)"
	}
	doubt := ""
	if c.Suspicious {
		doubt = ", with other content than was locked for that package (suspicious)"
	}
	switch c.Kind {
	case Added:
		return "added from " + c.New.release() + doubt
	case Removed:
		if c.Suspicious {
			doubt = ", with the whole module lock (suspicious)"
		}
		return "removed (was " + c.Old.release() + ")" + doubt
	case Moved:
		return fmt.Sprintf("moved from %s to %s%s%s", c.Old.release(), c.New.release(), major, doubt)
	case Replaced:
		return fmt.Sprintf("%s has %s (suspicious)", c.Old.release(), c.replacements())
	}
	return fmt.Sprintf("%s from %s to %s%s", c.Kind, c.Old.Version, c.New.Version, major)
}

func (c ModuleChange) replacements() string {
	var parts []string
	add := func(what, before, after string) {
		if before != after {
			part := fmt.Sprintf("%s %s in place of %s", what, cmp.Or(after, "none"), cmp.Or(before, "none"))
			parts = append(parts, part)
		}
	}
	add("version", c.Old.Version, c.New.Version)
	add("commit", c.Old.Commit, c.New.Commit)
	add("hash", string(c.Old.Hash), string(c.New.Hash))
	return strings.Join(parts, " and ")
}

func (m Module) release() string { return strings.TrimSpace(m.Source + " " + m.Version) }
