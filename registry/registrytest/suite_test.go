package registrytest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// memory is a sound Source. Its hooks, where set, are there to break it.
type memory struct {
	releases []*Published
	origin   func() string
	context  func(context.Context) context.Context
	lookup   func(*provider.Ref)
	list     func(*provider.VersionList)
	pkg      func(context.Context, *provider.Package)
	missing  error
}

func (m memory) Origin(provider.Addr) string {
	if m.origin != nil {
		return m.origin()
	}
	return "memory"
}

func (m memory) enter(ctx context.Context, ref *provider.Ref) error {
	if m.context != nil {
		ctx = m.context(ctx)
	}
	if m.lookup != nil {
		m.lookup(ref)
	}
	return ctx.Err()
}

func (m memory) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	ref, list := provider.Ref{Addr: addr}, &provider.VersionList{}
	if err := m.enter(ctx, &ref); err != nil {
		return nil, err
	}
	for _, r := range m.releases {
		if r.Addr == ref.Addr {
			list.Versions = append(list.Versions, r.Version)
		}
	}
	if list.Versions == nil {
		return nil, cmp.Or(m.missing, provider.ErrNotFound)
	}
	if m.list != nil {
		m.list(list)
	}
	return list, nil
}

func (m memory) Package(ctx context.Context, asked provider.Ref) (*provider.Package, error) {
	ref := asked
	if err := m.enter(ctx, &ref); err != nil {
		return nil, err
	}
	for _, r := range m.releases {
		if found := r.Packages[ref.Platform.String()]; found.Ref == ref {
			pkg := &provider.Package{Ref: asked, Open: opener(found.Zip, found.Size), Evidence: provider.Evidence{
				Authoritative: true,
				Filename:      ref.Filename(),
				Checksum:      found.ZH,
				Sums:          r.Sums,
				Signature:     r.Signature,
				Keys: []provider.Key{
					{Armor: r.Key.Armor()},
				},
				Listed:   hashes.Set{found.H1},
				Reported: map[provider.Platform]hashes.Set{ref.Platform: {found.ZH}},
			}}
			if m.pkg != nil {
				m.pkg(ctx, pkg)
			}
			return pkg, nil
		}
	}
	return nil, cmp.Or(m.missing, provider.ErrNotFound)
}

func opener(data []byte, size int64) func(context.Context) (io.ReadCloser, int64, error) {
	return func(ctx context.Context) (io.ReadCloser, int64, error) {
		return io.NopCloser(bytes.NewReader(data)), size, ctx.Err()
	}
}

func TestSoundSourcesPass(t *testing.T) {
	for _, form := range []string{"Open", "File", "Dir"} {
		t.Run(form, func(t *testing.T) {
			TestSource(t, func(t *testing.T, f *Fixture) provider.Source {
				dir := t.TempDir()
				place := func(ref provider.Ref) string { return filepath.Join(dir, ref.Addr.String(), ref.Filename()) }
				for _, pkg := range f.Packages {
					writeFile(t, place(pkg.Ref), string(pkg.Zip))
					for name, content := range pkg.Files {
						writeFile(t, filepath.Join(place(pkg.Ref)+".d", name), content)
					}
				}
				return memory{releases: f.Releases, pkg: func(_ context.Context, p *provider.Package) {
					switch form {
					case "File":
						*p = provider.Package{Ref: p.Ref, File: place(p.Ref)}
					case "Dir":
						*p = provider.Package{Ref: p.Ref, Dir: place(p.Ref) + ".d"}
					}
				}}
			})
		})
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	if err != nil {
		t.Fatal(err)
	}
}

func TestBrokenSourcesFail(t *testing.T) {
	f := newFixture(t)
	pkg := func(change func(*provider.Package)) memory {
		return memory{pkg: func(_ context.Context, p *provider.Package) { change(p) }}
	}
	var calls int
	var firstContext context.Context
	for _, c := range []struct {
		check, want string
		source      memory
	}{
		{"Versions", "the versions are", memory{list: func(l *provider.VersionList) {
			l.Versions = slices.DeleteFunc(l.Versions, func(v provider.Version) bool { return v.Prerelease != "" })
		}}},
		{
			"Versions",
			"the versions are",
			memory{list: func(l *provider.VersionList) { l.Versions[len(l.Versions)-1].Metadata = "" }},
		},
		{"Versions", "the platforms of", memory{list: func(l *provider.VersionList) {
			l.Platforms = map[provider.Version][]provider.Platform{l.Versions[0]: {{OS: "plan9", Arch: "arm"}}}
		}}},
		{"NotFound", "Versions of", memory{missing: errors.New("not found")}},
		{"NotFound", "plan9", memory{lookup: func(r *provider.Ref) { r.Platform.OS = "linux" }}},
		{"NotFound", "1.0.0-rc1", memory{lookup: func(r *provider.Ref) { r.Version.Prerelease = "" }}},
		{"Content", "first Open gave", memory{lookup: func(r *provider.Ref) { r.Addr.Host = "registry.example.com" }}},
		{"Content", "Ref is", pkg(func(p *provider.Package) { p.Ref.Platform = provider.Platform{} })},
		{"Content", "exactly one", pkg(func(p *provider.Package) { p.File = "x" })},
		{"Content", "exactly one", pkg(func(p *provider.Package) { p.Open = nil })},
		{"Content", "size was given", pkg(func(p *provider.Package) { p.Open = opener([]byte("x"), 0) })},
		{"Content", "not absolute", pkg(func(p *provider.Package) { p.Open, p.Dir = nil, "." })},
		{"Content", "want h1:", pkg(func(p *provider.Package) { p.Open, p.Dir = nil, t.TempDir() })},
		{"Content", "want zh:", pkg(func(p *provider.Package) { p.Open, p.File = nil, "suite.go" })},
		{"Content", "second Open", pkg(func(p *provider.Package) {
			r, _, err := p.Open(t.Context())
			p.Open = func(context.Context) (io.ReadCloser, int64, error) { return r, -1, err }
		})},
		{"Content", "canceled", memory{pkg: func(ctx context.Context, p *provider.Package) {
			open := p.Open
			p.Open = func(context.Context) (io.ReadCloser, int64, error) { return open(ctx) }
		}}},
		{"Evidence", "Checksum", pkg(func(p *provider.Package) { p.Evidence.Checksum = "zh:00" })},
		{"Evidence", "Listed", pkg(func(p *provider.Package) { p.Evidence.Listed = hashes.Set{"h1:x"} })},
		{
			"Evidence",
			"Reported",
			pkg(func(p *provider.Package) { p.Evidence.Reported[p.Ref.Platform] = hashes.Set{"h1:x"} }),
		},
		{"Evidence", "Authoritative", pkg(func(p *provider.Package) { p.Evidence.Sums = nil })},
		{"Evidence", "Filename", pkg(func(p *provider.Package) { p.Evidence.Filename = "x.zip" })},
		{"Evidence", "Signature", pkg(func(p *provider.Package) { p.Evidence.Sums = bytes.TrimSpace(p.Evidence.Sums) })},
		{"Cancellation", "Versions with", memory{context: context.WithoutCancel}},
		{"Cancellation", "Open with", pkg(func(p *provider.Package) {
			open := p.Open
			p.Open = func(ctx context.Context) (io.ReadCloser, int64, error) { return open(context.WithoutCancel(ctx)) }
		})},
		{"Cancellation", "after cancelled calls", memory{context: func(ctx context.Context) context.Context {
			firstContext = cmp.Or(firstContext, ctx)
			return firstContext
		}}},
		{"Concurrency", "canceled", memory{context: failsWhenShared()}},
		{"Origin", "empty", memory{origin: func() string { return "" }}},
		{"Origin", "secret", memory{origin: func() string { return "https://user:password@example.com/" }}},
		{"Origin", "changed", memory{origin: func() string { calls++; return strings.Repeat("x", calls) }}},
	} {
		c.source.releases = f.Releases
		var err error
		for _, check := range checks {
			if check.name == c.check {
				err = check.run(newSuite(f, c.source), t.Context())
			}
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.check, err, c.want)
		}
	}
}

// failsWhenShared holds the first call until a second one overlaps it, and then fails it.
func failsWhenShared() func(context.Context) context.Context {
	overlap, calls := make(chan struct{}), new(atomic.Int32)
	return func(ctx context.Context) context.Context {
		switch calls.Add(1) {
		case 1:
			<-overlap
			ended, cancel := context.WithCancel(ctx)
			cancel()
			return ended
		case 2:
			close(overlap)
		}
		return ctx
	}
}
