package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// onlyPaths is the usage of a command whose arguments all choose root modules.
const onlyPaths = "[PATH...]"

// recursiveFlag declares the flags that choose root modules.
func (a *app) recursiveFlag(f *flag.FlagSet) {
	selection := &a.options.Selection
	f.BoolVar(&a.recursive, "recursive", false,
		"Work on every root module in and below the folder, or each PATH, going on past one that fails. "+
			"Without it, a PATH is a root module's folder, or a file that stands for the roots that use it.")
	f.Func("exclude", "Leave out the root modules in and below the folders that match `GLOB`, such as 'tests/**'. "+
		"With no PATH it implies -recursive. Repeatable.", func(s string) error {
		selection.Exclude = append(selection.Exclude, s)
		_, err := project.ParseGlob(s)
		return err
	})
	f.Func("changed", "Keep to the root modules that changed since the merge base with `REV`. It implies -recursive.",
		func(s string) error {
			if s == "" {
				return errors.New("name a revision, such as origin/main")
			}
			selection.Changed = s
			return nil
		})
	parsedFlag(f, &a.options.Parallelism, parsePositive, "parallelism", "Work on at most `N` root modules at once.")
}

// searches reports whether a folder stands for all the root modules in and below it.
func (a *app) searches() bool {
	selection := a.options.Selection
	return a.recursive || selection.Changed != "" || len(selection.Exclude) > 0 && len(a.named) == 0
}

// many reports whether the command line can choose any number of root modules.
func (a *app) many() bool { return a.searches() || len(a.named) > 0 }

// roots returns the paths to work on, as the library takes them.
func (a *app) roots() []string {
	names := a.named
	if len(names) == 0 {
		names = []string{"."}
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = name
		if !filepath.IsAbs(name) && a.options.Dir == "" {
			paths[i] = filepath.Join(a.chdir, name)
		}
		_, isSearch := fleet.SearchTop(name)
		if a.searches() && !isSearch && !a.isFile(name) {
			paths[i] = filepath.Join(paths[i], "...")
		}
	}
	return paths
}

func (a *app) isFile(name string) bool {
	info, err := os.Stat(a.path(name))
	return err == nil && !info.IsDir()
}

// exists reports whether an argument names something on disk.
func (a *app) exists(name string) bool {
	top, _ := fleet.SearchTop(name)
	_, err := os.Lstat(a.path(top))
	return err == nil
}

// splitProviders tells the arguments that name providers from those that are paths.
// One that could be either, such as "aws" beside a folder of that name, is a provider
// only if the root module in the working folder needs it.
func (a *app) splitProviders(ctx context.Context, args []string, in tfdeps.Inputs) (providers, paths []string, err error) {
	typesInUse := sync.OnceValue(func() map[string]bool { return a.providerTypes(ctx, in) })
	for _, arg := range args {
		addr, notAddr := provider.ParseAddr(arg, provider.Terraform)
		switch {
		case !a.exists(arg) && notAddr != nil && !looksLikePath(arg):
			return nil, nil, fmt.Errorf("%w, and there is no such folder or file", notAddr)
		case notAddr != nil || a.isFile(arg):
			paths = append(paths, arg)
		case !a.exists(arg) || typesInUse()[addr.Type] && a.needsProvider(ctx, arg, in):
			providers = append(providers, arg)
		default:
			paths = append(paths, arg)
		}
	}
	return providers, paths, nil
}

func looksLikePath(arg string) bool { return filepath.IsAbs(arg) || strings.HasPrefix(arg, ".") }

// providerTypes returns the types, such as "aws", of the providers that the working
// folder requires or locks. It saves reading that folder again for each of many paths.
// Any fault is left for the job itself to report.
func (a *app) providerTypes(ctx context.Context, in tfdeps.Inputs) map[string]bool {
	lock, _ := lockfile.Read(a.path(lockfile.Name))
	addrs := lock.Addrs()
	if client, err := a.client(); err == nil {
		if r, err := client.Providers(ctx, a.chdir, tfdeps.ProvidersOptions{Inputs: in}); err == nil {
			config := requirements.Config{Root: r.Root}
			addrs = slices.Concat(addrs, allAddrs(config.Requirements()), allAddrs(r.State))
		}
	}
	return lists.Set(lists.Map(addrs, func(addr provider.Addr) string { return addr.Type }))
}

// needsProvider leaves any fault for the job itself to report.
func (a *app) needsProvider(ctx context.Context, name string, in tfdeps.Inputs) bool {
	client, err := a.client()
	if err != nil {
		return false
	}
	_, err = client.Why(ctx, a.chdir, tfdeps.WhyOptions{Inputs: in, Provider: name})
	return err == nil
}

// printExcluded names every excluded root, since a shortened list could hide one.
// With -quiet, which may drop the report, they go to standard error.
func (a *app) printExcluded(w io.Writer, excluded []tfdeps.ExcludedRoot) {
	if a.quiet {
		w = a.stderr
	}
	var causes []string
	dirs := map[string][]string{}
	for _, e := range excluded {
		cause := excludedBy(e)
		if dirs[cause] == nil {
			causes = append(causes, cause)
		}
		dirs[cause] = append(dirs[cause], text.Line(filepath.ToSlash(e.Dir)))
	}
	for _, cause := range causes {
		fmt.Fprintf(w, "Excluded by %s: %s\n", cause, strings.Join(dirs[cause], ", "))
	}
}

func excludedBy(e tfdeps.ExcludedRoot) string {
	if e.File == "" {
		return "-exclude=" + text.Line(e.Pattern)
	}
	return fmt.Sprintf("%q in %s", e.Pattern, text.Line(filepath.ToSlash(e.File)))
}
