package fetch

import (
	"context"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
)

// lockedName is the store's name for a package as a module lock describes it. It
// covers the whole address, so a hash copied into a lock opens no other package.
func (j *Job) lockedName(w Want) modstore.Name {
	return modstore.NewName(j.opts.Scope, "locked", w.Source.Addr, w.Version, w.Commit, string(w.Hash))
}

// fetchedName is the store's name for the content of t, if t is pinned. If not, a
// package of that name only shows that the store has had something from there.
func (j *Job) fetchedName(t modaddr.Target) modstore.Name {
	return modstore.NewName(j.opts.Scope, "fetched", t.Getter, t.Place(), t.Format, t.Checksum.String(), t.Commit)
}

// taggedName is the store's name for the last archive that came from t with an ETag.
// A registry may sign its URL anew each time. So for a release, which is zero if t is
// not the location of one, the release takes the place of the URL's query.
func (j *Job) taggedName(t modaddr.Target, of release) modstore.Name {
	place := t.Place()
	if of != (release{}) {
		place, _, _ = strings.Cut(place, "?")
	}
	return modstore.NewName(j.opts.Scope, "tagged", of.String(), t.Getter, place, t.Format, t.Checksum.String())
}

func (j *Job) isStored(name modstore.Name) bool { return j.store != nil && j.store.Has(name) }

// lockedInStore returns nil unless w has a hash and the store has that package.
func (j *Job) lockedInStore(ctx context.Context, w Want) *Package {
	if w.Hash == "" {
		return nil
	}
	p := j.fromStore(ctx, j.lockedName(w))
	if p == nil {
		return nil
	}
	return p.asLocked(w.Hash)
}

// fetchedFromStore returns the stored content of a pinned target, or nil. While the
// source can be asked, it passes over what an older release may have stored incomplete.
func (j *Job) fetchedFromStore(ctx context.Context, t modaddr.Target) *Package {
	p := j.fromStore(ctx, j.fetchedName(t))
	if p == nil || p.Whole || t.Getter != "git" || j.opts.Offline {
		return p
	}
	if p.isPartial() || p.Tree.HasEmptyFolder() {
		return nil
	}
	return p
}

// fromStore returns nil for a package that is missing or damaged.
func (j *Job) fromStore(ctx context.Context, name modstore.Name) *Package {
	if !j.isStored(name) {
		return nil
	}
	p := &Package{}
	err := j.withRoom(func() error {
		dir, err := j.scratch.NewPath()
		if err == nil {
			p.Tree, p.Facts, err = j.store.Get(ctx, name, dir)
		}
		return err
	})
	if err != nil {
		j.opts.Logger.Debug("passing over a stored module package", "error", err)
		return nil
	}
	p.notePointers()
	return p
}

// keep stores a package unless it is partial or the lock refuses it. Failing to store
// it is no reason to fail the install.
func (j *Job) keep(ctx context.Context, w Want, p *Package) {
	if j.store == nil || p.Tree == nil || p.isPartial() {
		return
	}
	if w.Hash == "" { // Name the package as a lock would that is written from this run.
		w.Commit, w.Hash = p.Commit, p.Tree.Hash
	}
	if w.Hash != p.Tree.Hash {
		return
	}
	facts := p.Facts
	names := map[modstore.Name]modstore.Facts{j.lockedName(w): facts}
	facts.Subdir = "" // The subdirectory is one registry's, not the package's.
	for _, name := range p.names {
		names[name] = facts
	}
	if err := j.store.Put(ctx, j.opts.Scope, p.Tree, names); err != nil {
		j.noteIfFull(err)
		j.opts.Logger.Debug("not storing a module package", "source", w.Source.Redacted(), "error", err)
	}
}
