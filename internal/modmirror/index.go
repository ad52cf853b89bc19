package modmirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
)

const (
	// Top is the folder of a mirror that holds its modules. Its name has the format's version.
	Top         = "modules_v1"
	format      = 1
	indexName   = "index.json"
	damagedName = "index.damaged"
	lockName    = ".tfdeps-lock"
)

// An Index lists what a mirror has of one source.
type Index struct {
	Format int    `json:"format"`
	Source string `json:"source"`
	// Entries with one selector are in the order in which the origin gave them.
	Entries []Entry `json:"entries"`
}

// An Entry is one package. A selector has several entries once its tag or branch has moved.
type Entry struct {
	Selector
	// Facts are what the origin told: the commit, the registry's subdirectory, and so on.
	modstore.Facts
	// Tag says that Ref was a tag of the repository.
	Tag bool `json:"tag,omitempty"`
	// Locations are the addresses, without secrets, that a registry and HTTP pointers led to.
	Locations []string `json:"locations,omitempty"`
	// FromLock says that a module lock chose the content. The origin may have moved on.
	FromLock bool `json:"from_lock,omitempty"`
	// Hash is the h1 of the package's files.
	Hash hashes.Hash `json:"hash"`
	// Archive is the name of the zip, which is beside the index, and Size is its length.
	Archive string `json:"archive"`
	Size    int64  `json:"size"`
}

var (
	notInName     = lazyregexp.New(`[^a-z0-9]+`)
	folderSyntax  = lazyregexp.New(`^[a-z0-9-]*-[0-9a-f]{32}$`)
	archiveSyntax = lazyregexp.New(`^[0-9a-f]{64}\.zip$`)
	commitSyntax  = lazyregexp.New(`^([0-9A-Za-z][0-9A-Za-z:._+=-]*)?$`)
)

// folderName returns the name of a source's folder.
func folderName(source string) string {
	const longest = 48
	name := notInName.ReplaceAllString(strings.ToLower(source), "-")
	name = strings.Trim(name[max(0, len(name)-longest):], "-")
	sum := sha256.Sum256([]byte(source))
	return fmt.Sprintf("%s-%x", name, sum[:16])
}

// IndexPath returns the path of a source's index from the mirror's top, with forward slashes.
func IndexPath(source string) string { return path.Join(Top, folderName(source), indexName) }

// ArchivePath is like [IndexPath], for an entry's zip.
func ArchivePath(source string, e Entry) string { return path.Join(Top, folderName(source), e.Archive) }

// IsPath reports whether [IndexPath] or [ArchivePath] could have returned name.
func IsPath(name string) bool {
	parts := strings.Split(name, "/")
	if len(parts) != 3 || parts[0] != Top || !folderSyntax.MatchString(parts[1]) {
		return false
	}
	return parts[2] == indexName || archiveSyntax.MatchString(parts[2])
}

// parseIndex reads the index that was found in the folder of that name.
func parseIndex(data []byte, folder string) (Index, error) {
	data = text.TrimBOM(data)
	if err := limits.CheckJSON(data, limits.JSONItems); err != nil {
		return Index{}, err
	}
	var ix Index
	err := json.Unmarshal(data, &ix)
	switch {
	case ix.Format > format:
		return Index{}, fmt.Errorf("%w: it has format %d, which needs a newer tfdeps", errors.ErrUnsupported, ix.Format)
	case err != nil:
		return Index{}, fmt.Errorf("%w: it is not an index of modules: %w", ErrDamaged, err)
	case ix.Format != format || folderName(ix.Source) != folder:
		return Index{}, fmt.Errorf("%w: it is not the index of this folder's source", ErrDamaged)
	}
	for i, e := range ix.Entries {
		if !e.isValid() {
			return Index{}, fmt.Errorf("%w: its entry number %d is not valid", ErrDamaged, i+1)
		}
		if e.Checksum == ":" { // Some indexes say so that the address had none.
			ix.Entries[i].Checksum = ""
		}
	}
	return ix, nil
}

func (e Entry) isValid() bool {
	return archiveSyntax.MatchString(e.Archive) && e.Size > 0 && e.Size <= limits.Archive &&
		strings.HasPrefix(string(e.Hash), "h1:") && commitSyntax.MatchString(e.Commit) &&
		!modaddr.Escapes(strings.TrimLeft(e.Subdir, "/")) &&
		!slices.ContainsFunc(e.Notes, func(n modstore.Note) bool { return modaddr.Escapes(n.Name) })
}

// Versions returns the versions that the mirror has of a registry module.
func (ix Index) Versions() []string {
	var versions []string
	for _, e := range ix.Entries {
		versions = append(versions, e.Version)
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// Tags returns the commit of each tag that the mirror has of a repository.
func (ix Index) Tags() map[string]string {
	tags := map[string]string{}
	for _, fromLock := range []bool{true, false} { // The origin's word replaces a lock's.
		for _, e := range ix.Entries {
			if e.Tag && e.FromLock == fromLock {
				tags[strings.TrimPrefix(e.Ref, "refs/tags/")] = e.Commit
			}
		}
	}
	return tags
}

// A Pin is what a module lock says of a package. It is zero if there is no lock.
type Pin struct {
	Commit string
	Hash   hashes.Hash
}

// Find returns the entry for a call. It prefers one with the pin's hash, and then the last
// that the origin gave. So the caller must still compare the entry's hash with the lock.
func (ix Index) Find(s Selector, pin Pin) (Entry, bool) {
	var best Entry
	bestRank := 0
	for _, e := range ix.Entries {
		if rank := e.rank(s, pin); rank > 0 && rank >= bestRank {
			best, bestRank = e, rank
		}
	}
	return best, bestRank > 0
}

// rank says how well an entry suits a call. It is zero if the entry does not.
func (e Entry) rank(s Selector, pin Pin) int {
	if e.Version != s.Version || s.Checksum != "" && e.Checksum != s.Checksum {
		return 0
	}
	hasHash := pin.Hash != "" && e.Hash == pin.Hash
	hasRef := shortRef(e.Ref) == shortRef(s.Ref)
	var suits bool
	switch {
	case modaddr.IsFullCommit(s.Ref): // A commit in the configuration outranks the lock's.
		suits = e.Commit == s.Ref
	case pin.Commit != "":
		suits = e.Commit == pin.Commit
	default:
		suits = hasRef || s.Ref != "" && (e.Commit == s.Ref || modaddr.NamesCommit(s.Ref, e.Commit))
	}
	// A module lock lacks the arguments that Query stands for. Its hash tells the package.
	if !suits || e.Query != s.Query && !hasHash {
		return 0
	}
	rank := 1
	for _, merit := range []bool{hasHash, e.Selector == s, hasRef, !e.FromLock} { // The first weighs most.
		rank *= 2
		if merit {
			rank++
		}
	}
	return rank
}

func shortRef(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/tags/"), "refs/heads/")
}

// SameAs reports whether two entries give the same content for the same selector.
func (e Entry) SameAs(other Entry) bool {
	return e.Selector == other.Selector && e.Commit == other.Commit && e.Hash == other.Hash
}

// with returns the index with e in it. If the origin gave e, it becomes its selector's last entry.
func (ix Index) with(e Entry) Index {
	// An entry with this very zip and another hash is wrong.
	entries := slices.DeleteFunc(slices.Clone(ix.Entries), func(old Entry) bool {
		return old.Archive == e.Archive && old.Hash != e.Hash
	})
	if i := slices.IndexFunc(entries, e.SameAs); i >= 0 {
		e.Tag = e.Tag || entries[i].Tag
		e.ETag = cmp.Or(e.ETag, entries[i].ETag)
		if len(e.Locations) == 0 {
			e.Locations = entries[i].Locations
		}
		isLast := !slices.ContainsFunc(entries[i+1:], func(later Entry) bool {
			return later.Selector == e.Selector && !later.FromLock
		})
		if e.FromLock || isLast {
			e.FromLock = e.FromLock && entries[i].FromLock
			entries[i] = e
			ix.Entries = entries
			return ix
		}
		entries = slices.Delete(entries, i, i+1)
	}
	entries = append(entries, e)
	// The order in which packages arrive must not show in the file.
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return slices.Compare(
			[]string{a.Version, a.Ref, a.Query, a.Checksum}, []string{b.Version, b.Ref, b.Query, b.Checksum})
	})
	ix.Entries = entries
	return ix
}
