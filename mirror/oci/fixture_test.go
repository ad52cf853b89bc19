package oci_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

const (
	indexType    = "application/vnd.oci.image.index.v1+json"
	manifestType = "application/vnd.oci.image.manifest.v1+json"
)

var widget = provider.Ref{
	Addr:     provider.Addr{Host: "registry.example.com", Namespace: "acme", Type: "widget"},
	Version:  provider.Version{Major: 1},
	Platform: provider.Platform{OS: "linux", Arch: "amd64"},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

// A server logs its requests, and lets a hook answer some of them.
type server struct {
	*httptest.Server
	host string

	mu   sync.Mutex
	log  []string
	hook func(http.ResponseWriter, *http.Request) bool
}

func serve(t *testing.T, next http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.log = append(s.log, r.Method+" "+r.URL.Path)
		hook := s.hook
		s.mu.Unlock()
		if hook == nil || !hook(w, r) {
			next.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	s.host = s.Listener.Addr().String()
	return s
}

// intercept replaces the hook and empties the log.
func (s *server) intercept(hook func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook, s.log = hook, nil
}

// once has fault answer the first request with that method and that part of a path.
func (s *server) once(method, part string, fault http.HandlerFunc) {
	var first sync.Once
	s.intercept(func(w http.ResponseWriter, r *http.Request) (struck bool) {
		if r.Method == method && strings.Contains(r.URL.Path, part) {
			first.Do(func() { struck = true })
		}
		if struck {
			fault(w, r)
		}
		return struck
	})
}

func (s *server) count(method, part string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range s.log {
		if strings.HasPrefix(line, method) && strings.Contains(line, part) {
			n++
		}
	}
	return n
}

func (s *server) template() string { return s.host + "/${namespace}/${type}" }

func (s *server) source(opts oci.Options) *oci.Source {
	opts.HTTPClient = s.Client()
	return must(must(oci.New(opts)).Source(s.template()))
}

func account(host, user, password string) cliconfig.OCIConfig {
	return cliconfig.OCIConfig{
		Credentials: []cliconfig.OCICredentials{{Prefix: host, Username: user, Password: password}},
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// A site is an origin registry, and a real OCI registry behind a proxy.
type site struct {
	*server
	t      *testing.T
	origin *registrytest.Registry
	real   *ocitest.Registry
	client *oci.Client
}

func newSite(t *testing.T) *site {
	s := &site{t: t, origin: registrytest.Start(t, registrytest.Options{}), real: ocitest.Start(t)}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: s.real.Host})
	proxy.Transport = s.real.Client.Transport
	s.server = serve(t, proxy)
	s.client = s.newClient()
	return s
}

func (s *site) newClient() *oci.Client {
	return must(
		oci.New(oci.Options{HTTPClient: s.Client(), Credentials: account(s.host, ocitest.Username, ocitest.Password)}),
	)
}

func (s *site) release(build string) *registrytest.Published {
	return s.origin.MustPublish(registrytest.Release{
		Addr:      widget.Addr.String(),
		Version:   "1.0.0",
		Build:     build,
		Platforms: []string{"darwin_arm64", "linux_amd64", "linux_arm64"},
	})
}

// publish is one job, with no cache.
func (s *site) publish(wants ...mirror.Want) (*oci.Published, error) {
	s.origin.ResetRequests()
	return s.client.Publish(s.t.Context(), "oci://"+s.template(), installerFor(s.t, originSource(s.origin)), wants)
}

func (s *site) mustPublish(wants ...mirror.Want) []oci.PublishedPackage {
	s.t.Helper()
	published, err := s.publish(wants...)
	if err != nil {
		s.t.Fatal(err)
	}
	return published.Packages
}

func (s *site) downloads() int { return s.origin.Requests().Count(registrytest.KindArchive) }

// index reads or, given a body, writes the tag 1.0.0 of the widget.
func (s *site) index(body io.Reader) (doc object) {
	s.t.Helper()
	req := must(http.NewRequest(http.MethodGet, "https://"+s.real.Host+"/v2/acme/widget/manifests/1.0.0", body))
	if body != nil {
		req.Method = http.MethodPut
	}
	req.Header = http.Header{"Accept": {indexType}, "Content-Type": {indexType}}
	req.SetBasicAuth(ocitest.Username, ocitest.Password)
	resp, err := s.real.Client.Do(req)
	if err != nil || resp.StatusCode/100 != 2 {
		s.t.Fatal(resp, err)
	}
	defer resp.Body.Close()
	_ = json.NewDecoder(resp.Body).Decode(&doc)
	return doc
}

func originSource(origin *registrytest.Registry) provider.Source {
	return registry.New(registry.Options{HTTPClient: origin.Client()})
}

func installerFor(t *testing.T, source provider.Source) *install.Installer {
	in := must(
		install.New(
			install.Options{
				Dialect:  provider.Tofu,
				Source:   source,
				Verifier: verify.New(verify.Options{Dialect: provider.Tofu}),
			},
		),
	)
	t.Cleanup(func() { _ = in.Close() })
	return in
}

func want(pkg registrytest.Package, locked ...hashes.Hash) mirror.Want {
	return mirror.Want{Ref: pkg.Ref, Locked: locked}
}

func download(t *testing.T, source provider.Source, ref provider.Ref) ([]byte, error) {
	pkg, err := source.Package(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	body, _, err := pkg.Open(t.Context())
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

type object = map[string]any

// A layout is the widget in a registry that checks nothing, so it can be malformed.
type layout struct {
	zip                           []byte
	index, entry, manifest, layer object
	// files replaces what is served below the repository; nil gives a 404.
	files func(map[string][]byte)
}

func newLayout(t *testing.T) *layout {
	l := &layout{zip: ocitest.Zip(t, map[string]string{"terraform-provider-widget": "widget"})}
	l.layer = object{"mediaType": "archive/zip", "digest": digest.FromBytes(l.zip), "size": len(l.zip)}
	l.manifest = object{
		"schemaVersion": 2,
		"mediaType":     manifestType,
		"artifactType":  "application/vnd.opentofu.provider-target",
		"layers":        []object{l.layer},
	}
	l.entry = object{
		"mediaType":    manifestType,
		"artifactType": "application/vnd.opentofu.provider-target",
		"platform":     object{"os": "linux", "architecture": "amd64"},
	}
	l.index = object{
		"schemaVersion": 2,
		"mediaType":     indexType,
		"artifactType":  "application/vnd.opentofu.provider",
		"manifests":     []object{l.entry},
	}
	return l
}

func (l *layout) handler() http.Handler {
	manifest := must(json.Marshal(l.manifest))
	for name, value := range (object{"digest": digest.FromBytes(manifest), "size": len(manifest)}) {
		if l.entry[name] == nil {
			l.entry[name] = value
		}
	}
	index := must(json.Marshal(l.index))
	files := map[string][]byte{
		"tags/list":       []byte(`{"tags":["1.0.0"]}`),
		"manifests/1.0.0": index,
		"manifests/" + digest.FromBytes(manifest).String(): manifest,
		"blobs/" + digest.FromBytes(l.zip).String():        l.zip,
	}
	if l.files != nil {
		l.files(files)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/v2/acme/widget/")
		if name == "manifests/1.0.0" {
			w.Header().Set("Docker-Content-Digest", digest.FromBytes(index).String())
		}
		if files[name] == nil && name != "/v2/" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(files[name])
	})
}
