package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

func listCommand() command {
	return command{
		name:    "list",
		args:    "[NAME] [PATH...]",
		summary: "Show the providers and modules in use, with versions and roots",
		help: `
Shows each version of each provider and remote module, and the root modules that
use it. NAME keeps to one provider or module, spelled as for "why". It reads the
locks, the configuration and the modules that are installed or in the store, and
warns of what these do not tell. It makes no request unless given -fetch.`,
		setup: func(a *app, f *flag.FlagSet) action {
			opts := a.inventoryFlags(f)
			return func(ctx context.Context, args []string) error {
				if slices.Contains(args, "") {
					return usageError{"list", errors.New("an argument is empty; name a provider, a module or a folder")}
				}
				if len(args) > 0 && a.startsWithName(ctx, args, opts.Inputs) {
					opts.Name, args = args[0], args[1:]
				}
				a.named = args
				return a.list(ctx, *opts)
			}
		},
	}
}

// inventoryFlags are those that list and sbom share.
func (a *app) inventoryFlags(f *flag.FlagSet) *tfdeps.ListOptions {
	var opts tfdeps.ListOptions
	f.BoolVar(&opts.Fetch, "fetch", false, "Fetch and read the modules that are neither installed nor in the store.")
	f.BoolVar(&opts.NoStore, "no-store", false, "Leave the store out, with the signers and modules that only it has.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.policyFlag(f)
	return &opts
}

// startsWithName reports whether the first argument is a NAME. One that is on disk, such as "aws" beside
// a folder of that name, is a NAME only if the roots that the others choose use such a provider or module.
func (a *app) startsWithName(ctx context.Context, args []string, in tfdeps.Inputs) bool {
	if !a.exists(args[0]) {
		return true
	}
	if a.path(args[0]) == a.path(".") {
		return false
	}
	a.named = args[1:]
	result, _ := a.inventory(ctx, tfdeps.ListOptions{Inputs: in, Name: args[0]}) // Any fault is left for the real run.
	return result != nil && len(result.Providers)+len(result.Modules) > 0
}

// inventory returns no result if nothing could be read of the only root.
func (a *app) inventory(ctx context.Context, opts tfdeps.ListOptions) (*tfdeps.ListResult, error) {
	a.options.Dir = a.chdir
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	result, err := client.List(ctx, a.roots(), opts)
	if result == nil || err == nil {
		return result, err
	}
	if a.many() {
		return result, failedRoots(result)
	}
	if len(result.Providers)+len(result.Modules) == 0 {
		return nil, result.Roots[0].Err
	}
	return result, result.Roots[0].Err
}

func failedRoots(result *tfdeps.ListResult) error {
	failed := 0
	for _, r := range result.Roots {
		if r.Err != nil {
			failed++
		}
	}
	return fmt.Errorf("%d of %s failed, so the inventory is incomplete", failed, text.Count(len(result.Roots), "root"))
}

func (a *app) list(ctx context.Context, opts tfdeps.ListOptions) error {
	result, failure := a.inventory(ctx, opts)
	if result == nil {
		return failure
	}
	result.Warnings = append(result.Warnings, a.chosen.Warnings...)
	document := struct {
		*tfdeps.ListResult
		Excluded []tfdeps.ExcludedRoot `json:"excluded,omitempty"`
		Error    *errorReport          `json:"error,omitempty"`
	}{result, a.chosen.Excluded, describe(failure)}
	err := show(a, document, nil, func(w io.Writer) {
		printInventory(w, result, opts.Name, a.verbose || opts.Name != "")
		a.printGaps(result)
	})
	return cmp.Or(err, failure)
}

// printGaps says on standard error what an inventory may lack.
func (a *app) printGaps(result *tfdeps.ListResult) {
	var warnings, failures groups
	for _, r := range result.Roots {
		for _, warning := range r.Warnings {
			warnings.add(text.Line(r.Dir), fact{text: warning})
		}
		for _, part := range describe(r.Err).flatten() {
			failures.add(text.Line(r.Dir), fact{text: part.String()})
		}
	}
	a.printExcluded(a.stderr, a.chosen.Excluded)
	a.warn("", result.Warnings)
	if !a.many() {
		a.warn("", result.Roots[0].Warnings)
		return
	}
	warnings.printMessages(a.stderr, "Warning", a.verbose || len(result.Roots) <= fewRoots)
	failures.printMessages(a.stderr, "Error", true)
}

func printInventory(w io.Writer, result *tfdeps.ListResult, name string, nameAll bool) {
	if len(result.Providers)+len(result.Modules) == 0 {
		fmt.Fprintf(w, "Found no %s in %s.\n", sought(name), text.Count(len(result.Roots), "root"))
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tVERSION\tROOTS")
	row := func(kind, name, version string, roots, lockOnly []string) {
		start := kind + "\t" + text.Line(name) + "\t" + text.Line(version) + "\t"
		if inUse := lists.Without(roots, lockOnly); len(inUse) > 0 {
			fmt.Fprintln(table, start+someRoots(inUse, nameAll))
		}
		if len(lockOnly) > 0 {
			fmt.Fprintln(table, start+someRoots(lockOnly, nameAll)+" (only in the lock)")
		}
	}
	for _, p := range result.Providers {
		row("provider", p.Addr.String(), listedVersion(p), p.Dirs, p.LockOnly)
	}
	for _, m := range result.Modules {
		row("module", m.Source, listedRelease(m), m.Dirs, m.LockOnly)
	}
	_ = table.Flush()
}

// sought words what was looked for, without the secrets of a source.
func sought(name string) string {
	if name == "" {
		return "provider or remote module"
	}
	source, err := modules.ParseSource(name, provider.Terraform)
	if err == nil && source.Kind() == modules.PackageSource {
		name = source.Redacted()
	}
	return "use of " + text.Line(name)
}

// someRoots names the first few roots and counts the rest, unless it must name all.
func someRoots(dirs []string, nameAll bool) string {
	if nameAll || len(dirs) <= 2*fewRoots {
		return text.Line(strings.Join(dirs, ", "))
	}
	return text.Line(strings.Join(dirs[:fewRoots], ", ")) + " and " + text.Count(len(dirs)-fewRoots, "other root")
}

func listedVersion(p tfdeps.ListedProvider) string {
	if p.Version.IsZero() {
		return notLocked(p.Constraints.String())
	}
	return p.Version.String()
}

func listedRelease(m tfdeps.ListedModule) string {
	const shownDigits = 12
	digitsStart := strings.Index(m.Commit, ":") + 1 // An OCI digest starts with its algorithm.
	commit := m.Commit[:min(len(m.Commit), digitsStart+shownDigits)]
	switch {
	case m.Version != "":
		return m.Version
	case m.Ref != "" && commit != "" && !strings.HasPrefix(m.Commit, m.Ref):
		return m.Ref + " (" + commit + ")"
	case commit != "" || m.Ref != "":
		return cmp.Or(commit, m.Ref)
	case len(m.Hashes) > 0 || strings.HasPrefix(m.Source, "."):
		return "-" // An archive or a local module has no version.
	}
	return notLocked(m.Constraint)
}

func notLocked(constraints string) string {
	if constraints == "" {
		return "not locked"
	}
	return "not locked (" + constraints + ")"
}
