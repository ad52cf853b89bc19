package standin

import (
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
)

// A Command is one of the real tools' commands that tfdeps does itself.
type Command string

// The commands. The zero value stands for all others.
const (
	Init   Command = "init"
	Get    Command = "get"
	Lock   Command = "providers lock"
	Mirror Command = "providers mirror"
)

// A Line is a command line of the real tool.
type Line struct {
	// Args are all the arguments, as they were given.
	Args []string
	// Chdir is the value of -chdir, if there is one.
	Chdir string
	// Command is empty if the line is for the real tool alone.
	Command Command

	commandArgs []string
	// fromVariable says that a word of the command comes from TF_CLI_ARGS.
	fromVariable bool
}

// endOfFlags is the argument after which nothing is a flag.
const endOfFlags = "--"

// isInformational reports whether the real tools would print their help or their
// version, and do nothing else.
func isInformational(args []string) bool {
	afterFlags := false
	for _, arg := range args {
		switch arg {
		case endOfFlags:
			afterFlags = true
		case "-v", "-version", "--version":
			return true
		case "-h", "-help", "--help":
			if !afterFlags {
				return true
			}
		}
	}
	return false
}

// ParseLine finds the command. It reads no file, and is all that runs before
// other commands go to the real tool.
func ParseLine(environ, args []string) Line {
	line := Line{Args: args}
	if isInformational(args) {
		return line
	}
	rest := args
	if len(rest) > 0 {
		if dir, ok := strings.CutPrefix(rest[0], "-chdir="); ok && dir != "" {
			line.Chdir = dir
			rest = rest[1:]
		}
	}
	line.Command, line.commandArgs = cutCommand(rest)
	if line.Command == "" {
		line.Command, _ = cutCommand(withVariables(environ, rest))
		line.fromVariable = line.Command != ""
	}
	return line
}

// cutCommand returns the command of ours that args begin with, if any, and the rest.
func cutCommand(args []string) (Command, []string) {
	args = withoutLeadingEmpty(args)
	for _, command := range []Command{Init, Get, Lock, Mirror} {
		words := strings.Fields(string(command))
		if len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return command, args[len(words):]
		}
	}
	return "", nil
}

// withoutLeadingEmpty drops the empty arguments that the real tools pass over before the command.
func withoutLeadingEmpty(args []string) []string {
	for len(args) > 0 && args[0] == "" {
		args = args[1:]
	}
	return args
}

// withVariables adds the words of TF_CLI_ARGS where the real tools do: after the
// command, or first if there is none. They can so become part of the command.
func withVariables(environ, args []string) []string {
	args = withoutLeadingEmpty(args)
	command := ""
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		command, args = args[0], args[1:]
	}
	extra, _ := cliconfig.ExtraArgs(environ, command) // The real tool stops at such a fault.
	return slices.Concat([]string{command}, extra, args)
}
