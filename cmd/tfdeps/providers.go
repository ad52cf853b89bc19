package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func providersCommand() command {
	return command{
		name:     "providers",
		realName: "providers",
		args:     onlyPaths,
		summary:  "Show which modules need which providers",
		help: `
Prints the tree of modules with the providers that each one asks for, and those
of the state. It needs no init first, and writes nothing in the root module.
"providers lock" and "providers mirror" are other names for lock and mirror.`,
		setup: func(a *app, f *flag.FlagSet) action {
			var opts tfdeps.ProvidersOptions
			f.StringVar(&opts.StateFile, "state", "", "Read the state in `FILE` in place of the local one.")
			inputFlags(f, &opts.Inputs)
			a.recursiveFlag(f)
			a.offlineFlag(f)
			a.policyFlag(f)
			return func(ctx context.Context, _ []string) error {
				return runOnRoots(ctx, a, opts, view[tfdeps.ProvidersResult]{
					warnings: func(r *tfdeps.ProvidersResult) []string { return r.Warnings },
					print:    printProviders,
				}, (*tfdeps.Client).Providers, (*tfdeps.Client).ProvidersAll)
			}
		},
	}
}

func printProviders(w io.Writer, r *tfdeps.ProvidersResult) {
	fmt.Fprint(w, "\nProviders required by configuration:\n.\n")
	printTree(w, r.Root, "")
	fmt.Fprintln(w)
	if addrs := allAddrs(r.State); len(addrs) > 0 {
		fmt.Fprint(w, "Providers required by state:\n\n")
		for _, addr := range addrs {
			fmt.Fprintf(w, "    provider[%s]\n\n", addr)
		}
	}
}

func printTree(w io.Writer, m *requirements.Module, indent string) {
	addrs := allAddrs(m.Providers)
	left := len(addrs) + len(m.Children)
	branch := func(label string) (below string) {
		mark, below := "├── ", "│   "
		left--
		if left == 0 {
			mark, below = "└── ", "    "
		}
		fmt.Fprintln(w, indent+mark+label)
		return indent + below
	}
	asked := versions.ByProvider(m.Providers)
	for _, addr := range addrs {
		branch(strings.TrimSpace(fmt.Sprintf("provider[%s] %s", addr, asked[addr].Constraints(addr))))
	}
	for _, child := range m.Children {
		printTree(w, child, branch(text.Line(child.Name)))
	}
}

// allAddrs includes the built-in provider, as the real tools' tree does.
func allAddrs(reqs provider.Requirements) []provider.Addr {
	return lists.Sorted(lists.Map(reqs, func(r provider.Requirement) provider.Addr { return r.Addr }))
}
