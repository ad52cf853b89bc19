package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
)

func mirrorCommand() command {
	return command{
		name:     "mirror",
		realName: "providers mirror",
		args:     "TARGET [PATH...]",
		summary:  "Write, verify or prune a mirror of providers and modules",
		help: `
Copies the providers that the configuration needs into a mirror, as "providers
mirror" does, with their signatures, after checking them against the lock. A
sound archive that is there is not fetched again. TARGET is a folder, or OCI
repositories such as 'oci://example.com/providers/${namespace}/${type}'. The
root modules are those named, or else the one in the working directory.

With -modules, the folder also gets every remote module. Point
TFDEPS_MODULE_MIRROR at it, or at a copy on an HTTPS server, and tfdeps takes
modules from there alone. -verify and -prune cover the modules that it has.`,
		setup: setupMirror,
	}
}

func setupMirror(a *app, f *flag.FlagSet) action {
	var opts tfdeps.MirrorOptions
	platformFlag(f, &opts.Platforms,
		"Mirror the packages for `OS_ARCH`. The default is the platforms of .tfdeps.hcl, or else this machine's.")
	useLock := f.Bool("lock-file", true,
		"With -lock-file=false, take the newest allowed versions whatever the lock says.")
	f.BoolVar(&opts.ConfiguredSources, "configured-sources", false,
		"Follow provider_installation in place of the providers' registries.")
	f.BoolVar(&opts.Modules, "modules", false, "Also mirror every remote module, at any depth.")
	verify := f.Bool("verify", false,
		"Write nothing: check the folder's archives against their signatures and the policy, with no network. "+
			"Exit with 2 on findings.")
	allowUnchecked := f.Bool("allow-unchecked", false,
		"With -verify, pass though some packages have no signature to check.")
	prune := f.Bool("prune", false, "Fetch nothing: remove the releases that none of the root modules uses.")
	dryRun := f.Bool("dry-run", false, "With -prune, only list what would be removed.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.jsonIntoFlag(f)
	a.policyFlag(f)

	return func(ctx context.Context, args []string) error {
		a.named = args[min(1, len(args)):]
		var misuse string
		switch {
		case len(args) == 0 || args[0] == "":
			misuse = "name the mirror's folder"
		case *verify && (*prune || len(args) > 1):
			misuse = "-verify takes the mirror's folder alone"
		case *dryRun && !*prune:
			misuse = "-dry-run goes with -prune"
		case (*verify || *prune) && isOCI(args[0]):
			misuse = "-verify and -prune work on a folder, not on an OCI registry"
		case *verify:
			return a.verifyMirror(ctx, a.path(args[0]), *allowUnchecked)
		case *prune:
			return a.pruneMirror(ctx, a.path(args[0]), a.roots(),
				tfdeps.PruneMirrorOptions{DryRun: *dryRun, Inputs: &opts.Inputs})
		default:
			opts.IgnoreLock = !*useLock
			return a.writeMirror(ctx, args[0], a.roots(), opts)
		}
		return usageError{"mirror", errors.New(misuse)}
	}
}

func isOCI(target string) bool { return strings.HasPrefix(target, "oci://") }

func (a *app) writeMirror(ctx context.Context, target string, roots []string, opts tfdeps.MirrorOptions) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	result, failure := client.Mirror(ctx, a.path(target), roots, opts)
	if result == nil || failure != nil && ctx.Err() != nil {
		return failure
	}
	v := view[tfdeps.MirroredRoot]{
		warnings: func(r *tfdeps.MirroredRoot) []string { return r.Warnings },
		line:     func(r *tfdeps.MirroredRoot) string { return countMirrored(len(r.Packages), len(r.Modules)) },
	}
	report := summarise(result.Roots, a.chosen, v)
	many := a.searches() || len(result.Roots) != 1 || len(report.Excluded) > 0
	if many && report.Failed > 0 {
		failure = report.verdict()
	}
	document := struct {
		*tfdeps.MirrorResult
		rootsReport[tfdeps.MirroredRoot]
		Error *errorReport `json:"error,omitempty"`
	}{result, report, describe(failure)}
	return errors.Join(show(a, document, result.Warnings, func(w io.Writer) {
		a.printMirrored(w, result.Packages)
		printMirroredModules(w, result.Modules)
		if many {
			report.print(a, w, v)
		} else if root := result.Roots[0].Result; root != nil {
			a.warn("", root.Warnings)
		}
		if failure == nil {
			fmt.Fprintf(w, "The mirror has all that was asked for: %s.\n",
				countMirrored(len(result.Packages), len(result.Modules)))
		}
	}), failure)
}

func (a *app) printMirrored(w io.Writer, packages []mirror.WrittenPackage) {
	var warnings []string
	for _, p := range packages {
		state, signer := "already there", ""
		if p.Downloaded {
			state = "added"
		}
		if p.Unverified {
			signer = " (unverified: the lock has nothing to compare it with)"
		} else if p.Signer.Tier != "" {
			signer = fmt.Sprintf(" (%s)", p.Signer)
		}
		if p.Err == nil {
			fmt.Fprintf(w, "- %s: %s%s\n", p.Ref, state, signer)
		}
		warnings = append(warnings, p.Warnings...)
	}
	a.warn("", slices.Compact(warnings))
}

func printMirroredModules(w io.Writer, mirrored []modules.MirroredPackage) {
	for _, m := range mirrored {
		state := "already there"
		if m.Added {
			state = "added"
		}
		fmt.Fprintf(w, "- module %s: %s\n", text.Line(m.String()), state)
	}
}

func countMirrored(packages, modules int) string {
	return text.Count(packages, "package") + andModules(modules)
}

// andModules continues a count of providers, if there are modules too.
func andModules(n int) string {
	if n == 0 {
		return ""
	}
	return " and " + text.Count(n, "module")
}
