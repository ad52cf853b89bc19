package modules

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/records"
)

// borrow returns the locked package with this hash if one of the root's calls has
// it installed, and otherwise nil. The real tools install a package whole for one
// call and without its dot-files for the others, which this mends with no request.
func (r *Root) borrow(ctx context.Context, hash hashes.Hash) *fetch.Package {
	p, _ := r.borrowed.Do(ctx, hash, func() (*fetch.Package, error) {
		for _, key := range r.lockedKeys()[hash] {
			if records.CheckKey(key) != nil {
				continue
			}
			if p := r.in.packages.CopyIfSound(ctx, filepath.Join(r.ledger.Dir, key), hash); p != nil {
				return p, nil
			}
		}
		return nil, ctx.Err()
	})
	return p
}

// keysByHash files the calls of a module lock under the hashes of their packages.
func keysByHash(lock *lockfile.Modules) map[hashes.Hash][]string {
	keys := slices.Sorted(maps.Keys(lock.Calls))
	return lists.GroupBy(keys, func(key string) hashes.Hash { return lock.Calls[key].Hash })
}
