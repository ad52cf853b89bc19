// Package prune removes releases from a mirror folder. It takes them out of the
// indexes first, so that a reader never finds a name that leads nowhere.
package prune

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// A Removed is a release that was taken out of a mirror.
type Removed struct {
	Release   layout.Release
	Platforms []provider.Platform
	// Bytes is the size of its packages.
	Bytes int64
}

// Folder removes every release of one provider that is not in keep, whose versions
// must be in lower case. With an error it still returns what it removed.
func Folder(
	ctx context.Context, f layout.Folder, keep map[layout.Release]bool, dryRun bool,
) (pruned []Removed, err error) {
	doomed, _, err := partition(f, keep)
	err = errors.Join(err, ctx.Err())
	if err != nil || len(doomed) == 0 {
		return nil, err
	}
	if dryRun {
		for _, v := range slices.SortedFunc(maps.Keys(doomed), provider.Version.Compare) {
			pruned = append(pruned, summarise(f, doomed[v]))
		}
		return pruned, nil
	}
	defer f.RemoveIfEmpty(ctx)
	err = f.Change(ctx, func() error {
		// The folder may have changed before the lock was taken.
		doomed, kept, err := partition(f, keep)
		if err != nil {
			return err
		}
		if err := unlist(f, doomed, kept); err != nil {
			return err
		}
		fsx.Sweep(f.Path)
		measured := f.Measurements()
		for _, v := range slices.SortedFunc(maps.Keys(doomed), provider.Version.Compare) {
			summary := summarise(f, doomed[v])
			if err := removeRelease(f, v, doomed[v]); err != nil {
				return err
			}
			for _, e := range doomed[v] {
				delete(measured, e.Name)
			}
			pruned = append(pruned, summary)
		}
		return f.SaveMeasurements(measured)
	})
	return pruned, err
}

// byVersion groups packages by their version in lower case.
type byVersion map[provider.Version][]layout.Entry

// partition sorts the folder's packages into those that go and those that stay.
func partition(f layout.Folder, keep map[layout.Release]bool) (doomed byVersion, kept []layout.Entry, err error) {
	entries, err := f.Entries()
	doomed = byVersion{}
	for _, e := range entries {
		if e.Unpacked && !holdsProvider(f, e) {
			continue
		}
		v := layout.Lower(e.Ref.Version)
		if keep[layout.Release{Addr: f.Addr, Version: v}] {
			kept = append(kept, e)
		} else {
			doomed[v] = append(doomed[v], e)
		}
	}
	return doomed, kept, err
}

// holdsProvider reports whether a folder that is named like an unpacked package is one.
func holdsProvider(f layout.Folder, e layout.Entry) bool {
	files, _ := os.ReadDir(f.Join(e.Name))
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		return strings.HasPrefix(strings.ToLower(file.Name()), "terraform-provider-")
	})
}

func unlist(f layout.Folder, doomed byVersion, kept []layout.Entry) error {
	if !f.Has(layout.IndexName) {
		return nil
	}
	ix, err := f.Index()
	if err != nil {
		return err
	}
	maps.DeleteFunc(ix.Versions, func(name string, _ struct{}) bool {
		v, err := provider.ParseVersion(name)
		return err == nil && doomed[layout.Lower(v)] != nil
	})
	if len(ix.Versions) == 0 && len(kept) == 0 {
		return f.Remove(layout.IndexName)
	}
	return f.Write(layout.IndexName, layout.Encode(ix))
}

func removeRelease(f layout.Folder, v provider.Version, entries []layout.Entry) error {
	if err := f.Remove(layout.DocumentName(v)); err != nil {
		return err
	}
	for _, e := range entries {
		if err := removePackage(f, e); err != nil {
			return err
		}
	}
	return f.Remove(layout.RecordName(v))
}

func removePackage(f layout.Folder, e layout.Entry) error {
	if !e.Unpacked {
		return f.Remove(e.Name)
	}
	if err := fsx.Discard(f.Join(e.Name), f.Path); err != nil {
		return err
	}
	_ = os.Remove(f.Join(filepath.Dir(e.Name))) // only once it is empty
	return nil
}

func summarise(f layout.Folder, entries []layout.Entry) Removed {
	p := Removed{Release: layout.ReleaseOf(entries[0].Ref)}
	for _, e := range entries {
		p.Platforms = append(p.Platforms, e.Ref.Platform)
		_ = filepath.Walk(f.Join(e.Name), func(_ string, info fs.FileInfo, err error) error {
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
