package fetch

import (
	"context"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// A Package is ready to be installed. It is shared, and never changed.
type Package struct {
	// Tree is the job's own checked copy. It is nil if Folder is set.
	Tree *modstore.Tree
	// Folder is a local folder, which is linked rather than copied.
	Folder string
	modstore.Facts
	// names are those under which the store may keep the package.
	names []modstore.Name
}

// Dir returns the folder that holds the package's files.
func (p *Package) Dir() string {
	if p.Tree == nil {
		return p.Folder
	}
	return p.Tree.Dir
}

// Hash returns the package's hash. A local folder is read each time.
func (p *Package) Hash(ctx context.Context) (hashes.Hash, error) {
	if p.Tree != nil {
		return p.Tree.Hash, nil
	}
	tree, err := modstore.Scan(ctx, p.Folder)
	if err != nil {
		return "", err
	}
	return tree.Hash, nil
}

// narrow makes a package of one folder of p, as a pointer's subdirectory does.
func (p *Package) narrow(ctx context.Context, subdir string) (*Package, error) {
	subdir, err := paths.FindSubdir(p.Dir(), subdir, true)
	if err != nil {
		return nil, err
	}
	dir := paths.Under(p.Dir(), subdir)
	if p.Tree == nil {
		return &Package{Folder: dir}, nil
	}
	tree, err := scanPackage(ctx, dir)
	return &Package{Tree: tree, Facts: p.Facts}, err
}

// CopyIfSound returns the job's own copy of a folder, or nil if the folder cannot
// be read or has another hash.
func (j *Job) CopyIfSound(ctx context.Context, folder string, hash hashes.Hash) *Package {
	original, err := scanPackage(ctx, folder)
	if err != nil || original.Hash != hash {
		return nil
	}
	dir, err := j.scratch.NewPath()
	if err != nil || original.CopyTo(ctx, dir) != nil {
		return nil
	}
	// The folder may have changed while it was copied.
	copied, err := scanPackage(ctx, dir)
	if err != nil || copied.Hash != hash {
		return nil
	}
	return &Package{Tree: copied}
}

// scanPackage hashes a folder, and refuses links that lead out of it.
func scanPackage(ctx context.Context, dir string) (*modstore.Tree, error) {
	tree, err := modstore.Scan(ctx, dir)
	if err != nil {
		return nil, err
	}
	return tree, tree.CheckLinks()
}
