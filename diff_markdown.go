package tfdeps

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A sharedItem is an item, and the roots that have it.
type sharedItem struct {
	diffItem
	dirs []string
}

// Markdown returns a comment for a pull request, with one line for a change that
// several roots share. All that comes from a lock, a path or a server is in code
// spans, where no markup, link or mention has any effect. The wording may change
// in later releases.
func (d *DiffResult) Markdown() string {
	const top = "### Lock file changes\n\n"
	compared := text.Count(d.Compared, "root")
	if len(d.Roots) == 0 {
		return top + "No changes in " + compared + ".\n"
	}
	w := new(strings.Builder)
	fmt.Fprintf(w, "%sChanges in %d of %s.\n", top, len(d.Roots), compared)
	items := shareItems(d.Roots)
	for s, title := range []string{needsALook: "Needs a look", notChecked: "Could not be checked", ordinary: "Changes"} {
		heading := "\n#### " + title + "\n\n"
		for _, item := range items {
			if item.section != section(s) {
				continue
			}
			fmt.Fprintf(w, "%s- %s in %s\n", heading, codeSpan(item.line), codeSpans(item.dirs))
			if heading = ""; len(item.details) > 0 {
				fmt.Fprintf(w, "  - %s\n", codeSpans(item.details))
			}
		}
	}
	return w.String()
}

func shareItems(roots []RootDiff) (all []*sharedItem) {
	byKey := map[[2]string]*sharedItem{}
	for _, r := range roots {
		for _, item := range r.items() {
			key := [2]string{item.line, item.content}
			shared := byKey[key]
			if shared == nil {
				shared = &sharedItem{diffItem: diffItem{section: item.section, line: item.line}}
				byKey[key], all = shared, append(all, shared)
			}
			shared.dirs = append(shared.dirs, filepath.ToSlash(r.Dir))
			for _, d := range item.details {
				if !slices.Contains(shared.details, d) {
					shared.details = append(shared.details, d)
				}
			}
		}
	}
	return all
}

// codeSpans lists the first few values.
func codeSpans(values []string) string {
	const shown = 5
	var spans []string
	for _, v := range values[:min(len(values), shown)] {
		spans = append(spans, codeSpan(v))
	}
	if len(values) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(spans, ", "), len(values)-shown)
	}
	return strings.Join(spans, ", ")
}

// codeSpan escapes backticks as [text.Line] does line breaks, so that nothing
// in s can end the span.
func codeSpan(s string) string {
	return "`" + strings.ReplaceAll(text.Line(s), "`", `\x60`) + "`"
}
