package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
)

// A Copy says what a mirror that is being written has for a package.
type Copy struct {
	modmirror.Held
	// Added says that this job put it there.
	Added bool
}

// A copying is a package on its way to one mirror.
type copying struct {
	want Want
	to   modmirror.Folder
}

func (w Want) copyingTo(folder modmirror.Folder) copying {
	w.Source.Subdir, w.From = "", ""
	return copying{w, folder}
}

// ObtainFor is [Job.Obtain] for a package that is to go into a mirror's folder. It takes
// the package from there if the source would give the same.
func (j *Job) ObtainFor(ctx context.Context, w Want, folder modmirror.Folder) (*Package, error) {
	if j.HasMirror() {
		return j.Obtain(ctx, w)
	}
	p, err := once(ctx, &j.reused, w.copyingTo(folder), w.From, func() (*Package, error) {
		if err := j.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer j.fetching.Release(1)
		return j.reuse(ctx, w, folder), ctx.Err()
	})
	if p != nil || err != nil {
		return p, err
	}
	return j.Obtain(ctx, w)
}

// reuse returns the folder's package for w if that is whole, sound and up to date, and otherwise nil.
// It reports no failure. The source is asked next, and a fault that lasts shows then.
func (j *Job) reuse(ctx context.Context, w Want, folder modmirror.Folder) *Package {
	key, err := modmirror.KeyOf(w.Source, w.Version)
	if err != nil {
		return nil
	}
	ix, err := folder.Index(ctx, key.Source)
	if err != nil || len(ix.Entries) == 0 {
		return nil
	}
	entry, found := j.upToDate(ctx, w, key, ix)
	if !found || !entry.Whole {
		return nil
	}
	p, err := j.unpack(ctx, folder, modmirror.Held{Source: key.Source, Entry: entry})
	if err != nil {
		j.opts.Logger.Debug("passing over a mirrored module package", "error", err)
		return nil
	}
	return p
}

// upToDate finds the entry with the content that w's source would give. For a name that can
// move, that takes one request.
func (j *Job) upToDate(ctx context.Context, w Want, key modmirror.Key, ix modmirror.Index) (modmirror.Entry, bool) {
	entry, found := ix.Find(key.Selector, w.pin())
	if w.Hash != "" {
		return entry, found && entry.Hash == w.Hash
	}
	if w.Source.Kind == modaddr.Registry {
		return entry, found && !entry.FromLock
	}
	t, err := modaddr.ParseTarget(w.Source.Addr)
	if err != nil || t.Pinned() {
		return entry, found && !entry.FromLock
	}
	source := j.opts.Sources[t.Getter]
	dir, err := j.scratch.NewPath()
	if err != nil || j.opts.Offline {
		return entry, false
	}
	if source.CurrentCommit != nil {
		commit, err := source.CurrentCommit(ctx, t, w.From, dir)
		if commit == "" {
			return entry, err == nil && found && modaddr.NamesCommit(key.Ref, entry.Commit)
		}
		entry, found = ix.Find(key.Selector, modmirror.Pin{Commit: commit})
		return entry, found
	}
	_, isListed := t.Checksum.List()
	if !found || entry.ETag == "" || source.DownloadIfChanged == nil || !t.IsArchive() || isListed {
		return entry, false
	}
	defer func() { _ = os.Remove(dir) }()
	_, err = source.DownloadIfChanged(ctx, t, entry.ETag, dir)
	return entry, errors.Is(err, httpx.ErrUnchanged)
}

// CopyTo puts the package that was obtained for w in a mirror's folder. If w has a hash,
// the caller must have compared the package with it.
func (j *Job) CopyTo(ctx context.Context, w Want, p *Package, folder modmirror.Folder) (Copy, error) {
	if j.mirror == modmirror.Reader(folder) { // The package came from there.
		held, err := j.findInMirror(ctx, w)
		return Copy{Held: held}, err
	}
	return j.copied.Do(ctx, w.copyingTo(folder), func() (Copy, error) {
		key, err := modmirror.KeyOf(w.Source, w.Version)
		if err != nil {
			return Copy{}, err
		}
		entry := modmirror.Entry{Selector: key.Selector, Facts: p.Facts, FromLock: w.Hash != ""}
		if p.Tree == nil { // A registry or a pointer named a local folder.
			if p, err = j.copyOfFolder(ctx, p.Folder); err != nil {
				return Copy{}, err
			}
		}
		entry.Hash, entry.Whole = p.Tree.Hash, !p.isPartial()
		if ix, _ := folder.Index(ctx, key.Source); !slices.ContainsFunc(ix.Entries, entry.SameAs) {
			entry.Tag = j.isTag(ctx, w, key.Ref)
			entry.Locations = j.knownLocations(ctx, w)
		}
		if err := j.fetching.Acquire(ctx, 1); err != nil {
			return Copy{}, err
		}
		defer j.fetching.Release(1)
		entry, added, err := folder.Add(ctx, key.Source, entry, p.Tree)
		if err != nil {
			return Copy{}, fmt.Errorf("writing to the mirror %s: %w", folder, err)
		}
		return Copy{Held: modmirror.Held{Source: key.Source, Entry: entry}, Added: added}, nil
	})
}

// signedName matches a part of a path that is longer than a SHA-256 sum. Some registries
// put a download's credentials there.
var signedName = lazyregexp.New(`/[^/?]{72,}`)

// knownLocations returns all that [Job.Locations] visits, or nothing if that fails.
func (j *Job) knownLocations(ctx context.Context, w Want) []string {
	var locations []string
	err := j.Locations(ctx, w, func(location modaddr.Source) error {
		locations = append(locations, signedName.ReplaceAllString(location.Redacted(), "/_"))
		return nil
	})
	if err != nil {
		return nil
	}
	return locations
}

// isTag reports whether the repository is known to have a tag of that name.
func (j *Job) isTag(ctx context.Context, w Want, ref string) bool {
	t, err := modaddr.ParseTarget(w.Source.Addr)
	if err != nil || ref == "" || t.Commit != "" {
		return false
	}
	tags, _ := j.Tags(ctx, t, w.From) // Not every source has tags.
	return namesTag(t, ref, tags)
}

// copyOfFolder makes a package of a folder that is not the job's to change.
func (j *Job) copyOfFolder(ctx context.Context, folder string) (*Package, error) {
	dir, err := j.copyToScratch(ctx, folder)
	if err != nil {
		return nil, err
	}
	return newPackage(ctx, dir, modstore.Facts{})
}

func (j *Job) copyToScratch(ctx context.Context, folder string) (dir string, err error) {
	tree, err := modstore.Scan(ctx, folder)
	if err != nil {
		return "", err
	}
	if dir, err = j.scratch.NewPath(); err != nil {
		return "", err
	}
	return dir, tree.CopyTo(ctx, dir)
}
