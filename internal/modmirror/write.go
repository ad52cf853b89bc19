package modmirror

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
)

// Add puts a package in the mirror, and returns its entry with the hash, the archive and the
// size filled in. It writes nothing that is there and sound, and reports whether it wrote.
func (f Folder) Add(
	ctx context.Context, source string, e Entry, tree *modstore.Tree,
) (added Entry, wrote bool, err error) {
	e.Hash = tree.Hash
	dir := filepath.Dir(f.Path(IndexPath(source)))
	if ix, err := readIndex(dir); err == nil { // A mirror that needs no change is not even locked.
		if held, isHeld := withSoundArchive(dir, ix, e); isHeld && bytes.Equal(encode(ix), encode(ix.with(held))) {
			return held, false, nil
		}
	}
	err = change(ctx, dir, func() error {
		ix, err := readIndex(dir)
		if errors.Is(err, ErrDamaged) { // It may tell a person what else the folder held.
			err = cmp.Or(fsx.Rename(filepath.Join(dir, indexName), filepath.Join(dir, damagedName)), fs.ErrNotExist)
		}
		if errors.Is(err, fs.ErrNotExist) {
			// The index comes first, so that a kill leaves no zip in a folder without one.
			ix = Index{Format: format, Source: source, Entries: []Entry{}}
			err = writeIndex(dir, ix)
		}
		if err != nil {
			return explain(filepath.Join(dir, indexName), err)
		}
		var isHeld bool
		if added, isHeld = withSoundArchive(dir, ix, e); !isHeld {
			if added.Archive, added.Size, err = putArchive(ctx, dir, tree); err != nil {
				return err
			}
		}
		isListed := bytes.Equal(encode(ix), encode(ix.with(added)))
		wrote = !isHeld || !isListed
		if isListed {
			return nil
		}
		return writeIndex(dir, ix.with(added))
	})
	return added, wrote, err
}

// withSoundArchive returns e with the zip that the index has for the same package, if that is sound.
func withSoundArchive(dir string, ix Index, e Entry) (Entry, bool) {
	i := slices.IndexFunc(ix.Entries, e.SameAs)
	if i < 0 {
		return e, false
	}
	e.Archive, e.Size = ix.Entries[i].Archive, ix.Entries[i].Size
	file, err := limits.Open(filepath.Join(dir, e.Archive))
	if err != nil {
		return e, false
	}
	defer file.Close()
	return e, checkArchive(e, file) == nil
}

func putArchive(ctx context.Context, dir string, tree *modstore.Tree) (name string, size int64, err error) {
	staging, release, err := fsx.Stage(dir)
	if err != nil {
		return "", 0, err
	}
	defer release()
	staged := filepath.Join(staging, "package")
	if name, size, err = pack(ctx, tree, staged); err != nil {
		return "", 0, err
	}
	return name, size, fsx.Rename(staged, filepath.Join(dir, name))
}

// change runs edit under the lock of a source's folder, which it creates. A mirror at rest holds no lock's file.
func change(ctx context.Context, dir string, edit func() error) error {
	if checkout.IsLink(dir) { // The files that it leads to may be anyone's.
		return fmt.Errorf("%s is a link, where the mirror needs a folder of its own; remove the link", text.Line(dir))
	}
	lock := filepath.Join(dir, lockName)
	unlock, err := fsx.MkdirAndLock(ctx, lock)
	if err != nil {
		return err
	}
	defer fsx.RemoveLock(lock, unlock)
	return edit()
}

func encode(ix Index) []byte {
	data, _ := json.MarshalIndent(ix, "", "  ") // An index holds nothing that JSON cannot.
	return append(data, '\n')
}

func writeIndex(dir string, ix Index) error {
	return fsx.WriteFile(filepath.Join(dir, indexName), encode(ix), 0o666)
}

// Remove takes the entries of a source that match out of its index, and returns them. It then
// deletes each zip that no entry names, and the source's folder if nothing is left in it.
func (f Folder) Remove(ctx context.Context, source string, matches func(Entry) bool) (removed []Entry, err error) {
	dir := filepath.Dir(f.Path(IndexPath(source)))
	err = change(ctx, dir, func() error {
		ix, err := readIndex(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return explain(filepath.Join(dir, indexName), err)
		}
		var doomed []Entry
		ix.Entries = slices.DeleteFunc(ix.Entries, func(e Entry) bool {
			if !matches(e) {
				return false
			}
			doomed = append(doomed, e)
			return true
		})
		if len(doomed) > 0 {
			if err := writeIndex(dir, ix); err != nil {
				return err
			}
		}
		removed = doomed
		return removeUnnamed(dir, ix)
	})
	if info, statErr := os.Lstat(dir); statErr == nil && info.IsDir() {
		_ = os.Remove(dir) // This fails unless it is empty.
	}
	return removed, err
}

func removeUnnamed(dir string, ix Index) error {
	fsx.Sweep(dir)
	names, err := unnamedArchives(dir, ix)
	if len(ix.Entries) == 0 {
		names = append(names, indexName)
	}
	for _, name := range names {
		if err == nil {
			err = os.Remove(filepath.Join(dir, name))
		}
	}
	return err
}

// unnamedArchives lists the zips of ours in a source's folder that its index does not name.
func unnamedArchives(dir string, ix Index) ([]string, error) {
	named := map[string]bool{}
	for _, e := range ix.Entries {
		named[e.Archive] = true
	}
	files, err := os.ReadDir(dir)
	var names []string
	for _, file := range files {
		if !file.IsDir() && archiveSyntax.MatchString(file.Name()) && !named[file.Name()] {
			names = append(names, file.Name())
		}
	}
	return names, err
}
