package modules

import (
	"context"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
)

// borrow returns the locked package with this hash if one of the root's calls has
// it installed, and otherwise nil. The real tools install a package whole for one
// call and without its dot-files for the others, which this mends with no request.
func (r *Root) borrow(ctx context.Context, hash hashes.Hash) *pkg {
	p, _ := r.borrowed.Do(ctx, hash, func() (*pkg, error) {
		for key, entry := range r.opts.Lock.Calls {
			if entry.Hash != hash || checkKey(key) != nil {
				continue
			}
			if p := r.in.copyIfSound(ctx, filepath.Join(r.ledger.dir, key), hash); p != nil {
				return p, nil
			}
		}
		return nil, ctx.Err()
	})
	return p
}

// copyIfSound returns the job's own copy of a folder, or nil if it has another hash.
func (in *Installer) copyIfSound(ctx context.Context, folder string, hash hashes.Hash) *pkg {
	tree, err := scanPackage(ctx, folder)
	if err != nil || tree.Hash != hash {
		return nil
	}
	dir, err := in.scratch.newPath()
	if err != nil || tree.CopyTo(ctx, dir) != nil {
		return nil
	}
	if tree, err = scanPackage(ctx, dir); err != nil || tree.Hash != hash {
		return nil
	}
	return &pkg{tree: tree}
}
