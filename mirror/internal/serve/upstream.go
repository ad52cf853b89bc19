package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// usualPlatforms are tried for a source that cannot say which it has.
const usualPlatforms = `darwin_amd64 darwin_arm64 freebsd_386 freebsd_amd64 freebsd_arm freebsd_arm64
	linux_386 linux_amd64 linux_arm linux_arm64 linux_ppc64le linux_s390x openbsd_386 openbsd_amd64
	solaris_amd64 windows_386 windows_amd64 windows_arm windows_arm64`

var errNoZip = fmt.Errorf("%w: the folder has no zip of it", provider.ErrNotFound)

// A platformLister is a source that must ask to learn a version's platforms.
type platformLister interface {
	Platforms(ctx context.Context, addr provider.Addr, version provider.Version) ([]provider.Platform, error)
}

// A catalogue is what the sources list for one provider.
type catalogue struct {
	versions map[provider.Version][]stock
	private  bool
}

// A stock is one source's claim to have a version.
type stock struct {
	source    provider.Source
	platforms []provider.Platform
}

func (c catalogue) size() (n int) {
	for _, stocks := range c.versions {
		for _, s := range stocks {
			n += 256 + 48*cap(s.platforms)
		}
	}
	return n
}

// sources returns the sources that may be asked about addr. Every request that
// the handler makes begins here.
func (h *Handler) sources(addr provider.Addr) []provider.Source {
	if h.opts.Offline || !slices.Contains(h.opts.Hosts, addr.Host) {
		return nil
	}
	return provider.Methods{{Source: h.opts.Source}}.For(addr)
}

// factsOnly hides that a cache can keep archives, since the served folder has them already.
func factsOnly(cache provider.Cache) provider.Cache {
	if cache == nil {
		return nil
	}
	return struct{ provider.Cache }{cache}
}

// installer returns an installer for one lookup or download.
func (h *Handler) installer(addr provider.Addr) (*install.Installer, error) {
	var methods provider.Methods
	for _, s := range h.sources(addr) {
		methods = append(methods, provider.Method{Source: packing{s}})
	}
	return install.New(install.Options{
		Dialect: h.opts.Dialect, Source: methods, Verifier: h.opts.Verifier,
		Cache: factsOnly(h.opts.Cache), Scope: h.opts.Scope, TempDir: h.opts.TempDir, Logger: h.opts.Logger,
	})
}

func (h *Handler) catalogue(ctx context.Context, addr provider.Addr, n need) (catalogue, error) {
	if h.opts.Offline {
		return catalogue{}, fmt.Errorf("%w, and this mirror is offline", errNoZip)
	}
	sources := h.sources(addr)
	if len(sources) == 0 {
		return catalogue{}, fmt.Errorf("%w, and this mirror does not look up providers of %s", errNoZip, addr.Host)
	}
	return h.catalogues.get(ctx, addr, n, func(ctx context.Context) (catalogue, error) {
		c := catalogue{versions: map[provider.Version][]stock{}}
		for _, s := range sources {
			began := time.Now()
			list, err := s.Versions(ctx, addr)
			h.observeLookup(providerSubject, began, err)
			if errors.Is(err, provider.ErrNotFound) {
				continue
			}
			if err != nil {
				h.opts.Logger.WarnContext(ctx, "cannot list versions", "provider", addr.String(), "error", err.Error())
				return catalogue{}, err
			}
			c.private = c.private || list.Private
			for _, v := range list.Versions {
				c.versions[v] = append(c.versions[v], stock{s, list.Platforms[v]})
			}
		}
		return c, nil
	})
}

// offered returns what the sources offer of a release.
func (h *Handler) offered(ctx context.Context, rel layout.Release, n need) (offers, error) {
	if a, ok := h.releases.cached(rel, n); ok {
		return a.value, a.err
	}
	c, err := h.catalogue(ctx, rel.Addr, n)
	if err == nil && c.versions[rel.Version] == nil && !n.optional {
		// The client may have had a newer list from another instance.
		c, err = h.catalogue(ctx, rel.Addr, need{maxAge: min(pause, n.maxAge)})
	}
	if err := h.guardPrivate(ctx, rel.Addr, c.private); err != nil {
		return nil, err
	}
	if c.versions[rel.Version] == nil {
		h.releases.answers.forget(rel) // from now on clients are told of the folder's copy
		return nil, cmp.Or(err, fmt.Errorf("%s: %w", rel, provider.ErrNotFound))
	}
	return h.releases.get(ctx, rel, n, func(ctx context.Context) (offers, error) {
		began := time.Now()
		offered, err := h.describe(ctx, rel, c.versions[rel.Version])
		h.observeLookup(providerSubject, began, err)
		if err != nil {
			h.sourceFailed(ctx, "cannot look up a release", rel, err)
		}
		return offered, err
	})
}

// sourceFailed drops a list that may now promise what cannot be had.
func (h *Handler) sourceFailed(ctx context.Context, message string, rel layout.Release, err error) {
	h.opts.Logger.WarnContext(ctx, message,
		"provider", rel.Addr.String(), "version", rel.Version.String(), "error", err.Error())
	if !errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrUntrusted) {
		h.catalogues.answers.forget(rel.Addr)
	}
}

// describe has each platform's evidence judged. One platform's signed sums stand
// for the others that they name, if all come from the same registry.
func (h *Handler) describe(ctx context.Context, rel layout.Release, stocks []stock) (offers, error) {
	platforms, err := platformsOf(ctx, rel, stocks)
	if err != nil {
		return nil, err
	}
	installer, err := h.installer(rel.Addr)
	if err != nil {
		return nil, err
	}
	defer installer.Close()
	offered := offers{}
	refusal := fmt.Errorf("%s: %w for any platform", rel, provider.ErrNotFound)
	var last *install.Package
	for _, p := range platforms {
		ref := provider.Ref{Addr: rel.Addr, Version: rel.Version, Platform: p}
		if o, ok := h.sibling(ctx, last, ref); ok {
			offered[p] = o
			continue
		}
		pkg, err := installer.Describe(ctx, ref)
		switch {
		case err == nil:
			offered[p] = h.withKnownH1(ctx, ref, newOffer(pkg.Evidence, &pkg.Verdict))
			oneListingSource := len(stocks) == 1 && len(stocks[0].platforms) > 0
			if oneListingSource && pkg.Evidence.Authoritative {
				last = pkg
			}
		case errors.Is(err, provider.ErrUntrusted):
			refusal = err
		case !errors.Is(err, provider.ErrNotFound):
			return nil, err
		}
	}
	if len(offered) == 0 {
		return nil, refusal
	}
	return offered, nil
}

// sibling makes the offer for ref from the signed sums of another platform.
func (h *Handler) sibling(ctx context.Context, other *install.Package, ref provider.Ref) (offer, bool) {
	if other == nil {
		return offer{}, false
	}
	for _, file := range other.Verdict.Files {
		if file.Name != ref.Filename() {
			continue
		}
		evidence := other.Evidence
		evidence.Filename, evidence.Checksum = file.Name, file.Hash
		if verdict, err := h.verify(ctx, ref, evidence); err == nil {
			return h.withKnownH1(ctx, ref, newOffer(evidence, verdict)), true
		}
	}
	return offer{}, false
}

// withKnownH1 shows the h1 too, if the cache has computed it from that very archive.
func (h *Handler) withKnownH1(ctx context.Context, ref provider.Ref, o offer) offer {
	if e := h.fact(ctx, ref, o.zh); e != nil {
		o.shown = o.shown.With(e.Digests.ZipH1)
	}
	return o
}

// fact returns the cache's entry for the archive with that hash, or nil.
func (h *Handler) fact(ctx context.Context, ref provider.Ref, zh hashes.Hash) *provider.CacheEntry {
	if h.opts.Cache == nil || zh == "" {
		return nil
	}
	query := provider.CacheQuery{Key: provider.CacheKey{Scope: h.opts.Scope, Ref: ref}, Hashes: hashes.NewSet(zh)}
	if e, err := h.opts.Cache.Get(ctx, query); err == nil && e != nil && query.Matches(e) {
		return e
	}
	return nil
}

func platformsOf(ctx context.Context, rel layout.Release, stocks []stock) ([]provider.Platform, error) {
	var all []provider.Platform
	for _, s := range stocks {
		if len(s.platforms) > 0 {
			all = append(all, s.platforms...)
		} else if lister, ok := s.source.(platformLister); ok {
			platforms, err := lister.Platforms(ctx, rel.Addr, rel.Version)
			if err != nil && !errors.Is(err, provider.ErrNotFound) {
				return nil, err
			}
			all = append(all, platforms...)
		} else {
			for name := range strings.FieldsSeq(usualPlatforms) {
				system, arch, _ := strings.Cut(name, "_")
				all = append(all, provider.Platform{OS: system, Arch: arch})
			}
		}
	}
	slices.SortFunc(all, provider.Platform.Compare)
	return slices.Compact(all), nil
}
