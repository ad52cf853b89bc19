package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

// String describes the change on one line.
func (c Change) String() string {
	if c.Verified {
		return strings.TrimSuffix(c.Change.String(), " (unverified)") + " (verified)"
	}
	return c.Change.String()
}

// Text lists the changes and findings for a terminal.
func (r Root) Text() string {
	var b strings.Builder
	for _, item := range r.items() {
		fmt.Fprintf(&b, "- %s\n", text.Line(item.line))
		for _, detail := range item.details {
			fmt.Fprintf(&b, "    %s\n", text.Line(detail))
		}
	}
	return b.String()
}

// A section is a class of items. The sections are in the order of a comment.
type section int

const (
	needsALook section = iota
	notChecked
	ordinary
)

func sectionOf(suspicious bool) section {
	if suspicious {
		return needsALook
	}
	return ordinary
}

// An item is one thing to say about a root.
type item struct {
	section section
	itemKey
	details []string
}

// An itemKey is equal for the items of two roots that have the same change.
// Two changes can differ although their lines are the same.
type itemKey struct {
	line           string
	added, removed memo.List[hashes.Hash]
	module         lockfile.Module
}

func (r Root) items() []item {
	var items []item
	for _, c := range r.Changes {
		key := itemKey{line: c.String(), added: memo.ListOf(c.AddedHashes), removed: memo.ListOf(c.RemovedHashes)}
		items = append(items, item{sectionOf(c.Suspicious), key, c.details()})
	}
	for _, c := range r.ModuleChanges {
		key := itemKey{line: c.String(), module: c.New}
		items = append(items, item{sectionOf(c.Suspicious), key, nil})
	}
	for _, c := range r.CallChanges {
		items = append(items, item{ordinary, itemKey{line: c.String()}, c.details()})
	}
	if r.Audit != nil {
		items = append(items, findingItems(needsALook, "Finding", r.Audit.Findings)...)
		items = append(items, findingItems(notChecked, "Unchecked", r.Audit.Unchecked)...)
	}
	if r.Err != nil {
		items = append(items, item{notChecked, itemKey{line: "Failed: " + text.Line(r.Error)}, nil})
	}
	return items
}

func findingItems(s section, label string, findings []audit.Finding) []item {
	var items []item
	for _, f := range findings {
		line := fmt.Sprintf("%s [%s] %s", label, f.Code, f.Message)
		items = append(items, item{s, itemKey{line: line}, []string{f.Remedy}})
	}
	return items
}

// details returns the hashes that came and went where they matter, and
// otherwise who asks for the provider.
func (c Change) details() []string {
	if c.Suspicious || c.Kind == lockfile.HashesAdded {
		return slices.Concat(hashLines("-", c.RemovedHashes), hashLines("+", c.AddedHashes))
	}
	var lines []string
	for _, req := range c.RequiredBy {
		lines = append(lines, text.Line(req.String()))
	}
	return lines
}

func hashLines(sign string, set hashes.Set) []string {
	var lines []string
	for _, h := range set {
		lines = append(lines, fmt.Sprintf("%s %.100s", sign, text.Line(string(h))))
	}
	return lines
}
