package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/engine/upgrade"
	"github.com/tfdeps/tfdeps/internal/text"
)

func upgradeCommand() command {
	return command{
		name:    "upgrade",
		args:    "[NAME[@VERSION]...] [PATH...]",
		summary: "Move providers and modules, editing constraints and locks",
		help: `
Moves the named providers and modules, or all of them, to newer versions. It
edits the constraints and git refs that stand in the way, in the root modules
and their local modules, and updates the locks. NAME is a provider's address or
a module's source. With @VERSION it goes exactly there, whatever -to says.
If anything fails, no file changes. Nothing is installed.`,
		setup: setupUpgrade,
	}
}

func setupUpgrade(a *app, f *flag.FlagSet) action {
	var opts tfdeps.UpgradeOptions
	f.Func("to", "Go as far as `STEP`: allowed, which is the default and edits no configuration, patch, minor or major.",
		func(s string) error {
			reach, err := upgrade.ParseReach(s)
			opts.To = tfdeps.Reach(reach)
			return err
		})
	f.BoolVar(&opts.DryRun, "dry-run", false, "Write nothing, and print the changes as a unified diff.")
	markdown := f.Bool("markdown", false, "Print a description for a pull request.")
	platformFlag(f, &opts.Platforms, "Record the hashes of `OS_ARCH` too, for each provider that moves.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.policyFlag(f)

	return func(ctx context.Context, args []string) error {
		if *markdown && a.json {
			return usageError{"upgrade", errors.New("choose one of -markdown and -json")}
		}
		var onDisk []string
		for _, arg := range args {
			if a.exists(arg) || looksLikePath(arg) {
				onDisk = append(onDisk, arg)
			} else {
				opts.Names = append(opts.Names, arg)
			}
		}
		providers, paths, err := a.splitProviders(ctx, onDisk, opts.Inputs)
		if err != nil {
			return err
		}
		opts.Names, a.named = append(opts.Names, providers...), paths
		client, err := a.client()
		if err != nil {
			return err
		}
		r, err := client.Upgrade(ctx, a.roots(), opts)
		if err != nil {
			return err
		}
		return show(a, r, r.Warnings, func(w io.Writer) {
			switch {
			case *markdown:
				fmt.Fprint(w, r.Markdown())
			case opts.DryRun: // Only the diff goes to the standard output, so that it can be applied.
				fmt.Fprint(a.rawStdout, showDiff(r.Diff()))
				printUpgrade(a.stderr, r, "would change")
			default:
				printUpgrade(w, r, "changed")
			}
		})
	}
}

// showDiff escapes control characters, but for the line endings and byte-order marks that a patch must match.
func showDiff(diff string) string {
	var shown strings.Builder
	for line := range strings.Lines(diff) {
		body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		before, after, hasMark := strings.Cut(body, "\ufeff")
		shown.WriteString(text.Block(before))
		if hasMark {
			shown.WriteString("\ufeff" + text.Block(after))
		}
		shown.WriteString(line[len(body):])
	}
	return shown.String()
}

func printUpgrade(w io.Writer, r *tfdeps.UpgradeResult, verb string) {
	where := func(dirs []string) string {
		if len(r.Roots) == 1 {
			return ""
		}
		return " in " + text.Line(nameRoots(dirs))
	}
	for _, m := range r.Moves {
		versions := m.To
		if m.From != "" {
			versions = m.From + " → " + m.To
		}
		fmt.Fprintf(w, "- %s %s (%s)%s\n", text.Line(m.Name), versions, m.Step, where(m.Dirs))
		if m.SignerChange != "" {
			fmt.Fprintf(w, "    Check the signer: %s\n", text.Line(m.SignerChange))
		}
	}
	for _, h := range r.Held {
		fmt.Fprintf(w, "%s is held back from %s%s: %s\n", text.Line(h.Name), h.Version, where(h.Dirs), text.Line(h.Reason))
	}
	if len(r.Files) == 0 {
		fmt.Fprintln(w, `Nothing to change. "tfdeps outdated" shows any newer version that a constraint rules out.`)
		return
	}
	fmt.Fprintf(w, "%s %s.\n", text.Count(len(r.Files), "file"), verb)
}
