package standin

import (
	"slices"
	"strings"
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
}

// informational are the arguments that make the real tools print something and
// do nothing else, wherever they stand.
var informational = []string{"-h", "-help", "--help", "-v", "-version", "--version"}

// ParseLine finds the command. It reads nothing, and is all that runs before
// other commands go to the real tool.
func ParseLine(args []string) Line {
	line := Line{Args: args}
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(informational, arg) }) {
		return line
	}
	rest := args
	if len(rest) > 0 {
		if dir, ok := strings.CutPrefix(rest[0], "-chdir="); ok && dir != "" {
			line.Chdir = dir
			rest = rest[1:]
		}
	}
	// The real tools pass over empty arguments before the command.
	for len(rest) > 0 && rest[0] == "" {
		rest = rest[1:]
	}
	for _, command := range []Command{Init, Get, Lock, Mirror} {
		words := strings.Fields(string(command))
		if len(rest) >= len(words) && slices.Equal(rest[:len(words)], words) {
			line.Command = command
			line.commandArgs = rest[len(words):]
		}
	}
	return line
}
