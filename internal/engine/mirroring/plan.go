// Package mirroring works out which packages root modules need in a mirror, and
// writes them to a folder or to OCI repositories.
package mirroring

import (
	"context"
	"fmt"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.MirrorOptions describes the options.
type Engine struct {
	Pool   *wiring.Pool
	Loader config.Loader

	Platforms         []provider.Platform
	IgnoreLock        bool
	ConfiguredSources bool
	// ModulesTo is the folder to mirror modules to, or empty.
	ModulesTo string
}

// A Plan says which packages one root module needs.
type Plan struct {
	Root  root.Root
	Wants []mirror.Want
	// Modules are in the mirror already, since they had to be fetched to be read.
	Modules []modules.MirroredPackage

	installer *install.Installer
}

// Plan chooses one root's packages.
func (e Engine) Plan(ctx context.Context, r root.Root) (*Plan, error) {
	if !e.IgnoreLock {
		if err := r.CheckLock(); err != nil {
			return nil, err
		}
	}
	tree, mirrored, err := e.load(ctx, r, e.IgnoreLock)
	if err != nil {
		return nil, err
	}
	if tree.Empty && (r.Lock == nil || e.IgnoreLock) && len(mirrored) == 0 {
		r.WarnEmpty("there is nothing to mirror")
	}
	req, err := e.request(r, tree)
	if err != nil {
		return nil, err
	}
	via := wiring.Route{Configured: e.ConfiguredSources, Evidence: true}
	installer, err := e.Pool.Installer(ctx, r.Settings, via, r.Warnings)
	if err != nil {
		return nil, err
	}
	selections, err := installer.Select(ctx, req)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Root: r, Modules: mirrored, installer: installer}
	platforms := e.platforms(r.Settings)
	lockHasEntries := len(req.Lock.Addrs()) > 0
	var unlocked []provider.Addr
	for _, s := range selections {
		if lockHasEntries && s.Previous.IsZero() {
			unlocked = append(unlocked, s.Addr)
		}
		r.Warnings.Add(s.Warnings...)
		for _, p := range platforms {
			plan.Wants = append(plan.Wants, mirror.Want{Ref: s.Ref(p), Locked: s.Locked})
		}
	}
	if len(unlocked) > 0 {
		return nil, fmt.Errorf("%s has no entry for %s, which the configuration needs; lock it first, "+
			"so that the mirror has the version that will be used", lockfile.Name, text.Join(unlocked))
	}
	return plan, nil
}

func (e Engine) platforms(s root.Settings) []provider.Platform {
	switch {
	case len(e.Platforms) > 0:
		return lists.Sorted(e.Platforms)
	case len(s.Team.Platforms) > 0:
		return s.Team.Platforms
	}
	return []provider.Platform{s.Platform}
}

func (e Engine) request(r root.Root, tree *config.Tree) (install.Request, error) {
	var req install.Request
	if !e.IgnoreLock {
		req.Lock = r.Lock
	}
	req.Partial = r.Partial
	if !tree.Empty {
		req.Requirements = tree.Requirements()
		return req, r.CheckPolicy(req.Requirements.Addrs())
	}
	// With no configuration, the lock says what to mirror.
	req.KeepUnused = true
	return req, r.CheckPolicy(req.Lock.Addrs())
}

// lockedReleases returns the releases that a mirror must keep for a root.
func lockedReleases(r root.Root) []mirror.Release {
	var releases []mirror.Release
	for _, addr := range r.Lock.Addrs() {
		version := r.LockedVersion(addr)
		releases = append(releases, mirror.Release{Addr: addr, Version: version})
		if r.Dialect == provider.Tofu && addr.Host == provider.Terraform.DefaultHost() {
			addr.Host = r.Dialect.DefaultHost() // tofu may carry the entry over to its own registry.
			releases = append(releases, mirror.Release{Addr: addr, Version: version})
		}
	}
	return releases
}
