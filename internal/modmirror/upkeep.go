package modmirror

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Listed is the folder of one source.
type Listed struct {
	Index
	// Path is that of the index.
	Path string
	// Err says why the index cannot be read.
	Err error
}

// List reads every index of the mirror. It follows no link, and finds nothing in a folder without modules.
func (f Folder) List() ([]Listed, error) {
	folders, err := os.ReadDir(f.Path(Top))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []Listed
	for _, folder := range folders {
		if !folder.IsDir() || !folderSyntax.MatchString(folder.Name()) {
			continue
		}
		dir := filepath.Join(f.Path(Top), folder.Name())
		ix, err := readIndex(dir)
		if errors.Is(err, fs.ErrNotExist) {
			if archives, _ := unnamedArchives(dir, ix); len(archives) == 0 {
				continue // A writer has only just made the folder.
			}
		}
		all = append(all, Listed{Index: ix, Path: filepath.Join(dir, indexName), Err: err})
	}
	return all, nil
}

// Check compares an entry's zip, and the files in it, with the entry. It writes nothing.
func (f Folder) Check(ctx context.Context, h Held) error {
	return withArchive(h.Entry, f.Path(ArchivePath(h.Source, h.Entry)), func(z *zip.Reader) error {
		hash, err := hashArchive(ctx, z)
		if err == nil && hash != h.Hash {
			return ErrOtherHash
		}
		return err
	})
}

// A Held is an entry with the source whose index has it.
type Held struct {
	Source string
	Entry
}

// Prune removes the listed entries that are not to be kept, and so none that was added
// since. With an error it still returns what it removed.
func (f Folder) Prune(ctx context.Context, listed []Listed, keep func(Held) bool, dryRun bool) ([]Held, error) {
	var pruned []Held
	for _, l := range listed {
		if l.Err != nil {
			return nil, fmt.Errorf("no module was pruned: %w", explain(l.Path, l.Err))
		}
	}
	for _, l := range listed {
		doomed := slices.DeleteFunc(slices.Clone(l.Entries), func(e Entry) bool { return keep(Held{l.Source, e}) })
		leftovers, err := unnamedArchives(filepath.Dir(l.Path), l.Index)
		if !dryRun && (len(doomed)+len(leftovers) > 0 || len(l.Entries) == 0) {
			doomed, err = f.Remove(ctx, l.Source, func(e Entry) bool { return slices.ContainsFunc(doomed, e.SameAs) })
		}
		for _, e := range doomed {
			pruned = append(pruned, Held{l.Source, e})
		}
		if err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}
