package initialise

import (
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// request says what the installer is to do for a root, and applies the policies to that.
func (e Engine) request(r root.Root, tree *config.Tree) (install.Request, error) {
	inState, stateKnown, err := tree.State(requirements.StateOptions{File: e.StateFile})
	if err != nil {
		return install.Request{}, err
	}
	configured := tree.Requirements()
	req := install.Request{
		Requirements: slices.Concat(configured, inState),
		Lock:         r.Lock,
		Upgrade:      e.Upgrade,
		ReadOnly:     e.ReadOnly,
		Platforms:    slices.Concat(r.Team.Platforms, e.Platforms),
		KeepUnused:   (!stateKnown || e.StateElsewhere) && !e.Prune && !r.Partial,
		Partial:      r.Partial,
		KeepOthers:   len(e.UpgradeOnly) > 0 && !e.Upgrade,
	}
	if e.Prune && r.Partial {
		r.Warnings.Add("No lock entry is pruned. " + root.PartialNotice)
	}
	req.UpgradeOnly, err = e.Named.Parse(e.UpgradeOnly, r.Dialect, req)
	if err != nil {
		return req, err
	}
	if err := r.CheckPolicy(req.Requirements.Addrs()); err != nil {
		return req, err
	}

	overridden := slices.SortedFunc(maps.Keys(r.CLI.DevOverrides), provider.Addr.Compare)
	for _, addr := range overridden {
		if e.BackendFollows {
			break // The real tool gives this warning itself.
		}
		r.Warnings.Addf("A development override is in effect: the real tools run %s from %s, "+
			"with no check of its version or hash.", addr, r.CLI.DevOverrides[addr])
	}
	if r.Dialect == provider.Terraform {
		// Unlike tofu, terraform installs an overridden provider only if the state needs it.
		req.Skip = lists.Without(overridden, inState.Addrs())
	}
	if r.Dialect == provider.Terraform && e.Upgrade && !e.UpgradeStateOnly {
		// Unlike tofu, terraform does not upgrade what it installs only for the state's sake.
		req.Upgrade = false
		req.UpgradeOnly = append(req.UpgradeOnly, lists.Without(configured.Addrs(), overridden)...)
	}
	return req, nil
}
