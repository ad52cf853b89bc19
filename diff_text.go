package tfdeps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

// Text lists the changes and findings for a terminal, with control characters
// escaped. The wording may change in later releases.
func (r RootDiff) Text() string {
	var b strings.Builder
	for _, item := range r.items() {
		fmt.Fprintf(&b, "- %s\n", item.line)
		for _, detail := range item.details {
			fmt.Fprintf(&b, "    %s\n", detail)
		}
	}
	return b.String()
}

// A section is a class of items, in the order of a comment.
type section int

const (
	needsALook section = iota
	notChecked
	ordinary
)

// A diffItem is one thing to say about a root.
type diffItem struct {
	section section
	line    string
	details []string
	// content tells apart changes whose lines are the same.
	content string
}

func (r RootDiff) items() (items []diffItem) {
	sectionOf := map[bool]section{true: needsALook, false: ordinary}
	for _, c := range r.Changes {
		item := diffItem{section: sectionOf[c.Suspicious], line: c.String(), content: fmt.Sprint(c.AddedHashes, c.RemovedHashes)}
		for _, req := range c.RequiredBy {
			item.details = append(item.details, text.Line(req.String()))
		}
		if c.Suspicious || c.Kind == lockfile.HashesAdded {
			item.details = slices.Concat(signedHashes("-", c.RemovedHashes), signedHashes("+", c.AddedHashes))
		}
		items = append(items, item)
	}
	for _, c := range r.ModuleChanges {
		items = append(items, diffItem{section: sectionOf[c.Suspicious], line: c.String(), content: fmt.Sprint(c.New)})
	}
	if r.Audit != nil {
		for _, f := range r.Audit.Findings {
			items = append(items, diffItem{section: needsALook, line: fmt.Sprintf("Finding [%s] %s", f.Code, f.Message), details: []string{f.Remedy}})
		}
		for _, f := range r.Audit.Unchecked {
			items = append(items, diffItem{section: notChecked, line: fmt.Sprintf("Unchecked [%s] %s", f.Code, f.Message), details: []string{f.Remedy}})
		}
	}
	if r.Err != nil {
		items = append(items, diffItem{section: notChecked, line: "Failed: " + text.Line(r.Error)})
	}
	return items
}

func signedHashes(sign string, set hashes.Set) (lines []string) {
	for _, h := range set {
		lines = append(lines, fmt.Sprintf("%s %.100s", sign, text.Line(string(h))))
	}
	return lines
}
