package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror"
)

func (a *app) verifyMirror(ctx context.Context, dir string, allowUnchecked bool) error {
	a.options.Dir = a.chdir
	client, err := a.client()
	if err != nil {
		return err
	}
	report, err := client.VerifyMirror(ctx, dir)
	if err != nil {
		return err
	}
	counts := map[mirror.Status]int{}
	var warnings []string
	for _, p := range report.Packages {
		counts[p.Status]++
		warnings = append(warnings, p.Warnings...)
	}
	err = show(a, report, slices.Compact(warnings), func(w io.Writer) {
		for _, p := range report.Packages {
			if p.Status == mirror.StatusVerified || p.Status == mirror.StatusUnproven {
				fmt.Fprintf(w, "- %s: %s (%s)\n", p.Ref, p.Status, p.Signer)
			} else {
				fmt.Fprintf(w, "- %s: %s\n", p.Ref, p.Status)
			}
		}
		printCheckedModules(w, report.Modules)
		for _, f := range report.Findings {
			fmt.Fprintf(w, "[%s] %s: %s\n", f.Code, text.Line(f.Path), text.Line(f.Message))
		}
		if counts[mirror.StatusUnproven] > 0 {
			fmt.Fprintln(w, "A key that only the mirror vouches for proves nothing about the publisher. "+
				"Pin its fingerprint in a policy.")
		}
		fmt.Fprintf(w, "%s: %d verified, %d unproven, %d unchecked; %s.\n", text.Count(len(report.Packages), "package"),
			counts[mirror.StatusVerified], counts[mirror.StatusUnproven], counts[mirror.StatusUnchecked],
			text.Count(len(report.Findings), "finding"))
	})
	switch n := counts[mirror.StatusUnchecked]; {
	case err != nil:
		return err
	case len(report.Findings) > 0:
		return errFindings
	case n > 0 && !allowUnchecked:
		return fmt.Errorf("the mirror has no signature for %s; "+
			"write it with \"tfdeps mirror\" from the registry, or pass -allow-unchecked", text.Count(n, "package"))
	}
	return nil
}

func (a *app) pruneMirror(ctx context.Context, dir string, roots []string, opts tfdeps.PruneMirrorOptions) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	result, failure := client.PruneMirror(ctx, dir, roots, opts)
	if result == nil {
		return failure
	}
	document := struct {
		*tfdeps.PruneMirrorResult
		Excluded []tfdeps.ExcludedRoot `json:"excluded,omitempty"`
		Error    *errorReport          `json:"error,omitempty"`
	}{result, a.chosen.Excluded, describe(failure)}
	return errors.Join(show(a, document, result.Warnings, func(w io.Writer) {
		a.printExcluded(w, a.chosen.Excluded)
		var size int64
		for _, p := range result.Removed {
			fmt.Fprintf(w, "- %s (%s), %s\n", p.Release, text.Join(p.Platforms), byteSize(p.Bytes))
			size += p.Bytes
		}
		for _, m := range result.Modules {
			fmt.Fprintf(w, "- module %s, %s\n", text.Line(m.String()), byteSize(m.Size))
			size += m.Size
		}
		count := text.Count(len(result.Removed), "release") + andModules(len(result.Modules))
		fmt.Fprintf(w, "%s %s, %s.\n", removed(opts.DryRun), count, byteSize(size))
	}), failure)
}

func removed(dryRun bool) string {
	if dryRun {
		return "Would remove"
	}
	return "Removed"
}

func printCheckedModules(w io.Writer, checked []mirror.CheckedModule) {
	sound := 0
	for _, m := range checked {
		state := "failed"
		if m.Sound {
			state = "sound"
			sound++
		}
		fmt.Fprintf(w, "- module %s: %s\n", text.Line(m.Name), state)
	}
	if len(checked) > 0 {
		fmt.Fprintf(w, "%s: %d sound.\n", text.Count(len(checked), "module"), sound)
	}
}
