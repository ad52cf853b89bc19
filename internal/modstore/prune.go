package modstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Prune is [Scan] for a package that has just been fetched. It deletes what cannot
// be hashed, and each link that does not stay within dir, and notes them.
func Prune(ctx context.Context, dir string) (*Tree, []Note, error) {
	var notes []Note
	for {
		t := &Tree{Dir: dir, pruning: true}
		if err := t.fill(ctx); err != nil {
			return nil, nil, err
		}
		links, err := t.StrayLinks()
		if err != nil {
			return nil, nil, err
		}
		if len(links)+len(t.unusable) == 0 {
			return t, notes, nil
		}
		before := len(notes)
		for _, name := range t.unusable {
			notes = append(notes, Note{Name: name, Kind: Unusable})
		}
		for _, name := range links {
			notes = append(notes, Note{Name: name, Kind: StrayLink})
		}
		for _, note := range notes[before:] {
			if err := os.RemoveAll(t.path(note.Name)); err != nil {
				return nil, nil, err
			}
		}
	}
}

func isUsable(d fs.DirEntry) bool {
	special := d.Type() &^ (fs.ModeDir | fs.ModeSymlink)
	return special == 0 && !strings.Contains(d.Name(), "\n")
}

// StrayLinks returns the links that lead out of the tree, directly or through
// others, and those that lead in a circle.
func (t *Tree) StrayLinks() ([]string, error) {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var stray []string
	for _, e := range t.entries {
		if e.target == "" {
			continue
		}
		_, err := root.Stat(filepath.FromSlash(e.name))
		// A link to nothing is judged by its text, as Windows would read it.
		dangles := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		looksInside := filepath.IsLocal(filepath.Join(filepath.Dir(e.name), e.target))
		harmless := err == nil || dangles && looksInside
		if !harmless {
			stray = append(stray, e.name)
		}
	}
	return stray, nil
}
