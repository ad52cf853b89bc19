package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
)

// Exit statuses.
const (
	exitOK       = 0
	exitError    = 1
	exitFindings = 2
)

// A command is one job of the program.
type command struct {
	name    string // one or two words
	args    string // how its arguments are written in the usage line
	summary string
	help    string
	// realName is what the real tools call it, if they have it. TF_CLI_ARGS then applies.
	realName string
	// answers is set by [answering].
	answers bool
	// verbatim says that all after the command's name is another program's command line.
	verbatim bool
	// setup declares the flags, and returns what to run once they are parsed.
	setup func(a *app, f *flag.FlagSet) action
}

type action func(ctx context.Context, args []string) error

// An app is one run of the program.
type app struct {
	stdout, stderr io.Writer // both escape control characters
	rawStdout      io.Writer
	terminal       *os.File // where progress bars go; nil if there is none
	interactive    bool
	linkName       string // the name that the program was started by, if that is a tool's with a version

	chdir     string
	json      bool
	jsonInto  string
	verbose   bool
	quiet     bool
	answers   bool // as the command says
	recursive bool
	named     []string       // the folders and files that choose root modules
	options   tfdeps.Options // set by flags

	chosen   tfdeps.RootsResult // what the job on many roots reported
	progress progress
	printed  bool // the JSON document
}

func newApp(stdout, stderr io.Writer) *app {
	return &app{stdout: safeWriter{stdout}, stderr: safeWriter{stderr}, rawStdout: stdout, chdir: "."}
}

func (a *app) run(ctx context.Context, args []string) int {
	err := a.dispatch(ctx, args)
	a.endProgress()
	if status, ok := errors.AsType[toolStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFindings):
		return exitFindings
	case ctx.Err() != nil:
		err = errInterrupted
	case errors.As(err, new(usageError)): // parsing may have stopped before the flag
		a.json = a.json || slices.Contains(args, "-json") || slices.Contains(args, "--json")
	}
	a.fail(err)
	return exitError
}

// client returns a Client with the options that the flags gave.
func (a *app) client() (*tfdeps.Client, error) {
	if info, err := os.Stat(a.chdir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("-chdir: %s is not a folder", a.chdir)
	}
	opts := a.options
	opts.Interactive = a.interactive
	opts.Selection.Dir = a.path(".")
	opts.Selection.Report = func(chosen *tfdeps.RootsResult) { a.chosen = *chosen }
	opts.PolicyFiles = a.paths(opts.PolicyFiles)
	if opts.Logger == nil {
		level := slog.LevelWarn
		if a.verbose {
			level = slog.LevelDebug
		}
		opts.Logger = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
	}
	opts.Fetchers = fetchers(opts.Logger)
	if !a.json && !a.quiet {
		opts.Progress = a.onEvent
	}
	return tfdeps.New(opts)
}

// path returns a path from the command line as an absolute one. As for the real
// tools, it starts at the folder of -chdir. A URL is left for the library to judge.
func (a *app) path(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	path = filepath.Join(a.chdir, path)
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func (a *app) paths(paths []string) []string {
	abs := make([]string, len(paths))
	for i, path := range paths {
		abs[i] = a.path(path)
	}
	return abs
}
