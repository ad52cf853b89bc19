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
	args, err = a.takeEarlyPaths(top, args)
	if err != nil {
		return usageError{"", flagError(top, err)}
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
		err = a.checkArgs(cmd, args)
	}
	if err != nil {
		return usageError{cmd.name, flagError(f, err)}
	}
	if cmd.args == onlyPaths {
		a.named = args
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

// takeEarlyPaths takes the folders and files that come before the word terraform or
// tofu, with any flags among them, and returns the rest. If they lead to no such
// word, it takes nothing, and the first is then an unknown command.
func (a *app) takeEarlyPaths(top *flag.FlagSet, args []string) ([]string, error) {
	isTool := func(word string) bool { return word == provider.Terraform.String() || word == provider.Tofu.String() }
	if _, _, err := findCommand(args); err == nil || !slices.ContainsFunc(args, isTool) {
		return args, nil
	}
	var paths []string
	rest := args
	for len(rest) > 0 && !isTool(rest[0]) {
		paths = append(paths, rest[0])
		if err := top.Parse(rest[1:]); err != nil {
			return nil, err
		}
		rest = top.Args()
	}
	if len(rest) == 0 || !a.exists(paths[0]) {
		return args, nil
	}
	a.named = paths
	return rest, nil
}

func (a *app) checkArgs(cmd command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.args == onlyPaths && slices.Contains(args, "") {
		return errors.New("an argument is empty; name a folder or a file")
	}
	if cmd.name == "providers" && !a.exists(args[0]) {
		if nearest := text.Nearest(args[0], []string{"lock", "mirror", "schema"}); nearest != "" {
			return fmt.Errorf("unknown command %q; did you mean %q?", "providers "+args[0], "providers "+nearest)
		}
	}
	if cmd.args == "" {
		return fmt.Errorf("unexpected argument %q; to work in another folder, use -chdir", args[0])
	}
	return nil
}
