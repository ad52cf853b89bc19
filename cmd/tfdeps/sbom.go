package main

import (
	"cmp"
	"context"
	"flag"
	"path/filepath"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/cyclonedx"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
)

func sbomCommand() command {
	return command{
		name:    "sbom",
		args:    onlyPaths,
		summary: "Print a software bill of materials in CycloneDX",
		help: `
Prints one CycloneDX 1.6 document, in JSON, for all the chosen root modules. It
has their providers and modules, with hashes, sources, the signers that the store
knows, and what depends on what. The same input gives the same bytes. It reads
what "list" reads, and makes no request unless given -fetch.`,
		setup: func(a *app, f *flag.FlagSet) action {
			opts := a.inventoryFlags(f)
			return func(ctx context.Context, _ []string) error { return a.sbom(ctx, *opts) }
		},
	}
}

func (a *app) sbom(ctx context.Context, opts tfdeps.ListOptions) error {
	result, failure := a.inventory(ctx, opts)
	if result == nil {
		return failure
	}
	bom, err := cyclonedx.New(result, a.portableNames(result.Roots), buildVersion())
	if err != nil {
		return err
	}
	a.endProgress()
	err = printJSON(a, bom)
	a.printGaps(result)
	return cmp.Or(err, failure)
}

// portableNames returns, by Dir, names for roots that do not depend on where the checkout is. They start at
// the repository's top, or else at the working folder, or else at the nearest folder that holds all the roots.
func (a *app) portableNames(roots []tfdeps.ListedRoot) map[string]string {
	if len(roots) == 0 {
		return nil
	}
	here := a.path(".")
	dirs := lists.Map(roots, func(r tfdeps.ListedRoot) string { return fsx.From(here, r.Dir) })
	common := dirs[0]
	for _, dir := range dirs {
		for !fsx.Within(common, dir) && common != filepath.Dir(common) {
			common = filepath.Dir(common)
		}
	}
	var prefix string
	if top := checkout.Top(common); top != "" {
		prefix, _ = filepath.Rel(top, fsx.Resolve(common))
	} else if fsx.Within(here, common) {
		common = here
	}
	names := map[string]string{}
	for i, r := range roots {
		rel, err := filepath.Rel(common, dirs[i])
		if err != nil { // It is on another drive.
			rel = r.Dir
		}
		names[r.Dir] = filepath.ToSlash(filepath.Join(prefix, rel))
	}
	return names
}
