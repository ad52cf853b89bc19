package install_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func (w *world) lock(req install.Request, platforms ...provider.Platform) (*install.Result, error) {
	req.Platforms = platforms
	return w.job().Lock(w.Context(), req)
}

func TestLockKeepsFactsAndThisPlatformsArchive(t *testing.T) {
	w := newWorld(t)
	for _, archives := range []int{2, 0} {
		result, err := w.lock(request(), linux, darwin, linux)
		w.check(err)
		w.wantArchives(archives)
		w.wantHashes(result.Lock.Providers[widget].Hashes, w.full().With(w.h1(darwin)))
		w.wantHashes(result.Providers[0].Platforms[1].Added, hashes.NewSet(w.h1(darwin)))
	}
	info, err := w.opts.Cache.(*cache.Store).Info(t.Context())
	if err != nil || info.Facts != 2 || len(info.Items) != 1 || info.Items[0].Packages[0] != ref(linux) {
		t.Errorf("the store has %+v (%v)", info, err)
	}
}

func TestAFurtherPlatformMustBelongToTheLockedRelease(t *testing.T) {
	w := newWorld(t)
	locks := map[string]hashes.Set{
		"the whole release":          w.full(),
		"another platform's h1":      {w.h1(windows)},
		"another platform's h1, zh":  {w.h1(windows), w.zh(windows)},
		"an h1 beside a foreign one": {w.h1(windows), "h1:unknown"},
	}
	for name, locked := range locks {
		w.opts.Cache = cache.Open(t.TempDir())
		if result, err := w.lock(request(locked...), darwin); err != nil || result.Providers[0].Platforms[0].Unverified {
			t.Errorf("%s: %v", name, err)
		}
	}
	manifest := w.release.ZH.Without(w.zh(linux), w.zh(darwin), w.zh(windows))
	if len(manifest) != 1 {
		t.Fatalf("the manifest's hashes are %v", manifest)
	}
	locks["the manifest, which a new release shares"] = manifest
	w.publish(registrytest.Release{Build: "second"})
	for _, locked := range locks {
		w.opts.Cache = cache.Open(t.TempDir())
		_, err := w.lock(request(locked...), darwin)
		w.wantMismatch(err, provider.MismatchChanged)
	}

	// One archive replaced among others that stay.
	w.publish(registrytest.Release{
		Archives: map[string]registrytest.Archive{
			darwin.String(): {Files: map[string]string{"terraform-provider-widget": "new"}},
		},
	})
	_, err := w.lock(request(w.full()...), darwin)
	w.wantMismatch(err, provider.MismatchChanged)
}

func TestLockFromAnUnsignedMirror(t *testing.T) {
	w := newWorld(t)
	wantUnverified := func(locked hashes.Set, p provider.Platform, want bool) {
		t.Helper()
		result, err := w.lock(request(locked...), p)
		w.check(err)
		got := result.Providers[0].Platforms[0]
		if got.Unverified != want || len(got.Added) != 1 || want != (len(result.Warnings) == 1) {
			t.Errorf("got %+v and %q", got, result.Warnings)
		}
	}
	w.packedMirror(w.release)
	wantUnverified(w.full(), darwin, false)
	wantUnverified(hashes.Set{w.h1(linux)}, darwin, true)
	w.unpackedMirror(0o755)
	wantUnverified(w.full(), linux, true)

	w.packedMirror(w.publish(registrytest.Release{Build: "second"}))
	_, err := w.lock(request(w.full()...), darwin)
	w.wantMismatch(err, provider.MismatchChanged)
}

func TestAnUpgradeKeepsPlatforms(t *testing.T) {
	w := newWorld(t)
	req := request(w.full().With(w.h1(darwin), w.h1(windows))...)
	req.Upgrade, req.KeepPlatforms = true, true
	w.release = w.publish(registrytest.Release{
		Version: "2.0.0", Platforms: []string{linux.String(), darwin.String(), "linux_arm64"},
	})
	result, err := w.lock(req)
	w.check(err)
	w.wantHashes(result.Lock.Providers[widget].Hashes, w.full().With(w.h1(darwin)))
	if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "no package for windows_amd64") {
		t.Errorf("got the warnings %q", result.Warnings)
	}

	w.reg.Withdraw(widget, v1)
	result, err = w.lock(req)
	if w.check(err); len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "could not be kept") {
		t.Errorf("with the old version gone, got the warnings %q", result.Warnings)
	}
}

func TestExplainDownloadsNoMoreThanItMust(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		locked          hashes.Set
		found, archives int
	}{
		{w.full(), 1, 1},
		{w.full().With(w.h1(darwin)), 2, 1},
		{w.full().With("h1:planted"), 1, 1},
		{w.full().With("h1:planted"), 1, 0},
	} {
		found, err := w.job().Explain(t.Context(), widget, v1, c.locked)
		if err != nil || len(found) != c.found {
			t.Errorf("%v: found %d (%v)", c.locked, len(found), err)
		}
		w.wantArchives(c.archives)
	}
}

func TestFetchToAnArchive(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	opts := install.FetchOptions{Archive: filepath.Join(dir, "a.zip"), Locked: w.full()}
	fetch := func(archives int) {
		t.Helper()
		pkg, err := w.job().Fetch(t.Context(), ref(darwin), opts)
		w.check(err)
		w.wantArchives(archives)
		data, _ := os.ReadFile(opts.Archive)
		files, _ := os.ReadDir(dir)
		if len(files) != 1 || pkg.Digests.H1 != w.h1(darwin) ||
			!bytes.Equal(data, w.release.Packages[darwin.String()].Zip) {
			t.Errorf("got %v and %+v", files, pkg.Digests)
		}
	}
	fetch(1)
	fetch(0)
	w.write(opts.Archive, []byte("damaged"), 0o644)
	_, err := w.opts.Cache.(*cache.Store).Prune(t.Context(), cache.PruneOptions{All: true})
	w.check(err)
	fetch(1)
	w.opts.Cache = nil
	fetch(0)

	w.publish(registrytest.Release{Build: "second"})
	_, err = w.job().Fetch(t.Context(), ref(darwin), opts)
	w.wantMismatch(err, provider.MismatchChanged)
	if zh, _ := hashes.Archive(t.Context(), opts.Archive); zh != w.zh(darwin) {
		t.Error("a refused archive replaced the sound one")
	}
}

// With only another platform's h1 in the lock, each fetch needs a further one before it can end.
func TestFetchesThatFillEveryGateStillEnd(t *testing.T) {
	w := newWorld(t)
	w.opts.Concurrency = 1
	job := w.job()
	var wg sync.WaitGroup
	for range 70 {
		opts := install.FetchOptions{Archive: filepath.Join(t.TempDir(), "a.zip"), Locked: hashes.NewSet(w.h1(linux))}
		wg.Go(func() {
			if _, err := job.Fetch(t.Context(), ref(darwin), opts); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	w.wantArchives(2)
}
