package mirror_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

const (
	indexPath    = widget + "/index.json"
	documentPath = widget + "/1.0.0.json"
)

func handlerOf(t testing.TB, opts mirror.HandlerOptions) *mirror.Handler {
	opts.Dir, opts.Verifier = cmp.Or(opts.Dir, t.TempDir()), cmp.Or[provider.Verifier](opts.Verifier, signatures)
	if opts.Hosts == nil {
		opts.Hosts = []provider.Host{"example.com"}
	}
	h := must(mirror.NewHandler(opts))
	t.Cleanup(func() { check(t, h.Close()) })
	return h
}

func get(h http.Handler, path string, header ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/"+path, nil)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func wantStatus(t testing.TB, h http.Handler, status int, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if w := get(h, path); w.Code != status {
			t.Errorf("GET %.200s: %d %.200q, want %d", path, w.Code, w.Body, status)
		}
	}
}

func wantArchive(t testing.TB, h http.Handler, pkg registrytest.Package) {
	t.Helper()
	if w := get(h, place(pkg.Ref)); w.Code != http.StatusOK || !bytes.Equal(w.Body.Bytes(), pkg.Zip) {
		t.Errorf("GET %s: %d %.80q, want the archive", pkg.Ref, w.Code, w.Body)
	}
}

func versions(h http.Handler) string {
	return strings.Join(strings.Fields(get(h, indexPath).Body.String()), "")
}

func TestHandlerPullsThrough(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	published := reg.MustPublish(registrytest.Release{
		Addr: widget, Version: "1.0.0", Manifest: true, ReportHashes: true,
	})
	pkg, h := published.Packages[linux], handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil)})

	want := map[string]listing{}
	for platform, p := range published.Packages {
		want[platform] = listing{hashes.Set{p.ZH}, p.Ref.Filename()}
	}
	equal(t, "index", versions(h), `{"versions":{"1.0.0":{}}}`)
	equal(t, "cold document", listings(t, get(h, documentPath).Body.Bytes()), want)
	equal(t, "downloads for a document", downloads(reg), 0)
	equal(t, "lookups for a document", reg.Requests().Count(registrytest.KindPackage), 1)

	wantArchive(t, h, pkg)
	reg.ResetRequests()
	want[linux] = listing{hashes.Set{pkg.H1, pkg.ZH}, pkg.Ref.Filename()}
	equal(t, "warm document", listings(t, get(h, documentPath).Body.Bytes()), want)
	equal(t, "range", get(h, place(pkg.Ref), "Range", "bytes=4-9").Body.Bytes(), pkg.Zip[4:10])
	for _, path := range []string{indexPath, documentPath, place(pkg.Ref)} {
		etag := get(h, path).Header().Get("ETag")
		equal(t, "status with the ETag", get(h, path, "If-None-Match", etag).Code, http.StatusNotModified)
	}
	wantStatus(t, http.StripPrefix("/m/", h), http.StatusOK, "m/healthz", "m/"+documentPath)
	wantStatus(t, h, http.StatusNotFound, widget+"/9.0.0.json", place(refOf(widget, "1.0.0", "plan9_arm")))
	equal(t, "requests when warm", len(reg.Requests()), 0)

	written := t.TempDir()
	write(t, written, sourceOf(reg, nil), pkg.Ref)
	equal(t, "the folder", tree(t, dir, ".json", ".zip", ".evidence"), tree(t, written, ".json", ".zip", ".evidence"))
}

func TestOneDownloadForAllClientsAndInstances(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	packages := publish(reg, "1.0.0").Packages
	var wg sync.WaitGroup
	for range 3 {
		h := handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil)})
		for i := range 70 {
			wg.Go(func() { wantArchive(t, h, packages[[]string{linux, darwin}[i%2]]) })
		}
	}
	wg.Wait()
	equal(t, "downloads", downloads(reg), 2)
	equal(t, "report", summary(must(mirror.Verify(t.Context(), dir, signatures))), "unproven;unproven;")
}

// gate holds requests of one kind until it is opened.
func gate(t *testing.T, reg *registrytest.Registry, kind registrytest.Kind) (arrived <-chan struct{}, open func()) {
	arrivals, opened := make(chan struct{}, 100), make(chan struct{})
	reg.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if registrytest.KindOf(r) == kind {
				arrivals <- struct{}{}
				<-opened
			}
			next.ServeHTTP(w, r)
		})
	})
	open = sync.OnceFunc(func() { close(opened) })
	t.Cleanup(open)
	return arrivals, open
}

func TestDownloadOutlivesItsClient(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	pkg := publish(reg, "1.0.0").Packages[linux]
	h := handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil), MaxFetches: 1})
	arrived, open := gate(t, reg, registrytest.KindArchive)
	ctx, hangUp := context.WithCancel(t.Context())
	go func() {
		<-arrived
		hangUp()
	}()
	h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/"+place(pkg.Ref), nil))
	wantStatus(t, h, http.StatusNotFound, "example.com/acme/other/index.json") // lookups do not queue behind it
	open()
	wantArchive(t, h, pkg)
	equal(t, "downloads", downloads(reg), 1)
}

func TestHandlerRefusesTampering(t *testing.T) {
	t.Parallel()
	for tamper, status := range map[registrytest.Tamper]int{
		registrytest.SwappedArchive: http.StatusBadGateway,
		registrytest.EditedSums:     http.StatusForbidden,
		registrytest.WrongKey:       http.StatusForbidden,
		registrytest.WrongChecksum:  http.StatusForbidden,
		registrytest.OtherPlatform:  http.StatusForbidden,
	} {
		reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
		ref := reg.MustPublish(registrytest.Release{Addr: widget, Version: "1.0.0", Tamper: tamper}).Packages[linux].Ref
		wantStatus(t, handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil)}), status, place(ref))
		equal(t, "what "+string(tamper)+" left", names(t, dir), nil)
	}
}

func TestChangedFilesAreNotServed(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	packages := publish(reg, "1.0.0").Packages
	pkg, path := packages[linux], filepath.Join(dir, place(packages[linux].Ref))
	online := handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil)})
	offline := handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true})
	wantArchive(t, online, pkg)
	for i, bad := range [][]byte{make([]byte, len(pkg.Zip)), packages[darwin].Zip} {
		wantArchive(t, offline, pkg)
		rewrite(t, path, bad)
		wantStatus(t, offline, http.StatusBadGateway, place(pkg.Ref))
		wantArchive(t, online, pkg)
		equal(t, "downloads", downloads(reg), i+2)
	}

	// As the real tools leave a mirror: only the index vouches.
	check(t, os.Remove(filepath.Join(dir, widget, "1.0.0.evidence")))
	rewrite(t, path, pkg.Zip)
	wantArchive(t, offline, pkg)
	rewrite(t, path, zipOf("swapped"))
	planted := refOf(widget, "2.0.0", linux)
	put(t, dir, place(planted), zipOf("planted"))
	wantArchive(t, online, packages[darwin]) // rewrites the indexes
	wantStatus(t, offline, http.StatusBadGateway, place(pkg.Ref))
	wantStatus(t, offline, http.StatusForbidden, place(planted))
	equal(t, "index", versions(offline), `{"versions":{"1.0.0":{}}}`)
}

func TestReplacedReleaseIsFetchedAgain(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	h := handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil), TTL: time.Nanosecond})
	wantArchive(t, h, publish(reg, "1.0.0").Packages[linux])
	pkg := reg.MustPublish(registrytest.Release{Addr: widget, Version: "1.0.0", Build: "again"}).Packages[linux]
	equal(t, "hashes", listings(t, get(h, documentPath).Body.Bytes())[linux].Hashes, hashes.Set{pkg.ZH})
	wantArchive(t, h, pkg)
}

func TestOriginDown(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testing.T, *registrytest.Registry){
		"stopped": func(_ *testing.T, reg *registrytest.Registry) { reg.Close() },
		"failing": func(_ *testing.T, reg *registrytest.Registry) { reg.Inject(registrytest.Fault{Status: 500}) },
		"hanging": func(t *testing.T, reg *registrytest.Registry) { gate(t, reg, registrytest.KindVersions) },
	} {
		t.Run(name, func(t *testing.T) {
			reg := registrytest.Start(t, registrytest.Options{})
			pkg := publish(reg, "1.0.0").Packages[linux]
			publish(reg, "2.0.0")
			opts := mirror.HandlerOptions{
				Dir: t.TempDir(), Source: sourceOf(reg, nil), TTL: time.Nanosecond,
				// This refuses a key from the folder, so the cache must show where it came from.
				Verifier: verify.Policy{DenyUnsigned: true}.Wrap(signatures), Cache: cache.Open(t.TempDir()),
			}
			running := handlerOf(t, opts)
			wantArchive(t, running, pkg)
			fail(t, reg)
			for _, h := range []*mirror.Handler{running, handlerOf(t, opts)} {
				h.SetPatience(20 * time.Millisecond)
				equal(t, "index", versions(h), `{"versions":{"1.0.0":{}}}`)
				wanted := map[string]listing{linux: {hashes.Set{pkg.H1, pkg.ZH}, pkg.Ref.Filename()}}
				equal(t, "document", listings(t, get(h, documentPath).Body.Bytes()), wanted)
				wantArchive(t, h, pkg)
				wantStatus(t, h, http.StatusOK, "healthz")
			}
			if name != "hanging" {
				wantStatus(t, running, http.StatusBadGateway, "example.com/acme/other/index.json", widget+"/2.0.0.json")
			}
		})
	}
}

func TestTheLogSaysWhyAHeldArchiveIsNotServed(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	publish(reg, "1.0.0")
	write(t, dir, sourceOf(reg, nil), refOf(widget, "1.0.0", linux))
	reg.Inject(registrytest.Fault{Status: 500})
	var log bytes.Buffer
	h := handlerOf(t, mirror.HandlerOptions{
		Dir: dir, Source: sourceOf(reg, nil),
		Verifier: verify.Policy{DenyUnsigned: true}.Wrap(signatures),
		Logger:   slog.New(slog.NewTextHandler(&log, nil)),
	})
	wantStatus(t, h, http.StatusBadGateway, indexPath)
	check(t, h.Close())
	if !strings.Contains(log.String(), "pin it in this policy") {
		t.Errorf("the log is %s", log.String())
	}
}

func TestAnEmptyListOfHostsAllowsNone(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	h := handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil), Hosts: []provider.Host{}})
	wantStatus(t, h, http.StatusNotFound, "registry.terraform.io/acme/widget/index.json")
	equal(t, "requests", len(reg.Requests()), 0)
}

func TestFailureIsNotRemembered(t *testing.T) {
	t.Parallel()
	kinds := []registrytest.Kind{registrytest.KindVersions, registrytest.KindPackage, registrytest.KindArchive}
	for _, kind := range kinds {
		reg := registrytest.Start(t, registrytest.Options{})
		pkg, h := publish(reg, "1.0.0").Packages[linux], handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil)})
		reg.Inject(registrytest.Fault{Kind: kind, Status: 500, Times: 1})
		wantStatus(t, h, http.StatusBadGateway, place(pkg.Ref))
		wantArchive(t, h, pkg)
	}
}

func TestPolicyAppliesToTheFolder(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	pkg := publish(reg, "1.0.0").Packages[linux]
	write(t, dir, sourceOf(reg, nil), pkg.Ref)
	stranger := pinning(must(registrytest.NewKey(registrytest.KeyOptions{})))
	offline := handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true, Verifier: stranger})
	wantStatus(t, offline, http.StatusForbidden, indexPath, documentPath, place(pkg.Ref))
	online := handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), Verifier: stranger})
	wantStatus(t, online, http.StatusForbidden, documentPath, place(pkg.Ref))
	wantArchive(t, handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true, Verifier: pinning(reg.Key())}), pkg)
}

// silent is a verifier that accepts everything and vouches for nothing.
type silent struct{}

func (silent) Verify(context.Context, provider.Ref, provider.Evidence) (*provider.Verdict, error) {
	return &provider.Verdict{}, nil
}

func TestARegistrysChecksumCountsWithoutASignature(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	pkg := publish(reg, "1.0.0").Packages[linux]
	// The folder has another zip under the package's name, and indexes that agree with it.
	put(t, dir, place(pkg.Ref), zipOf("another"))
	write(t, dir, sourceOf(reg, nil))

	h := handlerOf(t, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), Verifier: silent{}})
	equal(t, "listed hashes", listings(t, get(h, documentPath).Body.Bytes())[linux].Hashes, hashes.Set{pkg.ZH})
	wantArchive(t, h, pkg)
}

func TestRequestsStayInBounds(t *testing.T) {
	t.Parallel()
	reg, dir, outside := registrytest.Start(t, registrytest.Options{}), t.TempDir(), t.TempDir()
	packages := publish(reg, "1.0.0").Packages
	write(t, dir, sourceOf(reg, nil), packages[linux].Ref)
	write(t, outside, sourceOf(reg, nil), packages[darwin].Ref)
	symlink(t, filepath.Join(outside, place(packages[darwin].Ref)), filepath.Join(dir, place(packages[darwin].Ref)))
	symlink(t, filepath.Join(outside, "example.com"), filepath.Join(dir, "linked.example"))
	reg.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "1.0.0"})
	reg.ResetRequests()

	// This handler has the default hosts.
	h := must(mirror.NewHandler(mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil), Verifier: signatures}))
	t.Cleanup(func() { check(t, h.Close()) })
	wantArchive(t, h, packages[linux])
	wantStatus(t, h, http.StatusNotFound, "", widget+"/", widget+"/.tfdeps-digests", indexPath+"/x",
		place(packages[darwin].Ref), "linked.example/acme/widget/index.json",
		"other.example/acme/widget/index.json", "registry.terraform.io:8443/acme/widget/index.json",
		"registry.terraform.io@other.example/acme/widget/index.json",
		"../acme/widget/index.json", "registry.terraform.io/../widget/index.json",
		"registry.terraform.io/acme/%2e%2e/index.json",
		"registry.terraform.io/acme/widget/..%2f1.0.0.json",
		"registry.terraform.io/acme/widget/1.0.0-"+strings.Repeat("a", 1<<20)+".json")
	equal(t, "requests", len(reg.Requests()), 0)
	wantStatus(t, h, http.StatusOK, "registry.opentofu.org/acme/widget/index.json")

	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPut, "/"+indexPath, nil))
	equal(t, "PUT", w.Code, http.StatusMethodNotAllowed)
}

func TestTokenAndSignedURLs(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	packages := publish(reg, "1.0.0").Packages
	write(t, dir, sourceOf(reg, nil), packages[linux].Ref, packages[darwin].Ref)
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		instance := func(token string) http.Handler {
			logger := slog.New(slog.NewTextHandler(&log, nil))
			return handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true, Token: token, Logger: logger})
		}
		h, zip := instance("hunter2"), place(packages[linux].Ref)
		wantStatus(t, h, http.StatusUnauthorized, indexPath, documentPath, widget+"/1.0.0.evidence", zip)
		wantStatus(t, h, http.StatusOK, "healthz")
		equal(t, "wrong token", get(h, indexPath, "Authorization", "Bearer hunter").Code, http.StatusUnauthorized)
		equal(t, "archive by token", get(h, zip, "Authorization", "bearer hunter2").Code, http.StatusOK)

		document := get(h, documentPath, "Authorization", "Bearer hunter2")
		_, query, _ := strings.Cut(listings(t, document.Body.Bytes())[linux].URL, "?")
		time.Sleep(14 * time.Minute)
		wantStatus(t, instance("hunter2"), http.StatusOK, zip+"?"+query)
		wantStatus(t, instance("another"), http.StatusUnauthorized, zip+"?"+query)
		wantStatus(t, h, http.StatusUnauthorized, place(packages[darwin].Ref)+"?"+query, documentPath+"?"+query,
			zip+"?"+strings.Replace(query, "expires=", "expires=9", 1))
		time.Sleep(2 * time.Minute)
		wantStatus(t, h, http.StatusUnauthorized, zip+"?"+query)

		if s := log.String(); !strings.Contains(s, "path=/"+zip+" status=200") ||
			strings.Contains(s, "hunter") || strings.Contains(s, query[len(query)-32:]) {
			t.Errorf("log:\n%s", s)
		}
	})
}

func TestPrivateProviders(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{Token: "secret"})
	pkg, source := publish(reg, "1.0.0").Packages[linux], sourceOf(reg, token("secret"))
	refused := func(opts mirror.HandlerOptions) {
		t.Helper()
		wantStatus(t, handlerOf(t, opts), http.StatusForbidden,
			place(pkg.Ref), documentPath, widget+"/1.0.0.evidence", indexPath)
	}
	refused(mirror.HandlerOptions{Source: source})
	equal(t, "downloads", downloads(reg), 0)

	served, written, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	wantArchive(t, handlerOf(t, mirror.HandlerOptions{Dir: served, Source: source, Loopback: true}), pkg)
	write(t, written, source, pkg.Ref)
	put(t, foreign, place(pkg.Ref), pkg.Zip)
	write(t, foreign, source)
	refused(mirror.HandlerOptions{Dir: foreign, Source: source})
	reg.Close()
	for _, dir := range []string{served, written, foreign} {
		refused(mirror.HandlerOptions{Dir: dir, Source: source})
		refused(mirror.HandlerOptions{Dir: dir, Offline: true})
		refused(mirror.HandlerOptions{Source: mirror.NewFilesystem(dir)})
		h := handlerOf(t, mirror.HandlerOptions{Dir: dir, Offline: true, Token: "t"})
		equal(t, "with a token", get(h, place(pkg.Ref), "Authorization", "Bearer t").Body.Bytes(), pkg.Zip)
	}
}

// terse hides all that a source knows about platforms.
type terse struct{ provider.Source }

func (s terse) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	list, err := s.Source.Versions(ctx, addr)
	if err != nil {
		return nil, err
	}
	return &provider.VersionList{Versions: list.Versions}, nil
}

func TestHandlerOverOtherSources(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	release := registrytest.Release{Addr: widget, Version: "1.0.0", Platforms: []string{linux, darwin, "plan9_arm"}}
	packages := reg.MustPublish(release).Packages
	pkg, odd := packages[linux], packages["plan9_arm"]
	write(t, dir, sourceOf(reg, nil), pkg.Ref, odd.Ref)

	network := networkOf(static(t, dir), mirror.NetworkOptions{})
	methods := provider.Methods{{Source: network}, {Source: terse{sourceOf(reg, nil)}}}
	h := handlerOf(t, mirror.HandlerOptions{Source: methods})
	equal(t, "document", listings(t, get(h, documentPath).Body.Bytes()), map[string]listing{
		linux:       {hashes.Set{pkg.H1}, pkg.Ref.Filename()},
		"plan9_arm": {hashes.Set{odd.H1}, odd.Ref.Filename()},
		darwin:      {hashes.Set{packages[darwin].ZH}, packages[darwin].Ref.Filename()},
	})
	wantArchive(t, h, pkg)
	put(t, dir, place(odd.Ref), zipOf("swapped"))
	wantStatus(t, h, http.StatusBadGateway, place(odd.Ref))

	unpacked := t.TempDir()
	slot := filepath.Join(unpacked, widget, "1.0.0", linux)
	put(t, slot, "terraform-provider-widget", []byte("binary"))
	put(t, slot, "docs/a.txt", []byte("text"))
	h = handlerOf(t, mirror.HandlerOptions{Source: mirror.NewFilesystem(unpacked)})
	h1 := must(hashes.Dir(t.Context(), slot))
	packed := put(t, t.TempDir(), "a.zip", get(h, place(pkg.Ref)).Body.Bytes())
	equal(t, "h1 of a packed folder", must(hashes.Zip(t.Context(), packed)), h1)
	equal(t, "its listing", listings(t, get(h, documentPath).Body.Bytes())[linux].Hashes, hashes.Set{h1})
}

// scripted lists whatever its function says.
type scripted struct {
	provider.Source
	list func(context.Context, provider.Addr) []provider.Version
}

func (s scripted) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return &provider.VersionList{Versions: s.list(ctx, addr)}, nil
}

func TestVersionListsExpire(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Uint64
		list := func(context.Context, provider.Addr) []provider.Version {
			return []provider.Version{{Major: asked.Add(1)}}
		}
		h := handlerOf(t, mirror.HandlerOptions{TTL: time.Hour, Source: scripted{list: list}})
		for _, want := range []string{"1.0.0", "1.0.0", "2.0.0"} {
			equal(t, "index", versions(h), `{"versions":{"`+want+`":{}}}`)
			time.Sleep(40 * time.Minute)
		}
		// Another instance may have listed a newer version, but each miss must not cost a request.
		wantStatus(t, h, http.StatusNotFound, widget+"/8.0.0.json", widget+"/9.0.0.json")
		equal(t, "lists fetched", asked.Load(), 3)
	})
}

func TestLookupsAreBounded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		release := make(chan struct{})
		list := func(context.Context, provider.Addr) []provider.Version {
			asked.Add(1)
			<-release
			panic("a fault in the source")
		}
		h := handlerOf(t, mirror.HandlerOptions{MaxFetches: 3, Source: scripted{list: list}})
		ctx, hangUp := context.WithCancel(t.Context())
		for i := range 50 {
			path := fmt.Sprintf("/example.com/acme/p%d/index.json", i)
			go h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
		}
		synctest.Wait()
		equal(t, "lookups at once", asked.Load(), 3)
		hangUp()
		synctest.Wait()
		close(release)
		synctest.Wait()
		equal(t, "lookups after their clients left", asked.Load(), 3)
		wantStatus(t, h, http.StatusBadGateway, indexPath)
		check(t, h.Close())
		wantStatus(t, h, http.StatusServiceUnavailable, "healthz", indexPath)
	})
}

func TestHandlerOptionsAreChecked(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for message, opts := range map[string]mirror.HandlerOptions{
		"Dir":            {Verifier: signatures, Offline: true},
		"Verifier":       {Dir: dir, Offline: true},
		"Source":         {Dir: dir, Verifier: signatures},
		"negative":       {Dir: dir, Verifier: signatures, Offline: true, MaxFetches: -1},
		"line break":     {Dir: dir, Verifier: signatures, Offline: true, Token: "secret\n"},
		"does not exist": {Dir: filepath.Join(dir, "gone"), Verifier: signatures, Offline: true},
	} {
		_, err := mirror.NewHandler(opts)
		wantError(t, err, message)
	}
}

func TestASilentRegistryHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		list := func(ctx context.Context, addr provider.Addr) []provider.Version {
			if addr.Host == "silent.example" {
				<-ctx.Done()
			}
			return []provider.Version{{Major: 1}}
		}
		hosts := []provider.Host{"example.com", "silent.example"}
		h := handlerOf(t, mirror.HandlerOptions{Hosts: hosts, Source: scripted{list: list}})
		for i := range 100 {
			path := fmt.Sprintf("/silent.example/acme/p%d/index.json", i)
			go h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		}
		synctest.Wait()
		began := time.Now() // This clock moves only while every goroutine waits.
		equal(t, "index", versions(h), `{"versions":{"1.0.0":{}}}`)
		equal(t, "time spent waiting", time.Since(began), 0)
	})
}

func TestServedArchivesAreNotKeptInTheStoreToo(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	store := cache.Open(t.TempDir())
	h := handlerOf(t, mirror.HandlerOptions{Source: sourceOf(reg, nil), Cache: store})
	wantArchive(t, h, publish(reg, "1.0.0").Packages[linux])
	if info, err := store.Info(t.Context()); err != nil || info.Facts != 1 || len(info.Items) > 0 {
		t.Errorf("the store has %+v (%v)", info, err)
	}
}
