package modstore

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
)

// Differences lists the files that only one of the trees has, or that differ. It
// leaves out what comes of the real tools' way of installing: what git converts as it
// writes a file, a link's content in its place, and names with a part that starts with a
// dot that only the original has.
func (t *Tree) Differences(original *Tree) []string {
	var names []string
	for _, e := range t.entries {
		if e.mode.IsDir() {
			continue
		}
		want, inOriginal := original.find(e.name)
		same := inOriginal && (want.sum == e.sum || t.isConverted(e, original, want) || t.isCopyOfLink(e, original))
		if !same {
			names = append(names, e.name)
		}
	}
	for _, name := range original.Files() {
		if !t.Has(name) && !strings.Contains("/"+name, "/.") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isCopyOfLink reports whether t's file e holds what the original's link of that name leads to.
// A mirror's zip gives the real tools such a file.
func (t *Tree) isCopyOfLink(e entry, original *Tree) bool {
	if e.target != "" || !original.IsLink(e.name) {
		return false
	}
	copied, copyErr := os.Stat(t.path(e.name))
	linked, linkErr := os.Stat(original.path(e.name))
	if copyErr != nil || linkErr != nil || copied.Size() != linked.Size() {
		return false
	}
	sum, err := sumFile(context.Background(), original.path(e.name), make([]byte, 32<<10))
	return err == nil && sum == e.sum
}

// find returns the file or link of that name.
func (t *Tree) find(name string) (entry, bool) {
	i, found := slices.BinarySearchFunc(t.entries, name, func(e entry, name string) int {
		return strings.Compare(e.name, name)
	})
	if !found || t.entries[i].mode.IsDir() {
		return entry{}, false
	}
	return t.entries[i], true
}

// Has reports whether the tree has a file or a link of that name.
func (t *Tree) Has(name string) bool {
	_, found := t.find(name)
	return found
}

// IsLink reports whether the tree has a link of that name.
func (t *Tree) IsLink(name string) bool {
	e, _ := t.find(name)
	return e.target != ""
}

// Files returns the names of the files and links, in order.
func (t *Tree) Files() []string {
	var names []string
	for _, e := range t.entries {
		if !e.mode.IsDir() {
			names = append(names, e.name)
		}
	}
	return names
}

// Without describes the folder as if it lacked the files and links that match.
func (t *Tree) Without(matches func(name string) bool) *Tree {
	rest := &Tree{Dir: t.Dir, Size: t.Size, Ignored: slices.Clone(t.Ignored)}
	for _, e := range t.entries {
		if !e.mode.IsDir() && matches(e.name) {
			rest.Ignored = append(rest.Ignored, e.name)
		} else {
			rest.entries = append(rest.entries, e)
		}
	}
	rest.Hash = hashOf(rest.entries)
	return rest
}

// HasEmptyFolder reports whether any folder of the tree holds nothing.
func (t *Tree) HasEmptyFolder() bool {
	filled := map[string]bool{}
	for _, e := range t.entries {
		filled[path.Dir(e.name)] = true
	}
	return slices.ContainsFunc(t.entries, func(e entry) bool { return e.mode.IsDir() && !filled[e.name] })
}
