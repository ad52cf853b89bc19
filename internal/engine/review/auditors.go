package review

import (
	"context"
	"errors"
	"slices"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
)

// Auditors decides where one job gets the publishers' signatures, and whose word
// counts. It is safe for concurrent use.
type Auditors struct {
	Pool *wiring.Pool
	// FilesystemMirror or NetworkMirror, if set, is asked in place of all other sources.
	FilesystemMirror, NetworkMirror string

	bySources memo.Map[audit.Options, *audit.Auditor]
	hasher    hashes.Hasher
}

// For returns the auditor for a root, and what the root's settings say about addrs.
func (a *Auditors) For(ctx context.Context, r root.Root, addrs []provider.Addr) (*audit.Auditor, audit.Trust, error) {
	methods, err := a.methods(ctx, r)
	if err != nil {
		return nil, audit.Trust{}, err
	}
	trust, err := a.trust(ctx, r.Settings, mirrorOnly(methods, addrs))
	if err != nil {
		return nil, trust, err
	}

	// An audit reports a breach of policy as a finding, so its installers enforce none.
	sources := audit.Options{Hasher: &a.hasher}
	sources.Registry, err = a.Pool.Installer(ctx, r.WithoutPolicy(), wiring.Route{}, &root.Warnings{})
	if err != nil {
		return nil, trust, err
	}
	isDirect := func(m cliconfig.Method) bool { return m.Kind == cliconfig.Direct }
	if mirrors := slices.DeleteFunc(slices.Clone(methods), isDirect); len(mirrors) > 0 {
		via := wiring.Route{Only: mirrors, Evidence: true}
		sources.Mirrors, err = a.Pool.Installer(ctx, r.WithoutPolicy(), via, &root.Warnings{})
		if err != nil {
			return nil, trust, err
		}
	}
	auditor, err := a.bySources.Do(ctx, sources, func() (*audit.Auditor, error) { return audit.New(sources), nil })
	return auditor, trust, err
}

func (a *Auditors) methods(ctx context.Context, r root.Root) ([]cliconfig.Method, error) {
	if a.FilesystemMirror != "" && a.NetworkMirror != "" {
		return nil, errors.New("choose one of a filesystem mirror and a network mirror")
	}
	return a.Pool.Methods(ctx, r.Settings, a.route(r))
}

func (a *Auditors) route(r root.Root) wiring.Route {
	return wiring.Route{Configured: true, Only: wiring.NamedMirrors(r, a.FilesystemMirror, a.NetworkMirror)}
}

// mirrorOnly returns those of addrs whose registries the methods rule out.
func mirrorOnly(methods []cliconfig.Method, addrs []provider.Addr) []provider.Addr {
	return slices.DeleteFunc(slices.Clone(addrs), func(addr provider.Addr) bool {
		return slices.ContainsFunc(methods, func(m cliconfig.Method) bool {
			return m.Kind == cliconfig.Direct && provider.Method{Include: m.Include, Exclude: m.Exclude}.Match(addr)
		})
	})
}

// trust sets aside what a change to the repository could bring to vouch for its
// own lock: a local mirror in place of a registry, and a pin of that mirror's key.
func (a *Auditors) trust(ctx context.Context, s root.Settings, mirrored []provider.Addr) (audit.Trust, error) {
	if a.FilesystemMirror == "" && a.NetworkMirror == "" {
		for _, dir := range s.LocalMirrors {
			vendored, err := a.Pool.MirrorContents(ctx, dir)
			if err != nil {
				return audit.Trust{}, err
			}
			mirrored = lists.Without(mirrored, vendored)
		}
	}
	if len(s.OwnPolicies) == 0 {
		return audit.Trust{Policies: s.TeamPolicies, MirrorOnly: mirrored}, nil
	}
	return audit.Trust{Policies: s.OwnPolicies, Restrictions: s.TeamPolicies, MirrorOnly: mirrored}, nil
}
