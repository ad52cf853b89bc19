package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/engine/standin"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/provider"
)

func standInCommand(d provider.Dialect) command {
	return command{
		name:    d.String(),
		args:    "ARGS...",
		summary: "Stand in for " + d.String() + ", with a faster init",
		help: strings.NewReplacer("TOOL", d.String(), "VARIABLE", tool.Variable(d)).Replace(`
Takes the command line of TOOL. For init, tfdeps installs the modules and
providers, and the real TOOL then sets up the backend alone. tfdeps also does
get, "providers lock" and "providers mirror". All else goes to the real TOOL,
which is the one that VARIABLE names, or else the next on the PATH.

The flags below, and any folders or files that choose root modules, go before the
word TOOL, since all after it are the tool's:

    tfdeps -recursive TOOL init -input=false
    tfdeps envs/dev envs/prod TOOL init`),
		verbatim: true,
		setup: func(a *app, f *flag.FlagSet) action {
			a.recursiveFlag(f)
			a.offlineFlag(f)
			a.policyFlag(f)
			return func(ctx context.Context, args []string) error {
				return a.standIn(ctx, tool.Search{Dialect: d, Program: a.linkName, Env: os.Environ()}, args)
			}
		},
	}
}

// asLink returns the arguments that the program acts on. If it was started by a
// link that is named after a real tool, they are that tool's.
func (a *app) asLink(argv []string) []string {
	d, isLink := tool.ParseName(argv[0])
	if !isLink {
		return argv[1:]
	}
	name := filepath.Base(argv[0])
	if strings.TrimSuffix(strings.ToLower(name), ".exe") != d.String() {
		a.linkName = name // It has a version, so only a program of that name will do.
	}
	return append([]string{d.String()}, argv[1:]...)
}

// A toolStatus is the exit status of a real tool that has said what went wrong.
type toolStatus int

func (s toolStatus) Error() string { return fmt.Sprintf("the real tool exited with status %d", int(s)) }

// asToolStatus returns a [toolStatus] if the real tool's failure is all there is to report.
func asToolStatus(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return toolStatus(exit.ExitCode())
	}
	return err
}

func (a *app) standIn(ctx context.Context, search tool.Search, args []string) error {
	opts := tfdeps.StandInOptions{Dialect: search.Dialect, Program: search.Program, Args: args}
	if a.many() {
		return runOnRoots(ctx, a, opts, view[tfdeps.StandInResult]{
			warnings: standInWarnings,
			print:    a.printCaptured,
		}, nil, (*tfdeps.Client).StandInAll)
	}
	if a.json {
		return usageError{search.Dialect.String(), errors.New("without -recursive, -json goes after the tool's name")}
	}
	line := standin.ParseLine(search.Env, args)
	if line.Command == "" {
		return a.becomeTool(search, args)
	}
	err := a.standInOnce(ctx, opts)
	flags, _ := line.Flags(search.Env, search.Dialect) // With flags that cannot be read, there is no JSON.
	if err != nil && flags.JSON && !errors.As(err, new(toolStatus)) {
		a.printDiagnostic(search.Dialect, err)
	}
	return err
}

// becomeTool passes a command on untouched. It reads no settings, and prints nothing.
func (a *app) becomeTool(search tool.Search, args []string) error {
	dir, err := filepath.Abs(a.chdir)
	if err != nil {
		return err
	}
	found, err := search.Find(dir, args)
	if err != nil {
		return err
	}
	return asToolStatus(found.Become(tool.Call{Dir: dir, Args: args, MayNest: true}))
}

func (a *app) standInOnce(ctx context.Context, opts tfdeps.StandInOptions) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	toolRan := false
	warned := 0
	opts.Stdin, opts.Stdout, opts.Stderr = os.Stdin, os.Stdout, os.Stderr
	opts.BeforeTool = func(r *tfdeps.StandInResult) {
		toolRan = true
		warned = len(r.Warnings)
		a.report(a.stderr, r) // Standard output is the real tool's alone, since callers parse it.
	}
	result, err := client.StandIn(ctx, a.chdir, opts)
	if toolRan && err == nil {
		a.warn("", result.Warnings[warned:]) // These are about what the backend step did.
	}
	if toolRan {
		return asToolStatus(err)
	}
	if err == nil {
		a.report(a.stdout, result)
	}
	return err // An exit status in it is that of another program, such as a credentials helper.
}

// report shows tfdeps's own part of the work.
func (a *app) report(w io.Writer, r *tfdeps.StandInResult) {
	a.endProgress()
	if r.HandedOver != "" {
		fmt.Fprintf(a.stderr, "tfdeps: %s\n", standin.HandOverNotice(r.Dialect, r.HandedOver))
	}
	a.warn("", r.Warnings)
	if !a.quiet {
		a.printOurPart(w, r)
	}
}

func standInWarnings(r *tfdeps.StandInResult) []string {
	if r.HandedOver != "" {
		return append([]string{standin.HandOverNotice(r.Dialect, r.HandedOver)}, r.Warnings...)
	}
	return r.Warnings
}

func (a *app) printOurPart(w io.Writer, r *tfdeps.StandInResult) {
	switch {
	case r.Init != nil:
		printInstalled(w, r.Init)
	case r.Get != nil:
		printGet(w, r.Get)
	case r.Lock != nil:
		printLock(w, r.Lock, false)
	default:
		a.printMirrored(w, r.Mirrored)
	}
}

// printCaptured shows one of many roots. What differs between like roots, such as
// which one downloaded a package, is left out, so that they can be shown as one.
func (a *app) printCaptured(w io.Writer, r *tfdeps.StandInResult) {
	if r.Init != nil {
		fmt.Fprintln(w, initLine(r.Init))
	} else {
		a.printOurPart(w, r)
	}
	if output := strings.TrimSpace(r.Output); output != "" {
		fmt.Fprintln(w, output)
	}
}

// printDiagnostic reports a failure of tfdeps in the real tools' stream of JSON
// messages, one to a line, which the caller of "init -json" is reading.
func (a *app) printDiagnostic(d provider.Dialect, err error) {
	type diagnostic struct {
		Severity string `json:"severity"`
		Summary  string `json:"summary"`
		Detail   string `json:"detail"`
	}
	summary, detail, _ := strings.Cut(err.Error(), "\n")
	_ = printJSONWith(a, "", struct {
		Level      string     `json:"@level"`
		Message    string     `json:"@message"`
		Module     string     `json:"@module"`
		Timestamp  time.Time  `json:"@timestamp"`
		Diagnostic diagnostic `json:"diagnostic"`
		Type       string     `json:"type"`
	}{"error", "Error: " + summary, d.String() + ".ui", time.Now(), diagnostic{"error", summary, detail}, "diagnostic"})
}
