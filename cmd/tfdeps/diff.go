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

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/text"
)

func diffCommand() command {
	return command{
		name:    "diff",
		args:    "[OLD NEW]",
		summary: "Explain the changes between two locks",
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
	f.BoolVar(&d.markdown, "markdown", false,
		"Print a comment for a pull request, with one line for a change that roots share.")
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
		found, unchecked, warnings := tallyDiff(result)
		showErr := show(a, result, warnings, func(w io.Writer) { d.print(w, result) })
		if err := errors.Join(showErr, failure); err != nil {
			return err
		}
		return auditVerdict(found, unchecked, *d.allowUnchecked)
	}
}

// tallyDiff says whether any root has a finding, and how many checks could not be made.
func tallyDiff(result *tfdeps.DiffResult) (found bool, unchecked int, warnings []string) {
	for _, r := range result.Roots {
		report := cmp.Or(r.Audit, &audit.Report{})
		found = found || r.Suspicious || len(report.Findings) > 0
		unchecked += len(report.Unchecked)
		for _, w := range slices.Concat(r.Warnings, report.Warnings) {
			warnings = append(warnings, text.Line(r.Dir)+": "+w)
		}
	}
	return found, unchecked, warnings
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
	d.FilesystemMirror = a.path(d.FilesystemMirror)
	a.options.Dir = a.chdir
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
		fmt.Fprint(w, result.Markdown())
		return
	}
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
