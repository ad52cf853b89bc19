package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

func outdatedCommand() command {
	return command{
		name:    "outdated",
		args:    onlyPaths,
		summary: "Show newer providers and modules, and what holds them back",
		help: `
Shows each provider's locked version, the newest that the configuration allows,
the newest on offer, and the modules that rule that one out. It shows the same
for each registry module, and for each git module that names a tag or a commit.
With -recursive it also shows where root modules lock different versions. It
needs no init, changes nothing, and an old version does not make it fail.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.OutdatedOptions
			inputFlags(f, &opts.Inputs)
			a.recursiveFlag(f)
			a.offlineFlag(f)
			a.policyFlag(f)
			return func(ctx context.Context, _ []string) error {
				v := view[tfdeps.OutdatedResult]{
					warnings: func(r *tfdeps.OutdatedResult) []string { return r.Warnings },
					print:    printOutdated,
					facts:    outdatedFacts,
					verdict:  listingErrors,
				}
				if a.many() {
					return outdatedRoots(ctx, a, opts, v)
				}
				return runOnRoots(ctx, a, opts, v, (*tfdeps.Client).Outdated, nil)
			}
		},
	}
}

func listingErrors(r *tfdeps.OutdatedResult) error {
	var errs []error
	for _, p := range r.Providers {
		errs = append(errs, p.Err)
	}
	for _, m := range r.Modules {
		// No mirror can list a module's versions, so being offline is no failure.
		if !errors.Is(m.Err, provider.ErrOffline) {
			errs = append(errs, m.Err)
		}
	}
	return errors.Join(errs...)
}

func outdatedRoots(ctx context.Context, a *app, opts tfdeps.OutdatedOptions, v view[tfdeps.OutdatedResult]) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	outcomes, err := client.OutdatedAll(ctx, a.roots(), opts)
	if err != nil && len(outcomes) == 0 || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	report := struct {
		rootsReport[tfdeps.OutdatedResult]
		Disagreements []tfdeps.Disagreement `json:"disagreements"`
	}{summarise(outcomes, a.chosen, v), tfdeps.Disagreements(outcomes)}
	v.overall = func(w io.Writer) { printDisagreements(w, report.Disagreements, a.verbose) }
	return errors.Join(show(a, report, nil, func(w io.Writer) { report.print(a, w, v) }), report.verdict())
}

func printDisagreements(w io.Writer, all []tfdeps.Disagreement, nameAll bool) {
	for _, d := range all {
		var versions []string
		for _, locked := range d.Versions {
			where := nameRoots(locked.Dirs)
			if nameAll {
				where = strings.Join(locked.Dirs, ", ")
			}
			versions = append(versions, fmt.Sprintf("%s in %s", locked.Version, text.Line(where)))
		}
		fmt.Fprintf(w, "The roots disagree on %s: %s\n", d.Addr, strings.Join(versions, "; "))
	}
}

// outdatedFacts has a fact for each provider and module that is not up to date.
func outdatedFacts(r *tfdeps.OutdatedResult) []fact {
	var facts []fact
	for _, p := range r.Providers {
		status := versionStatus(p)
		if status == upToDate {
			continue
		}
		f := fact{text: p.Addr.Short(r.Dialect)}
		switch {
		case status == canBeUpgraded:
			f.text += fmt.Sprintf(" %s → %s", p.Locked, p.Allowed)
		case p.Locked.IsZero():
			f.text += ": " + status
		default:
			f.text += fmt.Sprintf(" %s: %s", p.Locked, status)
		}
		if len(p.HeldBy) > 0 {
			f.text += fmt.Sprintf(" (the latest, %s, is not allowed)", p.Latest)
		}
		facts = append(facts, f)
	}
	facts = append(facts, outdatedModuleFacts(r)...)
	if len(facts) == 0 {
		return []fact{{text: upToDate}}
	}
	return facts
}

func printOutdated(w io.Writer, r *tfdeps.OutdatedResult) {
	printOutdatedProviders(w, r)
	if len(r.Modules) > 0 {
		fmt.Fprintln(w)
		printOutdatedModules(w, r)
	}
}

func printOutdatedProviders(w io.Writer, r *tfdeps.OutdatedResult) {
	if len(r.Providers) == 0 {
		fmt.Fprintln(w, "No providers.")
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROVIDER\tLOCKED\tALLOWED\tLATEST\tSTATUS")
	for _, p := range r.Providers {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			p.Addr.Short(r.Dialect), orDash(p.Locked), orDash(p.Allowed), orDash(p.Latest), versionStatus(p))
	}
	_ = table.Flush()
	for _, p := range r.Providers {
		for _, req := range p.HeldBy {
			fmt.Fprintf(w, "%s is held back from %s: %s\n", p.Addr.Short(r.Dialect), p.Latest, text.Line(req.String()))
		}
	}
}

func orDash(v provider.Version) string {
	if v.IsZero() {
		return "-"
	}
	return v.String()
}

const (
	upToDate      = "up to date"
	canBeUpgraded = "can be upgraded"
)

func versionStatus(p tfdeps.ProviderVersions) string {
	switch order := p.Allowed.Compare(p.Locked); {
	case p.Err != nil:
		return "unknown"
	case p.Allowed.IsZero():
		return "no version is allowed"
	case p.Locked.IsZero():
		return "not locked"
	case order > 0:
		return canBeUpgraded
	case order < 0:
		return "an upgrade would go back"
	case p.Outdated:
		return "held back"
	}
	return upToDate
}
