package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// dispatch finds the command, parses its flags and runs it.
func (a *app) dispatch(ctx context.Context, args []string) error {
	top := newFlagSet()
	a.globalFlags(top)
	early := earlyFlags(top)
	version := top.Bool("version", false, "")
	top.BoolVar(version, "v", false, "")
	err := top.Parse(args)
	args = top.Args()
	switch {
	case errors.Is(err, flag.ErrHelp):
		return a.help(args)
	case err != nil:
		return usageError{"", flagError(top, err)}
	case *version:
		args = []string{"version"}
	case len(args) == 0:
		a.printOverview(a.stderr)
		return usageError{"", errors.New("name a command")}
	case args[0] == "help":
		return a.help(args[1:])
	case len(args) == 2 && len(commandsOf(args[0])) > 0 && slices.Contains([]string{"-h", "-help", "--help"}, args[1]):
		return a.help(args[:1])
	}
	cmd, args, err := findCommand(args)
	if err != nil {
		return err
	}
	if cmd.realName != "" {
		extra, err := cliconfig.ExtraArgs(os.Environ(), strings.Fields(cmd.realName)...)
		if err != nil {
			return err
		}
		args = slices.Concat(extra, args)
	}

	f := newFlagSet()
	act := cmd.setup(a, f)
	a.globalFlags(f)
	err = f.Parse(*early)
	if err == nil && !cmd.verbatim {
		args, err = parseAnywhere(f, args)
	}
	if errors.Is(err, flag.ErrHelp) {
		a.printHelp(cmd)
		return nil
	}
	if err == nil {
		err = checkArgs(cmd, args)
	}
	if err != nil {
		return usageError{cmd.name, flagError(f, err)}
	}
	a.answers = cmd.answers
	return a.quietly(func() error { return act(ctx, args) })
}

// earlyFlags lets the flags that several commands share come before the command
// too, which is their only place with the stand-in. It returns those that were
// given, for the command to parse.
func earlyFlags(top *flag.FlagSet) *[]string {
	shared := newFlagSet()
	standInCommand(provider.Terraform).setup(newApp(io.Discard, io.Discard), shared)
	var given []string
	shared.VisitAll(func(fl *flag.Flag) {
		note := func(value string) error {
			given = append(given, "-"+fl.Name+"="+value)
			return nil
		}
		if isBool(fl) {
			top.BoolFunc(fl.Name, "", note)
		} else {
			top.Func(fl.Name, "", note)
		}
	})
	return &given
}

func checkArgs(cmd command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.name == "providers" {
		if nearest := text.Nearest(args[0], []string{"lock", "mirror", "schema"}); nearest != "" {
			return fmt.Errorf("unknown command %q; did you mean %q?", "providers "+args[0], "providers "+nearest)
		}
	}
	if cmd.args == "" {
		return fmt.Errorf("unexpected argument %q; to work in another folder, use -chdir", args[0])
	}
	return nil
}
