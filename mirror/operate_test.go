package mirror_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

// bulk is the size of an archive whose indexes are small beside it.
const bulk = 100_000

// publishBulk publishes a release for two platforms, whose archives are a little over size.
func publishBulk(reg *registrytest.Registry, version string, size int) map[string]registrytest.Package {
	archives := map[string]registrytest.Archive{}
	for _, platform := range []string{linux, darwin} {
		archives[platform] = registrytest.Archive{Zip: zipOf(version + platform + strings.Repeat("x", size))}
	}
	return reg.MustPublish(registrytest.Release{Addr: widget, Version: version, Archives: archives}).Packages
}

func wantHeld(t *testing.T, dir string, packages ...registrytest.Package) {
	t.Helper()
	var want []string
	for _, pkg := range packages {
		want = append(want, place(pkg.Ref))
	}
	slices.Sort(want)
	equal(t, "archives in the folder", slices.Sorted(maps.Keys(tree(t, dir, ".zip"))), want)
	report := must(mirror.Verify(t.Context(), dir, signatures))
	equal(t, "report", summary(report), strings.Repeat("unproven;", len(packages)))
}

func TestEvictsWhatAnyInstanceUsedLeastRecently(t *testing.T) {
	t.Parallel()
	reg, dir, store := registrytest.Start(t, registrytest.Options{}), t.TempDir(), cache.Open(t.TempDir())
	one, two, three := publishBulk(reg, "1.0.0", bulk), publishBulk(reg, "2.0.0", bulk), publishBulk(reg, "3.0.0", bulk)
	opts := mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), Cache: store, MaxSize: 3.5 * bulk}
	a, b := handlerOf(t, opts), handlerOf(t, opts)

	wantArchive(t, a, one[linux])
	wantArchive(t, a, one[darwin])
	wantArchive(t, a, two[linux])
	wantArchive(t, b, one[linux])
	wantArchive(t, a, three[linux])
	wantHeld(t, dir, one[linux], two[linux], three[linux])
	equal(t, "platforms of 1.0.0", slices.Collect(maps.Keys(listed(t, dir, "1.0.0"))), []string{linux})

	wantArchive(t, b, one[darwin])
	wantHeld(t, dir, one[linux], one[darwin], three[linux])
	offline := handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true})
	equal(t, "versions", versions(offline), `{"versions":{"1.0.0":{},"3.0.0":{}}}`)
	for name, content := range tree(t, dir) {
		if strings.Contains(name+content, "2.0.0") {
			t.Errorf("%s still tells of the evicted release", name)
		}
	}
	equal(t, "downloads", downloads(reg), 5)
	equal(t, "bytes of packages in the store", must(store.Info(t.Context())).Size, 0)
}

// A stalledWriter stops at the first byte of a reply until it is let go on.
type stalledWriter struct {
	*httptest.ResponseRecorder
	began  func()
	resume <-chan struct{}
}

func (w stalledWriter) Write(p []byte) (int, error) {
	w.began()
	<-w.resume
	return w.ResponseRecorder.Write(p)
}

// stall starts to get an archive. Finish lets the reply end, and checks it.
func stall(t *testing.T, h http.Handler, pkg registrytest.Package) (finish func()) {
	began, resume := make(chan struct{}), make(chan struct{})
	w := stalledWriter{httptest.NewRecorder(), sync.OnceFunc(func() { close(began) }), resume}
	var wg sync.WaitGroup
	wg.Go(func() { h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/"+place(pkg.Ref), nil)) })
	<-began
	return func() {
		close(resume)
		wg.Wait()
		equal(t, "the stalled reply is whole", bytes.Equal(w.Body.Bytes(), pkg.Zip), true)
	}
}

func TestEvictionSparesRepliesInProgress(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	one, two := publishBulk(reg, "1.0.0", bulk), publishBulk(reg, "2.0.0", bulk)
	opts := mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), MaxSize: 2.5 * bulk}
	a, b := handlerOf(t, opts), handlerOf(t, opts)

	finish := stall(t, a, one[linux])
	wantArchive(t, b, two[linux])
	wantArchive(t, b, two[darwin])
	wantHeld(t, dir, one[linux], two[darwin])
	finish()
	wantArchive(t, b, two[linux])
	wantHeld(t, dir, two[linux], two[darwin])
}

func TestArchiveOverTheLimitIsServedAndDisplacesNothing(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	small, huge := publishBulk(reg, "1.0.0", bulk)[linux], publishBulk(reg, "2.0.0", 3*bulk)[linux]
	evicted := make(chan int64, 2)
	h := handlerOf(t, mirror.HandlerOptions{
		Dir: dir, Source: sourceOf(reg, nil), MaxSize: 2 * bulk,
		Observe: func(e mirror.HandlerEvent) {
			if e.Kind == mirror.EventEvicted {
				evicted <- e.Bytes
			}
		},
	})
	wantArchive(t, h, small)
	wantArchive(t, h, huge)
	select {
	case size := <-evicted:
		equal(t, "evicted bytes", size, int64(len(huge.Zip)))
	case <-time.After(5 * time.Minute):
		t.Fatal("nothing was evicted")
	}
	wantHeld(t, dir, small)
}

func TestReloadJudgesTheFolderAnew(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	pkg := publishBulk(reg, "1.0.0", bulk)[linux]
	opts := mirror.HandlerOptions{
		Dir: t.TempDir(), Source: sourceOf(reg, nil), Verifier: signatures, Hosts: []provider.Host{"example.com"},
	}
	h := handlerOf(t, opts)
	finish := stall(t, h, pkg)

	strict := opts
	strict.Verifier = verify.Policy{Allow: []provider.Pattern{}}.Wrap(signatures)
	check(t, h.Reload(strict))
	wantStatus(t, h, http.StatusForbidden, place(pkg.Ref), documentPath)
	finish()

	elsewhere, spaced := opts, opts
	elsewhere.Dir, spaced.Token = t.TempDir(), "two words"
	wantError(t, h.Reload(elsewhere), "cannot change")
	wantError(t, h.Reload(spaced), "printable")
	wantStatus(t, h, http.StatusForbidden, place(pkg.Ref))

	check(t, h.Reload(opts))
	wantArchive(t, h, pkg)
	equal(t, "downloads", downloads(reg), 1)
}

func TestReadiness(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), filepath.Join(t.TempDir(), "mirror")
	h := handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), Token: "secret"})
	reg.Close()
	wantStatus(t, h, http.StatusOK, "readyz")
	wantStatus(t, h, http.StatusUnauthorized, "metrics")

	check(t, os.Remove(dir)) // The probe has left nothing in it.
	reply := get(h, "readyz")
	equal(t, "without the folder", reply.Code, http.StatusServiceUnavailable)
	equal(t, "the reply names the folder", strings.Contains(reply.Body.String(), dir), false)
	check(t, os.Mkdir(dir, 0o777))
	wantStatus(t, h, http.StatusOK, "readyz")

	h.Drain()
	wantStatus(t, h, http.StatusServiceUnavailable, "readyz")
	wantStatus(t, h, http.StatusOK, "healthz")
}

func TestEvents(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	packages := publish(reg, "1.0.0").Packages
	var events []string
	h := handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil), Observe: func(e mirror.HandlerEvent) {
		if e.Archive { // Each of these comes while the test waits for a reply.
			events = append(events, fmt.Sprint(e.Kind, " ", e.Subject, " ", e.Outcome, " ", e.Status))
		}
	}})
	wantArchive(t, h, packages[linux])
	wantArchive(t, h, packages[linux])
	reg.Inject(registrytest.Fault{Status: http.StatusInternalServerError})
	wantStatus(t, h, http.StatusBadGateway, place(packages[darwin].Ref))
	equal(t, "events", events, []string{
		"upstream provider ok 0", "request provider miss 200", "request provider hit 200",
		"upstream provider error 0", "request provider error 502",
	})
}
