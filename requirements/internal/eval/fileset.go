package eval

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
)

// globStepCost is charged for each path that is tried. It ends a walk through
// circular links, or of a pattern with countless alternatives.
const globStepCost = 1 << 10

func (e evaluation) fileSet() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String}, {Name: "pattern", Type: cty.String}},
		Type:   function.StaticReturnType(cty.Set(cty.String)),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			dir := disk.Absolute(e.root.Dir, args[0].AsString())
			g := glob{disk: e.root.Disk, dir: dir, budget: &e.budget, reach: e.reachNames}
			if err := g.expand(args[1].AsString()); err != nil || len(g.found) == 0 {
				return cty.SetValEmpty(cty.String), err
			}
			return cty.SetVal(g.found), nil
		},
	})
}

// reachNames is [Scope.reach] for a look at names alone. Those in git's own folder
// are no secret, and a pattern with "**" cannot avoid them.
func (s *Scope) reachNames(path string) error {
	above, _, _ := strings.Cut(filepath.ToSlash(path)+"/", "/.git/")
	return s.reach(filepath.Clean(above))
}

// A glob collects the regular files below dir that match a pattern.
type glob struct {
	disk   disk.Disk
	dir    string
	budget *hclx.Budget
	reach  func(path string) error // It says whether a path may be looked at.
	found  []cty.Value
}

var innermostBraces = lazyregexp.New(`(?:^|[^\\])\{([^{}]*)\}`)

// expand matches each of the patterns that "{a,b}" stands for.
func (g *glob) expand(pattern string) error {
	if err := g.budget.Spend(globStepCost + int64(len(pattern))); err != nil {
		return err
	}
	m := innermostBraces.FindStringSubmatchIndex(pattern)
	if m == nil {
		return g.match(".", strings.Split(path.Clean("./"+pattern), "/"))
	}
	for choice := range strings.SplitSeq(pattern[m[2]:m[3]], ",") {
		if err := g.expand(pattern[:m[2]-1] + choice + pattern[m[1]:]); err != nil {
			return err
		}
	}
	return nil
}

// match follows the rest of a pattern from name, which is relative to dir.
func (g *glob) match(name string, parts []string) error {
	if err := g.budget.Spend(globStepCost); err != nil {
		return err
	}
	full := filepath.Join(g.dir, name)
	if len(parts) == 0 {
		if err := g.reach(full); err != nil {
			return err
		}
		info, err := g.disk.Stat(full)
		if err == nil && info.Mode().IsRegular() {
			name, _ = filepath.Rel(g.dir, full) // The pattern may have left dir and come back.
			g.found = append(g.found, cty.StringVal(filepath.ToSlash(name)))
		}
		return nil
	}
	if !strings.ContainsAny(parts[0], `*?[\`) {
		return g.match(path.Join(name, parts[0]), parts[1:])
	}
	if err := g.reach(full); err != nil {
		return err
	}
	if !g.disk.IsDir(full) {
		return nil
	}
	entries, err := g.disk.ReadDir(full)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return g.matchEntries(name, entries, parts)
}

func (g *glob) matchEntries(name string, entries []fs.DirEntry, parts []string) error {
	rest := parts[1:]
	if parts[0] == "**" { // any number of folders, and at the end any file in them
		if len(rest) == 0 {
			rest = []string{"*"}
		}
		if err := g.match(name, rest); err != nil {
			return err
		}
		rest = parts
	}
	if err := g.budget.Spend(int64(len(entries) * len(parts[0]))); err != nil {
		return err
	}
	for _, entry := range entries {
		matches, err := path.Match(parts[0], entry.Name())
		if matches {
			err = g.match(path.Join(name, entry.Name()), rest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
