package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	byHand := func(unpack func(i int) bool) func(*testing.T, *registrytest.Fixture) provider.Source {
		return func(t *testing.T, f *registrytest.Fixture) provider.Source {
			dir := filepath.Join(t.TempDir(), "mí mirror")
			for i, p := range f.Packages {
				if !unpack(i) {
					put(t, dir, place(p.Ref), p.Zip)
					continue
				}
				for name, content := range p.Files {
					path := fmt.Sprintf("%s/%s/%s/%s", p.Ref.Addr, p.Ref.Version, p.Ref.Platform, name)
					put(t, dir, path, []byte(content))
				}
			}
			return mirror.NewFilesystem(dir)
		}
	}
	written := func(t *testing.T, f *registrytest.Fixture) string {
		var refs []provider.Ref
		for _, p := range f.Packages {
			refs = append(refs, p.Ref)
		}
		dir := t.TempDir()
		write(t, dir, sourceOf(f.Registry, nil), refs...)
		return dir
	}
	served := func(t *testing.T, opts mirror.HandlerOptions) provider.Source {
		opts.Token = "secret"
		server := serveTLS(t, handlerOf(t, opts))
		return networkOf(server, mirror.NetworkOptions{Evidence: true, Credentials: token("secret")})
	}
	for name, newSource := range map[string]func(*testing.T, *registrytest.Fixture) provider.Source{
		"packed":   byHand(func(int) bool { return false }),
		"unpacked": byHand(func(int) bool { return true }),
		"mixed":    byHand(func(i int) bool { return i%2 == 0 }),
		"written": func(t *testing.T, f *registrytest.Fixture) provider.Source {
			return mirror.NewFilesystem(written(t, f))
		},
		"static": func(t *testing.T, f *registrytest.Fixture) provider.Source {
			return networkOf(static(t, written(t, f)), mirror.NetworkOptions{Evidence: true})
		},
		"served": func(t *testing.T, f *registrytest.Fixture) provider.Source {
			return served(t, mirror.HandlerOptions{Source: sourceOf(f.Registry, nil), Hosts: f.Hosts})
		},
		"served offline": func(t *testing.T, f *registrytest.Fixture) provider.Source {
			return served(t, mirror.HandlerOptions{Dir: written(t, f), Offline: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registrytest.TestSource(t, newSource)
		})
	}
}

func token(value string) provider.Credentials {
	return func(context.Context, provider.Host) (string, error) { return value, nil }
}

func TestFilesystemLayout(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	for _, name := range []string{
		widget + "/terraform-provider-widget_1.0.0_linux_amd64.zip",
		widget + "/1.0.0/linux_amd64/terraform-provider-widget",
		widget + "/Terraform-Provider-Widget_1.1_Darwin_arm64.ZIP",
		widget + "/terraform-provider-widget_2.0.0-RC1_linux_amd64.zip",
		"Example.com/Acme/WIDGET/terraform-provider-widget_1.2.0_linux_amd64.zip",
		// None of these is a package.
		widget + "/terraform-provider-widget_v3.0.0_linux_amd64.zip",
		widget + "/terraform-provider-other_3.0.0_linux_amd64.zip",
		widget + "/terraform-provider-widget_3.0.0_linux_amd64_v2.zip",
		widget + "/v3.0.0/linux_amd64/terraform-provider-widget",
		widget + "/3.0.0/linux_amd64",
		widget + "/3.0.0.json",
		"example.com/acme/empty/index.json",
		".git/objects/ab/terraform-provider-ab_1.0.0_linux_amd64.zip",
	} {
		put(t, dir, name, nil)
	}
	symlink(t, put(t, elsewhere, "a.zip", nil), filepath.Join(dir, place(refOf(widget, "1.3.0", linux))))
	symlink(t, elsewhere, filepath.Join(dir, widget, "1.3.0", darwin))
	symlink(t, filepath.Join(elsewhere, "gone"), filepath.Join(dir, place(refOf(widget, "3.0.0", darwin))))
	put(t, elsewhere, "widget/terraform-provider-widget_1.0.0_linux_amd64.zip", nil)
	symlink(t, elsewhere, filepath.Join(dir, "example.com/linked"))
	root := filepath.Join(t.TempDir(), "root")
	symlink(t, dir, root)
	m, ref := mirror.NewFilesystem(root), refOf(widget, "1.0.0", linux)

	equal(t, "platforms", fmt.Sprint(must(m.Versions(t.Context(), ref.Addr)).Platforms),
		"map[1.0.0:[linux_amd64] 1.1.0:[darwin_arm64] 1.2.0:[linux_amd64] "+
			"1.3.0:[darwin_arm64 linux_amd64] 2.0.0-RC1:[linux_amd64] 2.0.0-rc1:[linux_amd64]]")
	equal(t, "addresses", must(m.Addrs()), []provider.Addr{ref.Addr})
	pkg := must(m.Package(t.Context(), ref))
	unpacked := filepath.Join(root, widget, "1.0.0", linux)
	equal(t, "the unpacked one wins", []string{pkg.Dir, pkg.File}, []string{unpacked, ""})

	_, err := m.Package(t.Context(), refOf(widget, "1.1.0", linux))
	wantError(t, err, "not found", "only for darwin_arm64")
	_, err = m.Versions(t.Context(), refOf("example.com/linked/widget", "1.0.0", linux).Addr)
	wantError(t, err, "not found", "is a link")
}

func TestMissingFolderIsFatal(t *testing.T) {
	t.Parallel()
	names := map[string]bool{"gone": false, "RUNNER~1": false, "$HOME/m": true, "~/m": true, "%APPDATA%/m": true}
	for name, unexpanded := range names {
		m, ref := mirror.NewFilesystem(filepath.Join(t.TempDir(), name)), refOf(widget, "1.0.0", linux)
		_, versionsErr := m.Versions(t.Context(), ref.Addr)
		_, packageErr := m.Package(t.Context(), ref)
		_, addrsErr := m.Addrs()
		for _, err := range []error{versionsErr, packageErr, addrsErr} {
			wantError(t, err, "does not exist", m.Origin(ref.Addr))
			if errors.Is(err, provider.ErrNotFound) || strings.Contains(fmt.Sprint(err), "not expanded") != unexpanded {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestSourcesCarryEvidence(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	published := publish(reg, "1.0.0")
	write(t, dir, sourceOf(reg, nil), published.Packages[linux].Ref)
	put(t, dir, place(published.Packages[darwin].Ref), published.Packages[darwin].Zip)
	write(t, dir, sourceOf(reg, nil))
	server := static(t, dir)

	network := networkOf(server, mirror.NetworkOptions{Evidence: true})
	for _, source := range []provider.Source{mirror.NewFilesystem(dir), network} {
		for _, platform := range []string{linux, darwin} {
			want := published.Packages[platform]
			pkg := must(installerOf(t, source).Describe(t.Context(), want.Ref))
			s := pkg.Verdict.Signer
			carriesKey := s.Carried && s.Fingerprint == reg.Key().Fingerprint()
			if pkg.Evidence.Authoritative || !carriesKey || pkg.Verdict.Archive != want.ZH {
				t.Errorf("%T, %s: verdict %+v", source, platform, pkg.Verdict)
			}
		}
	}
	ref := published.Packages[linux].Ref
	equal(t, "evidence unasked", must(networkOf(server, mirror.NetworkOptions{}).Package(t.Context(), ref)).Evidence,
		provider.Evidence{Listed: hashes.Set{published.Packages[linux].H1}})

	evidence := filepath.Join(dir, widget, "1.0.0.evidence")
	for content, message := range map[string]string{
		`{"format":2,"signed":"in a new way"}`: "newer release",
		`{"format":1,"sig`:                     "not valid",
		`{}`:                                   "not valid",
		`{"format":1,"archives":{"linux_amd64":{"filename":"a","signed":3}}}`: "not valid",
	} {
		check(t, os.WriteFile(evidence, []byte(content), 0o644))
		for _, source := range []provider.Source{mirror.NewFilesystem(dir),
			networkOf(server, mirror.NetworkOptions{Evidence: true})} {
			_, err := source.Package(t.Context(), ref)
			wantError(t, err, "1.0.0.evidence", message)
		}
	}
	check(t, os.Remove(evidence))
	plain := networkOf(server, mirror.NetworkOptions{Evidence: true})
	equal(t, "sums of a plain mirror", must(plain.Package(t.Context(), ref)).Evidence.Sums, nil)
}

// canned answers each request with the body for the last part of its path.
func canned(bodies map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, ok := bodies[r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		fmt.Fprint(w, body)
	}
}

func TestNetworkURLs(t *testing.T) {
	t.Parallel()
	for _, bad := range []string{
		"", "mirror.example", "http://u:hunter2@mirror.example/?hunter2",
		"https://u:hunter2@mirror.example:x/", "https:///m/",
	} {
		_, err := mirror.NewNetwork(bad, mirror.NetworkOptions{})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("NewNetwork(%q): %v", bad, err)
		}
	}
	var path atomic.Value
	server := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path.Store(r.URL.RequestURI())
		const index = "\ufeff" + `{"versions":{"1.0.0":{},"v1.0.1":{},"1.1.0":{"later":true}}}`
		canned(map[string]string{"index.json": index})(w, r)
	}))
	m := must(mirror.NewNetwork(server.URL+"/m?hunter2", mirror.NetworkOptions{HTTPClient: server.Client()}))
	addr := refOf("café.example/acme/widget", "1.0.0", linux).Addr
	list := must(m.Versions(t.Context(), addr))
	equal(t, "path", path.Load(), any("/m/xn--caf-dma.example/acme/widget/index.json"))
	equal(t, "origin", m.Origin(addr), server.URL+"/m/")
	equal(t, "versions", fmt.Sprint(list.Versions), "[1.0.0 1.1.0]")
	if len(list.Warnings) != 1 || !strings.Contains(list.Warnings[0], "v1.0.1") {
		t.Errorf("warnings = %q", list.Warnings)
	}
}

func TestNetworkRefusesBadDocuments(t *testing.T) {
	t.Parallel()
	ref := refOf(widget, "1.0.0", linux)
	for entry, message := range map[string]string{
		`{"url":"a.zip","hashes":["h9:x"]}`:    "no h1 or zh",
		`{"url":"a.zip","hashes":["abc"]}`:     "invalid hash",
		`{"hashes":["h1:x"]}`:                  "no url",
		`{"url":"file:///a.zip?hunter2"}`:      "not valid",
		`{"url":"a.zip","hashes":"h1:single"}`: "1.0.0.json",
	} {
		server := serveTLS(t, canned(map[string]string{"1.0.0.json": `{"archives":{"linux_amd64":` + entry + `}}`}))
		_, err := networkOf(server, mirror.NetworkOptions{}).Package(t.Context(), ref)
		wantError(t, err, message)
		if errors.Is(err, provider.ErrNotFound) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: %v", entry, err)
		}
	}
	plain := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"versions":{}}`)
	}))
	_, err := networkOf(plain, mirror.NetworkOptions{}).Versions(t.Context(), ref.Addr)
	wantError(t, err, "application/json")
}

func TestNetworkCredentials(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) }
	other, mux := serveTLS(t, http.HandlerFunc(echo)), http.NewServeMux()
	var documents atomic.Int32
	mux.HandleFunc("/"+widget+"/1.0.0.json", func(w http.ResponseWriter, r *http.Request) {
		documents.Add(1)
		http.Redirect(w, r, "/moved/1.0.0.json", http.StatusFound)
	})
	mux.Handle("/moved/1.0.0.json", canned(map[string]string{"1.0.0.json": fmt.Sprintf(
		`{"archives":{"own_origin":{"url":"a.zip"},"other_origin":{"url":"%s/a.zip"},"by_redirect":{"url":"/away"}}}`,
		other.URL)}))
	mux.HandleFunc("/moved/a.zip", echo)
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	server := serveTLS(t, mux)
	sent := func(m *mirror.Network, platform string) string {
		pkg := must(m.Package(t.Context(), refOf(widget, "1.0.0", platform)))
		body, _, err := pkg.Open(t.Context())
		check(t, err)
		defer body.Close()
		return fmt.Sprintf("%s private=%t", must(io.ReadAll(body)), pkg.Evidence.Private)
	}

	credentials := func(_ context.Context, host provider.Host) (string, error) {
		return "for-" + string(host), nil
	}
	m := networkOf(server, mirror.NetworkOptions{Credentials: credentials})
	equal(t, "own origin", sent(m, "own_origin"), "Bearer for-"+server.Listener.Addr().String()+" private=true")
	equal(t, "other origin", sent(m, "other_origin"), " private=true")
	equal(t, "redirect", sent(m, "by_redirect"), " private=true")
	equal(t, "requests for the document", documents.Load(), 1)

	netrc := put(t, t.TempDir(), "netrc", []byte("machine "+other.Listener.Addr().String()+" login a password b\n"))
	m = networkOf(server, mirror.NetworkOptions{Env: []string{"NETRC=" + netrc}})
	equal(t, "with .netrc", sent(m, "other_origin"), "Basic YTpi private=true")
	equal(t, "with nothing", sent(m, "own_origin"), " private=false")
}

func TestNetworkReadsRealDocuments(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		return string(must(os.ReadFile(realtools.Shared(t, "corpus", "replies", name))))
	}
	server := serveTLS(t, canned(map[string]string{
		"index.json": read("mirror-index-random.json"), "3.7.1.json": read("mirror-version-random.json"),
	}))
	m, ref := networkOf(server, mirror.NetworkOptions{}), refOf("hashicorp/random", "3.7.1", linux)
	if list := must(m.Versions(t.Context(), ref.Addr)); !strings.Contains(fmt.Sprint(list.Versions), "3.7.1") {
		t.Errorf("versions = %v", list.Versions)
	}
	ref.Platform = must(m.Platforms(t.Context(), ref.Addr, ref.Version))[0]
	equal(t, "h1 hashes", len(must(m.Package(t.Context(), ref)).Evidence.Listed.Only(hashes.H1)), 1)
}
