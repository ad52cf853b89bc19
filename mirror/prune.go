package mirror

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

// PruneOptions configure [Prune].
type PruneOptions struct {
	// Keep are the releases that stay, with all their platforms. It must not be
	// empty, so that a slip cannot empty a mirror.
	Keep []Release
	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
}

// A Pruned is a release that [Prune] removed.
type Pruned struct {
	Release
	Platforms []provider.Platform `json:"platforms"`
	// Bytes is the size of its packages.
	Bytes int64 `json:"bytes"`
}

// Prune removes every release in a mirror folder that is not to be kept: first
// from the indexes, then its packages and its evidence. It removes a link, never
// what the link leads to, and leaves files that are no part of a mirror. It is
// safe beside [Write] and a [Handler]. With an error it still returns what it removed.
func Prune(ctx context.Context, dir string, opts PruneOptions) ([]Pruned, error) {
	if len(opts.Keep) == 0 {
		return nil, errors.New("refusing to prune with no release to keep, which would empty the mirror; lock the root modules first")
	}
	keep := map[Release]bool{}
	for _, r := range opts.Keep {
		keep[Release{r.Addr, lower(r.Version)}] = true
	}
	all, err := folders(absolute(dir), provider.Addr{})
	if err != nil {
		return nil, err
	}
	pruned := []Pruned{}
	for _, f := range all {
		removed, err := f.prune(ctx, keep, opts.DryRun)
		pruned = append(pruned, removed...)
		if err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

func (f folder) prune(ctx context.Context, keep map[Release]bool, dryRun bool) (pruned []Pruned, err error) {
	doomed, _, err := f.partition(keep)
	err = errors.Join(err, ctx.Err())
	if err != nil || len(doomed) == 0 {
		return nil, err
	}
	if dryRun {
		for _, v := range slices.SortedFunc(maps.Keys(doomed), provider.Version.Compare) {
			pruned = append(pruned, f.summarise(doomed[v]))
		}
		return pruned, nil
	}
	defer f.removeIfEmpty(ctx)
	err = f.change(ctx, func() error {
		// The folder may have changed before the lock was taken.
		doomed, kept, err := f.partition(keep)
		if err != nil {
			return err
		}
		if err := f.unlist(doomed, kept); err != nil {
			return err
		}
		for _, v := range slices.SortedFunc(maps.Keys(doomed), provider.Version.Compare) {
			summary := f.summarise(doomed[v])
			if err := f.removeRelease(v, doomed[v]); err != nil {
				return err
			}
			pruned = append(pruned, summary)
		}
		return nil
	})
	return pruned, err
}

// byVersion groups packages by their version in lower case.
type byVersion map[provider.Version][]entry

// partition sorts the folder's packages into those that go and those that stay.
func (f folder) partition(keep map[Release]bool) (doomed byVersion, kept []entry, err error) {
	entries, err := f.entries()
	doomed = byVersion{}
	for _, e := range entries {
		v := lower(e.ref.Version)
		if keep[Release{Addr: f.addr, Version: v}] {
			kept = append(kept, e)
		} else {
			doomed[v] = append(doomed[v], e)
		}
	}
	return doomed, kept, err
}

func (f folder) unlist(doomed byVersion, kept []entry) error {
	if !f.has(indexName) {
		return nil
	}
	ix, err := readJSON[index](f.join(indexName))
	if err != nil {
		return err
	}
	maps.DeleteFunc(ix.Versions, func(name string, _ struct{}) bool {
		v, err := provider.ParseVersion(name)
		return err == nil && doomed[lower(v)] != nil
	})
	if len(ix.Versions) == 0 && len(kept) == 0 {
		return f.remove(indexName)
	}
	return f.write(indexName, encode(ix))
}

func (f folder) removeRelease(v provider.Version, entries []entry) error {
	if err := f.remove(documentName(v)); err != nil {
		return err
	}
	measured := f.measurements()
	for _, e := range entries {
		if err := f.removePackage(e); err != nil {
			return err
		}
		delete(measured, e.name)
	}
	return errors.Join(f.remove(recordName(v)), f.saveMeasurements(measured))
}

func (f folder) removePackage(e entry) error {
	if !e.unpacked {
		return f.remove(e.name)
	}
	// Moved aside first, so that half a package is never taken for a whole one.
	aside, release, err := fsx.Stage(f.path)
	if err != nil {
		return err
	}
	defer release()
	if err := fsx.Rename(f.join(e.name), filepath.Join(aside, ".removed")); err != nil {
		return err
	}
	_ = os.Remove(f.join(filepath.Dir(e.name))) // only once it is empty
	return nil
}

func (f folder) summarise(entries []entry) Pruned {
	p := Pruned{Release: releaseOf(entries[0].ref)}
	for _, e := range entries {
		p.Platforms = append(p.Platforms, e.ref.Platform)
		_ = filepath.Walk(f.join(e.name), func(_ string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().IsRegular() {
				p.Bytes += info.Size()
			}
			return nil
		})
	}
	slices.SortFunc(p.Platforms, provider.Platform.Compare)
	p.Platforms = slices.Compact(p.Platforms)
	return p
}
