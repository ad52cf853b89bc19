package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func migrateCommand() command {
	return command{
		name:    "migrate",
		args:    onlyPaths,
		summary: "Move the lock between Terraform's and OpenTofu's registries",
		help: `
Moves every entry of one public registry to the other, at the same version and
for the same platforms, with hashes that are verified there. Providers whose
source names a host stay. If the other registry lacks anything, it says what,
writes nothing and exits with 1.`,
		setup: setupMigrate,
	}
}

func setupMigrate(a *app, f *flag.FlagSet) action {
	var opts tfdeps.MigrateOptions
	parsedFlag(f, &opts.To, provider.ParseDialect, "to",
		"Move to the registry of `TOOL`: terraform or tofu. The default is the one that did not write the lock.")
	platformFlag(f, &opts.Platforms, "Record the hashes of `OS_ARCH` too, beside those that the lock covers.")
	f.BoolVar(&opts.DryRun, "dry-run", false, "Only say what would move, and what is missing.")
	f.BoolVar(&opts.AllowMissing, "allow-missing", false,
		"Write the lock though something is missing. An entry that cannot move stays as it is.")
	f.BoolVar(&opts.ConfiguredSources, "configured-sources", false,
		"Follow provider_installation in place of the two registries.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.policyFlag(f)

	return func(ctx context.Context, _ []string) error {
		return runOnRoots(ctx, a, opts, view[tfdeps.MigrateResult]{
			warnings: func(r *tfdeps.MigrateResult) []string { return r.Warnings },
			print:    func(w io.Writer, r *tfdeps.MigrateResult) { printMigration(w, r, opts.DryRun) },
			verdict: func(r *tfdeps.MigrateResult) error {
				if r.Complete || opts.AllowMissing {
					return nil
				}
				return errors.New("the lock cannot be moved whole, so it is left as it is; " +
					"mend what is missing, or accept it with -allow-missing")
			},
		}, (*tfdeps.Client).Migrate, (*tfdeps.Client).MigrateAll)
	}
}

func printMigration(w io.Writer, r *tfdeps.MigrateResult, dryRun bool) {
	for _, m := range r.Providers {
		if len(m.Platforms) == 0 {
			fmt.Fprintf(w, "- %s %s: cannot move. To go on using it, give it the source %q.\n", m.From, m.Version, m.From)
		} else {
			fmt.Fprintf(w, "- %s %s: to %s, for %s\n", m.From, m.Version, m.To.Host, text.Join(m.Platforms))
			fmt.Fprintf(w, "    %s\n", describeMigration(m))
		}
		for _, missing := range m.Missing {
			fmt.Fprintf(w, "    missing: %s\n", missing)
		}
	}
	for _, addr := range r.Kept {
		fmt.Fprintf(w, "- %s: stays, because the configuration or the state names that host\n", addr)
	}
	switch {
	case r.Written:
		fmt.Fprintf(w, "Wrote %s for %s.\n", lockfile.Name, r.To)
	case dryRun:
		fmt.Fprintf(w, "This was a dry run of the move to %s. Nothing was written.\n", r.To)
	case r.Complete:
		fmt.Fprintf(w, "There is nothing to move to %s.\n", r.To)
	}
}

func describeMigration(m tfdeps.Migration) string {
	files := "other files than before; "
	if m.SameFiles {
		files = "the same files; "
	}
	switch {
	case m.OldSigner.Tier == "":
		return files + m.Signer.String()
	case m.OldSigner.Fingerprint == m.Signer.Fingerprint:
		return fmt.Sprintf("%s%s, as before", files, m.Signer)
	}
	return fmt.Sprintf("%sanother signer: now %s; was %s", files, m.Signer, m.OldSigner)
}
