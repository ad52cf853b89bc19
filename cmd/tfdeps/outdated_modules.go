package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const unversioned = "names no version"

func moduleStatus(m tfdeps.ModuleVersions) string {
	switch {
	case errors.Is(m.Err, provider.ErrOffline):
		return "unknown while offline"
	case m.Err != nil:
		return "unknown"
	case m.Current == "" && m.Latest != "":
		return "at a commit with no release"
	case m.Current == "":
		return unversioned
	case m.Allowed == "":
		return "no version is allowed"
	case m.Upgradable:
		return canBeUpgraded
	case m.Outdated:
		return "held back"
	case m.Allowed != m.Current:
		return "an upgrade would go back"
	}
	return upToDate
}

// moduleName returns a source without its query, and without the default registry's host.
func moduleName(source string, dialect provider.Dialect) string {
	name, _, _ := strings.Cut(source, "?")
	return text.Line(strings.TrimPrefix(name, string(dialect.DefaultHost())+"/"))
}

// outdatedModuleFacts leaves the calls' names out, so that roots which use one module share a fact.
func outdatedModuleFacts(r *tfdeps.OutdatedResult) []fact {
	var facts []fact
	for _, m := range r.Modules {
		status := moduleStatus(m)
		if status == upToDate || status == unversioned {
			continue
		}
		s := strings.TrimSpace("module " + moduleName(m.Source, r.Dialect) + " " + m.Current)
		if status == canBeUpgraded {
			s += " → " + m.Allowed
		} else {
			s += ": " + status
		}
		if m.Latest != m.Allowed {
			s += fmt.Sprintf(" (the latest, %s, is not allowed)", m.Latest)
		}
		facts = append(facts, fact{text: text.Line(s)})
	}
	return facts
}

func printOutdatedModules(w io.Writer, r *tfdeps.OutdatedResult) {
	cell := func(s string) string { return cmp.Or(text.Line(s), "-") }
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODULE\tSOURCE\tCURRENT\tALLOWED\tLATEST\tSTATUS")
	for _, m := range r.Modules {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", cell(m.Key), moduleName(m.Source, r.Dialect),
			cell(m.Current), cell(m.Allowed), cell(m.Latest), moduleStatus(m))
	}
	_ = table.Flush()
	for _, m := range r.Modules {
		if m.Latest != m.Allowed {
			name := moduleName(m.Source, r.Dialect)
			fmt.Fprintf(w, "%s is held back from %s: %s\n", name, cell(m.Latest), cell(m.String()))
		}
	}
}
