// Command bench measures tfdeps beside terraform and tofu. Run it in the
// checkout, on an otherwise idle machine:
//
//	TFDEPS_TOOLS=DIR go run ./internal/bench
//
// It packs real providers from conda-forge as signed releases for four
// platforms, serves them and five git repositories over a slowed loopback link,
// and runs each tool as a process. It checks what every run wrote, and prints
// Markdown tables of the figures and of the targets. The exit status is 1 if a
// run failed or gave a wrong result; a missed target only shows in the table.
//
// It needs git, and the first time strip and micromamba. rows.go and standin.go list the work.
//
// The growth section, -only=growth, needs none of those and takes about a minute.
// dimensions.go lists its work.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type options struct {
	toolsDir, prefix, work, tfdeps string
	only, tools                    []string
	small, packOnly                bool
	runs                           int
	budget                         time.Duration
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal(err)
	}
}

// dispatch also runs the two helper processes that the benchmark makes of itself.
func dispatch(ctx context.Context, args []string) error {
	switch {
	case len(args) > 2 && args[0] == superviseRole:
		return supervise(args[1], args[2:])
	case len(args) == 4 && args[0] == fileServerRole:
		return serveFiles(ctx, args[1], args[2], args[3])
	}
	opts, err := parseFlags(args)
	if err != nil {
		return err
	}
	return run(ctx, opts)
}

func parseFlags(args []string) (opts options, err error) {
	list := func(dst *[]string) func(string) error {
		return func(s string) error { *dst = strings.Split(s, ","); return nil }
	}
	opts.tools = []string{terraform, tofu, tfdeps}
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.StringVar(&opts.toolsDir, "tools-dir", os.Getenv("TFDEPS_TOOLS"),
		"`folder` with bin/terraform, bin/tofu and bin/terragrunt (default: TFDEPS_TOOLS)")
	f.StringVar(&opts.prefix, "providers", "",
		"conda `prefix` that has the providers (default: install them in the work folder)")
	f.StringVar(&opts.work, "work", filepath.Join(os.TempDir(), "tfdeps-bench"),
		"`folder` for scratch files, and for the archives that are kept between runs")
	f.StringVar(&opts.tfdeps, "tfdeps", "", "the `program` to measure (default: build ./cmd/tfdeps)")
	const onlyUsage = "`rows` to run, with those that they build on; a name also selects its family, as in \"init\": "
	f.Func("only", onlyUsage+strings.Join(slices.Concat(rowNames(), dimensionNames()), ","), list(&opts.only))
	f.Func("tools", "`tools` to run (default terraform,tofu,tfdeps)", list(&opts.tools))
	f.BoolVar(&opts.small, "small", false,
		"leave out the aws provider and shorten the load test, to debug the benchmark")
	f.BoolVar(&opts.packOnly, "pack", false, "pack the archives, and stop")
	f.IntVar(&opts.runs, "runs", 5, "the most runs of one row by one tool; the median time is reported")
	f.DurationVar(&opts.budget, "budget", 20*time.Second,
		"start no further run of a row once a tool has taken this long over it")
	if err := f.Parse(args); err != nil {
		return opts, err
	}
	if f.NArg() > 0 || opts.runs < 1 {
		return opts, errors.New("give only flags, and at least one run; see -help")
	}
	for _, path := range []*string{&opts.toolsDir, &opts.prefix, &opts.work, &opts.tfdeps} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return opts, err
			}
		}
	}
	return opts, nil
}

func run(ctx context.Context, opts options) (err error) {
	dimensions, others := selectDimensions(opts.only)
	selected, err := selectRows(others)
	if err != nil {
		return err
	}
	if len(opts.only) > 0 && len(others) == 0 {
		selected = nil
	}
	if opts.toolsDir == "" && len(selected) > 0 {
		log.Print("leaving out the rows in which tfdeps stands in for a real tool, since no folder of those is named")
		selected = slices.DeleteFunc(selected, func(r row) bool { return r.standsIn })
	}
	if err := os.MkdirAll(opts.work, 0o755); err != nil {
		return err
	}
	if opts.packOnly {
		_, err := releases(ctx, opts)
		return err
	}
	scratch, err := os.MkdirTemp(opts.work, "run-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if len(selected) > 0 {
		err = runRows(ctx, opts, scratch, selected)
		fmt.Println()
	}
	if len(dimensions) > 0 && slices.Contains(opts.tools, tfdeps) && ctx.Err() == nil {
		err = errors.Join(err, runGrowth(ctx, opts, scratch, dimensions))
	}
	return err
}

func runRows(ctx context.Context, opts options, scratch string, selected []row) error {
	b, err := newBench(ctx, opts, scratch)
	if err != nil {
		return err
	}
	defer b.registry.Close()
	defer b.backend.Close()

	all := results{}
	for _, r := range selected {
		all[r.name] = b.runRow(ctx, r, all)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	fmt.Print(b.describe(ctx), "\n", all.figures(selected), "\n", all.targets(selected))
	return all.failures(selected)
}
