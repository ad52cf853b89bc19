package registrytest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// A Fixture is what the Source under test must offer, and nothing more. It comes
// in several forms, of which a caller needs only one.
type Fixture struct {
	// Packages are all the archives, in a fixed order.
	Packages []FixturePackage
	// Releases are the same, grouped by version, with their sums and signatures.
	Releases []*Published
	// Registry serves them. Their addresses are on Hosts.
	Registry *Registry
	Hosts    []provider.Host
}

// A FixturePackage is a package together with the files that its zip holds.
type FixturePackage struct {
	Package
	Files map[string]string
}

// TestSource checks that a Source keeps the promises of [provider.Source]. It
// calls newSource once, which must put the fixture's packages where the source
// reads them, and return the source. Each check is a subtest. Run it with the
// race detector, since one of them uses the source from many goroutines.
//
// The fixture has addresses that differ only in host, namespace or type, and
// versions with a prerelease and with metadata.
func TestSource(t *testing.T, newSource func(t *testing.T, fixture *Fixture) provider.Source) {
	t.Helper()
	fixture := newFixture(t)
	s := newSuite(fixture, newSource(t, fixture))
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) {
			if err := c.run(s, t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

var checks = []struct {
	name string
	run  func(*suite, context.Context) error
}{
	// These two come first, while the source has remembered little or nothing.
	{"Cancellation", (*suite).cancellation},
	{"Concurrency", (*suite).concurrency},
	{"Versions", (*suite).versions},
	{"NotFound", (*suite).notFound},
	{"Content", (*suite).content},
	{"Evidence", (*suite).evidence},
	{"Origin", (*suite).origin},
}

func newFixture(t testing.TB) *Fixture {
	f := &Fixture{Registry: Start(t, Options{}), Hosts: []provider.Host{"registry.example.com", "other.example.com"}}
	for _, spec := range []Release{
		{
			Addr: "registry.example.com/acme/widget", Version: "1.0.0",
			Platforms: []string{"darwin_arm64", "linux_amd64", "windows_amd64"},
		},
		{Addr: "registry.example.com/acme/widget", Version: "1.10.0", Platforms: []string{"linux_amd64", "linux_arm64"}},
		{Addr: "registry.example.com/acme/widget", Version: "2.0.0-beta.1", Platforms: []string{"linux_amd64"}},
		{Addr: "registry.example.com/acme/widget", Version: "2.1.0+build.5", Platforms: []string{"linux_amd64"}},
		{Addr: "registry.example.com/acme/widget-pro", Version: "0.3.0", Platforms: []string{"linux_amd64"}},
		{Addr: "registry.example.com/globex/widget", Version: "1.0.0", Platforms: []string{"linux_amd64"}},
		{Addr: "other.example.com/acme/widget", Version: "1.0.0", Platforms: []string{"linux_amd64"}},
	} {
		// The first publication parses the names that the files are made from.
		plain := f.Registry.MustPublish(spec)
		spec.Archives = map[string]Archive{}
		for name, pkg := range plain.Packages {
			files := fakeFiles(pkg.Ref, "")
			files["docs/README.md"] = "A package of the conformance suite.\n"
			spec.Archives[name] = Archive{Files: files}
		}
		published := f.Registry.MustPublish(spec)
		f.Releases = append(f.Releases, published)
		for _, name := range spec.Platforms {
			f.Packages = append(
				f.Packages,
				FixturePackage{published.Packages[name], maps.Clone(spec.Archives[name].Files)},
			)
		}
	}
	return f
}

// A suite's checks return what is wrong, so that they can be tested themselves.
type suite struct {
	source    provider.Source
	packages  []FixturePackage
	platforms map[provider.Addr]map[provider.Version][]provider.Platform
	origins   map[provider.Addr]string // These were noted before the source was used.
}

func newSuite(f *Fixture, source provider.Source) *suite {
	s := &suite{
		source: source, packages: f.Packages,
		platforms: map[provider.Addr]map[provider.Version][]provider.Platform{}, origins: map[provider.Addr]string{},
	}
	for _, pkg := range f.Packages {
		ref := pkg.Ref
		if s.platforms[ref.Addr] == nil {
			s.platforms[ref.Addr] = map[provider.Version][]provider.Platform{}
			s.origins[ref.Addr] = source.Origin(ref.Addr)
		}
		s.platforms[ref.Addr][ref.Version] = append(s.platforms[ref.Addr][ref.Version], ref.Platform)
	}
	return s
}

func (s *suite) eachAddr(check func(provider.Addr) error) error {
	var errs []error
	for _, addr := range slices.SortedFunc(maps.Keys(s.platforms), provider.Addr.Compare) {
		if err := check(addr); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", addr, err))
		}
	}
	return errors.Join(errs...)
}

func (s *suite) versions(ctx context.Context) error {
	return s.eachAddr(func(addr provider.Addr) error {
		list, err := s.source.Versions(ctx, addr)
		if err != nil || list == nil {
			return errors.Join(errors.New("got no list from Versions"), err)
		}
		got := slices.SortedFunc(slices.Values(list.Versions), provider.Version.Compare)
		want := slices.SortedFunc(maps.Keys(s.platforms[addr]), provider.Version.Compare)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the versions are %v, want %v", got, want)
		}
		for version, platforms := range list.Platforms {
			got := slices.SortedFunc(slices.Values(platforms), provider.Platform.Compare)
			want := s.platforms[addr][version]
			if len(got) > 0 && !slices.Equal(got, want) {
				return fmt.Errorf("the platforms of %s are %v, want %v or none", version, got, want)
			}
		}
		return nil
	})
}

func (s *suite) notFound(ctx context.Context) error {
	var errs []error
	expect := func(what string, err error) {
		if !errors.Is(err, provider.ErrNotFound) {
			errs = append(errs, errors.Join(fmt.Errorf("%s: want an error that wraps provider.ErrNotFound", what), err))
		}
	}
	for _, change := range []func(*provider.Ref){
		func(r *provider.Ref) { r.Addr.Type = "absent" },
		func(r *provider.Ref) { r.Addr.Namespace = "absent" },
		func(r *provider.Ref) { r.Addr.Host, r.Addr.Namespace = "other.example.com", "globex" },
		func(r *provider.Ref) { r.Version = provider.Version{Major: 9} },
		func(r *provider.Ref) { r.Version = provider.Version{Major: 2} }, // Only its prerelease exists.
		func(r *provider.Ref) { r.Version.Prerelease = "rc1" },
		func(r *provider.Ref) { r.Platform.OS = "plan9" },
		func(r *provider.Ref) { r.Platform.Arch = "arm64" }, // Another version has this platform.
	} {
		ref := s.packages[0].Ref
		ref.Platform = provider.Platform{OS: "linux", Arch: "amd64"}
		change(&ref)
		if s.platforms[ref.Addr] == nil {
			_, err := s.source.Versions(ctx, ref.Addr)
			expect("Versions of "+ref.Addr.String(), err)
		}
		_, err := s.source.Package(ctx, ref)
		expect("Package "+ref.String(), err)
	}
	return errors.Join(errs...)
}

func (s *suite) cancellation(ctx context.Context) error {
	ended, cancel := context.WithCancel(ctx)
	cancel()
	var errs []error
	expect := func(what string, err error) {
		if !errors.Is(err, context.Canceled) {
			problem := fmt.Errorf("%s with a cancelled context: want an error that wraps context.Canceled", what)
			errs = append(errs, errors.Join(problem, err))
		}
	}
	ref := s.packages[0].Ref
	_, err := s.source.Versions(ended, ref.Addr)
	expect("Versions", err)
	_, err = s.source.Package(ended, ref)
	expect("Package", err)
	if pkg, err := s.describe(ctx, ref); err == nil && pkg.Open != nil {
		_, err := download(ended, pkg)
		expect("Open", err)
	}
	// A source must not remember a cancellation as its answer.
	_, err = s.source.Versions(ctx, ref.Addr)
	first := &suite{source: s.source, packages: s.packages[:1]}
	if err := errors.Join(err, first.content(ctx)); err != nil {
		errs = append(errs, fmt.Errorf("after cancelled calls: %w", err))
	}
	return errors.Join(errs...)
}

func (s *suite) concurrency(ctx context.Context) error {
	checks := slices.Repeat([]func(context.Context) error{s.versions, s.content, s.notFound, s.origin}, 3)
	errs := make([]error, len(checks))
	var wg sync.WaitGroup
	for i, check := range checks {
		wg.Go(func() { errs[i] = check(ctx) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (s *suite) origin(context.Context) error {
	return s.eachAddr(func(addr provider.Addr) error { return checkOrigin(s.origins[addr], s.source.Origin(addr)) })
}
