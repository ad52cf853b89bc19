package mirror_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io/fs"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

const (
	widget = "example.com/acme/widget"
	linux  = "linux_amd64"
	darwin = "darwin_arm64"
)

var signatures = verify.New(verify.Options{})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func refOf(addr, version, platform string) provider.Ref {
	return provider.Ref{
		Addr:     must(provider.ParseAddr(addr, provider.Terraform)),
		Version:  must(provider.ParseVersion(version)),
		Platform: must(provider.ParsePlatform(platform)),
	}
}

// place is a package's path in a mirror, with slashes.
func place(ref provider.Ref) string { return ref.Addr.String() + "/" + ref.Filename() }

func put(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

// rewrite changes a file in place, and sets its time back.
func rewrite(t testing.TB, path string, data []byte) {
	t.Helper()
	info := must(os.Stat(path))
	check(t, os.WriteFile(path, data, 0o644))
	check(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func replaceIn(t testing.TB, path, old, replacement string) {
	t.Helper()
	data := string(must(os.ReadFile(path)))
	if !strings.Contains(data, old) {
		t.Fatalf("%s does not hold %q", path, old)
	}
	check(t, os.WriteFile(path, []byte(strings.Replace(data, old, replacement, 1)), 0o644))
}

func symlink(t testing.TB, target, link string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(link), 0o777))
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
}

// zipOf makes a package whose size depends only on the length of content.
func zipOf(content string) []byte {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	must(must(z.CreateHeader(&zip.FileHeader{Name: "terraform-provider-widget"})).Write([]byte(content)))
	must(0, z.Close())
	return b.Bytes()
}

// tree returns the files below dir whose names have one of the suffixes, or all.
func tree(t testing.TB, dir string, suffixes ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		for _, suffix := range append(suffixes, "")[:max(len(suffixes), 1)] {
			if strings.HasSuffix(name, suffix) {
				files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
			}
		}
		return nil
	}))
	return files
}

type listing struct {
	Hashes hashes.Set
	URL    string
}

func listings(t testing.TB, document []byte) map[string]listing {
	t.Helper()
	var doc struct{ Archives map[string]listing }
	if err := json.Unmarshal(document, &doc); err != nil {
		t.Fatalf("%v in %s", err, document)
	}
	return doc.Archives
}

func publish(reg *registrytest.Registry, version string) *registrytest.Published {
	return reg.MustPublish(registrytest.Release{Addr: widget, Version: version, Manifest: true})
}

func sourceOf(reg *registrytest.Registry, credentials provider.Credentials) provider.Source {
	return registry.New(registry.Options{
		HTTPClient: reg.Client(), Credentials: credentials, Retries: -1, DownloadRetries: -1,
	})
}

func installerOf(t testing.TB, source provider.Source) *install.Installer {
	in := must(install.New(install.Options{Source: source, Verifier: signatures}))
	t.Cleanup(func() { check(t, in.Close()) })
	return in
}

func wantsOf(refs ...provider.Ref) (wants []mirror.Want) {
	for _, ref := range refs {
		wants = append(wants, mirror.Want{Ref: ref})
	}
	return wants
}

func write(t testing.TB, dir string, source provider.Source, refs ...provider.Ref) *mirror.Written {
	t.Helper()
	written, err := mirror.Write(t.Context(), dir, installerOf(t, source), wantsOf(refs...))
	check(t, err)
	return written
}

func static(t testing.TB, dir string) *httptest.Server {
	check(t, mime.AddExtensionType(".json", "application/json"))
	return serveTLS(t, http.FileServer(http.Dir(dir)))
}

func serveTLS(t testing.TB, h http.Handler) *httptest.Server {
	server := httptest.NewTLSServer(h)
	t.Cleanup(server.Close)
	return server
}

func networkOf(server *httptest.Server, opts mirror.NetworkOptions) *mirror.Network {
	opts.HTTPClient, opts.Retries, opts.DownloadRetries = server.Client(), -1, -1
	return must(mirror.NewNetwork(server.URL, opts))
}

func pinning(key *registrytest.Key) provider.Verifier {
	all := must(provider.ParsePattern("*/*/*", provider.Terraform))
	return verify.Policy{Pins: []verify.Pin{{Pattern: all, Fingerprints: []string{key.Fingerprint()}}}}.Wrap(signatures)
}
