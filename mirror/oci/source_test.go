package oci_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	registrytest.TestSource(t, func(t *testing.T, f *registrytest.Fixture) provider.Source {
		r := ocitest.Start(t)
		client := must(oci.New(oci.Options{HTTPClient: r.Client, Credentials: r.Credentials()}))
		var wants []mirror.Want
		for _, pkg := range f.Packages {
			wants = append(wants, want(pkg.Package))
		}
		template := r.Host + "/p/${hostname}/${namespace}/${type}"
		_, err := client.Publish(t.Context(), template, installerFor(t, originSource(f.Registry)), wants)
		if err != nil {
			t.Fatal(err)
		}
		return must(client.Source(template))
	})
}

func TestEvidenceAndDamage(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pkg := s.release("").Packages["linux_amd64"]
	s.mustPublish(want(pkg))
	source := must(s.client.Source(s.template()))
	e := must(source.Package(t.Context(), widget)).Evidence
	if !slices.Equal(e.Listed, hashes.Set{pkg.ZH}) || !e.Private || e.Authoritative ||
		!must(source.Versions(t.Context(), widget.Addr)).Private {
		t.Errorf("evidence %+v, want a private %s", e, pkg.ZH)
	}
	if got, want := source.Origin(widget.Addr), "oci://"+s.host+"/acme/widget"; got != want {
		t.Errorf("origin %s, want %s", got, want)
	}
	junk := bytes.Repeat([]byte("x"), len(pkg.Zip))
	if err := os.WriteFile(s.real.BlobPath(string(pkg.ZH)), junk, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := download(t, source, widget); !errors.Is(err, provider.ErrUntrusted) {
		t.Errorf("a damaged blob gave %v", err)
	}
}

func TestLayouts(t *testing.T) {
	t.Parallel()
	change := func(prefix string, edit func([]byte) []byte) func(*layout) {
		return func(l *layout) {
			l.files = func(files map[string][]byte) {
				for name, data := range files {
					if strings.HasPrefix(name, prefix) {
						files[name] = edit(slices.Clone(data))
					}
				}
			}
		}
	}
	longer, gone := func(b []byte) []byte { return append(b, ' ') }, func([]byte) []byte { return nil }
	for name, c := range map[string]struct {
		edit func(*layout)
		is   error
		says string
	}{
		"sound": {edit: func(*layout) {}},
		"strangers": {edit: func(l *layout) {
			other, versioned := maps.Clone(l.entry), maps.Clone(l.entry)
			other["artifactType"] = "application/spdx+json"
			versioned["platform"] = object{"os": "linux", "architecture": "amd64", "os.version": "6"}
			l.index["manifests"] = []object{other, versioned, {}, l.entry}
			l.manifest["layers"] = []object{{"mediaType": "text/plain"}, l.layer}
		}},
		"no tag": {change("manifests/1", gone), provider.ErrNotFound, "404"},
		"other platform": {
			func(l *layout) { l.entry["platform"] = object{"os": "aix", "architecture": "ppc64"} },
			provider.ErrNotFound,
			"[aix_ppc64]",
		},
		"two entries":       {func(l *layout) { l.index["manifests"] = []object{l.entry, l.entry} }, nil, "2 entries"},
		"two zips":          {func(l *layout) { l.manifest["layers"] = []object{l.layer, l.layer} }, nil, "2 layers"},
		"no zip":            {func(l *layout) { l.layer["mediaType"] = "text/plain" }, nil, "0 layers"},
		"container image":   {func(l *layout) { delete(l.index, "artifactType") }, nil, `artifact type ""`},
		"tag on a manifest": {func(l *layout) { l.index["mediaType"] = manifestType }, nil, "media type"},
		"module as target": {
			func(l *layout) { l.manifest["artifactType"] = "application/vnd.opentofu.modulepkg" },
			nil,
			"modulepkg",
		},
		"sha512":           {func(l *layout) { l.layer["digest"] = digest.SHA512.FromBytes(l.zip) }, nil, "needs sha256"},
		"path as digest":   {func(l *layout) { l.entry["digest"] = "sha256:../../x" }, nil, "invalid digest"},
		"wrong entry size": {func(l *layout) { l.entry["size"] = 7 }, nil, "wrong media type or size"},
		"huge layer":       {func(l *layout) { l.layer["size"] = int64(limits.Archive + 1) }, provider.ErrLimit, "4 GiB"},
		"huge index": {
			func(l *layout) { l.index["pad"] = strings.Repeat("x", limits.OCIManifest) },
			provider.ErrLimit,
			"4 MiB",
		},
		"changed index":    {change("manifests/1", longer), provider.ErrUntrusted, "should have the digest"},
		"changed manifest": {change("manifests/sha", longer), provider.ErrUntrusted, "should have the digest"},
		"changed blob": {
			change("blobs/", func(b []byte) []byte { b[0]++; return b }),
			provider.ErrUntrusted,
			"should have the digest",
		},
		"long blob":     {change("blobs/", longer), provider.ErrUntrusted, "bytes"},
		"short blob":    {change("blobs/", func(b []byte) []byte { return b[:9] }), provider.ErrUntrusted, "bytes"},
		"lost manifest": {change("manifests/sha", gone), nil, "although the registry lists it"},
		"lost blob":     {change("blobs/", gone), nil, "although the registry lists it"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLayout(t)
			c.edit(l)
			got, err := download(t, serve(t, l.handler()).source(oci.Options{}), widget)
			if c.says == "" {
				if err != nil || !bytes.Equal(got, l.zip) {
					t.Fatalf("got %d bytes and %v", len(got), err)
				}
				return
			}
			wantError(t, err, c.says)
			for _, kind := range []error{provider.ErrNotFound, provider.ErrUntrusted, provider.ErrLimit} {
				if errors.Is(err, kind) != errors.Is(c.is, kind) {
					t.Errorf("%v: want the kind %v", err, c.is)
				}
			}
		})
	}
}

func TestTagPages(t *testing.T) {
	t.Parallel()
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RawQuery {
		case "":
			w.Header().Set("Link", `<?first>; rel="first", <?last=v1>; rel="next"`)
			fmt.Fprint(w, `{"tags":["latest","2.0.0_b.5","v1.0.0","0"]}`)
		case "last=v1":
			fmt.Fprint(w, `{"tags":["1.0.0","1.0","1.1.0-rc1"]}`)
		}
	}))
	list := must(s.source(oci.Options{}).Versions(t.Context(), widget.Addr))
	if got := fmt.Sprint(list.Versions); got != "[1.0.0 1.1.0-rc1 2.0.0+b.5]" || list.Private {
		t.Errorf("got %s, private %v", got, list.Private)
	}
}

func TestTagListFailures(t *testing.T) {
	t.Parallel()
	elsewhere := serve(t, status(http.StatusOK))
	page := func(link, tags string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "gone" {
				w.WriteHeader(http.StatusNotFound)
				fmt.Fprint(w, `{"errors":[{"code":"NAME_UNKNOWN"}]}`)
				return
			}
			w.Header().Set("Link", "<"+link+">")
			fmt.Fprintf(w, `{"tags":[%s]}`, tags)
		}
	}
	for name, c := range map[string]struct {
		handler  http.HandlerFunc
		notFound bool
		says     string
	}{
		"endless pages":  {page("?more", ""), false, "more than 1000 pages"},
		"endless tags":   {page("?more", strings.Repeat(`"a",`, 30_000)+`"a"`), false, "more than 100000 tags"},
		"page elsewhere": {page(elsewhere.URL, ""), false, "another server"},
		"lost page":      {page("?gone", `"1.0.0"`), false, "although"},
		"not a registry": {status(http.StatusNotFound), false, "not an OCI registry"},
		"invalid name": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errors":[{"code":"NAME_INVALID"}]}`, http.StatusBadRequest)
		}, true, "has no repository acme/widget"},
		"bare 404": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2/" {
				w.WriteHeader(http.StatusNotFound)
			}
		}, true, "404"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := serve(t, c.handler).source(oci.Options{}).Versions(t.Context(), widget.Addr)
			wantError(t, err, c.says)
			if errors.Is(err, provider.ErrNotFound) != c.notFound || elsewhere.count("", "") > 0 {
				t.Errorf("%v: want not found to be %v, and no request elsewhere", err, c.notFound)
			}
		})
	}
}

func TestReadsAreRetried(t *testing.T) {
	t.Parallel()
	l := newLayout(t)
	s := serve(t, l.handler())
	broken := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(l.zip)))
		_, _ = w.Write(l.zip[:20])
	}
	for _, c := range []struct {
		path  string
		fault http.HandlerFunc
	}{
		{"tags/list", status(http.StatusTooManyRequests)},
		{"manifests/1.0.0", status(http.StatusTooManyRequests)},
		{"manifests/sha256", status(http.StatusBadGateway)},
		{"blobs/", status(http.StatusTooManyRequests)},
		{"blobs/", broken},
	} {
		s.once(http.MethodGet, c.path, c.fault)
		source := s.source(oci.Options{})
		_, listing := source.Versions(t.Context(), widget.Addr)
		got, err := download(t, source, widget)
		if listing != nil || err != nil || !bytes.Equal(got, l.zip) || s.count("GET", c.path) != 2 {
			t.Errorf("%s: %v, %v after %d requests", c.path, listing, err, s.count("GET", c.path))
		}
	}
}

func TestOffline(t *testing.T) {
	client := must(oci.New(oci.Options{HTTPClient: httpx.OfflineClient()}))
	_, err := must(client.Source("127.0.0.1:1/${type}")).Package(t.Context(), widget)
	if !errors.Is(err, provider.ErrOffline) {
		t.Errorf("got %v", err)
	}
}

func TestTemplates(t *testing.T) {
	client := must(oci.New(oci.Options{HTTPClient: httpx.OfflineClient()}))
	for template, origin := range map[string]string{
		"oci://R.example:5000/${hostname}/${namespace}-${type}":  "oci://r.example:5000/registry.example.com/acme-widget",
		`r.example/${namespace == "acme" ? "own" : "x"}/${type}`: "oci://r.example/own/widget",
	} {
		if got := must(client.Source(template)).Origin(widget.Addr); got != origin {
			t.Errorf("%s gives %s, want %s", template, got, origin)
		}
	}
	for _, template := range []string{
		"", "r.example", "https://r.example/${type}", "r.example/${version}", "r.example/${type", "r.example/${type}:1",
		"r.example/A/${type}", "${1}", "me:hunter2@r.example/${type}", "r.example/${type}?hunter2"} {
		_, err := client.Source(template)
		wantError(t, err, "invalid repository template")
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in %v", err)
		}
	}
	withPort := provider.Addr{Host: "r.example:8443", Namespace: "a", Type: "b"}
	byHost := must(client.Source("r.example/${hostname}"))
	if _, err := byHost.Versions(t.Context(), withPort); !errors.Is(err, provider.ErrNotFound) {
		t.Errorf("a host with a port gave %v", err)
	}
}

func TestHugeListsAreNotDecoded(t *testing.T) {
	t.Parallel()
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			fmt.Fprintf(w, `{"tags":[%s""]}`, strings.Repeat(`"",`, limits.JSONItems))
			return
		}
		fmt.Fprintf(w, `{"manifests":[%s{}]}`, strings.Repeat("{},", limits.OCIItems))
	}))
	source := s.source(oci.Options{})
	_, err := source.Versions(t.Context(), widget.Addr)
	wantError(t, err, "items in one JSON list")
	_, err = source.Package(t.Context(), widget)
	wantError(t, err, "items in one JSON list")
}
