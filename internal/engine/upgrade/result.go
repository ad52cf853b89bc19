package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Result has the fields of tfdeps.UpgradeResult, which describes them.
type Result struct {
	Roots    []string
	Moves    []Move
	Held     []Hold
	Files    []File
	Warnings []string
}

// A Move has the fields of tfdeps.UpgradeMove.
type Move struct {
	Kind, Name, From, To, Step, SignerChange string
	Dirs                                     []string
}

// A Hold has the fields of tfdeps.UpgradeHold.
type Hold struct {
	Name, Version, Reason string
	Dirs                  []string
}

// A File has the fields of tfdeps.UpgradeFile.
type File struct {
	Path     string
	Old, New []byte
}

func (p *plan) result(ctx context.Context, warnings []string) *Result {
	r := &Result{}
	var moves []Move
	var holds []Hold
	var notes []string
	dirs := map[string][]string{} // The keys are moves, holds and warnings, as text.
	isNew := func(key, dir string) bool {
		dirs[key] = append(dirs[key], dir)
		return len(dirs[key]) == 1
	}
	for _, u := range p.units {
		dir := filepath.ToSlash(u.Place.Dir)
		r.Roots = append(r.Roots, dir)
		moves = append(moves, slices.DeleteFunc(u.moves, func(m Move) bool { return !isNew(fmt.Sprint(m), dir) })...)
		holds = append(holds, slices.DeleteFunc(u.holds, func(h Hold) bool { return !isNew(fmt.Sprint(h), dir) })...)
		own := slices.Concat(u.Warnings.List(), u.warnings)
		notes = append(notes, slices.DeleteFunc(own, func(w string) bool { return !isNew(w, dir) })...)
	}
	for _, m := range moves {
		m.Dirs = slices.Compact(dirs[fmt.Sprint(m)])
		m.Step = step(m.From, m.To)
		r.Moves = append(r.Moves, m)
	}
	slices.SortFunc(r.Moves, func(a, b Move) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	for _, h := range holds {
		h.Dirs = slices.Compact(dirs[fmt.Sprint(h)])
		r.Held = append(r.Held, h)
	}
	slices.SortStableFunc(r.Held, func(a, b Hold) int { return cmp.Compare(a.Name, b.Name) })
	for _, note := range notes {
		if len(p.units) > 1 {
			note = someOf(slices.Compact(dirs[note]), text.Line) + ": " + note
		}
		r.Warnings = append(r.Warnings, note)
	}
	r.Warnings = lists.Map(append(r.Warnings, warnings...), text.Line)
	for _, file := range p.files.Changed() {
		r.Files = append(r.Files, File{Path: p.relative(ctx, file.Path), Old: file.Old, New: file.New})
	}
	return r
}

// step says how far a move goes.
func step(from, to string) string {
	old, oldErr := provider.ParseVersion(from)
	now, newErr := provider.ParseVersion(to)
	switch {
	case from == "":
		return "new"
	case oldErr != nil || newErr != nil:
		return "commit"
	case now.Compare(old) < 0:
		return "downgrade"
	case Patch.covers(old, now):
		return string(Patch)
	case Minor.covers(old, now):
		return string(Minor)
	}
	return string(Major)
}

// Diff returns the changes to files as a unified diff. Many roots tend to have the same
// lock, so each pair of contents is compared once.
func Diff(files []File) string {
	var all strings.Builder
	hunks := map[[2]string]string{}
	for _, f := range files {
		contents := [2]string{string(f.Old), string(f.New)}
		if hunks[contents] == "" {
			const headerLines = 3
			lines := strings.SplitN(string(diff.Diff("", f.Old, "", f.New)), "\n", headerLines+1)
			hunks[contents] = lines[len(lines)-1]
		}
		oldName := "a/" + f.Path
		if f.Old == nil {
			oldName = "/dev/null"
		}
		fmt.Fprintf(&all, "--- %s\n+++ b/%s\n%s", text.Line(oldName), text.Line(f.Path), hunks[contents])
	}
	return all.String()
}

// Markdown returns a pull request's description. All that comes from a file or a server is in code spans.
func Markdown(moves []Move, held []Hold) string {
	w := new(strings.Builder)
	fmt.Fprint(w, "### Dependency upgrades\n\n")
	if len(moves) == 0 {
		fmt.Fprint(w, "Nothing moved.\n")
	}
	for _, m := range moves {
		versions := text.CodeSpan(m.To)
		if m.From != "" {
			versions = text.CodeSpan(m.From) + " → " + versions
		}
		fmt.Fprintf(w, "- %s %s %s (%s) in %s\n",
			m.Kind, text.CodeSpan(m.Name), versions, m.Step, someOf(m.Dirs, text.CodeSpan))
		if m.SignerChange != "" {
			fmt.Fprintf(w, "  - **Check the signer:** %s\n", text.CodeSpan(m.SignerChange))
		}
	}
	if len(held) > 0 {
		fmt.Fprint(w, "\n#### Held back\n\n")
	}
	for _, h := range held {
		fmt.Fprintf(w, "- %s in %s: %s\n",
			text.CodeSpan(h.Name+" "+h.Version), someOf(h.Dirs, text.CodeSpan), text.CodeSpan(h.Reason))
	}
	return w.String()
}

// someOf lists the first few values, and counts the rest.
func someOf(values []string, show func(string) string) string {
	const most = 10
	list := strings.Join(lists.Map(values[:min(len(values), most)], show), ", ")
	if len(values) > most {
		list += fmt.Sprintf(" and %d more", len(values)-most)
	}
	return list
}
