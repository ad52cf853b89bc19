package project

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// A Glob matches folders by their relative paths. Each part between slashes is
// a pattern of [path.Match], or "**" for any number of folders.
type Glob struct {
	written string
	parts   []string
}

// ParseGlob checks a pattern such as "tests/**".
func ParseGlob(s string) (Glob, error) {
	slashed := filepath.ToSlash(s)
	switch {
	case strings.TrimSpace(s) == "":
		return Glob{}, errors.New(`the pattern is empty; write one such as "tests/**"`)
	case path.IsAbs(slashed) || filepath.IsAbs(s):
		return Glob{}, fmt.Errorf(`the pattern %q is absolute; write a relative one, such as "tests/**"`, s)
	case strings.HasPrefix(s, "!"):
		return Glob{}, fmt.Errorf("the pattern %q is negated, but nothing that is excluded can be taken back; "+
			"write narrower patterns", s)
	}
	g := Glob{written: s, parts: splitPath(slashed)}
	for _, part := range g.parts {
		if _, err := path.Match(part, ""); err != nil {
			return Glob{}, fmt.Errorf(`the pattern %q is malformed; close each "[", and separate folders with "/"`, s)
		}
	}
	return g, nil
}

// parseExclude checks a pattern of a settings file.
func parseExclude(s string) (Glob, error) {
	g, err := ParseGlob(s)
	if len(g.parts) > 0 && g.parts[0] == ".." {
		return Glob{}, fmt.Errorf("the pattern %q leaves the folder of its file; move it to a %s further up", s, FileName)
	}
	return g, err
}

// splitPath returns the names in a relative path. The path "." has none.
func splitPath(slashed string) []string {
	clean := path.Clean(slashed)
	if clean == "." {
		return nil
	}
	return strings.Split(clean, "/")
}

// String returns the pattern as it was written.
func (g Glob) String() string { return g.written }

// Covers reports whether the pattern, which starts at the folder base, matches dir
// or a folder that dir is in. The pattern "." covers base alone.
func (g Glob) Covers(base, dir string) bool {
	rel, err := filepath.Rel(base, dir)
	if err != nil {
		return false
	}
	names := splitPath(filepath.ToSlash(rel))
	if len(g.parts) == 0 {
		return len(names) == 0
	}
	// matched[n] says that the parts so far match the first n names.
	matched := make([]bool, len(names)+1)
	matched[0] = true
	for _, part := range g.parts {
		next := make([]bool, len(matched))
		next[0] = matched[0] && part == "**"
		for i, name := range names {
			if part == "**" {
				next[i+1] = matched[i+1] || next[i]
			} else {
				next[i+1] = matched[i] && matchesName(part, name)
			}
		}
		matched = next
	}
	return slices.Contains(matched, true)
}

func matchesName(part, name string) bool {
	if name == ".." {
		return part == name
	}
	ok, _ := path.Match(part, name) // ParseGlob has checked the pattern.
	return ok
}

// Exclusion returns the pattern that excludes the folder dir, and the file that has
// it, or "" for both. The files are those that [Finder.Find] reads, but dir need not
// exist. A file that cannot be read excludes nothing, and leaves the others in force.
func (f *Finder) Exclusion(dir, start string) (pattern, file string) {
	dir = fsx.Resolve(fsx.From(start, dir))
	for _, above := range f.folders(dir, start) {
		own, err := f.own(above)
		if err != nil {
			continue
		}
		for _, g := range own.exclude {
			if g.Covers(above, dir) {
				return g.String(), filepath.Join(above, FileName)
			}
		}
	}
	return "", ""
}
