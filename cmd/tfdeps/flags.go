package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func newFlagSet() *flag.FlagSet {
	f := flag.NewFlagSet("tfdeps", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	return f
}

// parseAnywhere accepts flags after arguments too, and returns the arguments.
func parseAnywhere(f *flag.FlagSet, args []string) (plain []string, err error) {
	for {
		if err := f.Parse(args); err != nil {
			return nil, err
		}
		rest := f.Args()
		used := len(args) - len(rest)
		endedByDashes := used > 0 && args[used-1] == "--"
		if len(rest) == 0 || endedByDashes {
			return append(plain, rest...), nil
		}
		plain = append(plain, rest[0])
		args = rest[1:]
	}
}

// flagError adds the nearest flag to the report of an unknown one.
func flagError(f *flag.FlagSet, err error) error {
	if strings.HasSuffix(err.Error(), errVarSyntax.Error()) {
		return errVarSyntax // without the value, which may be a secret
	}
	name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !ok {
		return err
	}
	var names []string
	f.VisitAll(func(fl *flag.Flag) { names = append(names, fl.Name) })
	if nearest := text.Nearest(name, names); nearest != "" {
		return fmt.Errorf("unknown flag -%s; did you mean -%s?", name, nearest)
	}
	return fmt.Errorf("unknown flag -%s", name)
}

func isBool(fl *flag.Flag) bool {
	b, ok := fl.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

// globalFlags may come before or after the command.
func (a *app) globalFlags(f *flag.FlagSet) {
	f.StringVar(&a.chdir, "chdir", a.chdir, "Work in `DIR`. Other relative paths on the command line start there.")
	parsedFlag(f, &a.options.Dialect, provider.ParseDialect, "dialect",
		"Follow `TOOL`: terraform or tofu. The default comes from TFDEPS_DIALECT, .tfdeps.hcl, the lock file's "+
			"header, a version manager's files or .tofu files, and is otherwise terraform.")
	f.BoolVar(&a.json, "json", a.json, "Print the result, or the error, as one JSON document.")
	f.BoolVar(&a.verbose, "verbose", a.verbose, "Show each of many root modules, and log each request to standard error.")
	f.BoolVar(&a.quiet, "quiet", a.quiet, "Print no progress, and no report of success. Warnings, findings and answers stay.")
	f.BoolFunc("input", "With -input=false, git and ssh may not prompt on the terminal.", func(s string) error {
		ask, err := strconv.ParseBool(s)
		a.interactive = a.interactive && ask
		return err
	})
	// These change only how the real tools print.
	for _, name := range []string{
		"no-color", "concise", "compact-warnings", "consolidate-warnings", "consolidate-errors",
	} {
		f.Bool(name, false, "")
	}
	f.String("deprecation", "", "")
}

func (a *app) jsonIntoFlag(f *flag.FlagSet) {
	f.StringVar(&a.jsonInto, "json-into", "", "Write what -json would print to `FILE`, and print as usual.")
}

func (a *app) offlineFlag(f *flag.FlagSet) {
	f.BoolVar(&a.options.Offline, "offline", false, "Make no request, and say what is missing.")
}

func (a *app) policyFlag(f *flag.FlagSet) {
	listFlag(f, &a.options.PolicyFiles, "policy",
		"Enforce the policy in `FILE` too, as TFDEPS_POLICY does. Repeatable.")
}

// parsedFlag declares a flag whose text parse turns into a value.
func parsedFlag[T any](f *flag.FlagSet, value *T, parse func(string) (T, error), name, usage string) {
	f.Func(name, usage, func(s string) (err error) {
		*value, err = parse(s)
		return err
	})
}

func parsePositive(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number from 1 up")
	}
	return n, nil
}

func listFlag(f *flag.FlagSet, list *[]string, name, usage string) {
	f.Func(name, usage, func(s string) error {
		if s == "" { // An unset variable must not turn a policy or a mirror off.
			return errors.New("it is empty; name a file or folder, or leave the flag out")
		}
		*list = append(*list, s)
		return nil
	})
}

func platformFlag(f *flag.FlagSet, platforms *[]provider.Platform, usage string) {
	f.Func("platform", usage+" Repeatable.", func(s string) error {
		p, err := provider.ParsePlatform(s)
		*platforms = append(*platforms, p)
		return err
	})
}

var errVarSyntax = errors.New("write -var as NAME=VALUE")

// inputFlags are those of every command that reads a configuration.
func inputFlags(f *flag.FlagSet, inputs *tfdeps.Inputs) {
	f.Func("var", "Set a variable that a module's source uses, as `NAME=VALUE`. Repeatable.", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok || name == "" {
			return errVarSyntax
		}
		inputs.Vars = append(inputs.Vars, requirements.Var{Name: name, Value: value})
		return nil
	})
	f.Func("var-file",
		"Read such variables from `FILE`, relative to each root module. Repeatable.",
		func(s string) error {
			if s == "" {
				return errors.New("name a file")
			}
			inputs.Vars = append(inputs.Vars, requirements.Var{File: s})
			return nil
		})
	f.StringVar(&inputs.TestDir, "test-directory", "", "Look for test files in `DIR` in place of \"tests\".")
}

// upgradeFlag reads -upgrade, -upgrade=false and -upgrade=ADDR.
func upgradeFlag(f *flag.FlagSet, all *bool, only *[]string, usage string) {
	usage += " With -upgrade=ADDR, which is repeatable, only that provider moves and every other entry keeps its bytes."
	f.BoolFunc("upgrade", usage, func(s string) error {
		if on, err := strconv.ParseBool(s); err == nil {
			*all = on
			return nil
		}
		*only = append(*only, s)
		_, err := provider.ParseAddr(s, provider.Terraform)
		return err
	})
}
