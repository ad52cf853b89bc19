package audit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

var errUnlisted = errors.New("the version is not listed")

type releaseKey struct {
	in      *install.Installer
	addr    provider.Addr
	version provider.Version
}

func (k releaseKey) ref(p provider.Platform) provider.Ref {
	return provider.Ref{Addr: k.addr, Version: k.version, Platform: p}
}

// A survey is what one source says about a release, short of any download. It
// is shared between locks, and never changed.
type survey struct {
	releaseKey
	// err says why there is no package at all.
	err error
	// absent says that the source answered, and lacks the provider or the version.
	absent bool
	// listed are the platforms that the version list gives.
	listed   []provider.Platform
	packages map[provider.Platform]*install.Package
	failures map[provider.Platform]error
}

// survey asks about every platform, since sums may cover just one: a registry
// can sign each apart, and sums with a comment vouch only for the one asked about.
func (a *Auditor) survey(ctx context.Context, key releaseKey) *survey {
	s, err := a.surveys.Do(ctx, key, func() (*survey, error) {
		s := &survey{
			releaseKey: key,
			packages:   map[provider.Platform]*install.Package{},
			failures:   map[provider.Platform]error{},
		}
		s.err = s.run(ctx)
		return s, ctx.Err()
	})
	if err != nil {
		return &survey{releaseKey: key, err: err}
	}
	return s
}

func (s *survey) run(ctx context.Context) error {
	list, listErr := s.in.Versions(ctx, s.addr)
	switch {
	case isOffline(listErr): // the store or a local mirror may still have it
	case listErr != nil:
		s.absent = errors.Is(listErr, provider.ErrNotFound)
		return listErr
	case !slices.Contains(list.Versions, s.version):
		s.absent = true
		return errUnlisted
	default:
		s.listed = sortedPlatforms(list.Platforms[s.version])
	}
	first := s.listed
	if len(first) == 0 {
		first = usualPlatforms()
	}
	s.describe(ctx, first)
	var signed []provider.Platform
	for _, pkg := range s.packages {
		for _, f := range pkg.Verdict.Files {
			signed = append(signed, f.Platform)
		}
	}
	s.describe(ctx, slices.DeleteFunc(sortedPlatforms(signed), func(p provider.Platform) bool {
		return p == provider.Platform{} || slices.Contains(first, p)
	}))
	if len(s.packages) > 0 {
		return nil
	}
	return cmp.Or(s.failure(isFault), s.failures[first[0]])
}

// usualPlatforms are tried where a source does not list its own.
func usualPlatforms() []provider.Platform {
	platforms := []provider.Platform{provider.CurrentPlatform()}
	for _, os := range []string{"linux", "darwin", "windows", "freebsd"} {
		for _, arch := range []string{"amd64", "arm64", "386", "arm"} {
			if p := (provider.Platform{OS: os, Arch: arch}); p != platforms[0] {
				platforms = append(platforms, p)
			}
		}
	}
	return platforms
}

// An attempt is the outcome of asking for one package.
type attempt struct {
	pkg *install.Package
	err error
}

func (s *survey) describe(ctx context.Context, platforms []provider.Platform) {
	for i, got := range lists.MapAtOnce(platforms, entriesAtOnce, func(p provider.Platform) attempt {
		pkg, err := s.in.Describe(ctx, s.ref(p))
		return attempt{pkg, err}
	}) {
		if got.err != nil {
			s.failures[platforms[i]] = got.err
		} else {
			s.packages[platforms[i]] = got.pkg
		}
	}
}

// failure returns the first platform's error that is of the given kind, or nil.
func (s *survey) failure(is func(error) bool) error {
	for _, p := range platformsOf(s.failures) {
		if is(s.failures[p]) {
			return s.failures[p]
		}
	}
	return nil
}

func isRefusal(err error) bool { return errors.Is(err, provider.ErrUntrusted) }

func isOffline(err error) bool { return errors.Is(err, provider.ErrOffline) }

// isFault tells a request that failed from a package that is not at hand.
func isFault(err error) bool {
	return !errors.Is(err, provider.ErrNotFound) && !isOffline(err)
}

func platformsOf[V any](m map[provider.Platform]V) []provider.Platform {
	return slices.SortedFunc(maps.Keys(m), provider.Platform.Compare)
}

type explainKey struct {
	releaseKey
	h1s memo.List[hashes.Hash]
}

// explain finds the packages that have these h1 hashes, with as few downloads as
// it can. It returns none after a failure, whose cause a fetch will tell.
func (a *Auditor) explain(ctx context.Context, key releaseKey, h1s hashes.Set) []*install.Package {
	found, _ := a.explained.Do(ctx, explainKey{key, memo.ListOf(h1s)}, func() ([]*install.Package, error) {
		return key.in.Explain(ctx, key.addr, key.version, h1s)
	})
	return found
}
