package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
)

func diffCommand() command {
	return command{
		name:    "diff",
		args:    "[OLD NEW | PATH...]",
		summary: "Explain the changes between two locks",
		help: `
Compares two lock files, of providers or of modules, or the locks of two folders.
With -git=REV it compares the folder, or each PATH, with what it was in that
commit. It makes no request unless given -verify, and names every root module
that was excluded. -changed=REV is short for -recursive -git=REV...

It also reports a module call that was added, removed or changed, with or without
a module lock.

It exits with 2 if hashes were removed or replaced at the same version, if a
policy refuses a change, or if -verify finds anything.`,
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
	f.Func("git", "Compare the working tree with the commit `REV`, in place of OLD and NEW. "+
		"With \"...\" after it, compare with its merge base.", func(s string) error {
		d.revision = &s
		return nil
	})
	a.recursiveFlag(f)
	f.Lookup("recursive").Usage = "Compare every lock in and below the folder, or each PATH, on either side."
	f.BoolVar(&d.Verify, "verify", false, "Audit the hashes that were added, and report a change of signer.")
	f.BoolVar(&d.markdown, "markdown", false,
		"Print a comment for a pull request, with one line for a change that roots share.")
	d.allowUnchecked = a.evidenceFlags(f, &d.EvidenceOptions)
	inputFlags(f, &d.Inputs)
	scan := a.sarifFlag(f)

	return scan.around(&d.Inputs, func(ctx context.Context, args []string) error {
		if err := d.check(a, args); err != nil {
			return usageError{"diff", err}
		}
		d.choose(a, args)
		result, failure := d.run(ctx, a, args)
		if result == nil {
			return failure
		}
		found, unchecked, warnings := tallyDiff(result)
		scan.addDiff(result, d.newFile(a, args), warnings)
		showErr := show(a, result, warnings, func(w io.Writer) { d.print(a, w, result) })
		if err := errors.Join(showErr, failure); err != nil {
			return err
		}
		return auditVerdict(found, unchecked, *d.allowUnchecked)
	})
}

// newFile returns the absolute path of NEW if that is a lock and no folder, and otherwise "".
func (d diffFlags) newFile(a *app, args []string) string {
	if d.revision != nil || !a.isFile(args[1]) {
		return ""
	}
	return a.path(args[1])
}

// tallyDiff says whether any root has a finding, and how many checks could not be made.
func tallyDiff(result *tfdeps.DiffResult) (found bool, unchecked int, warnings []string) {
	warnings = slices.Clone(result.Warnings)
	for _, r := range result.Roots {
		report := cmp.Or(r.Audit, &audit.Report{})
		found = found || r.Suspicious || len(report.Findings) > 0
		unchecked += len(report.Unchecked)
		for _, w := range slices.Concat(r.Warnings, report.Warnings) {
			warnings = append(warnings, text.Line(r.Dir)+": "+w)
		}
	}
	for _, e := range result.Excluded {
		if e.Changed {
			warnings = append(warnings, fmt.Sprintf("%s: its locks changed, but it is excluded by %s.",
				text.Line(e.Dir), excludedBy(e.ExcludedRoot)))
		}
	}
	return found, unchecked, warnings
}

func (d diffFlags) check(a *app, args []string) error {
	changed := a.options.Selection.Changed != ""
	switch {
	case d.revision != nil && changed:
		return errors.New("choose one of -git and -changed")
	case d.revision == nil && !changed && len(args) != 2:
		return errors.New("name the OLD and the NEW lock or folder, or give -git=REV")
	case d.markdown && a.json:
		return errors.New("choose one of -markdown and -json")
	case !d.Verify && d.EvidenceOptions != tfdeps.EvidenceOptions{}:
		return errors.New("-fresh, -fs-mirror and -net-mirror have no effect without -verify")
	}
	return nil
}

// choose turns the flags and arguments that choose root modules into options.
func (d *diffFlags) choose(a *app, args []string) {
	a.options.Dir = a.chdir
	if changed := a.options.Selection.Changed; changed != "" {
		mergeBase := strings.TrimSuffix(changed, git.MergeBaseSuffix) + git.MergeBaseSuffix
		d.revision = &mergeBase
	}
	if d.revision != nil && len(args) > 0 {
		a.named = args
		d.Only = a.roots()
	}
	d.Recursive = a.many()
}

func (d diffFlags) run(ctx context.Context, a *app, args []string) (*tfdeps.DiffResult, error) {
	d.FilesystemMirror = a.path(d.FilesystemMirror)
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	if d.revision != nil {
		return client.DiffGit(ctx, *d.revision, ".", d.DiffOptions)
	}
	return client.Diff(ctx, args[0], args[1], d.DiffOptions)
}

func (d diffFlags) print(a *app, w io.Writer, result *tfdeps.DiffResult) {
	if d.markdown {
		fmt.Fprint(w, result.Markdown())
	} else {
		d.printChanges(w, result)
	}
	if !d.markdown || a.quiet {
		rootOf := func(e tfdeps.ExcludedDiff) tfdeps.ExcludedRoot { return e.ExcludedRoot }
		a.printExcluded(w, lists.Map(result.Excluded, rootOf))
	}
}

func (d diffFlags) printChanges(w io.Writer, result *tfdeps.DiffResult) {
	if len(result.Roots) == 0 {
		fmt.Fprintln(w, "No changes.")
	}
	for _, r := range result.Roots {
		if d.Recursive {
			fmt.Fprintf(w, "%s:\n", text.Line(filepath.ToSlash(r.Dir)))
		}
		fmt.Fprint(w, r.Text())
	}
}
