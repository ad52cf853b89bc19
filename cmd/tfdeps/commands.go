package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// commands lists every command, in the order of the overview. A new command needs
// a file of its own and a place in this list.
func commands() []command {
	return []command{
		standInCommand(provider.Terraform), standInCommand(provider.Tofu), shimCommand(),
		initCommand(), getCommand(), lockCommand(), mirrorCommand(),
		answering(providersCommand()), answering(schemaCommand()), answering(whyCommand()),
		answering(rootsCommand()), answering(configCommand()), answering(hashCommand()),
		answering(listCommand()), answering(sbomCommand()),
		diffCommand(), auditCommand(), answering(outdatedCommand()), upgradeCommand(), migrateCommand(),
		answering(cacheInfoCommand()), cacheVerifyCommand(), cachePruneCommand(),
		serveCommand(), answering(completionCommand()), answering(versionCommand()),
	}
}

// answering marks a command that exists to print something, which -quiet must not hide.
func answering(cmd command) command {
	cmd.answers = true
	return cmd
}

// findCommand takes a command's name off the front of args.
func findCommand(args []string) (command, []string, error) {
	all := commands()
	for words := min(2, len(args)); words > 0; words-- {
		name := strings.Join(args[:words], " ")
		i := slices.IndexFunc(all, func(c command) bool { return c.name == name || c.realName == name })
		if i >= 0 && name != "" {
			return all[i], args[words:], nil
		}
	}
	if group := commandsOf(args[0]); len(group) > 0 {
		return command{}, nil, usageError{"", fmt.Errorf("choose one of: %s", strings.Join(namesOf(group), ", "))}
	}
	err := fmt.Errorf("unknown command %q", args[0])
	if nearest := text.Nearest(args[0], append(namesOf(all), "cache")); nearest != "" {
		err = fmt.Errorf("%w; did you mean %q?", err, nearest)
	}
	return command{}, nil, usageError{"", err}
}

// commandsOf returns the commands whose names are group and one more word. There
// are none if group is a command itself, as "providers" is.
func commandsOf(group string) []command {
	if slices.Contains(namesOf(commands()), group) {
		return nil
	}
	return slices.DeleteFunc(commands(), func(c command) bool { return !strings.HasPrefix(c.name, group+" ") })
}

func namesOf(list []command) (names []string) {
	for _, c := range list {
		names = append(names, c.name)
	}
	return names
}
