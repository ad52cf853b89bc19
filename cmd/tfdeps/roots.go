package main

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

func rootsCommand() command {
	return command{
		name:    "roots",
		args:    onlyPaths,
		summary: "List the root modules that a run would work on",
		help: `
Prints the root modules in and below the folder, or each PATH, one relative path
to a line. A file stands for the roots that use it. With -json it prints one line,
whose "roots" is a list for a CI matrix. -verbose names the excluded roots too.`,
		setup: func(a *app, f *flag.FlagSet) action {
			a.recursiveFlag(f)
			a.offlineFlag(f)
			return func(ctx context.Context, _ []string) error { return a.listRoots(ctx) }
		},
	}
}

func (a *app) listRoots(ctx context.Context) error {
	a.recursive = true
	a.options.Dir = a.chdir
	client, err := a.client()
	if err != nil {
		return err
	}
	result, err := client.Roots(ctx, a.roots())
	if err != nil {
		return err
	}
	for i, dir := range result.Roots {
		result.Roots[i] = a.relative(dir)
	}
	for i, e := range result.Excluded {
		result.Excluded[i] = tfdeps.ExcludedRoot{Dir: a.relative(e.Dir), Pattern: e.Pattern, File: a.relative(e.File)}
	}
	if a.json {
		return printJSONWith(a, "", result)
	}
	for _, dir := range result.Roots {
		fmt.Fprintln(a.stdout, text.Line(dir))
	}
	if a.verbose {
		a.printExcluded(a.stderr, result.Excluded)
	}
	a.warn("", result.Warnings)
	return nil
}

// relative returns a path as seen from the folder of -chdir, with slashes.
func (a *app) relative(path string) string {
	if rel, err := filepath.Rel(a.path("."), a.path(path)); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}
