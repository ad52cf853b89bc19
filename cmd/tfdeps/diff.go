package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

func diffCommand() command {
	return command{
		name: "diff", args: "[OLD NEW]", summary: "Explain the changes between two locks",
		help: `
Compares two lock files, of providers or of modules, or the locks of two folders.
With -git=REV it compares the folder with what it was in that commit. It makes
no request unless given -verify.

It exits with 2 if hashes were removed or replaced at the same version, or if
-verify finds anything.`,
		setup: setupDiff,
	}
}

type diffFlags struct {
	tfdeps.DiffOptions
	revision       *string // nil without -git, so that an empty variable is an error
	markdown       bool
	allowUnchecked *bool
}

func setupDiff(a *app, f *flag.FlagSet) action {
	var d diffFlags
	f.Func("git", "Compare the working tree with the commit `REV`, in place of OLD and NEW.", func(s string) error {
		d.revision = &s
		return nil
	})
	f.BoolVar(&d.Recursive, "recursive", false, "Compare every lock in and below the folder, on either side.")
	f.BoolVar(&d.Verify, "verify", false, "Audit the hashes that were added, and report a change of signer.")
	f.BoolVar(&d.markdown, "markdown", false, "Print a comment for a pull request, with one line for a change that roots share.")
	d.allowUnchecked = a.evidenceFlags(f, &d.EvidenceOptions)
	inputFlags(f, &d.Inputs)

	return func(ctx context.Context, args []string) error {
		if err := d.check(a, args); err != nil {
			return usageError{"diff", err}
		}
		result, failure := d.run(ctx, a, args)
		if result == nil {
			return failure
		}
		var warnings []string
		found, unchecked := false, 0
		for _, r := range result.Roots {
			found = found || r.Suspicious
			notes := r.Warnings
			if r.Audit != nil {
				found, unchecked, notes = found || len(r.Audit.Findings) > 0, unchecked+len(r.Audit.Unchecked), slices.Concat(notes, r.Audit.Warnings)
			}
			for _, w := range notes {
				warnings = append(warnings, text.Line(r.Dir)+": "+w)
			}
		}
		if err := errors.Join(show(a, result, warnings, func(w io.Writer) { d.print(w, result) }), failure); err != nil {
			return err
		}
		return auditVerdict(found, unchecked, *d.allowUnchecked)
	}
}

func (d diffFlags) check(a *app, args []string) error {
	switch {
	case d.revision == nil && len(args) != 2 || d.revision != nil && len(args) != 0:
		return errors.New("name the OLD and the NEW lock or folder, or give -git=REV and no arguments")
	case d.markdown && a.json:
		return errors.New("choose one of -markdown and -json")
	case !d.Verify && (d.EvidenceOptions != tfdeps.EvidenceOptions{} || len(a.options.PolicyFiles) > 0):
		return errors.New("-fresh, -fs-mirror, -net-mirror and -policy have no effect without -verify")
	}
	return nil
}

func (d diffFlags) run(ctx context.Context, a *app, args []string) (*tfdeps.DiffResult, error) {
	d.FilesystemMirror, a.options.Dir = a.path(d.FilesystemMirror), a.chdir
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	if d.revision != nil {
		return client.DiffGit(ctx, *d.revision, ".", d.DiffOptions)
	}
	return client.Diff(ctx, args[0], args[1], d.DiffOptions)
}

func (d diffFlags) print(w io.Writer, result *tfdeps.DiffResult) {
	if d.markdown {
		printMarkdown(w, result)
		return
	}
	if len(result.Roots) == 0 {
		fmt.Fprintln(w, "No changes.")
	}
	for _, r := range result.Roots {
		if d.Recursive {
			fmt.Fprintf(w, "%s:\n", text.Line(filepath.ToSlash(r.Dir)))
		}
		for _, item := range diffItems(r) {
			fmt.Fprintf(w, "- %s\n", item.line)
			for _, detail := range item.details {
				fmt.Fprintf(w, "    %s\n", detail)
			}
		}
	}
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

func diffItems(r tfdeps.RootDiff) (items []diffItem) {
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
