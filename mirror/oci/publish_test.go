package oci_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func (s *site) wantPlatforms(want string) {
	s.t.Helper()
	got, err := must(s.client.Source(s.template())).Platforms(s.t.Context(), widget.Addr, widget.Version)
	if fmt.Sprint(got) != want {
		s.t.Fatalf("the platforms are %v (%v), want %s", got, err, want)
	}
}

func TestPublishAgainDoesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rel := s.release("")
	pkg := rel.Packages["linux_amd64"]
	first := s.mustPublish(want(pkg), want(pkg, rel.ZH...))
	if p := first[1]; len(first) != 2 || !p.Downloaded || !p.Uploaded || !p.Listed || p.Digests.H1 != pkg.H1 ||
		s.downloads() != 1 ||
		p.Reference != s.host+"/acme/widget:1.0.0" ||
		p.Signer.Tier != provider.TierSelfSigned {
		t.Errorf("first: %+v after %d downloads", first, s.downloads())
	}
	for _, locked := range []hashes.Set{nil, rel.ZH} {
		s.intercept(nil)
		p := s.mustPublish(want(pkg, locked...))[0]
		if p.Downloaded || p.Uploaded || p.Listed || p.Digests.ZH != pkg.ZH || s.downloads()+s.count("P", "") != 0 {
			t.Errorf("again: %+v after %d downloads and %d writes", p, s.downloads(), s.count("P", ""))
		}
	}
}

func TestLockIsEnforcedOnBlobsThatAreThere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old, pkg := s.release("old"), s.release("new").Packages["linux_amd64"]
	s.mustPublish(want(pkg))
	for name, wants := range map[string][]mirror.Want{
		"zh":          {want(pkg, old.ZH...)},
		"h1":          {want(pkg, old.Packages["linux_amd64"].H1)},
		"second root": {want(pkg, pkg.ZH), want(pkg, old.ZH...)},
	} {
		published, err := s.publish(wants...)
		if _, ok := errors.AsType[*provider.ChecksumError](err); !ok || published.Packages[0].Error == "" {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if p := s.mustPublish(want(pkg, pkg.H1))[0]; !p.Downloaded || p.Uploaded {
		t.Errorf("an h1 needs the bytes and no upload: %+v", p)
	}
}

// A listingSource adds a list of hashes to each package's evidence, as a mirror does.
type listingSource struct {
	provider.Source
	listed hashes.Set
}

func (s listingSource) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	pkg, err := s.Source.Package(ctx, ref)
	if err != nil {
		return nil, err
	}
	pkg.Evidence.Listed = s.listed
	return pkg, nil
}

func TestSourcesHashesAreEnforcedOnBlobsThatAreThere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	other := s.release("old").Packages["linux_amd64"]
	pkg := s.release("new").Packages["linux_amd64"]
	s.mustPublish(want(pkg))
	for name, c := range map[string]struct {
		listed    hashes.Set
		err       error
		downloads int
	}{
		"its zh and h1": {listed: hashes.NewSet(pkg.H1, pkg.ZH)},
		"its h1":        {listed: hashes.NewSet(pkg.H1), downloads: 1},
		"another h1":    {listed: hashes.NewSet(other.H1), downloads: 1, err: provider.ErrUntrusted},
	} {
		s.origin.ResetRequests()
		installer := installerFor(t, listingSource{originSource(s.origin), c.listed})
		_, err := s.client.Publish(t.Context(), s.template(), installer, []mirror.Want{want(pkg)})
		if !errors.Is(err, c.err) || s.downloads() != c.downloads {
			t.Errorf("%s: got %v after %d downloads, want %v after %d", name, err, s.downloads(), c.err, c.downloads)
		}
	}
}

func TestPublishKeepsWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rel := s.release("")
	s.mustPublish(want(rel.Packages["linux_amd64"]))
	s.wantPlatforms("[linux_amd64]")
	before := s.index(nil)
	stranger := maps.Clone(before["manifests"].([]any)[0].(object))
	stranger["artifactType"], stranger["x-note"] = "application/spdx+json", "a < b"
	stranger["platform"] = object{"os": "darwin", "architecture": "arm64"}
	before["manifests"], before["x-team"] = append(before["manifests"].([]any), stranger), "platform"
	before["annotations"].(object)["owner"] = "us"
	s.index(bytes.NewReader(must(json.Marshal(before))))

	s.mustPublish(want(rel.Packages["darwin_arm64"]))
	s.wantPlatforms("[darwin_arm64 linux_amd64]")
	after := s.index(nil)
	after["manifests"] = after["manifests"].([]any)[:2]
	if diff := cmp.Diff(before, after); diff != "" {
		t.Error(diff)
	}
}

func TestReplacingNeedsALock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old := s.release("old").Packages["linux_amd64"]
	s.mustPublish(want(old))
	pkg, source := s.release("new").Packages["linux_amd64"], must(s.client.Source(s.template()))
	_, err := s.publish(want(pkg))
	wantError(t, err, string(old.ZH), string(pkg.ZH))
	if !errors.Is(err, provider.ErrUntrusted) || !bytes.Equal(must(download(t, source, widget)), old.Zip) {
		t.Errorf("the old package did not stay: %v", err)
	}
	p := s.mustPublish(want(pkg, pkg.ZH))[0]
	if len(p.Warnings) != 1 || !bytes.Equal(must(download(t, source, widget)), pkg.Zip) {
		t.Errorf("it was not replaced with a warning: %+v", p)
	}
}

func TestPublishGoesOnPastFailures(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pkg := s.release("").Packages["linux_amd64"]
	swapped := s.origin.MustPublish(
		registrytest.Release{
			Addr:    "registry.example.com/acme/bad",
			Version: "1.0.0",
			Tamper:  registrytest.SwappedArchive,
		},
	)
	taken := s.origin.MustPublish(registrytest.Release{Addr: "registry.example.com/acme/taken", Version: "1.0.0"})
	s.real.PushModule(t, "acme/taken", "1.0.0", map[string]string{"main.tf": ""})
	missing := pkg
	missing.Ref.Platform.OS = "plan9"

	published, err := s.publish(want(swapped.Current()), want(missing), want(taken.Current()), want(pkg))
	p := published.Packages
	if err == nil || !errors.Is(p[0].Err, provider.ErrUntrusted) || !errors.Is(p[1].Err, provider.ErrNotFound) ||
		p[3].Err != nil {
		t.Fatalf("got %+v, %v", p, err)
	}
	wantError(t, p[2].Err, "modulepkg")
	s.wantPlatforms("[linux_amd64]")
	if n := s.count("P", "acme/bad") + s.count("P", "acme/taken"); n != 0 {
		t.Errorf("%d writes for refused packages", n)
	}
	got := string(must(json.Marshal(published)))
	if strings.Count(got, `"error":`) != 3 || strings.Count(got, `"uploaded":true`) != 1 {
		t.Errorf("as JSON: %s", got)
	}
}

func TestOneProviderToARepository(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pkg := s.release("").Packages["linux_amd64"]
	twin := s.origin.MustPublish(
		registrytest.Release{Addr: "other.example.com/acme/widget", Version: "2.0.0"},
	).Current()
	_, err := s.publish(want(pkg), want(twin))
	wantError(t, err, "registry.example.com/acme/widget", "other.example.com/acme/widget", "${hostname}")
	if s.count("", "") != 0 {
		t.Error("requests were made")
	}
	s.mustPublish(want(pkg))
	_, err = s.publish(want(twin))
	wantError(t, err, "would put both")
}

func TestConcurrentPublishersKeepAllPlatforms(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var wg sync.WaitGroup
	for _, pkg := range s.release("").Packages {
		wg.Go(func() {
			if _, err := s.publish(want(pkg)); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	s.wantPlatforms("[darwin_arm64 linux_amd64 linux_arm64]")
}

func TestWritesAreRetried(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	stall := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	s.client = must(
		oci.New(
			oci.Options{
				HTTPClient:  s.Client(),
				Credentials: account(s.host, ocitest.Username, ocitest.Password),
				Timeout:     time.Second,
				Retries:     8,
			},
		),
	)
	for i, c := range []struct {
		method, path string
		fault        http.HandlerFunc
	}{
		{"HEAD", "/blobs/", status(http.StatusTooManyRequests)},
		{"POST", "/uploads/", status(http.StatusTooManyRequests)},
		{"POST", "/uploads/", stall},
		{"PUT", "/uploads/", status(http.StatusServiceUnavailable)},
		{"PUT", "/uploads/", hangUp},
		{"PUT", "/manifests/sha256", status(http.StatusTooManyRequests)},
		{"PUT", "/manifests/1.", status(http.StatusCreated)}, // as if another publisher overwrote it
	} {
		pkg := s.origin.MustPublish(
			registrytest.Release{Addr: widget.Addr.String(), Version: fmt.Sprintf("1.%d.0", i)},
		).Current()
		s.once(c.method, c.path, c.fault)
		s.mustPublish(want(pkg))
		got, err := download(t, must(s.client.Source(s.template())), pkg.Ref)
		if !bytes.Equal(got, pkg.Zip) || s.count(c.method, c.path) < 2 {
			t.Errorf("%s %s: %v after %d requests", c.method, c.path, err, s.count(c.method, c.path))
		}
	}
}

func TestWritesGiveUpAsReadsDo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status, tries int
		says          string
	}{
		{http.StatusServiceUnavailable, 2, "503 Service Unavailable (tried 2 times)"},
		{http.StatusNotImplemented, 1, "501 Not Implemented"},
	} {
		s := newSite(t)
		login := account(s.host, ocitest.Username, ocitest.Password)
		s.client = must(oci.New(oci.Options{HTTPClient: s.Client(), Credentials: login, Retries: 1}))
		var tries atomic.Int32
		s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPut {
				return false
			}
			tries.Add(1)
			w.WriteHeader(c.status)
			return true
		})
		_, err := s.publish(want(s.release("").Packages["linux_amd64"]))
		wantError(t, err, c.says)
		if got := int(tries.Load()); got != c.tries {
			t.Errorf("status %d: tried %d times, want %d", c.status, got, c.tries)
		}
	}
}

func TestRefusedUpload(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var refused atomic.Int32
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut {
			refused.Add(1)
			http.Error(
				w,
				fmt.Sprintf(`{"errors":[{"code":"DENIED","message":%q}]}`, r.Header.Get("Authorization")),
				http.StatusForbidden,
			)
		}
		return r.Method == http.MethodPut
	})
	published, err := s.publish(want(s.release("").Packages["linux_amd64"]))
	wantError(t, err, "403", "DENIED", "oci_credentials")
	p := published.Packages[0]
	if !errors.Is(err, provider.ErrUnauthorized) || refused.Load() != 1 || p.Uploaded || p.Listed ||
		strings.Contains(err.Error(), "Basic") || strings.Contains(err.Error(), "_state") {
		t.Errorf("got %+v after %d tries", p, refused.Load())
	}
}
