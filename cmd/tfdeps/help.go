package main

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func (a *app) help(args []string) error {
	if len(args) == 0 {
		a.printOverview(a.stdout)
		return nil
	}
	if group := commandsOf(args[0]); len(args) == 1 && len(group) > 0 {
		fmt.Fprintf(a.stdout, "Usage: tfdeps %s COMMAND [FLAGS]\n\n", args[0])
		printCommands(a.stdout, group)
		return nil
	}
	cmd, _, err := findCommand(args)
	if err == nil {
		a.printHelp(cmd)
	}
	return err
}

func (a *app) printOverview(w io.Writer) {
	fmt.Fprint(w, `Usage: tfdeps [-chdir=DIR] [-dialect=terraform|tofu] COMMAND [FLAGS] [ARGS]

tfdeps does the dependency half of "terraform init" and "tofu init": it finds
what a configuration needs, fetches and verifies it, and writes the same files.

`)
	printCommands(w, commands())
	a.printGlobalFlags(w)
	fmt.Fprint(w, `
Exit status: 0 fine, 1 error, 2 findings.
Run "tfdeps COMMAND -help" for a command's flags.
`)
}

func printCommands(w io.Writer, list []command) {
	fmt.Fprintln(w, "Commands:")
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, c := range list {
		fmt.Fprintf(table, "  %s\t%s\n", c.name, c.summary)
	}
	_ = table.Flush()
}

func (a *app) printHelp(cmd command) {
	usage := strings.TrimSpace("tfdeps " + cmd.name + " [FLAGS] " + cmd.args)
	fmt.Fprintf(a.stdout, "Usage: %s\n\n%s\n", usage, strings.TrimSpace(cmd.help))
	f := newFlagSet()
	cmd.setup(newApp(io.Discard, io.Discard), f)
	printFlags(a.stdout, "Flags:", f)
	a.printGlobalFlags(a.stdout)
}

func (a *app) printGlobalFlags(w io.Writer) {
	f := newFlagSet()
	newApp(io.Discard, io.Discard).globalFlags(f)
	printFlags(w, "Flags of every command:", f)
}

// printFlags lists the flags without a description last, as the ignored ones.
func printFlags(w io.Writer, title string, f *flag.FlagSet) {
	var described, ignored []string
	f.VisitAll(func(fl *flag.Flag) {
		value, usage := flag.UnquoteUsage(fl)
		if usage == "" {
			ignored = append(ignored, "-"+fl.Name)
			return
		}
		name := "-" + fl.Name
		if value != "" && !isBool(fl) {
			name += "=" + value
		}
		described = append(described, fmt.Sprintf("  %s\n      %s\n", name, wrap(usage, "      ")))
	})
	if len(described) > 0 {
		fmt.Fprintf(w, "\n%s\n%s", title, strings.Join(described, ""))
	}
	if len(ignored) > 0 {
		fmt.Fprintf(w, "  Accepted for the real tools' sake, and ignored:\n      %s\n", wrap(strings.Join(ignored, ", "), "      "))
	}
}

// wrap breaks s into lines that fit 80 columns after the indent.
func wrap(s, indent string) string {
	var b strings.Builder
	column := len(indent)
	for i, word := range strings.Fields(s) {
		if i > 0 && column+1+len(word) > 80 {
			b.WriteString("\n" + indent)
			column = len(indent)
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += len(word)
	}
	return b.String()
}
