package modules

import (
	"context"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/records"
)

// borrow returns the locked package with this hash if one of the root's calls has
// it installed, and otherwise nil. The real tools install a package whole for one
// call and without its dot-files for the others, which this mends with no request.
func (r *Root) borrow(ctx context.Context, hash hashes.Hash) *fetch.Package {
	p, _ := r.borrowed.Do(ctx, hash, func() (*fetch.Package, error) {
		for key, entry := range r.opts.Lock.Calls {
			if entry.Hash != hash || records.CheckKey(key) != nil {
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
