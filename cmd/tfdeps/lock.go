package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

func lockCommand() command {
	return command{
		name:     "lock",
		realName: "providers lock",
		args:     "[ADDR...] [PATH...]",
		summary:  "Write the lock file, with hashes for several platforms",
		help: `
Writes .terraform.lock.hcl with the hashes of each platform, as "providers lock"
does, and installs nothing. It needs no init first. Addresses limit it to those
providers. A package that does not belong with the hashes already locked is
refused. In a folder with a lock and no configuration, it adds hashes for the
locked versions. To name a folder that looks like an address, begin it with "./".`,
		setup: setupLock,
	}
}

func setupLock(a *app, f *flag.FlagSet) action {
	var opts tfdeps.LockOptions
	platformFlag(f, &opts.Platforms,
		"Record the hashes of `OS_ARCH`, beside the platforms of .tfdeps.hcl. With none at all, this machine's.")
	upgradeFlag(f, &opts.Upgrade, &opts.UpgradeOnly,
		"Choose the newest allowed versions, and keep the platforms that the lock covered.")
	f.BoolVar(&opts.DryRun, "check", false, "Write nothing, and exit with 2 if what a lock records would change.")
	f.BoolVar(&opts.Modules, "modules", false,
		"Lock remote modules too, in .terraform.modules.lock.hcl. Once that exists it is always kept up.")
	f.StringVar(&opts.FilesystemMirror, "fs-mirror", "",
		"Take packages from the mirror in `DIR` in place of their registries.")
	f.StringVar(&opts.NetworkMirror, "net-mirror", "",
		"Take packages from the network mirror at `URL` in place of their registries.")
	f.StringVar(&opts.OCIMirror, "oci-mirror", "",
		"Take packages from the OCI repositories that `TEMPLATE` names, such as example.com/{namespace}/{type}.")
	f.BoolVar(&opts.ConfiguredSources, "configured-sources", false,
		"Follow provider_installation in place of the providers' registries.")
	f.BoolVar(&opts.UsePluginCache, "enable-plugin-cache", false,
		"Use and fill the plugin cache, if one is configured.")
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	a.offlineFlag(f)
	a.jsonIntoFlag(f)
	a.policyFlag(f)

	return func(ctx context.Context, args []string) error {
		var err error
		opts.Providers, a.named, err = a.splitProviders(ctx, args, opts.Inputs)
		if err != nil {
			return err
		}
		opts.FilesystemMirror = a.path(opts.FilesystemMirror)
		return runOnRoots(ctx, a, opts, view[tfdeps.LockResult]{
			warnings: func(r *tfdeps.LockResult) []string { return r.Warnings },
			print:    func(w io.Writer, r *tfdeps.LockResult) { printLock(w, r, opts.DryRun) },
			line: func(r *tfdeps.LockResult) string {
				lines := append([]string{lockState(r, opts.DryRun)}, lockChanges(r)...)
				return strings.Join(lines, "\n    ")
			},
			facts: func(r *tfdeps.LockResult) []fact {
				facts := []fact{{text: lockState(r, opts.DryRun)}}
				for _, change := range lockChanges(r) {
					facts = append(facts, fact{text: change})
				}
				return facts
			},
			verdict: func(r *tfdeps.LockResult) error {
				if opts.DryRun && r.Changed {
					return errFindings
				}
				return nil
			},
		}, (*tfdeps.Client).Lock, (*tfdeps.Client).LockAll)
	}
}

func printLock(w io.Writer, r *tfdeps.LockResult, check bool) {
	for _, p := range r.Providers {
		fmt.Fprintf(w, "- %s %s%s\n", p.Addr.Short(r.Dialect), p.Version, previously(p))
		for _, pl := range p.Platforms {
			fmt.Fprintf(w, "    %s: %s; %s\n", pl.Platform, additions(pl, check), describePackage(pl, "hashed"))
		}
	}
	fmt.Fprintf(w, "The %s.\n", lockState(r, check))
	if check && r.Changed {
		for _, change := range lockChanges(r) {
			fmt.Fprintf(w, "    %s\n", change)
		}
		fmt.Fprintln(w, "Run the same command without -check, and commit the result.")
		return
	}
	for _, change := range r.ModuleChanges {
		fmt.Fprintf(w, "    %s\n", change)
	}
}

func additions(p install.PlatformResult, check bool) string {
	verb := "added"
	if check {
		verb = "lacks"
	}
	h1, zh := len(p.Added.Only(hashes.H1)), len(p.Added.Only(hashes.ZH))
	switch {
	case h1+zh == 0:
		return "already recorded"
	case h1 == 0:
		return fmt.Sprintf("%s %d zh", verb, zh)
	case zh == 0:
		return fmt.Sprintf("%s %d h1", verb, h1)
	}
	return fmt.Sprintf("%s %d h1 and %d zh", verb, h1, zh)
}

func lockState(r *tfdeps.LockResult, check bool) string {
	switch {
	case !r.Changed:
		return "lock is up to date"
	case check:
		return "lock would change"
	}
	return "lock was updated"
}

// lockChanges words the changes that lock itself made, whose hashes it has checked.
func lockChanges(r *tfdeps.LockResult) []string {
	var lines []string
	for _, c := range r.Changes {
		if c.Kind == lockfile.HashesAdded {
			added := text.Count(len(c.AddedHashes), "more checksum")
			lines = append(lines, fmt.Sprintf("%s %s: %s", c.Addr, c.New.Version, added))
		} else {
			lines = append(lines, c.String())
		}
	}
	for _, c := range r.ModuleChanges {
		lines = append(lines, c.String())
	}
	return lines
}
