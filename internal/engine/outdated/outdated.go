// Package outdated compares a root module's providers and modules with what their sources offer.
package outdated

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs.
type Engine struct {
	Pool   *wiring.Pool
	Loader config.Loader
}

// A Provider has the fields of tfdeps.ProviderVersions, which describes them.
type Provider struct {
	Addr     provider.Addr
	Locked   provider.Version
	Allowed  provider.Version
	Latest   provider.Version
	Outdated bool
	HeldBy   provider.Requirements
	Err      error
	Error    string
}

// Run looks up a root module's providers and its modules, both at once.
func (e Engine) Run(ctx context.Context, r root.Root) (providers []Provider, calls []Module, err error) {
	tree, err := e.Loader.LoadBesideLock(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		calls, err = e.lookUpModules(ctx, r, tree)
		return err
	})
	providers, err = e.lookUpProviders(ctx, r, tree)
	modulesErr := group.Wait()
	return providers, calls, cmp.Or(err, modulesErr, ctx.Err())
}

// lookUpProviders looks up every provider that a root module requires or has locked.
func (e Engine) lookUpProviders(ctx context.Context, r root.Root, tree *config.Tree) ([]Provider, error) {
	installer, err := e.Pool.Installer(ctx, r.Settings, wiring.Route{Configured: true}, r.Warnings)
	if err != nil {
		return nil, err
	}
	needs := tree.Requirements()
	if tree.Empty && !r.Partial {
		// With no configuration, the constraints noted in the lock are all there is to go by.
		for _, addr := range r.Lock.Addrs() {
			needs = append(needs, provider.Requirement{Addr: addr, Constraints: r.Lock.Providers[addr].Constraints})
		}
	}
	addrs := lists.Sorted(slices.Concat(needs.Addrs(), r.Lock.Addrs()))
	providers := make([]Provider, len(addrs))
	notices := make([][]string, len(addrs))
	asked := versions.ByProvider(needs)
	var group errgroup.Group
	group.SetLimit(listsAtOnce)
	for i, addr := range addrs {
		providers[i] = Provider{Addr: addr, Locked: r.LockedVersion(addr)}
		group.Go(func() error {
			notices[i] = providers[i].lookUp(ctx, r.Settings, installer, asked[addr])
			return nil
		})
	}
	_ = group.Wait() // The failures are in the results.
	r.Warnings.Add(slices.Concat(notices...)...)
	return providers, ctx.Err()
}

// lookUp fills in what the sources offer and no policy denies, and returns their notices.
func (p *Provider) lookUp(
	ctx context.Context, s root.Settings, in *install.Installer, asked provider.Requirements,
) (notices []string) {
	offered, err := in.Versions(ctx, p.Addr)
	if err != nil {
		p.Err, p.Error = err, err.Error()
		return nil
	}
	isDenied := func(v provider.Version) bool { return s.CheckDenied(p.Addr, v) != nil }
	list := &provider.VersionList{Versions: slices.DeleteFunc(slices.Clone(offered.Versions), isDenied)}
	if !p.Locked.IsZero() && isDenied(p.Locked) {
		notices = append(notices, s.CheckDenied(p.Addr, p.Locked).Error()+".")
	}
	p.Allowed, _ = versions.Choose(list, asked.Constraints(p.Addr))
	p.Latest, _ = versions.Choose(list, provider.Constraints{})
	if p.Allowed.Compare(p.Latest) > 0 {
		p.Latest = p.Allowed // It is a prerelease that the configuration asks for.
	}
	p.Outdated = !p.Locked.IsZero() && p.Latest.Compare(p.Locked) > 0
	for _, req := range asked {
		if !p.Latest.IsZero() && req.Constraints.Excludes(p.Latest) {
			p.HeldBy = append(p.HeldBy, req)
		}
	}
	for _, w := range offered.Warnings {
		notices = append(notices, p.Addr.String()+": "+text.Line(w))
	}
	return notices
}

// listsAtOnce bounds the connections that a root with very many providers causes.
const listsAtOnce = 32
