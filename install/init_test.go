package install_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func TestColdWarmAndInstalled(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	p, locked := w.installIn(dir, request())
	w.wantHashes(locked, w.full())
	if got := p.Platforms[0]; got.From != install.FromSource || got.Signer.KeyID != w.reg.Key().ID() {
		t.Errorf("got %+v", got)
	}

	_, again := w.install(request())
	w.wantHashes(again, locked)
	w.wantArchives(0)

	p, again = w.install(request(locked...))
	w.wantHashes(again, locked)
	w.wantNoRequest()
	if got := p.Platforms[0]; got.From != install.FromCache || got.Signer.KeyID != w.reg.Key().ID() {
		t.Errorf("a cache hit gave %+v", got)
	}

	w.opts.Cache = nil
	p, _ = w.installIn(dir, request(locked...))
	if p.Platforms[0].From != install.FromSlot {
		t.Errorf("an installed package came from %s", p.Platforms[0].From)
	}
	w.wantNoRequest()
}

func TestAWarmStoreGivesTheLockOfAColdOne(t *testing.T) {
	w := newWorld(t)
	w.install(request())

	_, locked := w.install(request(w.h1(linux)))
	w.wantHashes(locked, w.full())

	dir := w.packedMirror(w.release)
	_, locked = w.install(request())
	w.wantHashes(locked, hashes.NewSet(w.h1(linux)))

	// The store must not stand in for a mirror that lost the package, or for no method.
	w.check(os.Remove(filepath.Join(dir, widget.String(), ref(linux).Filename())))
	for _, source := range []provider.Source{
		w.opts.Source, provider.Methods{{Source: w.registry(), Exclude: []provider.Pattern{provider.Pattern(widget)}}},
	} {
		w.opts.Source = source
		_, err := w.job().Install(t.Context(), t.TempDir(), request(w.full()...))
		if !errors.Is(err, provider.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}

	// With no lock, a release that was replaced is taken as it is now.
	w.opts.Source, w.release = nil, w.publish(registrytest.Release{Build: "second"})
	_, locked = w.install(request())
	w.wantHashes(locked, w.full())
}

func TestAnEarlierMirrorWithoutThePackageCostsNoRequest(t *testing.T) {
	w := newWorld(t)
	w.install(request())
	w.opts.Source = provider.Methods{{Source: mirror.NewFilesystem(t.TempDir())}, {Source: w.registry()}}
	w.install(request(w.full()...))
	w.wantNoRequest()
}

func TestScopesShareNothing(t *testing.T) {
	w := newWorld(t)
	w.opts.Scope = "a"
	w.install(request())
	w.opts.Scope = "b"
	w.reg.Withdraw(widget, v1)
	if _, err := w.job().Install(t.Context(), t.TempDir(), request(w.full()...)); !errors.Is(err, provider.ErrNotFound) {
		t.Errorf("a copied lock gave %v", err)
	}
}

func TestRefusedPackagesAreNeitherInstalledNorStored(t *testing.T) {
	for _, tamper := range []registrytest.Tamper{
		registrytest.SwappedArchive, registrytest.EditedSums, registrytest.WrongKey,
		registrytest.WrongChecksum, registrytest.OtherPlatform, "",
	} {
		t.Run(string(tamper), func(t *testing.T) {
			w := newWorld(t)
			req := request()
			if tamper == "" { // a release that was replaced after it was locked
				req = request(w.full()...)
			}
			w.publish(registrytest.Release{Tamper: tamper, Build: "second"})
			dir := t.TempDir()
			if _, err := w.job().Install(t.Context(), dir, req); !errors.Is(err, provider.ErrUntrusted) {
				t.Errorf("got %v", err)
			}
			info, err := w.opts.Cache.(*cache.Store).Info(t.Context())
			if installed, _ := os.ReadDir(dir); err != nil || len(installed) > 0 || len(info.Items)+info.Facts > 0 {
				t.Errorf("left %v and %+v (%v)", installed, info, err)
			}
		})
	}
}

type lenient struct{}

func (lenient) Verify(_ context.Context, _ provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	return &provider.Verdict{Files: []provider.ReleaseFile{{Hash: e.Checksum}}}, nil
}

func TestNoVerifierOverridesTheLock(t *testing.T) {
	w := newWorld(t)
	w.opts.Verifier = lenient{}
	w.publish(registrytest.Release{Build: "second"})
	_, err := w.job().Install(t.Context(), t.TempDir(), request(w.full()...))
	w.wantMismatch(err, provider.MismatchChanged)
}

func TestTheLikelyCauseOfAMismatch(t *testing.T) {
	w := newWorld(t)
	try := func(cause provider.MismatchCause, locked ...hashes.Hash) {
		t.Helper()
		_, err := w.job().Install(t.Context(), t.TempDir(), request(locked...))
		w.wantMismatch(err, cause)
		for _, want := range []string{widget.String(), "1.0.0", "linux_amd64", "h1:"} {
			if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "delet") {
				t.Errorf("the message must name %s and not advise deleting: %v", want, err)
			}
		}
	}
	try(provider.MismatchPlatform, w.h1(darwin))
	try(provider.MismatchPlatform, w.h1(darwin), w.zh(darwin))
	w.install(request())
	w.packedMirror(w.publish(registrytest.Release{Build: "second"}))
	try(provider.MismatchChanged, w.full()...)
	try(provider.MismatchChanged, w.h1(linux)) // the store knows whose hash that is
	w.unpackedMirror(0o755)
	w.opts.Cache = nil
	try(provider.MismatchUncheckable, w.release.ZH...)
}

func TestDeclaredPlatformsGiveOneLockEverywhere(t *testing.T) {
	w := newWorld(t)
	want := w.full().With(w.h1(darwin))
	for _, here := range []provider.Platform{linux, darwin} {
		for _, locked := range []hashes.Set{nil, {w.h1(linux)}, w.full()} {
			w.opts.Platform, w.opts.Cache = here, cache.Open(t.TempDir())
			req := request(locked...)
			req.Platforms = []provider.Platform{linux, darwin}
			_, got := w.install(req)
			w.wantHashes(got, want)
			w.wantArchives(2)
		}
	}
	req := request(want...)
	req.Platforms = []provider.Platform{linux, darwin}
	w.install(req)
	w.wantNoRequest()

	// Declaring a platform must not let an unsigned package past the lock.
	w.packedMirror(w.publish(registrytest.Release{Build: "second"}))
	w.opts.Cache, req.Lock = nil, request(w.h1(linux), w.h1(darwin)).Lock
	_, err := w.job().Install(t.Context(), t.TempDir(), req)
	w.wantMismatch(err, provider.MismatchPlatform)
}

func TestConflictsComeBeforeDownloads(t *testing.T) {
	w := newWorld(t)
	other := w.publish(registrytest.Release{Addr: "acme/other"}).Addr
	constraints := func(s string) provider.Constraints {
		c, err := provider.ParseConstraints(s)
		w.check(err)
		return c
	}
	req := install.Request{Requirements: provider.Requirements{
		{Addr: other},
		{Addr: widget, Constraints: constraints("< 2"), File: "main.tf", Line: 3},
		{Addr: widget, Constraints: constraints(">= 2"), Module: "module.m", File: "m/v.tf", Line: 7},
	}}
	for _, req.Lock = range []*lockfile.File{nil, request(w.full()...).Lock} {
		_, err := w.job().Install(t.Context(), t.TempDir(), req)
		e, ok := errors.AsType[*provider.ConflictError](err)
		if !ok || e.Locked.IsZero() != (req.Lock == nil) ||
			!strings.Contains(err.Error(), "root module requires < 2.0.0 (main.tf:3)") ||
			!strings.Contains(err.Error(), "module.m requires >= 2.0.0 (m/v.tf:7)") {
			t.Errorf("got %v", err)
		}
		w.wantArchives(0)
	}
}

func TestUnusedEntries(t *testing.T) {
	w := newWorld(t)
	req := request(w.full()...)
	req.Requirements = provider.Requirements{{Addr: w.publish(registrytest.Release{Addr: "acme/other"}).Addr}}
	for _, c := range []struct {
		keepUnused bool
		skip       []provider.Addr
		entries    int
		installed  int
	}{{false, nil, 1, 1}, {true, nil, 2, 2}, {false, []provider.Addr{widget}, 2, 1}} {
		req.KeepUnused, req.Skip = c.keepUnused, c.skip
		result, err := w.job().Install(t.Context(), t.TempDir(), req)
		w.check(err)
		if len(result.Lock.Providers) != c.entries || len(result.Providers) != c.installed ||
			len(result.Removed) != 2-c.entries {
			t.Errorf("%+v: got %+v", c, result)
		}
	}
	req.Skip, req.ReadOnly = nil, true
	_, err := w.job().Install(t.Context(), t.TempDir(), req)
	e, ok := errors.AsType[*install.LockChangeError](err)
	if !ok || len(e.Added) != 1 || !slices.Equal(e.Removed, []provider.Addr{widget}) {
		t.Errorf("got %v", err)
	}
	w.wantNoRequest()
}

func TestPartialKeepsEntriesAndConstraints(t *testing.T) {
	w := newWorld(t)
	req := request(w.full()...)
	entry := req.Lock.Providers[widget]
	constraints, err := provider.ParseConstraints("< 9")
	w.check(err)
	entry.Constraints = constraints
	req.Lock.Providers[widget] = entry
	req.Partial = true
	for _, req.Requirements = range []provider.Requirements{nil, {{Addr: widget}}} {
		result, err := w.job().Install(t.Context(), t.TempDir(), req)
		w.check(err)
		if changes := lockfile.Diff(req.Lock, result.Lock); len(changes)+len(result.Removed) > 0 {
			t.Errorf("for %v, the lock changed: %v", req.Requirements, changes)
		}
		if len(result.Providers) != len(req.Requirements) {
			t.Errorf("for %v, %v were installed", req.Requirements, result.Providers)
		}
	}
}

func TestPolicyReachesWhatIsAtHand(t *testing.T) {
	w := newWorld(t)
	w.opts.PluginCache = cache.NewPluginCache(t.TempDir(), nil)
	dir := t.TempDir()
	w.installIn(dir, request())
	w.opts.Verifier, w.opts.AlwaysVerify = verify.Policy{MinTier: provider.TierOfficial}.Wrap(w.opts.Verifier), true
	for _, dir := range []string{dir, t.TempDir()} {
		if _, err := w.job().Install(t.Context(), dir, request(w.full()...)); !errors.As(err, new(*verify.PolicyError)) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOffline(t *testing.T) {
	w := newWorld(t)
	w.install(request())
	w.opts.Offline, w.opts.Source = true, registry.New(registry.Options{HTTPClient: httpx.OfflineClient()})
	_, locked := w.install(request(w.h1(linux)))
	w.wantHashes(locked, w.full())

	w.opts.Platform = darwin
	for want, req := range map[string]install.Request{
		"1.0.0 (darwin_arm64) is not in the store": request(w.full()...), "needs its version list": request(),
	} {
		_, err := w.job().Install(t.Context(), t.TempDir(), req)
		if !errors.Is(err, provider.ErrOffline) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestManyRootsShareOneDownloadWithOrWithoutACache(t *testing.T) {
	w := newWorld(t)
	notAFolder := filepath.Join(t.TempDir(), "file")
	w.write(notAFolder, nil, 0o644)
	for _, w.opts.Cache = range []provider.Cache{w.opts.Cache, nil, cache.Open(notAFolder)} {
		var events []provider.EventKind
		w.opts.Progress = func(e provider.Event) { events = append(events, e.Kind) }
		in, top := w.job(), t.TempDir()
		var wg sync.WaitGroup
		for i, req := range []install.Request{request(), request(), request(w.full()...), request(w.h1(linux))} {
			wg.Go(func() {
				if _, err := in.Install(t.Context(), filepath.Join(top, string(rune('a'+i))), req); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		w.check(in.Close())
		w.wantArchives(1)
		if h1, err := hashes.Dir(t.Context(), ref(linux).Slot(filepath.Join(top, "d", "providers"))); h1 != w.h1(linux) {
			t.Errorf("after Close the slot hashes to %s (%v)", h1, err)
		}
		if want := []provider.EventKind{
			provider.DownloadStarted, provider.DownloadProgress, provider.DownloadEnded,
		}; !slices.Equal(slices.Compact(events), want) {
			t.Errorf("got the events %v", events)
		}
	}
}

func TestASlotIsReplacedWhole(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	slot := ref(linux).Slot(filepath.Join(dir, "providers"))
	shared := t.TempDir()
	w.write(filepath.Join(shared, "terraform-provider-widget"), []byte("somebody's"), 0o755)
	for _, spoil := range []func() error{
		func() error { w.write(filepath.Join(slot, "stray"), nil, 0o644); return nil },
		func() error { return os.WriteFile(slot, nil, 0o644) },
		func() error { return os.Symlink(filepath.Join(dir, "nowhere"), slot) },
		func() error { return os.Symlink(shared, slot) },
	} {
		w.check(os.RemoveAll(slot))
		w.check(spoil())
		_, locked := w.installIn(dir, request())
		w.wantHashes(locked, w.full())
	}
	if data, _ := os.ReadFile(filepath.Join(shared, "terraform-provider-widget")); string(data) != "somebody's" {
		t.Errorf("a linked folder was written to: %q", data)
	}
}

func TestOddPackages(t *testing.T) {
	w := newWorld(t)
	publish := func(files map[string]string) {
		w.release = w.publish(registrytest.Release{
			Archives: map[string]registrytest.Archive{linux.String(): {Files: files}},
		})
	}
	publish(map[string]string{"README": "no binary"})
	if _, err := w.job().Install(t.Context(), t.TempDir(), request()); err == nil ||
		!strings.Contains(err.Error(), "no executable") {
		t.Errorf("got %v", err)
	}

	publish(map[string]string{
		"terraform-provider-widget_v1": "x", "terraform-provider-widget.zip": "y", "docs/": "", "docs/a": "z",
	})
	w.packedMirror(w.release)
	result, err := w.job().Install(t.Context(), t.TempDir(), request(w.h1(linux)))
	w.check(err)
	w.wantHashes(result.Lock.Providers[widget].Hashes, hashes.NewSet(w.h1(linux), w.zh(linux)))
	all := strings.Join(result.Warnings, "\n")
	if !strings.Contains(all, "widget_v1") || !strings.Contains(all, "widget.zip") {
		t.Errorf("got the warnings %q", all)
	}
}

func TestAnUnpackedMirrorIsNeverWritten(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs modes and symbolic links")
	}
	w := newWorld(t)
	for mode, wantLink := range map[os.FileMode]bool{0o755: true, 0o644: false} {
		for _, asCache := range []bool{false, true} {
			dir := w.unpackedMirror(mode)
			w.opts.PluginCache = nil
			if asCache {
				w.opts.PluginCache = cache.NewPluginCache(dir, nil)
			}
			binary := filepath.Join(ref(linux).Slot(dir), "terraform-provider-widget")
			before, _ := os.Stat(binary)
			p, _ := w.install(request())
			_, linkErr := os.Readlink(p.Dir)
			installed, _ := os.Stat(filepath.Join(p.Dir, "terraform-provider-widget"))
			after, _ := os.Stat(binary)
			if !os.SameFile(before, after) || after.Mode() != before.Mode() || installed.Mode()&0o100 == 0 ||
				wantLink != (linkErr == nil) {
				t.Errorf("mode %v: the source is %v, the binary %v, the link %v",
					mode, after.Mode(), installed.Mode(), linkErr)
			}
		}
	}
}

// A pruningCache loses its first hit's files before they can be linked.
type pruningCache struct {
	*cache.Store
	once sync.Once
}

func (c *pruningCache) Get(ctx context.Context, q provider.CacheQuery) (*provider.CacheEntry, error) {
	e, err := c.Store.Get(ctx, q)
	if err == nil {
		c.once.Do(func() { _, err = c.Prune(ctx, cache.PruneOptions{All: true}) })
	}
	return e, err
}

func TestAPackagePrunedMeanwhileIsFetchedAgain(t *testing.T) {
	w := newWorld(t)
	w.install(request())
	w.opts.Cache = &pruningCache{Store: w.opts.Cache.(*cache.Store)}
	w.install(request(w.full()...))
	w.wantArchives(1)
}

func TestAReadOnlyLockNeedsNoRequestForHashesItLacks(t *testing.T) {
	w := newWorld(t)
	w.install(request())
	req := request(w.h1(linux))
	req.ReadOnly = true
	w.install(req)
	w.wantNoRequest()
}
