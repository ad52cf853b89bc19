package lock

import (
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
)

// request says what the installer is to lock for a root, and applies the policies to that.
func (e Engine) request(r root.Root, tree *config.Tree) (install.Request, error) {
	req := install.Request{
		Requirements:  tree.Requirements(),
		Lock:          r.Lock,
		Upgrade:       e.Upgrade,
		KeepUnused:    tree.Empty,
		Partial:       r.Partial,
		Platforms:     slices.Concat(r.Team.Platforms, e.Platforms),
		KeepPlatforms: len(r.Team.Platforms) == 0,
	}
	if tree.Empty && r.Lock == nil {
		if e.DryRun {
			return req, fmt.Errorf("%s has neither a configuration nor a lock file to check; "+
				"name the folder of a root module", r.Dir)
		}
		r.WarnEmpty("there is nothing to lock")
	}
	needed := req.Requirements.Addrs()
	if tree.Empty {
		needed = r.Lock.Addrs()
	}
	if e.Modules && r.Partial {
		r.Warnings.Add("Only the calls in the folder's own files are locked. " + root.PartialNotice +
			` For a unit, run "terragrunt exec --in-download-dir -- tfdeps lock -modules".`)
	}
	if unused := lists.Without(r.Lock.Addrs(), needed); len(unused) > 0 && !r.Partial {
		r.Warnings.Addf("The configuration does not need %s. Locking keeps such entries; "+
			"installing removes those that the state does not need either.", text.Join(unused))
	}

	only, err := e.Named.Parse(e.Providers, r.Dialect, req)
	if err != nil {
		return req, err
	}
	req.UpgradeOnly, err = e.Named.Parse(e.UpgradeOnly, r.Dialect, req)
	if err != nil {
		return req, err
	}
	switch {
	case len(e.Providers) > 0:
		req.Skip = lists.Without(needed, slices.Concat(only, req.UpgradeOnly))
	case e.upgradesSome():
		req.Skip = lists.Without(r.Lock.Addrs(), req.UpgradeOnly)
	}
	warnOfSkippedConflicts(r, req)
	return req, r.CheckPolicy(lists.Without(needed, req.Skip))
}

// warnOfSkippedConflicts names the entries that are left alone although the
// configuration no longer allows their versions.
func warnOfSkippedConflicts(r root.Root, req install.Request) {
	asked := versions.ByProvider(req.Requirements)
	for _, addr := range req.Skip {
		version := r.LockedVersion(addr)
		if !version.IsZero() && !versions.MayStay(addr, version, asked[addr]) {
			r.Warnings.Addf("%s is left at %s, which the configuration does not allow. "+
				"Upgrade it too, or installing will fail.", addr, version)
		}
	}
}
