package registry_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var widget = registrytest.Release{
	Addr:         "example.com/acme/widget",
	Version:      "1.0.0",
	Platforms:    []string{"darwin_arm64", "linux_amd64", "windows_amd64"},
	ReportHashes: true,
}

// A fixture is a registry that holds widget, and a client of it.
type fixture struct {
	*registrytest.Registry
	client  *registry.Client
	release *registrytest.Published
	linux   registrytest.Package
}

func start(t *testing.T, server registrytest.Options, opts registry.Options) *fixture {
	f := &fixture{Registry: registrytest.Start(t, server)}
	opts.HTTPClient = f.Client()
	f.client, f.release = registry.New(opts), f.MustPublish(widget)
	f.linux = f.release.Packages["linux_amd64"]
	return f
}

func public(t *testing.T) *fixture { return start(t, registrytest.Options{}, registry.Options{}) }

func (f *fixture) intercept(kind registrytest.Kind, h func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	f.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if registrytest.KindOf(r) == kind {
				h(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	})
}

func (f *fixture) answer(kind registrytest.Kind, mediaType, body string) {
	f.intercept(kind, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", mediaType)
		fmt.Fprint(w, body)
	})
}

// patch replaces members of the package reply with those of a JSON object.
func (f *fixture) patch(t *testing.T, members string) {
	f.intercept(registrytest.KindPackage, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		recorded := httptest.NewRecorder()
		next.ServeHTTP(recorded, r)
		var reply map[string]json.RawMessage
		err := errors.Join(
			json.Unmarshal(recorded.Body.Bytes(), &reply),
			json.Unmarshal([]byte(members), &reply),
			json.NewEncoder(w).Encode(reply),
		)
		if err != nil {
			t.Error(err)
		}
	})
}

// install lists the versions, and describes and downloads the Linux package.
func (f *fixture) install(t *testing.T) (*provider.Package, error) {
	if _, err := f.client.Versions(t.Context(), f.linux.Ref.Addr); err != nil {
		return nil, err
	}
	pkg, err := f.client.Package(t.Context(), f.linux.Ref)
	if err != nil {
		return nil, err
	}
	body, _, err := pkg.Open(t.Context())
	if err != nil {
		return nil, err
	}
	defer body.Close()
	zip, err := io.ReadAll(body)
	if err == nil && !bytes.Equal(zip, f.linux.Zip) {
		t.Error("got another archive")
	}
	return pkg, err
}

func (f *fixture) mustInstall(t *testing.T) provider.Evidence {
	t.Helper()
	pkg, err := f.install(t)
	if err != nil {
		t.Fatal(err)
	}
	return pkg.Evidence
}

func token(value string) provider.Credentials {
	return func(_ context.Context, host provider.Host) (string, error) {
		return map[provider.Host]string{"example.com": value}[host], nil
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "SECRET") ||
		strings.ContainsFunc(err.Error(), text.Unsafe) {
		t.Errorf("got the error %q, want a clean one with %q", err, part)
	}
}

func TestConformance(t *testing.T) {
	for name, hostBlocks := range map[string]bool{"discovery": false, "host blocks": true} {
		t.Run(name, func(t *testing.T) {
			registrytest.TestSource(t, func(_ *testing.T, f *registrytest.Fixture) provider.Source {
				opts := registry.Options{HTTPClient: f.Registry.Client()}
				if hostBlocks {
					opts.Hosts = f.Registry.Hosts(f.Hosts...)
				}
				return registry.New(opts)
			})
		})
	}
}

func TestPlatformsShareRequests(t *testing.T) {
	f := public(t)
	// Neither file is served until the other has been asked for.
	var both sync.WaitGroup
	both.Add(2)
	for _, kind := range []registrytest.Kind{registrytest.KindSums, registrytest.KindSignature} {
		arrived := sync.OnceFunc(both.Done)
		defer arrived()
		f.intercept(kind, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			arrived()
			both.Wait()
			next.ServeHTTP(w, r)
		})
	}
	var wg sync.WaitGroup
	for _, p := range f.release.Packages {
		wg.Go(func() {
			if _, err := f.client.Package(t.Context(), p.Ref); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	e := f.mustInstall(t)
	if !e.Authoritative || e.Private || e.Checksum != f.linux.ZH ||
		!slices.Equal(e.Reported[f.linux.Ref.Platform], hashes.NewSet(f.linux.H1, f.linux.ZH)) {
		t.Errorf("%+v", e)
	}
	for _, kind := range []registrytest.Kind{
		registrytest.KindDiscovery,
		registrytest.KindSums,
		registrytest.KindSignature,
	} {
		if n := f.Requests().Count(kind); n != 1 {
			t.Errorf("%d %s requests", n, kind)
		}
	}
}

func TestReplacedReleaseIsSeen(t *testing.T) {
	f := public(t)
	f.mustInstall(t)
	again := widget
	again.Build = "2"
	release := f.MustPublish(again)
	f.linux = release.Packages["linux_amd64"]
	if e := f.mustInstall(t); !bytes.Equal(e.Sums, release.Sums) || !bytes.Equal(e.Signature, release.Signature) {
		t.Error("got the old sums or signature")
	}
}

func TestEveryEndpointIsRetried(t *testing.T) {
	f := public(t)
	for _, kind := range []registrytest.Kind{"discovery", "versions", "package", "sums", "signature", "archive"} {
		f.Inject(registrytest.Fault{Kind: kind, Times: 1, Status: http.StatusTooManyRequests, RetryAfter: "0"})
	}
	f.mustInstall(t)
	if n := len(f.Requests()); n != 12 {
		t.Errorf("%d requests, want two of each kind", n)
	}
}

func TestTokens(t *testing.T) {
	for _, server := range []registrytest.Options{
		{Token: "SECRET", TokenForFiles: true, FilesURL: "/"},
		{Token: "SECRET", FilesURL: "https://cdn.example.com"},
	} {
		f := start(t, server, registry.Options{Credentials: token("SECRET\n")})
		if !f.mustInstall(t).Private {
			t.Error("the package is not private")
		}
		for _, r := range f.Requests() {
			if sent := r.Header.Get("Authorization") != ""; sent != (r.Host == "example.com") {
				t.Errorf("%s from %s: token sent: %v", r.Kind, r.Host, sent)
			}
		}
	}
	for value, remedy := range map[string]string{"": "give a token for example.com", "SECRET": "refused the credentials"} {
		_, err := start(t, registrytest.Options{Token: "right"}, registry.Options{Credentials: token(value)}).install(t)
		wantError(t, err, remedy)
		if !errors.Is(err, provider.ErrUnauthorized) {
			t.Errorf("%v is not ErrUnauthorized", err)
		}
	}
}

func TestTokenFollowsDiscovery(t *testing.T) {
	f := start(t, registrytest.Options{Token: "t"}, registry.Options{Credentials: token("t")})
	f.answer(
		registrytest.KindDiscovery,
		"application/json",
		fmt.Sprintf(`{"providers.v1":%q}`, f.Hosts("example.com")["example.com"]["providers.v1"]),
	)
	f.mustInstall(t)
	if got := f.Requests().Only(registrytest.KindVersions)[0].Host; got != string(f.Host()) {
		t.Errorf("asked %s", got)
	}
}

func TestNetrcMakesAPackagePrivate(t *testing.T) {
	netrc := filepath.Join(t.TempDir(), "netrc")
	if err := os.WriteFile(netrc, []byte("machine cdn.example.com login u password p"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := start(
		t,
		registrytest.Options{FilesURL: "https://cdn.example.com"},
		registry.Options{Env: []string{"NETRC=" + netrc}},
	)
	e := f.mustInstall(t)
	if !e.Private || f.Requests().Only(registrytest.KindArchive)[0].Header.Get("Authorization") != "Basic dTpw" {
		t.Errorf("private: %v; requests: %v", e.Private, f.Requests())
	}
}

func TestFailingCredentialsStopOnlyProviders(t *testing.T) {
	broken := errors.New("the helper failed")
	f := start(
		t,
		registrytest.Options{},
		registry.Options{Credentials: func(context.Context, provider.Host) (string, error) { return "", broken }},
	)
	if _, err := f.install(t); !errors.Is(err, broken) {
		t.Error(err)
	}
	_, err := f.client.ModuleVersions(t.Context(), network)
	if !errors.Is(err, broken) || !errors.Is(err, provider.ErrNotFound) {
		t.Error(err)
	}
	f.MustPublishModule(registrytest.Module{Addr: network.String(), Version: "1.0.0"})
	if _, err := f.client.ModuleVersions(t.Context(), network); err != nil {
		t.Error(err)
	}
}

func TestBadDiscovery(t *testing.T) {
	const jsonType = "application/json; charset=utf-8"
	for want, reply := range map[string][2]string{
		"media type":          {"text/html", `{"providers.v1":"/p/"}`},
		"did not answer with": {jsonType, `[]`},
		"does not offer":      {jsonType, `{"modules.v1":"/m/","login.v1":{"ports":[1]}}`},
		"unsupported version": {jsonType, `{"providers.v2\u001b":"/p/"}`},
		"user or password":    {jsonType, `{"providers.v1":"https://u:SECRET@example.com/"}`},
		"must start with":     {jsonType, `{"providers.v1":"file:///p/"}`},
		"larger than 1 MiB":   {jsonType, strings.Repeat(" ", limits.Discovery+1)},
	} {
		f := public(t)
		f.answer(registrytest.KindDiscovery, reply[0], reply[1])
		_, err := f.install(t)
		wantError(t, err, want)
	}
}

func TestOnlyAMissingPackageIsNotFound(t *testing.T) {
	for _, kind := range []registrytest.Kind{"discovery", "versions", "package", "sums", "signature", "archive"} {
		f := public(t)
		f.Inject(registrytest.Fault{Kind: kind, Status: http.StatusNotFound})
		_, err := f.install(t)
		if err == nil || errors.Is(err, provider.ErrNotFound) != (kind == "versions" || kind == "package") {
			t.Errorf("404 for %s: %v", kind, err)
		}
	}
}

func TestHostBlocks(t *testing.T) {
	f := start(
		t,
		registrytest.Options{},
		registry.Options{
			Hosts: map[provider.Host]map[string]string{
				"example.com": {"providers.v1": "https://other.example/a/b?SECRET"},
			},
		},
	)
	addr := f.linux.Ref.Addr
	_, err := f.client.Versions(t.Context(), addr)
	wantError(t, err, "final slash")
	_, err = f.client.ModuleVersions(t.Context(), network)
	wantError(t, err, "the host block for example.com does not offer")
	if log := f.Requests(); len(log) != 1 || log[0].Host+log[0].Path != "other.example/a/acme/widget/versions" {
		t.Errorf("%+v", log)
	}
	got := f.client.Origin(addr) + " " + public(t).client.Origin(addr)
	if got != "https://other.example/a/b https://example.com" {
		t.Error(got)
	}
}

func TestJunkVersions(t *testing.T) {
	f := public(t)
	f.answer(
		registrytest.KindVersions,
		"text/plain",
		"\ufeff"+`{"warnings":["old\u001b[2J"],"versions":[{"version":"v1.0.1-alpha1"},{"version":2},null,{"version":"1.0"},
		{"version":"1.0.0","platforms":[{"os":"../x","arch":"y"},{"os":"linux","arch":"arm"}]}]}`,
	)
	list, err := f.client.Versions(t.Context(), f.linux.Ref.Addr)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(list.Versions, list.Platforms); got != "[1.0.0] map[1.0.0:[linux_arm]]" {
		t.Error(got)
	}
	w := list.Warnings
	if len(w) != 2 || !strings.HasSuffix(w[0], `old\x1b[2J`) || !strings.Contains(w[1], "skipped 3") ||
		!strings.Contains(w[1], "v1.0.1-alpha1") {
		t.Errorf("%q", w)
	}
}

func TestMissingPackage(t *testing.T) {
	f := public(t)
	ref := f.linux.Ref
	ref.Platform.Arch = "s390x"
	_, err := f.client.Package(t.Context(), ref)
	wantError(t, err, "lists darwin_arm64, linux_amd64, windows_amd64")
	if missing, ok := errors.AsType[*registry.PlatformError](err); !ok || missing.Ref != ref {
		t.Errorf("%#v", err)
	}
	ref.Version.Major++
	_, err = f.client.Package(t.Context(), ref)
	wantError(t, err, "does not list this version")
}

func TestIncompatibleProtocol(t *testing.T) {
	f := public(t)
	var last *registrytest.Published
	for _, r := range [][]string{{"1.1.0", "4.0", "6.2"}, {"1.2.0-rc1", "5.0"}, {"1.3.0", "4"}, {"2.0.0", "7.0", "50"}} {
		last = f.MustPublish(registrytest.Release{Addr: widget.Addr, Version: r[0], Protocols: r[1:]})
	}
	_, err := f.client.Package(t.Context(), last.Current().Ref)
	wantError(t, err, "newest compatible version is 1.1.0")
	if _, ok := errors.AsType[*registry.ProtocolError](err); !ok || errors.Is(err, provider.ErrNotFound) {
		t.Errorf("%#v", err)
	}
}

func TestBadPackageReply(t *testing.T) {
	for members, want := range map[string]string{
		`{"os":"darwin\u001b"}`:               "it is for the platform",
		`{"arch":"arm64"}`:                    "it is for the platform",
		`{"shasum":"abcd"}`:                   "64 hex digits",
		`{"filename":""}`:                     "no filename",
		`{"download_url":"file:///x?SECRET"}`: "download_url: the URL must start with",
		`{"shasums_url":"%zz?SECRET"}`:        "shasums_url: the URL is malformed",
		`{"shasums_signature_url":null}`:      "shasums_signature_url: the URL is missing",
		`{"signing_keys":{"gpg_public_keys":[{}` + strings.Repeat(",{}", limits.Keys) + `]}}`: "more than 100 signing keys",
	} {
		f := public(t)
		f.patch(t, members)
		_, err := f.install(t)
		wantError(t, err, want)
	}
}

func TestURLsAreRelativeToTheLastHop(t *testing.T) {
	f := public(t)
	f.intercept(registrytest.KindPackage, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "https://static.example/x/amd64", http.StatusFound)
	})
	files := map[string][]byte{
		"/x/amd64": fmt.Appendf(
			nil,
			`{"os":"linux","arch":"amd64","filename":"f","shasum":%q,`+
				`"download_url":"amd64/zip","shasums_url":"amd64/sums","shasums_signature_url":"../sig"}`,
			strings.ToUpper(f.linux.ZH.Digest()),
		),
		"/x/amd64/zip":  f.linux.Zip,
		"/x/amd64/sums": []byte("sums"),
		"/sig":          []byte("sig"),
	}
	f.intercept(
		registrytest.KindOther,
		func(w http.ResponseWriter, r *http.Request, _ http.Handler) { _, _ = w.Write(files[r.URL.Path]) },
	)
	if e := f.mustInstall(t); string(e.Sums) != "sums" || string(e.Signature) != "sig" || e.Checksum != f.linux.ZH {
		t.Errorf("%+v", e)
	}
}

func TestWrongPackagesStopOnlyTofu(t *testing.T) {
	for packages, want := range map[string]string{
		`[]`:                                  "malformed JSON",
		`{"linux":{}}`:                        "invalid platform",
		`{"darwin_arm64":{}}`:                 "linux_amd64 is missing",
		`{"darwin_arm64":{"hashes":["abc"]}}`: "invalid hash",
		`{"linux_amd64":{"hashes":["ZH"]}}`:   "no positive package_size",
		`{"linux_amd64":{"hashes":[],"package_size":9}}`:            "has the zh hashes []",
		`{"linux_amd64":{"hashes":["ZH","zh:0"],"package_size":9}}`: "has the zh hashes",
		`{"linux_amd64":{"hashes":["ZH"],"package_size":9}}`:        "not the 9 bytes",
		`{"linux_amd64":{"hashes":["ZH"],"package_size":99999}}`:    "not the 99999 bytes",
	} {
		for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
			f := start(t, registrytest.Options{}, registry.Options{Dialect: dialect})
			f.mustInstall(t)
			f.patch(t, `{"packages":`+strings.ReplaceAll(packages, "ZH", string(f.linux.ZH))+`}`)
			if _, err := f.install(t); dialect == provider.Tofu {
				wantError(t, err, want)
			} else if err != nil {
				t.Error(err)
			}
		}
	}
}
