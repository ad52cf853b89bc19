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
		summary: "Show newer provider versions, and what holds them back",
		help: `
Shows each provider's locked version, the newest that the configuration allows,
the newest on offer, and the modules that rule that one out. With -recursive it
also shows where root modules lock different versions. It changes nothing, and
an old version does not make it fail.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.OutdatedOptions
			inputFlags(f, &opts.Inputs)
			a.recursiveFlag(f)
			a.offlineFlag(f)
			return func(ctx context.Context, _ []string) error {
				v := view[tfdeps.OutdatedResult]{
					warnings: func(r *tfdeps.OutdatedResult) []string { return r.Warnings },
					print:    printOutdated,
					verdict:  listingErrors,
				}
				if a.recursive {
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
	return errors.Join(errs...)
}

func outdatedRoots(ctx context.Context, a *app, opts tfdeps.OutdatedOptions, v view[tfdeps.OutdatedResult]) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	outcomes, err := client.OutdatedAll(ctx, a.roots(), opts)
	if len(outcomes) == 0 || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	report := struct {
		rootsReport[tfdeps.OutdatedResult]
		Disagreements []tfdeps.Disagreement `json:"disagreements"`
	}{summarise(outcomes, v), tfdeps.Disagreements(outcomes)}
	return errors.Join(show(a, report, nil, func(w io.Writer) {
		report.print(a, w, v)
		for _, d := range report.Disagreements {
			fmt.Fprintf(w, "\nThe roots disagree on %s:\n", d.Addr)
			for _, locked := range d.Versions {
				fmt.Fprintf(w, "    %s in %s\n", locked.Version, text.Line(strings.Join(locked.Dirs, ", ")))
			}
		}
	}), report.verdict())
}

func printOutdated(w io.Writer, r *tfdeps.OutdatedResult) {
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

func versionStatus(p tfdeps.ProviderVersions) string {
	switch order := p.Allowed.Compare(p.Locked); {
	case p.Err != nil:
		return "unknown"
	case p.Allowed.IsZero():
		return "no version is allowed"
	case p.Locked.IsZero():
		return "not locked"
	case order > 0:
		return "can be upgraded"
	case order < 0:
		return "an upgrade would go back"
	case p.Outdated:
		return "held back"
	}
	return "up to date"
}
