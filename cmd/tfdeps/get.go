package main

import (
	"context"
	"flag"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

func getCommand() command {
	return command{
		name:     "get",
		realName: "get",
		args:     onlyPaths,
		summary:  "Install modules only",
		help: `
Installs the modules that the configuration calls, and no providers. If there is
a module lock, it installs exactly what that records.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.GetOptions
			f.BoolVar(&opts.Update, "update", false, "Install the newest allowed version of every module afresh.")
			inputFlags(f, &opts.Inputs)
			a.recursiveFlag(f)
			a.offlineFlag(f)
			a.policyFlag(f)
			a.jsonIntoFlag(f)
			return func(ctx context.Context, _ []string) error {
				return runOnRoots(ctx, a, opts, view[tfdeps.GetResult]{
					warnings: func(r *tfdeps.GetResult) []string { return r.Warnings },
					line:     func(r *tfdeps.GetResult) string { return text.Count(len(r.Modules), "module") },
					print:    printGet,
				}, (*tfdeps.Client).Get, (*tfdeps.Client).GetAll)
			}
		},
	}
}

func printGet(w io.Writer, r *tfdeps.GetResult) {
	printModules(w, r.Modules)
	if r.ModuleLockChanged {
		fmt.Fprintf(w, "Wrote %s.\n", lockfile.ModulesName)
	}
	fmt.Fprintf(w, "Ready for %s: %s.\n", r.Dialect, text.Count(len(r.Modules), "module"))
}
