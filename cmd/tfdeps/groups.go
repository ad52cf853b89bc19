package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A fact is one thing that is said about a root module.
type fact struct {
	// text is what like roots have in common.
	text string
	// detail is what may differ between them. That of the first root is shown as an example.
	detail []string
}

// A group is a fact, and the roots of which it is said.
type group struct {
	fact
	dirs []string
}

// groups gathers the roots that share a fact. The zero value is empty.
type groups struct {
	list   []*group
	byText map[string]*group
}

func (gs *groups) add(dir string, facts ...fact) {
	if gs.byText == nil {
		gs.byText = map[string]*group{}
	}
	for _, f := range facts {
		g := gs.byText[f.text]
		if g == nil {
			g = &group{fact: f}
			gs.byText[f.text] = g
			gs.list = append(gs.list, g)
		}
		if len(g.dirs) == 0 || g.dirs[len(g.dirs)-1] != dir {
			g.dirs = append(g.dirs, dir)
		}
	}
}

// print shows the facts in the order of their texts, so that those about one provider are together.
func (gs *groups) print(w io.Writer) {
	slices.SortStableFunc(gs.list, func(a, b *group) int { return strings.Compare(a.text, b.text) })
	for _, g := range gs.list {
		separator := ": "
		if strings.HasPrefix(g.text, "\n") {
			separator = ":"
		}
		fmt.Fprintf(w, "%s%s%s\n", nameRoots(g.dirs), separator, g.text)
		if len(g.detail) > 0 && len(g.dirs) > 1 {
			fmt.Fprintf(w, "    In %s, for example:\n", g.dirs[0])
		}
		for _, line := range g.detail {
			fmt.Fprintln(w, "    "+line)
		}
	}
}

// printMessages shows warnings or errors. Each names its first root, or all of them.
func (gs *groups) printMessages(w io.Writer, label string, nameAll bool) {
	for _, g := range gs.list {
		where := strings.Join(g.dirs, ", ")
		if !nameAll && len(g.dirs) > 1 {
			where = g.dirs[0] + " and " + text.Count(len(g.dirs)-1, "other root")
		}
		fmt.Fprintf(w, "%s: %s: %s\n", label, where, g.text)
	}
}

// nameRoots names up to three roots, and counts more.
func nameRoots(dirs []string) string {
	if len(dirs) > 3 {
		return text.Count(len(dirs), "root")
	}
	return strings.Join(dirs, ", ")
}
