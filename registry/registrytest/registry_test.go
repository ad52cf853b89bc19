package registrytest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	widget    = "example.com/acme/widget"
	widgetURL = "https://example.com/v1/providers/example.com/acme/widget/"
)

type reply struct {
	status int
	header http.Header
	body   []byte
	err    error // of reading the body
}

// get sends a request with the given header names and values.
func get(t *testing.T, reg *registrytest.Registry, url string, header ...string) reply {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := reg.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, body, err}
}

type packageReply struct {
	OS, Filename, Shasum string
	Archive              string `json:"download_url"`
	Sums                 string `json:"shasums_url"`
	Signature            string `json:"shasums_signature_url"`
	Keys                 struct {
		List []struct{} `json:"gpg_public_keys"`
	} `json:"signing_keys"`
	Packages map[string]struct {
		Hashes hashes.Set
		Size   int64 `json:"package_size"`
	}
}

func describe(t *testing.T, reg *registrytest.Registry, header ...string) (p packageReply) {
	t.Helper()
	r := get(t, reg, widgetURL+"1.0.0/download/linux/amd64", header...)
	if err := json.Unmarshal(r.body, &p); err != nil {
		t.Fatalf("%v: %s", err, r.body)
	}
	return p
}

func startWith(
	t *testing.T,
	opts registrytest.Options,
	release registrytest.Release,
) (*registrytest.Registry, *registrytest.Published) {
	t.Helper()
	reg := registrytest.Start(t, opts)
	release.Addr, release.Version = widget, "1.0.0"
	return reg, reg.MustPublish(release)
}

func TestFakePackagesAreDistinctAndRepeatable(t *testing.T) {
	one, two := registrytest.Start(t, registrytest.Options{}), registrytest.Start(t, registrytest.Options{})
	seen := map[hashes.Hash]bool{}
	for _, release := range []registrytest.Release{
		{Addr: widget, Version: "1.0.0"},
		{Addr: widget, Version: "1.0.0", Build: "again"},
		{Addr: widget, Version: "1.0.0+b"},
		{Addr: "acme/widget", Version: "1.0.0"},
	} {
		twin := two.MustPublish(release)
		for platform, pkg := range one.MustPublish(release).Packages {
			if seen[pkg.H1] || pkg.ZH != twin.Packages[platform].ZH {
				t.Errorf("%s is not unique, or differs between registries", pkg.Ref)
			}
			seen[pkg.H1] = true
		}
	}
	if len(seen) < 16 || one.Key().Fingerprint() == two.Key().Fingerprint() {
		t.Errorf("%d packages, and keys %s and %s", len(seen), one.Key().ID(), two.Key().ID())
	}
}

func TestReplaceAndWithdraw(t *testing.T) {
	reg, old := startWith(t, registrytest.Options{}, registrytest.Release{})
	replaced := reg.MustPublish(registrytest.Release{Addr: widget, Version: "1.0", Build: "new"})
	if got := get(t, reg, describe(t, reg).Archive).body; !bytes.Equal(got, replaced.Packages["linux_amd64"].Zip) {
		t.Error("the old archive is still served")
	}
	if !reg.Withdraw(old.Addr, old.Version) || reg.Withdraw(old.Addr, old.Version) {
		t.Error("want Withdraw to find the release once")
	}
	if r := get(t, reg, widgetURL+"versions"); !bytes.Contains(r.body, []byte(`"versions":[]`)) {
		t.Errorf("the list is %s", r.body)
	}
	for _, url := range []string{
		widgetURL + "1.0.0/download/linux/amd64",
		reg.Hosts("other.example")["other.example"]["providers.v1"] + "acme/widget/versions",
	} {
		if r := get(t, reg, url); r.status != http.StatusNotFound {
			t.Errorf("%s: status %d", url, r.status)
		}
	}
}

func TestArchiveForms(t *testing.T) {
	files := map[string]string{"docs/": "", "./docs/a.txt": "a"}
	reg, first := startWith(
		t,
		registrytest.Options{},
		registrytest.Release{Archives: map[string]registrytest.Archive{"linux_amd64": {Files: files}}},
	)
	want, dir := first.Packages["linux_amd64"], t.TempDir()
	path, folder := filepath.Join(dir, "x.zip"), filepath.Join(dir, "unpacked")
	err := errors.Join(
		os.WriteFile(path, want.Zip, 0o644),
		os.MkdirAll(folder+"/docs", 0o755),
		os.WriteFile(folder+"/docs/a.txt", []byte("a"), 0o644),
	)
	if h1, hashErr := hashes.Dir(t.Context(), folder); errors.Join(err, hashErr) != nil || h1 != want.H1 {
		t.Fatalf("the folder has %s, and the package %s: %v", h1, want.H1, errors.Join(err, hashErr))
	}
	publish := func(a registrytest.Archive) registrytest.Package {
		archives := map[string]registrytest.Archive{"linux_amd64": a}
		release := registrytest.Release{Addr: widget, Version: "1.0.0", Archives: archives}
		return reg.MustPublish(release).Packages["linux_amd64"]
	}
	for _, archive := range []registrytest.Archive{{Zip: want.Zip}, {Path: path}} {
		got := publish(archive)
		if got.H1 != want.H1 || got.ZH != want.ZH || got.Size != want.Size ||
			!bytes.Equal(get(t, reg, describe(t, reg).Archive).body, want.Zip) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got := publish(registrytest.Archive{Zip: []byte("junk")}); got.H1 != "" || got.Size != 4 {
		t.Errorf("junk gave %+v", got)
	}
}

func TestBadReleases(t *testing.T) {
	reg := registrytest.Start(t, registrytest.Options{})
	archive := func(a registrytest.Archive) map[string]registrytest.Archive {
		return map[string]registrytest.Archive{"linux_amd64": a}
	}
	for want, release := range map[string]registrytest.Release{
		"invalid provider address": {Version: "1.0.0"},
		"invalid version":          {Addr: widget, Version: "v1"},
		"invalid platform":         {Addr: widget, Version: "1", Platforms: []string{"linux"}},
		"only one of": {
			Addr:     widget,
			Version:  "1",
			Archives: archive(registrytest.Archive{Zip: []byte{}, Path: "x"}),
		},
		"absent.zip": {
			Addr:     widget,
			Version:  "1",
			Archives: archive(registrytest.Archive{Path: "absent.zip"}),
		},
		"two platforms": {
			Addr:      widget,
			Version:   "1",
			Platforms: []string{"linux_amd64"},
			Tamper:    registrytest.OtherPlatform,
		},
		"unknown Tamper": {Addr: widget, Version: "1", Tamper: "typo"},
	} {
		if _, err := reg.Publish(release); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if r := get(t, reg, widgetURL+"versions"); r.status != http.StatusNotFound {
		t.Errorf("a refused release was published: %s", r.body)
	}
	for _, module := range []registrytest.Module{
		{Addr: "a/b", Version: "1"},
		{Addr: "a/b/c"},
		{Addr: "a/b/c", Version: "1", Reply: 99},
	} {
		if _, err := reg.PublishModule(module); err == nil {
			t.Errorf("%+v was accepted", module)
		}
	}
}

func TestUnsignedWithReportedHashes(t *testing.T) {
	reg, p := startWith(t, registrytest.Options{}, registrytest.Release{Unsigned: true, ReportHashes: true})
	got, mac := describe(t, reg), p.Packages["darwin_arm64"]
	r := get(t, reg, got.Signature)
	if len(got.Keys.List) > 0 || p.Key != nil || r.status != http.StatusOK || len(r.body) > 0 {
		t.Errorf("%d keys, and a signature reply of %+v", len(got.Keys.List), r)
	}
	reported := got.Packages["darwin_arm64"]
	if !slices.Equal(reported.Hashes, hashes.NewSet(mac.H1, mac.ZH)) || reported.Size != mac.Size {
		t.Errorf("reported %+v for %+v", reported, mac)
	}
}

func TestOtherPlatform(t *testing.T) {
	reg, p := startWith(
		t,
		registrytest.Options{},
		registrytest.Release{Platforms: []string{"linux_amd64", "darwin_arm64"}, Tamper: registrytest.OtherPlatform},
	)
	got, mac := describe(t, reg), p.Packages["darwin_arm64"]
	if got.OS != "linux" || got.Filename != mac.Ref.Filename() || got.Shasum != mac.ZH.Digest() ||
		!bytes.Equal(get(t, reg, got.Archive).body, mac.Zip) {
		t.Errorf("the reply for Linux is %+v", got)
	}
}

func TestToken(t *testing.T) {
	for _, forFiles := range []bool{false, true} {
		reg, _ := startWith(t, registrytest.Options{Token: "secret", TokenForFiles: forFiles}, registrytest.Release{})
		module := reg.MustPublishModule(registrytest.Module{Addr: "example.com/a/b/c", Version: "1.0.0"})
		p := describe(t, reg, "Authorization", "Bearer secret")
		for url, private := range map[string]bool{
			"https://example.com/.well-known/terraform.json":     false,
			widgetURL + "versions":                               true,
			widgetURL + "1.0.0/download/linux/amd64":             true,
			reg.URL() + "/v1/modules/example.com/a/b/c/versions": true,
			p.Archive:   forFiles,
			p.Sums:      forFiles,
			p.Signature: forFiles,
			module:      forFiles,
		} {
			wrong := get(t, reg, url, "Authorization", "Bearer other")
			right := get(t, reg, url, "Authorization", "Bearer secret")
			if (wrong.status == http.StatusUnauthorized) != private || right.status != http.StatusOK {
				t.Errorf("%s: %d with a wrong token and %d with the right one", url, wrong.status, right.status)
			}
		}
	}
}

func TestDirectModuleReply(t *testing.T) {
	reg := registrytest.Start(t, registrytest.Options{})
	for form, want := range map[registrytest.ModuleReply]string{
		registrytest.ReplyDirect:          "false",
		registrytest.ReplyDirectWithToken: "true",
	} {
		reg.MustPublishModule(registrytest.Module{Addr: "a/b/c", Version: "1.0.0", Location: "../x.zip", Reply: form})
		r := get(t, reg, reg.Hosts()["registry.terraform.io"]["modules.v1"]+"a/b/c/1.0.0/download")
		if string(r.body) != `{"location":"../x.zip","use_registry_credentials":`+want+"}\n" ||
			r.header.Get("X-Terraform-Get") != "" {
			t.Errorf("form %d: %v %s", form, r.header, r.body)
		}
	}
}

func TestLog(t *testing.T) {
	reg, published := startWith(t, registrytest.Options{FilesURL: "https://cdn.example"}, registrytest.Release{})
	module := reg.MustPublishModule(registrytest.Module{Addr: "example.com/a/b/c", Version: "1.0.0"})
	moduleURL := reg.URL() + "/v1/modules/example.com/a/b/c/"
	p := describe(t, reg)
	for _, url := range []string{
		widgetURL + "versions",
		p.Sums,
		p.Signature,
		p.Archive,
		moduleURL + "versions",
		moduleURL + "1.0.0/download",
		module,
		reg.URL(),
	} {
		get(t, reg, url)
	}
	var kinds []string
	for _, req := range reg.Requests() {
		kinds = append(kinds, string(req.Kind))
	}
	if got, want := strings.Join(
		kinds,
		",",
	), "package,versions,sums,signature,archive,module versions,module location,module archive,other"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	archives := reg.Requests().Only(registrytest.KindArchive)
	if archives.Bytes() != published.Packages["linux_amd64"].Size || archives[0].Host != "cdn.example" {
		t.Errorf("the archive requests are %+v", archives)
	}
	reg.ResetRequests()
	if len(reg.Requests()) > 0 {
		t.Error("the log was not emptied")
	}
}
