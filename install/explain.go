package install

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
)

// Explain finds the packages of a release whose h1 is among locked, since a lock
// does not say which platform a hash is for. It uses the Cache's facts, and then
// downloads the likeliest platforms first, until every h1 is explained or no
// platform is left. The error wraps [provider.ErrNotFound] if the version is gone.
func (in *Installer) Explain(
	ctx context.Context, addr provider.Addr, version provider.Version, locked hashes.Set,
) ([]*Package, error) {
	h1s := locked.Only(hashes.H1)
	if len(h1s) == 0 {
		return nil, nil
	}
	ref := provider.Ref{Addr: addr, Version: version}
	platforms, err := in.platformsOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	return in.explain(ctx, search{release: ref, platforms: platforms, locked: h1s, enough: len(h1s)})
}

// platformsOf returns the platforms that a release may have: those of its signed
// sums, of its version list, and with neither the common ones.
func (in *Installer) platformsOf(ctx context.Context, ref provider.Ref) ([]provider.Platform, error) {
	list, err := in.Versions(ctx, ref.Addr)
	var listed []provider.Platform
	if err == nil {
		listed = list.Platforms[ref.Version]
	} else if !errors.Is(err, provider.ErrOffline) {
		return nil, err
	}
	if len(listed) == 0 {
		listed = in.commonPlatforms()
	}
	var firstErr error
	for _, ref.Platform = range in.likeliestFirst(listed) {
		pkg, err := in.Describe(ctx, ref)
		if err == nil {
			return slices.Concat(listed, releasePlatforms(pkg.Verdict)), nil
		}
		if !errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrOffline) {
			return nil, err
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// A search looks through a release for the packages that a lock's h1 hashes belong to.
type search struct {
	release   provider.Ref // Its platform is ignored.
	platforms []provider.Platform
	locked    hashes.Set
	accept    func(*Package) bool // If set, only the packages that pass it count.
	enough    int                 // The search ends when this many hashes are explained.
}

// explain runs a search. It downloads only where the Cache's facts are not enough.
func (in *Installer) explain(ctx context.Context, s search) ([]*Package, error) {
	var found, unknown []*Package
	var explained hashes.Set
	note := func(packages []*Package) {
		for _, pkg := range packages {
			if pkg == nil {
				continue
			}
			if pkg.Digests.H1 == "" {
				unknown = append(unknown, pkg)
				continue
			}
			for _, h := range []hashes.Hash{pkg.Digests.H1, pkg.Digests.ZipH1} {
				if s.locked.ContainsAny(h) && (s.accept == nil || s.accept(pkg)) {
					found = append(found, pkg)
					explained = explained.With(h)
				}
			}
		}
	}
	described, failure := each(ctx, in.likeliestFirst(s.platforms), func(p provider.Platform) (*Package, error) {
		pkg, err := in.Describe(ctx, provider.Ref{Addr: s.release.Addr, Version: s.release.Version, Platform: p})
		if errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrOffline) {
			return nil, nil
		}
		return pkg, err
	})
	note(described)
	for len(explained) < s.enough && len(unknown) > 0 && ctx.Err() == nil {
		// At least this many more are needed, so they may as well come together.
		batch := unknown[:min(s.enough-len(explained), len(unknown))]
		unknown = unknown[len(batch):]
		fetched, err := each(ctx, batch, func(p *Package) (*Package, error) {
			return in.obtain(ctx, p.Ref, need{purpose: toInspect})
		})
		failure = cmp.Or(failure, err)
		note(fetched)
	}
	if len(explained) < s.enough && failure != nil {
		return nil, failure // the platform that failed may be the one
	}
	found = lists.Distinct(found) // The lock may have both h1 hashes of a package.
	slices.SortFunc(found, func(a, b *Package) int { return a.Ref.Platform.Compare(b.Ref.Platform) })
	return found, ctx.Err()
}

// commonPlatforms are in the order in which locks tend to have them.
func (in *Installer) commonPlatforms() []provider.Platform {
	return []provider.Platform{
		in.opts.Platform,
		{OS: "linux", Arch: "amd64"}, {OS: "darwin", Arch: "arm64"}, {OS: "darwin", Arch: "amd64"},
		{OS: "windows", Arch: "amd64"}, {OS: "linux", Arch: "arm64"}, {OS: "windows", Arch: "arm64"},
		{OS: "linux", Arch: "386"}, {OS: "linux", Arch: "arm"},
		{OS: "windows", Arch: "386"}, {OS: "freebsd", Arch: "amd64"},
	}
}

func (in *Installer) likeliestFirst(platforms []provider.Platform) []provider.Platform {
	common := in.commonPlatforms()
	rank := func(p provider.Platform) uint { return uint(slices.Index(common, p)) } // unknown ones come last
	return slices.Compact(slices.SortedFunc(slices.Values(platforms), func(a, b provider.Platform) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b))
	}))
}
