package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A sharedItem is an item, and the roots that have it.
type sharedItem struct {
	diffItem
	dirs []string
}

// printMarkdown puts all that comes from a lock, a path or a server in code
// spans, where no markup, link or mention has any effect.
func printMarkdown(w io.Writer, result *tfdeps.DiffResult) {
	fmt.Fprint(w, "### Lock file changes\n\n")
	if len(result.Roots) == 0 {
		fmt.Fprintf(w, "No changes in %s.\n", count(result.Compared, "root"))
		return
	}
	fmt.Fprintf(w, "Changes in %d of %s.\n", len(result.Roots), count(result.Compared, "root"))
	items := shareItems(result)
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
}

func shareItems(result *tfdeps.DiffResult) (all []*sharedItem) {
	byKey := map[[2]string]*sharedItem{}
	for _, r := range result.Roots {
		for _, item := range diffItems(r) {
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
