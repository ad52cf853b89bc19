package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

func initCommand() command {
	return command{
		name:     "init",
		realName: "init",
		args:     onlyPaths,
		summary:  "Install modules and providers, and write the lock file",
		help: `
Installs the modules and providers that the configuration needs, and writes
.terraform.lock.hcl, as "terraform init" and "tofu init" do. It leaves backends
alone. To set one up too, run "tfdeps terraform init" or "tfdeps tofu init".`,
		setup: setupInit,
	}
}

func setupInit(a *app, f *flag.FlagSet) action {
	var opts tfdeps.InitOptions
	upgradeFlag(f, &opts.Upgrade, &opts.UpgradeOnly, "Choose the newest allowed version of every provider and module.")
	parsedFlag(f, &opts.ReadOnly, parseLockMode, "lockfile",
		"With the `MODE` readonly, write no lock file, and fail if one does not fit the configuration.")
	platformFlag(f, &opts.Platforms, "Record the hashes of `OS_ARCH` too, beside the platforms of .tfdeps.hcl.")
	listFlag(f, &opts.PluginDirs, "plugin-dir",
		"Take providers from the mirror in `DIR`, and from nowhere else. Repeatable.")
	get := f.Bool("get", true, "With -get=false, install no modules.")
	f.StringVar(&opts.StateFile, "state", "",
		"Also install the providers of the state in `FILE`, such as the output of \"terraform state pull\".")
	f.BoolVar(&opts.Prune, "prune", false,
		"Remove the lock entries that the configuration does not need, though a remote state might.")
	parsedFlag(f, &a.options.Link, install.ParseLinkMode, "link",
		"Give the working directory its files by `MODE`: auto, clone, hardlink, copy or symlink.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.jsonIntoFlag(f)
	a.policyFlag(f)
	for _, name := range []string{
		"backend", "cloud", "force-copy", "lock", "reconfigure", "migrate-state", "ignore-remote-version",
		"create-default-workspace",
	} {
		f.Bool(name, false, "")
	}
	// The real tools install the same whatever resources are targeted.
	for _, name := range []string{"backend-config", "lock-timeout", "target", "target-file", "exclude-file"} {
		f.String(name, "", "")
	}

	return func(ctx context.Context, _ []string) error {
		opts.SkipModules = !*get
		if !a.recursive {
			a.options.Selection.Exclude = slices.DeleteFunc(a.options.Selection.Exclude, a.isResourceAddress)
		}
		if a.many() {
			opts.PluginDirs = a.paths(opts.PluginDirs)
		}
		err := runOnRoots(ctx, a, opts, view[tfdeps.InitResult]{
			warnings: func(r *tfdeps.InitResult) []string { return r.Warnings },
			print:    printInit,
			line:     initLine,
			facts:    initFacts,
		}, (*tfdeps.Client).Init, (*tfdeps.Client).InitAll)
		if opts.SkipModules && !a.options.Offline && errors.Is(err, provider.ErrOffline) {
			return fmt.Errorf("%w\nWith -get=false, modules are treated as if offline; "+
				"leave it out, or run \"tfdeps get\" first", err)
		}
		return err
	}
}

// isResourceAddress reports whether the value of -exclude has tofu's meaning, such as
// module.a or aws_vpc.b[0], and is not a pattern for folders.
func (a *app) isResourceAddress(s string) bool {
	head, _, _ := strings.Cut(s, "[")
	return strings.Index(head, ".") > 0 && !strings.ContainsAny(head, `/\*?`) && !a.exists(s)
}

func parseLockMode(mode string) (readOnly bool, err error) {
	if mode != "" && mode != "readonly" {
		return false, errors.New("the only mode is readonly")
	}
	return mode == "readonly", nil
}

func initLine(r *tfdeps.InitResult) string {
	line := text.Count(len(r.Providers), "provider") + ", " + text.Count(len(r.Modules), "module")
	if r.LockChanged || r.ModuleLockChanged {
		line += ", lock written"
	}
	return line
}

func initFacts(r *tfdeps.InitResult) []fact {
	facts := []fact{{text: "ready"}}
	if r.LockChanged || r.ModuleLockChanged {
		facts[0].text += ", lock written"
	}
	for _, p := range r.Providers {
		if previously(p) != "" {
			facts = append(facts, fact{text: fmt.Sprintf("%s %s → %s", p.Addr.Short(r.Dialect), p.Previous, p.Version)})
		}
	}
	for _, addr := range r.Removed {
		facts = append(facts, fact{text: addr.Short(r.Dialect) + " is no longer needed"})
	}
	return facts
}

func printInstalled(w io.Writer, r *tfdeps.InitResult) {
	printModules(w, r.Modules)
	for _, p := range r.Providers {
		here := p.Platforms[0]
		fmt.Fprintf(w, "- %s %s%s: %s\n", p.Addr.Short(r.Dialect), p.Version, previously(p), describePackage(here, "installed"))
		for _, other := range p.Platforms[1:] {
			if len(other.Added) > 0 {
				fmt.Fprintf(w, "    %s: recorded\n", other.Platform)
			}
		}
	}
	for _, addr := range r.Removed {
		fmt.Fprintf(w, "- %s: no longer needed\n", addr.Short(r.Dialect))
	}
}

func printInit(w io.Writer, r *tfdeps.InitResult) {
	printInstalled(w, r)
	if len(r.Kept) > 0 {
		fmt.Fprintf(w, "Kept %s for the state's sake. "+
			"To drop what is not needed, give -state=FILE, or -prune if the state needs none.\n", text.Count(len(r.Kept), "provider"))
	}
	if r.ModuleLockChanged {
		fmt.Fprintf(w, "Wrote %s.\n", lockfile.ModulesName)
	}
	if r.LockChanged {
		fmt.Fprintf(w, "Wrote %s; keep it in version control.\n", lockfile.Name)
	}
	fmt.Fprintf(w, "Ready for %s: %s, %s.\n", r.Dialect,
		text.Count(len(r.Providers), "provider"), text.Count(len(r.Modules), "module"))
}

func previously(p install.Provider) string {
	if p.Previous.IsZero() || p.Previous == p.Version {
		return ""
	}
	return fmt.Sprintf(" (was %s)", p.Previous)
}

// describePackage says where a package came from and who signed it.
func describePackage(p install.PlatformResult, verb string) string {
	var s string
	switch p.From {
	case install.FromSlot:
		s = "already " + verb
	case install.FromCache:
		s = verb + " from the store"
	case install.FromPluginCache:
		s = verb + " from the plugin cache"
	default:
		s = verb + " from " + text.Line(p.Origin)
	}
	switch {
	case p.Unverified:
		s += " (unverified)"
	case p.Signer.Tier != "":
		s += fmt.Sprintf(" (%s)", p.Signer)
	}
	return s
}

func printModules(w io.Writer, all []modules.Module) {
	for _, m := range all {
		source := m.Source
		if m.Version != "" {
			source += " " + m.Version
		}
		if m.Fetched {
			fmt.Fprintf(w, "- module %s: installed %s\n", text.Line(m.Key), text.Line(source))
		}
	}
}
