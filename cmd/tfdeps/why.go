package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

func whyCommand() command {
	return command{
		name:    "why",
		args:    "ADDR [PATH...]",
		summary: "Show who asks for a provider or a module",
		help: `
Lists each module, file and line that asks for the provider, such as
hashicorp/aws, with the versions that it allows. ADDR may also be a module's
source, such as acme/net/aws or github.com/acme/net. It needs no init first.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.WhyOptions
			f.StringVar(&opts.StateFile, "state", "", "Read the state in `FILE` in place of the local one.")
			inputFlags(f, &opts.Inputs)
			a.recursiveFlag(f)
			a.offlineFlag(f)
			a.policyFlag(f)
			return func(ctx context.Context, args []string) error {
				if len(args) == 0 {
					return usageError{"why", errors.New("name one provider, such as hashicorp/aws, or a module")}
				}
				opts.Provider, a.named = args[0], args[1:]
				return runOnRoots(ctx, a, opts, view[tfdeps.WhyResult]{
					warnings: func(r *tfdeps.WhyResult) []string { return r.Warnings },
					print:    func(w io.Writer, r *tfdeps.WhyResult) { fmt.Fprintln(w, explainWhy(r)) },
					line:     explainWhy,
				}, (*tfdeps.Client).Why, (*tfdeps.Client).WhyAll)
			}
		},
	}
}

func explainModule(r *tfdeps.WhyResult) string {
	name := text.Line(strings.TrimPrefix(r.Module, string(r.Dialect.DefaultHost())+"/"))
	if len(r.Calls) == 0 {
		return name + " is not used"
	}
	lines := []string{name + " has " + text.Count(len(r.Calls), "call")}
	for _, c := range r.Calls {
		line := c.String()
		if c.Version != "" {
			line += ", at " + c.Version
		}
		lines = append(lines, text.Line(line))
	}
	return strings.Join(lines, "\n    ")
}

func explainWhy(r *tfdeps.WhyResult) string {
	if r.Module != "" {
		return explainModule(r)
	}
	s := r.Addr.Short(r.Dialect)
	switch unneeded := len(r.Requirements) == 0; {
	case unneeded && r.Locked.IsZero():
		return s + " is not used"
	case unneeded:
		return fmt.Sprintf("%s is locked at %s, but nothing asks for it", s, r.Locked)
	case r.Locked.IsZero():
		s += " is not locked"
	default:
		s += " is locked at " + r.Locked.String()
	}
	if !r.Constraints.IsZero() {
		s += fmt.Sprintf(", and must be %s", r.Constraints)
	}
	lines := []string{s}
	for _, req := range r.Requirements {
		lines = append(lines, text.Line(req.String()))
	}
	return strings.Join(lines, "\n    ")
}
