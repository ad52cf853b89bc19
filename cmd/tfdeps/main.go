// Command tfdeps does the dependency half of "terraform init" and "tofu init".
// It is flags and printing over package tfdeps. Run "tfdeps -help" for its use.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/mattn/go-isatty"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal the job cleans up. A second one ends the process.
	context.AfterFunc(ctx, stop)
	a := newApp(os.Stdout, os.Stderr)
	if isatty.IsTerminal(os.Stderr.Fd()) {
		a.interactive = isatty.IsTerminal(os.Stdin.Fd())
		if os.Getenv("TERM") != "dumb" {
			a.terminal = os.Stderr
		}
	}
	os.Exit(a.run(ctx, a.asLink(os.Args)))
}
