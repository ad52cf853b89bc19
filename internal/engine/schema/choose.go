package schema

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// chooseProviders returns the providers that the document covers, in its order.
// It applies the policies to them, and chooses their versions.
func (r *run) chooseProviders(ctx context.Context) ([]provider.Addr, error) {
	if err := r.root.CheckLock(); err != nil {
		return nil, err
	}
	tree, err := r.Loader.Load(ctx, r.root, config.Mode{})
	if err != nil {
		return nil, err
	}
	inState, stateKnown, err := tree.State(requirements.StateOptions{File: r.StateFile})
	if err != nil {
		return nil, err
	}
	needs := slices.Concat(outsideTests(tree.Root), inState)
	if !stateKnown || r.root.Partial {
		needs = append(needs, r.onlyLocked(tree)...)
	}
	if err := r.root.CheckPolicy(needs.Addrs()); err != nil {
		return nil, err
	}
	// A test file adds no provider, but its constraints count, as they do for init.
	if err := r.selectVersions(ctx, needs.Addrs(), slices.Concat(tree.Requirements(), needs)); err != nil {
		return nil, err
	}

	addrs := lists.Map(needs, func(need provider.Requirement) provider.Addr { return need.Addr })
	// The real tools order by the address as text, which is not the order of a lock.
	slices.SortFunc(addrs, func(a, b provider.Addr) int { return cmp.Compare(a.String(), b.String()) })
	return lists.OrEmpty(slices.Compact(addrs)), nil
}

// outsideTests returns what a module and those that it calls require.
func outsideTests(m *requirements.Module) provider.Requirements {
	if m == nil || strings.HasPrefix(m.Name, "test.") {
		return nil
	}
	needs := slices.Clone(m.Providers)
	for _, child := range m.Children {
		needs = append(needs, outsideTests(child)...)
	}
	return needs
}

// onlyLocked returns the lock's entries that the configuration does not explain.
// The real init keeps such an entry only for something that cannot be seen from
// here: a state in a backend, or the rest of a partial configuration.
func (r *run) onlyLocked(tree *config.Tree) provider.Requirements {
	addrs := lists.Without(r.root.Lock.Addrs(), tree.Requirements().Addrs())
	if len(addrs) > 0 && !r.root.Partial {
		r.root.Warnings.Addf("The state cannot be read from here. The lock has %s, which the configuration does not "+
			"need, so the state is taken to need it.", text.Join(addrs))
	}
	return lists.Map(addrs, func(addr provider.Addr) provider.Requirement {
		return provider.Requirement{Addr: addr, Module: "state"}
	})
}

// selectVersions chooses as init would, for those of addrs that come as packages.
func (r *run) selectVersions(ctx context.Context, addrs []provider.Addr, all provider.Requirements) error {
	request := install.Request{Lock: r.root.Lock}
	asked := versions.ByProvider(all)
	for _, addr := range addrs {
		dir, overridden := r.root.CLI.DevOverrides[addr]
		if overridden {
			r.root.Warnings.Addf("A development override is in effect: %s runs from %s, "+
				"with no check of its version or hash.", addr, dir)
			continue
		}
		request.Requirements = append(request.Requirements, asked[addr]...)
	}

	var err error
	via := wiring.Route{Configured: true, PluginCache: true}
	r.installer, err = r.Pool.Installer(ctx, r.root.Settings, via, r.root.Warnings)
	if err != nil {
		return err
	}
	selections, err := r.installer.Select(ctx, request)
	if err != nil {
		return err
	}
	r.selected = map[provider.Addr]install.Selection{}
	for _, s := range selections {
		r.selected[s.Addr] = s
		if r.root.LockedVersion(s.Addr).IsZero() {
			r.root.Warnings.Addf("%s is not locked, so the schema is that of %s, which init would choose.", s.Addr, s.Version)
		}
	}
	return nil
}
