package provider

import (
	"context"
	"io"

	"github.com/tfdeps/tfdeps/hashes"
)

// A Cache keeps packages that were checked, and facts about them. It is trusted
// for the hashes that it reports. It must be safe for concurrent use.
//
// After a miss the installer calls Reserve, calls Get once more, fetches into
// the reserved folder, checks the result, calls Put and then releases.
type Cache interface {
	// Get returns an entry that the query matches, or an error that wraps
	// [ErrNotFound].
	Get(ctx context.Context, q CacheQuery) (*CacheEntry, error)

	// Reserve waits until nobody else is fetching this package, and returns an
	// empty folder from which Put can rename. Release removes the folder. If
	// Reserve fails, as it does for a read-only cache, the installer goes on
	// without keeping the package.
	Reserve(ctx context.Context, key CacheKey) (dir string, release func(), err error)

	// Put keeps an entry, and returns its lasting Dir. The given Dir lies in the
	// reserved folder. It is empty if there are only facts to keep, and then Put
	// may be called without a reservation.
	Put(ctx context.Context, entry CacheEntry) (dir string, err error)
}

// A FolderHasher is a [Cache] that can tell a folder's h1 without always reading
// it. The installer then uses it to check what is already installed.
type FolderHasher interface {
	HashFolder(ctx context.Context, dir string) (hashes.Hash, error)
}

// An ArchiveKeeper is a [Cache] that can also keep zip files, so that a package which
// was only locked, mirrored or audited is not downloaded again. It is not trusted for
// their content: the installer hashes an archive whenever it uses one.
type ArchiveKeeper interface {
	// KeepArchive keeps the checked zip at path, and leaves that file in place.
	KeepArchive(ctx context.Context, key CacheKey, zh hashes.Hash, path string) error
	// OpenArchive opens a kept zip, or returns an error that wraps [ErrNotFound].
	OpenArchive(ctx context.Context, key CacheKey, zh hashes.Hash) (io.ReadCloser, error)
}

// A CacheKey names a package in a cache.
type CacheKey struct {
	// Scope keeps tenants apart. An entry is never used in another scope.
	Scope string `json:"scope,omitempty"`
	Ref   Ref    `json:"package"`
}

// A CacheEntry is what a cache knows about one archive from one origin.
type CacheEntry struct {
	Key CacheKey `json:"key"`
	// Origin is the [Source]'s name for the place that the package came from.
	Origin   string   `json:"origin"`
	Evidence Evidence `json:"evidence"`
	Digests  Digests  `json:"digests"`
	// Dir is the unpacked package, if the cache holds it and it was asked for.
	Dir string `json:"-"`
}

// Digests are the hashes of one package, all computed from its bytes.
type Digests struct {
	// H1 is the hash of the unpacked folder, which a lock file records.
	H1 hashes.Hash `json:"h1"`
	// ZipH1 is the h1 of the archive's entries, which a mirror index lists. It
	// usually equals H1. It is empty for a package that came unpacked, as ZH is.
	ZipH1 hashes.Hash `json:"zip_h1,omitempty"`
	// ZH is the hash of the archive file.
	ZH hashes.Hash `json:"zh,omitempty"`
}

// Set returns the digests that are known.
func (d Digests) Set() hashes.Set { return hashes.NewSet(d.H1, d.ZipH1, d.ZH) }

// A CacheQuery asks a cache for a package.
type CacheQuery struct {
	Key CacheKey
	// Origin, unless empty, asks for an entry from that origin.
	Origin string
	// Hashes, unless empty, asks for an entry that has one of them.
	Hashes hashes.Set
	// Files asks for the unpacked package, not just the facts about it.
	Files bool
}

// Matches reports whether e has the query's key, origin and hashes. Whether its
// files are at hand is for the cache to find out.
func (q CacheQuery) Matches(e *CacheEntry) bool {
	return e.Key == q.Key && (q.Origin == "" || q.Origin == e.Origin) &&
		(len(q.Hashes) == 0 || q.Hashes.ContainsAny(e.Digests.Set()...))
}
