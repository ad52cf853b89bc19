package standin

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// Flags are what a command line asks for, in the real tool's meaning.
type Flags struct {
	// JSON says that the caller of init expects the real tool's stream of messages.
	JSON bool

	vars    []requirements.Var
	testDir string

	upgrade, readOnly, get bool
	pluginDirs             []string
	// otherState says that the state is not where the configuration alone would put it.
	otherState bool

	platforms                       []provider.Platform
	filesystemMirror, networkMirror string
	usePluginCache, useLock         bool
	// args are the providers to lock, or the mirror's folder.
	args []string
}

// Flags reads the command's flags, after those of TF_CLI_ARGS. An error means
// that tfdeps cannot tell what the real tool would do. It quotes no value, since
// any may be a secret.
func (l Line) Flags(environ []string, d provider.Dialect) (Flags, error) {
	var flags Flags
	if l.fromVariable {
		return flags, errors.New("its name comes from TF_CLI_ARGS")
	}
	extra, err := cliconfig.ExtraArgs(environ, strings.Fields(string(l.Command))...)
	if err != nil {
		return flags, err
	}
	f := flag.NewFlagSet("", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	flags.declare(f, l.Command, d)
	// The real tools take -no-color anywhere, even after the other arguments.
	args := lists.Without(slices.Concat(extra, l.commandArgs), []string{"-no-color"})
	if err := f.Parse(args); err != nil {
		return flags, withoutValue(err)
	}
	flags.args = f.Args()
	switch {
	case l.Command == Mirror && len(flags.args) != 1:
		return flags, errors.New("it needs one folder")
	case (l.Command == Init || l.Command == Get) && len(flags.args) > 0:
		return flags, errors.New("tfdeps knows of no argument to it")
	case l.Command == Init && slices.Contains(args, endOfFlags):
		// The backend step's own flag must come last.
		return flags, errors.New("tfdeps does not do " + endOfFlags)
	}
	return flags, nil
}

func withoutValue(err error) error {
	message := err.Error()
	if name, ok := strings.CutPrefix(message, "flag provided but not defined: "); ok {
		return fmt.Errorf("tfdeps does not do %s", name)
	}
	return errors.New("tfdeps cannot read the value of one of its flags")
}

// declare lists the flags that the dialect's tool has for a command. A flag that
// is not listed makes tfdeps hand the command over.
func (flags *Flags) declare(f *flag.FlagSet, command Command, d provider.Dialect) {
	f.Func("var", "", func(s string) error {
		name, value, ok := strings.Cut(s, "=")
		if !ok {
			return errors.New("it has no value")
		}
		flags.vars = append(flags.vars, requirements.Var{Name: name, Value: value})
		return nil
	})
	f.Func("var-file", "", nonEmpty(func(s string) { flags.vars = append(flags.vars, requirements.Var{File: s}) }))
	f.StringVar(&flags.testDir, "test-directory", "", "")
	// These change only how the real tool prints.
	ignoreBools(f, "no-color", "compact-warnings")
	if d == provider.Tofu {
		ignoreBools(f, "consolidate-warnings", "consolidate-errors", "concise")
		ignoreStrings(f, "deprecation")
	}

	switch command {
	case Init:
		flags.declareInit(f, d)
	case Get:
		f.BoolVar(&flags.upgrade, "update", false, "")
	case Lock:
		flags.declarePlatform(f)
		f.StringVar(&flags.filesystemMirror, "fs-mirror", "", "")
		f.StringVar(&flags.networkMirror, "net-mirror", "", "")
		f.BoolVar(&flags.usePluginCache, "enable-plugin-cache", false, "")
	case Mirror:
		flags.declarePlatform(f)
		f.BoolVar(&flags.useLock, "lock-file", true, "")
	}
}

func (flags *Flags) declareInit(f *flag.FlagSet, d provider.Dialect) {
	f.BoolVar(&flags.JSON, "json", false, "")
	f.BoolVar(&flags.upgrade, "upgrade", false, "")
	f.BoolVar(&flags.get, "get", true, "")
	f.Func("lockfile", "", func(mode string) error {
		flags.readOnly = mode == "readonly" // The real tools pass over any other mode.
		return nil
	})
	f.Func("plugin-dir", "", nonEmpty(func(dir string) { flags.pluginDirs = append(flags.pluginDirs, dir) }))
	f.Func("backend-config", "", func(string) error {
		flags.otherState = true
		return nil
	})
	// The backend step gets these, and they change nothing that is installed.
	ignoreBools(f, "backend", "cloud", "force-copy", "input", "lock", "reconfigure", "migrate-state", "ignore-remote-version")
	ignoreStrings(f, "lock-timeout", "target")
	if d == provider.Tofu {
		ignoreStrings(f, "exclude", "target-file", "exclude-file", "json-into")
	}
}

func (flags *Flags) declarePlatform(f *flag.FlagSet) {
	f.Func("platform", "", func(s string) error {
		p, err := provider.ParsePlatform(s)
		flags.platforms = append(flags.platforms, p)
		return err
	})
}

func nonEmpty(use func(string)) func(string) error {
	return func(s string) error {
		if s == "" {
			return errors.New("it is empty")
		}
		use(s)
		return nil
	}
}

func ignoreBools(f *flag.FlagSet, names ...string) {
	for _, name := range names {
		f.Bool(name, false, "")
	}
}

func ignoreStrings(f *flag.FlagSet, names ...string) {
	for _, name := range names {
		f.String(name, "", "")
	}
}
