package diff

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A sharedItem is an item, and the roots that have it.
type sharedItem struct {
	item
	dirs []string
}

// Markdown returns a comment for a pull request. All that comes from a lock, a
// path or a server goes in code spans, where no markup has any effect.
func (d Result) Markdown() string {
	const top = "### Lock file changes\n\n"
	compared := text.Count(d.Compared, "root")
	if len(d.Roots) == 0 {
		return top + "No changes in " + compared + ".\n" + markdownWarnings(d.Warnings) + markdownExcluded(d.Excluded)
	}
	w := new(strings.Builder)
	fmt.Fprintf(w, "%sChanges in %d of %s.\n", top, len(d.Roots), compared)
	bySection := shareItems(d.Roots)
	for s, title := range []string{needsALook: "Needs a look", notChecked: "Could not be checked", ordinary: "Changes"} {
		items := bySection[section(s)]
		if len(items) > 0 {
			fmt.Fprintf(w, "\n#### %s\n\n", title)
		}
		for _, item := range items {
			fmt.Fprintf(w, "- %s in %s\n", text.CodeSpan(item.line), codeSpans(item.dirs))
			if len(item.details) > 0 {
				fmt.Fprintf(w, "  - %s\n", codeSpans(item.details))
			}
		}
	}
	return w.String() + markdownWarnings(d.Warnings) + markdownExcluded(d.Excluded)
}

func markdownWarnings(warnings []string) string {
	if len(warnings) == 0 {
		return ""
	}
	return "\n#### Warnings\n\n- " + strings.Join(lists.Map(warnings, text.CodeSpan), "\n- ") + "\n"
}

// markdownExcluded names every excluded root, since a shortened list could hide one.
// Each one whose locks changed has a line of its own.
func markdownExcluded(excluded []Excluded) string {
	if len(excluded) == 0 {
		return ""
	}
	w := new(strings.Builder)
	fmt.Fprint(w, "\n#### Excluded, and not compared\n\n")
	var causes []string
	unchanged := map[string][]string{}
	for _, e := range excluded {
		dir := text.CodeSpan(filepath.ToSlash(e.Dir))
		cause := text.CodeSpan(e.Pattern)
		if e.File != "" {
			cause += " in " + text.CodeSpan(filepath.ToSlash(e.File))
		}
		if e.Changed {
			fmt.Fprintf(w, "- **The locks changed** in %s, which is excluded by %s\n", dir, cause)
			continue
		}
		if unchanged[cause] == nil {
			causes = append(causes, cause)
		}
		unchanged[cause] = append(unchanged[cause], dir)
	}
	for _, cause := range causes {
		fmt.Fprintf(w, "- By %s, with no change: %s\n", cause, strings.Join(unchanged[cause], ", "))
	}
	return w.String()
}

// shareItems returns each item once, however many roots have it.
func shareItems(roots []Root) map[section][]*sharedItem {
	bySection := map[section][]*sharedItem{}
	byKey := map[itemKey]*sharedItem{}
	for _, r := range roots {
		for _, own := range r.items() {
			shared := byKey[own.itemKey]
			if shared == nil {
				shared = &sharedItem{item: item{section: own.section, itemKey: own.itemKey}}
				byKey[own.itemKey] = shared
				bySection[own.section] = append(bySection[own.section], shared)
			}
			shared.dirs = append(shared.dirs, filepath.ToSlash(r.Dir))
			shared.details = append(shared.details, own.details...)
		}
	}
	for _, shared := range byKey {
		shared.details = lists.Distinct(shared.details)
	}
	return bySection
}

// codeSpans lists the first few values.
func codeSpans(values []string) string {
	const shown = 5
	var spans []string
	for _, v := range values[:min(len(values), shown)] {
		spans = append(spans, text.CodeSpan(v))
	}
	if len(values) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(spans, ", "), len(values)-shown)
	}
	return strings.Join(spans, ", ")
}
