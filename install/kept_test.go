package install_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
)

func (w *world) mirrorTo(dir string, platforms ...provider.Platform) {
	w.Helper()
	job := w.job()
	for _, p := range platforms {
		path := filepath.Join(dir, ref(p).Filename())
		_, err := job.Fetch(w.Context(), ref(p), install.FetchOptions{Archive: path})
		w.check(err)
		if zh, err := hashes.Archive(w.Context(), path); zh != w.zh(p) {
			w.Errorf("%s has the hash %s (%v)", path, zh, err)
		}
	}
}

func TestAnInstallAfterAnotherJobDownloadsNothing(t *testing.T) {
	w := newWorld(t)
	lock := func() {
		_, err := w.lock(request(), linux, darwin)
		w.check(err)
	}
	mirror := func() { w.mirrorTo(t.TempDir(), linux, darwin) }
	explain := func() {
		_, err := w.job().Explain(t.Context(), widget, v1, w.full())
		w.check(err)
	}
	for _, first := range []func(){lock, mirror, explain} {
		w.opts.Cache = cache.Open(t.TempDir())
		first()
		w.install(request(w.full()...))
		w.wantNoRequest()

		w.opts.Cache = cache.Open(t.TempDir())
		first()
		w.install(request())
		w.wantArchives(0)
	}
}

func TestASecondMirrorDownloadsNothingInTheSameScope(t *testing.T) {
	w := newWorld(t)
	for _, archives := range []int{3, 0} {
		w.mirrorTo(t.TempDir(), linux, darwin, windows)
		w.wantArchives(archives)
	}
	w.opts.Offline = true
	w.mirrorTo(t.TempDir(), linux, darwin, windows)
	w.wantNoRequest()

	w.opts.Offline = false
	w.opts.Scope = "another"
	w.mirrorTo(t.TempDir(), linux)
	w.wantArchives(1)
}

func TestADamagedArchiveIsDownloadedAgain(t *testing.T) {
	w := newWorld(t)
	store := w.opts.Cache.(*cache.Store)
	_, err := w.lock(request(), linux)
	w.check(err)
	kept, _ := filepath.Glob(filepath.Join(store.Dir(), "archives-v1", "*", "package.zip"))
	if len(kept) != 1 {
		t.Fatalf("the store keeps %q", kept)
	}
	w.check(os.WriteFile(kept[0], w.release.Packages[darwin.String()].Zip, 0o644))
	w.install(request(w.full()...))
	w.wantArchives(1)
	result, err := store.Verify(t.Context())
	if err != nil || len(result.Damaged) != 1 || result.Damaged[0].Kind != cache.ArchiveItem {
		t.Errorf("Verify = %+v, %v", result, err)
	}
}

func TestInstallersOfOneJobShareADownloadWithNoCache(t *testing.T) {
	w := newWorld(t)
	w.opts.Cache = nil
	w.opts.ShareWith = w.job()
	var wg sync.WaitGroup
	for _, in := range []*install.Installer{w.opts.ShareWith, w.job(), w.job()} {
		wg.Go(func() {
			if _, err := in.Install(t.Context(), t.TempDir(), request()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	w.wantArchives(1)
}
