package fetch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modaddr"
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
	// lfsHash, if set, is the hash that Tree would have if Git LFS had run.
	lfsHash hashes.Hash
	// lockedHash is set if the lock has the hash of Tree as it is.
	lockedHash hashes.Hash
}

// newPackage clears the job's own folder of what cannot be installed, and hashes it.
func newPackage(ctx context.Context, dir string, facts modstore.Facts) (*Package, error) {
	tree, notes, err := modstore.Prune(ctx, dir)
	if err != nil {
		return nil, err
	}
	p := &Package{Tree: tree, Facts: facts}
	p.Notes = slices.Concat(facts.Notes, notes)
	p.notePointers()
	p.Whole = !p.isPartial()
	return p, nil
}

// notePointers looks for the files of a git package that Git LFS did not replace.
func (p *Package) notePointers() {
	if !modaddr.IsFullCommit(p.Commit) {
		return
	}
	if notes, hash := p.Tree.LFSPointers(); len(notes) > 0 {
		p.Notes = slices.Concat(p.Notes, notes)
		p.lfsHash = hash
	}
}

// isPartial reports whether another machine would get more of the package.
func (p *Package) isPartial() bool {
	return len(p.Noted(modstore.LFSPointer))+len(p.Noted(modstore.MissingSubmodule))+len(p.Tree.Ignored) > 0
}

// asLocked returns p as a lock with this hash means it. Older releases locked LFS
// pointers as they are, and left out the submodules that the user had turned off.
func (p *Package) asLocked(hash hashes.Hash) *Package {
	if hash == "" || p.Tree == nil {
		return p
	}
	older := *p
	if unwanted := p.Noted(modstore.UnwantedSubmodule); len(unwanted) > 0 && p.Tree.Hash != hash {
		older.Tree = p.Tree.Without(func(name string) bool {
			return slices.ContainsFunc(unwanted, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
		})
	}
	if older.Tree.Hash != hash {
		return p
	}
	older.lockedHash = hash
	return &older
}

// withLinksAsLocked returns a copy of p with a file for each link that was left out, if
// that has this hash. Older releases unpacked and locked an archive's links so.
func (j *Job) withLinksAsLocked(ctx context.Context, p *Package, hash hashes.Hash) (*Package, error) {
	if hash == "" || p.Tree == nil || p.Tree.Hash == hash || len(p.Noted(modstore.StrayLink)) == 0 {
		return p, nil
	}
	dir, err := j.scratch.NewPath()
	if err != nil {
		return nil, err
	}
	if err := p.Tree.CopyTo(ctx, dir); err != nil {
		return nil, err
	}
	facts := p.Facts
	facts.Notes = slices.Clone(p.Notes)
	for i, note := range facts.Notes {
		if note.Kind != modstore.StrayLink {
			continue
		}
		file := paths.Under(dir, note.Name)
		if os.MkdirAll(filepath.Dir(file), 0o777) != nil || os.WriteFile(file, []byte(note.Text), 0o666) != nil {
			return p, nil // The caller reports that p is not the locked package.
		}
		facts.Notes[i] = modstore.Note{Name: note.Name, Kind: modstore.LinkAsFile}
	}
	older, err := newPackage(ctx, dir, facts)
	if err != nil || older.Tree.Hash != hash {
		return p, err
	}
	return older, nil
}

// Dir returns the folder that holds the package's files.
func (p *Package) Dir() string {
	if p.Tree == nil {
		return p.Folder
	}
	return p.Tree.Dir
}

// Hash returns the package's hash for a module lock. A local folder is read each time.
func (p *Package) Hash(ctx context.Context) (hashes.Hash, error) {
	if missing := p.Noted(modstore.MissingSubmodule); len(missing) > 0 && p.lockedHash == "" {
		return "", fmt.Errorf("the module lock covers the submodule %q, which your git settings turn off "+
			"and which could not be fetched; turn it on to see why", missing[0])
	}
	if p.Tree != nil {
		return cmp.Or(p.lockedHash, p.lfsHash, p.Tree.Hash), nil
	}
	tree, err := modstore.Scan(ctx, p.Folder)
	if err != nil {
		return "", err
	}
	return tree.Hash, nil
}

// narrow makes a package of one folder of p, as a pointer's subdirectory does.
func (j *Job) narrow(ctx context.Context, p *Package, subdir string) (*Package, error) {
	subdir, err := paths.FindSubdir(p.Dir(), subdir, true)
	if err != nil {
		return nil, err
	}
	dir := paths.Under(p.Dir(), subdir)
	if p.Tree == nil {
		return &Package{Folder: dir}, nil
	}
	// A link may leave the folder and not the package, which other calls share. So a copy is pruned.
	copied, err := j.copyToScratch(ctx, dir)
	if err != nil {
		return nil, err
	}
	facts := modstore.Facts{Commit: p.Commit}
	for _, note := range p.Notes {
		if name, inside := paths.Within(subdir, note.Name); inside {
			note.Name = name
			facts.Notes = append(facts.Notes, note)
		}
	}
	return newPackage(ctx, copied, facts)
}

// CopyIfSound returns the job's own copy of a folder, or nil if the folder cannot
// be read or has another hash.
func (j *Job) CopyIfSound(ctx context.Context, folder string, hash hashes.Hash) *Package {
	original, err := modstore.Scan(ctx, folder)
	if err != nil || original.Hash != hash {
		return nil
	}
	dir, err := j.scratch.NewPath()
	if err != nil || original.CopyTo(ctx, dir) != nil {
		return nil
	}
	// The folder may have changed while it was copied.
	copied, _, err := modstore.Prune(ctx, dir)
	if err != nil || copied.Hash != hash {
		return nil
	}
	return &Package{Tree: copied}
}
