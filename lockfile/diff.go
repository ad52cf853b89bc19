package lockfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A ChangeKind says what happened to an entry. Later releases may add kinds.
type ChangeKind string

// The kinds of a [Change] and of a [ModuleChange].
const (
	Added      ChangeKind = "added"
	Removed    ChangeKind = "removed"
	Upgraded   ChangeKind = "upgraded"
	Downgraded ChangeKind = "downgraded"
	// Moved is a provider that kept its namespace and type on another registry,
	// or a module call with another source. The version may have changed too.
	Moved ChangeKind = "moved"
	// Replaced is suspicious. At the same version, a provider lost hashes and
	// gained others, or a module has another hash or commit.
	Replaced ChangeKind = "replaced"

	// HashesAdded is usual when a platform is added, but nothing in a lock shows
	// that the new hashes are the publisher's.
	HashesAdded ChangeKind = "hashes_added"
	// HashesRemoved is suspicious: the version is the same.
	HashesRemoved ChangeKind = "hashes_removed"
	// ConstraintsChanged is a change of nothing but the recorded constraints.
	ConstraintsChanged ChangeKind = "constraints_changed"
)

// A Change is the difference between two locks for one provider.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Addr is the provider, at its new address if it moved.
	Addr provider.Addr `json:"address"`
	// From is the address that it moved from.
	From provider.Addr `json:"from,omitzero"`
	// Old is zero for an added provider, and New for a removed one.
	Old Entry `json:"old,omitzero"`
	New Entry `json:"new,omitzero"`
	// AddedHashes are those that only New has, and RemovedHashes only Old.
	AddedHashes   hashes.Set `json:"added_hashes,omitempty"`
	RemovedHashes hashes.Set `json:"removed_hashes,omitempty"`

	// Major says that the first number of the version changed.
	Major bool `json:"major,omitempty"`
	// FewerH1 says that the new version or address has fewer h1 hashes than the
	// old one had, so that it probably covers fewer platforms.
	FewerH1 bool `json:"fewer_h1,omitempty"`
	// Suspicious marks a change that no ordinary command makes.
	Suspicious bool `json:"suspicious"`
}

// Diff returns one change for each provider that differs, ordered by address.
// Layout, comments and the order of hashes do not count. Nil is an empty lock.
func Diff(before, after *File) []Change {
	old, current := before.entries(), after.entries()
	gone, came := onlyIn(old, current), onlyIn(current, old)
	isMove := func(addr provider.Addr) bool {
		return len(gone[hostless(addr)]) == 1 && len(came[hostless(addr)]) == 1
	}

	var changes []Change
	for addr, e := range old {
		if _, kept := current[addr]; !kept && !isMove(addr) {
			changes = append(changes, newChange(Removed, addr, e, Entry{}))
		}
	}
	for addr, e := range current {
		var c Change
		if was, kept := old[addr]; kept {
			c = newChange("", addr, was, e)
			c.classify()
		} else if isMove(addr) {
			from := gone[hostless(addr)][0]
			c = newChange(Moved, addr, old[from], e)
			c.From = from
			c.compareReleases()
		} else {
			c = newChange(Added, addr, Entry{}, e)
		}
		if c.Kind != "" {
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return a.Addr.Compare(b.Addr) })
	return changes
}

func hostless(addr provider.Addr) provider.Addr {
	addr.Host = ""
	return addr
}

// onlyIn groups the addresses that a has and b lacks by namespace and type.
func onlyIn(a, b map[provider.Addr]Entry) map[provider.Addr][]provider.Addr {
	groups := map[provider.Addr][]provider.Addr{}
	for addr := range a {
		if _, ok := b[addr]; !ok {
			groups[hostless(addr)] = append(groups[hostless(addr)], addr)
		}
	}
	return groups
}

func newChange(kind ChangeKind, addr provider.Addr, before, after Entry) Change {
	before.Hashes = hashes.NewSet(before.Hashes...)
	after.Hashes = hashes.NewSet(after.Hashes...)
	return Change{
		Kind:          kind,
		Addr:          addr,
		Old:           before,
		New:           after,
		AddedHashes:   after.Hashes.Without(before.Hashes...),
		RemovedHashes: before.Hashes.Without(after.Hashes...),
	}
}

// classify sets the kind for a provider that both locks have, if it changed.
func (c *Change) classify() {
	added, removed := len(c.AddedHashes) > 0, len(c.RemovedHashes) > 0
	order := c.New.Version.Compare(c.Old.Version)
	switch {
	case order != 0:
		c.Kind = direction(order)
		c.compareReleases()
	case added && removed:
		c.Kind = Replaced
		c.Suspicious = true
	case removed:
		c.Kind = HashesRemoved
		c.Suspicious = true
	case added:
		c.Kind = HashesAdded
	case c.Old.Constraints.String() != c.New.Constraints.String():
		c.Kind = ConstraintsChanged
	}
}

func (c *Change) compareReleases() {
	c.Major = c.Old.Version.Major != c.New.Version.Major
	c.FewerH1 = len(c.New.Hashes.Only(hashes.H1)) < len(c.Old.Hashes.Only(hashes.H1))
}

func direction(order int) ChangeKind {
	if order > 0 {
		return Upgraded
	}
	return Downgraded
}

// String describes the change on one line, starting with the address. Equal
// changes in different locks give equal lines.
func (c Change) String() string {
	return text.Line(c.Addr.String() + ": " + c.describe())
}

func (c Change) describe() string {
	switch c.Kind {
	case Added:
		if len(c.New.Hashes.Only(hashes.H1, hashes.ZH)) == 0 {
			return fmt.Sprintf("added at %s, with no hashes", c.New.Version)
		}
		return fmt.Sprintf("added at %s", c.New.Version)
	case Removed:
		return fmt.Sprintf("removed (was %s)", c.Old.Version)
	case Moved:
		if c.Old.Version == c.New.Version {
			return fmt.Sprintf("moved from %s at %s%s", c.From.Host, c.New.Version, c.notes())
		}
		order := c.New.Version.Compare(c.Old.Version)
		return fmt.Sprintf("moved from %s and %s from %s to %s%s",
			c.From.Host, direction(order), c.Old.Version, c.New.Version, c.notes())
	case HashesAdded:
		return fmt.Sprintf("%s added at %s (unverified)", count(c.AddedHashes), c.New.Version)
	case HashesRemoved:
		return fmt.Sprintf("%s removed at %s (suspicious)", count(c.RemovedHashes), c.New.Version)
	case Replaced:
		return fmt.Sprintf("%s replaced by %s at %s (suspicious)",
			count(c.RemovedHashes), count(c.AddedHashes), c.New.Version)
	case ConstraintsChanged:
		return fmt.Sprintf("constraints changed from %q to %q at %s",
			c.Old.Constraints, c.New.Constraints, c.New.Version)
	}
	return fmt.Sprintf("%s from %s to %s%s", c.Kind, c.Old.Version, c.New.Version, c.notes())
}

func (c Change) notes() string {
	var notes []string
	if c.Major {
		notes = append(notes, "major")
	}
	if c.FewerH1 {
		now, was := c.New.Hashes.Only(hashes.H1), c.Old.Hashes.Only(hashes.H1)
		notes = append(notes, fmt.Sprintf("fewer h1 hashes: %d, was %d", len(now), len(was)))
	}
	if notes == nil {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

// count gives words such as "1 h1 hash" and "2 h1 and 5 zh hashes".
func count(set hashes.Set) string {
	h1, zh := len(set.Only(hashes.H1)), len(set.Only(hashes.ZH))
	var parts []string
	for i, n := range []int{h1, zh, len(set) - h1 - zh} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"h1", "zh", "other"}[i]))
		}
	}
	if len(set) == 1 {
		return parts[0] + " hash"
	}
	return strings.Join(parts, " and ") + " hashes"
}
