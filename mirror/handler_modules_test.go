package mirror_test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

const (
	netModule = "registry.terraform.io/acme/net/aws"
	netPath   = "v1/modules/" + netModule
	netZip    = netPath + "/1.0.0/module.zip"
)

func publishModule(reg *registrytest.Registry, addr, version, content string) (archiveURL string) {
	archive := registrytest.Archive{Files: map[string]string{"main.tf": content}}
	return reg.MustPublishModule(registrytest.Module{Addr: addr, Version: version, Archive: archive})
}

// moduleOptions are those of a handler that anyone can reach. A token that is not empty is sent to every registry.
func moduleOptions(t *testing.T, reg *registrytest.Registry, token string) mirror.HandlerOptions {
	credentials := func(context.Context, provider.Host) (string, error) { return token, nil }
	client := registry.New(registry.Options{HTTPClient: reg.Client(), Credentials: credentials, Retries: -1})
	return mirror.HandlerOptions{
		Dir: t.TempDir(), Source: client, Verifier: signatures,
		Hosts:   []provider.Host{"registry.terraform.io", "example.com"},
		Modules: mirror.ModuleOptions{Registry: client, HTTPClient: reg.Client(), Credentials: credentials},
	}
}

func wantModule(t *testing.T, h http.Handler, path, content string) {
	t.Helper()
	reply := get(h, path)
	z, err := zip.NewReader(bytes.NewReader(reply.Body.Bytes()), int64(reply.Body.Len()))
	if err != nil {
		t.Fatalf("GET %s: %d %.200q", path, reply.Code, reply.Body)
	}
	var got bytes.Buffer
	must(got.ReadFrom(must(z.Open("main.tf"))))
	equal(t, "main.tf", got.String(), content)
}

func TestModuleRoutes(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	publishModule(reg, netModule, "v1.0.0", "# one")
	publishModule(reg, netModule, "2.0.0", "# two")
	publishModule(reg, "unlisted.example/acme/net/aws", "1.0.0", "# other")
	opts := moduleOptions(t, reg, "")
	opts.Loopback = true
	h := handlerOf(t, opts)
	wantStatus(t, h, http.StatusNotFound,
		"v1/modules/unlisted.example/acme/net/aws/versions",
		"v1/modules/unlisted.example/acme/net/aws/1.0.0/module.zip",
		"v1/modules/registry.terraform.io/../net/aws/versions",
		"v1/modules/registry.terraform.io/acme/net/aws%3Fx/versions",
		netPath+"/../download", netPath+"/latest/download", netPath+"/1.0.0/other.zip", netPath+"/1.0.0", netZip+"/x",
		"modules_v1/../index.json")
	equal(t, "requests for what is no module of ours", len(reg.Requests()), 0)

	listed := func(h http.Handler) string {
		return strings.Join(strings.Fields(get(h, netPath+"/versions").Body.String()), "")
	}
	equal(t, "versions", listed(h), `{"modules":[{"versions":[{"version":"1.0.0"},{"version":"2.0.0"}]}]}`)
	wantStatus(t, h, http.StatusNotFound, netPath+"/3.0.0/download", netPath+"/3.0.0/module.zip")
	wantModule(t, h, netZip, "# one")

	// A damaged zip is never sent. It is fetched again if it can be.
	offline := handlerOf(t, mirror.HandlerOptions{Dir: opts.Dir, Offline: true})
	for name := range tree(t, opts.Dir, ".zip") {
		check(t, os.WriteFile(filepath.Join(opts.Dir, name), zipOf("planted"), 0o644))
		wantStatus(t, offline, http.StatusBadGateway, name, netZip)
	}
	wantModule(t, h, netZip, "# one")
	equal(t, "downloads", reg.Requests().Count(registrytest.KindModuleArchive), 2)

	reg.Inject(registrytest.Fault{Status: http.StatusInternalServerError})
	wantStatus(t, h, http.StatusBadGateway, netPath+"/2.0.0/download")
	equal(t, "versions in an outage", listed(h), `{"modules":[{"versions":[{"version":"1.0.0"}]}]}`)
	wantModule(t, h, netZip, "# one")
}

func TestPrivateModules(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{Token: "origin"})
	publishModule(reg, netModule, "1.0.0", "# private")
	publishModule(reg, "example.com/acme/net/aws", "1.0.0", "# private")
	opts := moduleOptions(t, reg, "origin")
	wantStatus(t, handlerOf(t, opts), http.StatusForbidden, netPath+"/versions", netPath+"/1.0.0/download", netZip)

	opts.Token = "mirror"
	h := handlerOf(t, opts)
	base := mirror.ModulesPath("registry.terraform.io", opts.Token)
	download := base + "acme/net/aws/1.0.0/download"
	location := get(h, download).Header().Get("X-Terraform-Get")
	signed := strings.TrimPrefix(must(must(url.Parse("/"+download)).Parse(location)).String(), "/")
	equal(t, "the archive's URL, without its query", strings.Split(signed, "?")[0], netZip)
	wantModule(t, h, signed, "# private")

	stored := slices.Collect(maps.Keys(tree(t, opts.Dir, ".zip", ".json")))
	equal(t, "stored files", len(stored), 2)
	for _, path := range append(stored,
		netPath+"/versions", netPath+"/1.0.0/download", netZip, signed+"0",
		strings.Replace(signed, "registry.terraform.io", "example.com", 1),
		strings.Replace(download, "registry.terraform.io", "example.com", 1),
		mirror.ModulesPath("registry.terraform.io", "other")+"acme/net/aws/versions",
	) {
		equal(t, path+" with the origin's token", get(h, path, "Authorization", "Bearer origin").Code, 401)
	}

	// The folder remembers, for a later server that has neither token.
	later := handlerOf(t, mirror.HandlerOptions{Dir: opts.Dir, Offline: true})
	wantStatus(t, later, http.StatusForbidden, stored...)
	wantStatus(t, later, http.StatusForbidden, netZip, "v1/modules/example.com/acme/net/aws/versions")
}

func TestModulePolicyAppliesToTheFolder(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	archiveURL := publishModule(reg, netModule, "1.0.0", "# one")
	opts := moduleOptions(t, reg, "")
	h := handlerOf(t, opts)
	wantModule(t, h, netZip, "# one")
	stored := slices.Collect(maps.Keys(tree(t, opts.Dir, ".zip")))
	wantStatus(t, h, http.StatusOK, stored...)

	for _, rules := range []verify.ModulePolicy{
		{Allow: []string{"other/*"}},
		{Deny: []string{"ACME/net/aws"}},
		{Deny: []string{"https://" + must(url.Parse(archiveURL)).Host + "/*", "https://registry.terraform.io/*"}},
	} {
		opts.Modules.Policies = []verify.Policy{{Modules: rules}}
		check(t, h.Reload(opts))
		wantStatus(t, h, http.StatusForbidden, append(stored, netZip, netPath+"/1.0.0/download")...)

		// The folder's record of the location serves where no registry is asked.
		policies := opts.Modules.Policies
		offline := mirror.HandlerOptions{Dir: opts.Dir, Offline: true, Modules: mirror.ModuleOptions{Policies: policies}}
		wantStatus(t, handlerOf(t, offline), http.StatusForbidden, append(stored, netZip)...)
		second := moduleOptions(t, reg, "")
		second.Modules.Mirror, second.Modules.Policies = opts.Dir, policies
		wantStatus(t, handlerOf(t, second), http.StatusForbidden, netZip, netPath+"/1.0.0/download")
	}
}

func TestModulesComeOnlyFromNamedHosts(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	var visits atomic.Int32
	elsewhere := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = w.Write(zipOf("elsewhere"))
	}))
	local := filepath.ToSlash(put(t, t.TempDir(), "local.zip", zipOf("local")))
	reg.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/redirect.zip":
				http.Redirect(w, r, elsewhere.URL+"/m.zip", http.StatusFound)
			case "/pointer":
				w.Header().Set("X-Terraform-Get", r.URL.Query().Get("to"))
			case "/own.zip":
				_, _ = w.Write(zipOf("own"))
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	opts := moduleOptions(t, reg, "")
	h := handlerOf(t, opts)
	fetch := func(name, location string) int {
		addr := "registry.terraform.io/acme/" + name + "/aws"
		reg.MustPublishModule(registrytest.Module{Addr: addr, Version: "1.0.0", Location: location})
		return get(h, "v1/modules/"+addr+"/1.0.0/module.zip").Code
	}
	const own = "https://registry.terraform.io"
	for name, location := range map[string]string{
		"host":         elsewhere.URL + "/m.zip",
		"redirect":     own + "/redirect.zip",
		"pointer":      own + "/pointer?to=" + url.QueryEscape(elsewhere.URL+"/m.zip"),
		"file-pointer": own + "/pointer?to=" + url.QueryEscape("file://"+local),
		"checksums":    own + "/own.zip?checksum=" + url.QueryEscape("file:"+elsewhere.URL+"/sums"),
		"file":         "file://" + local,
		"folder":       "file://" + filepath.ToSlash(filepath.Dir(local)),
		"git":          "git::" + elsewhere.URL + "/m.git",
		"local-git":    "git::file://" + filepath.ToSlash(filepath.Dir(local)),
		"ssh":          "git::ssh://git@" + elsewhere.Listener.Addr().String() + "/m.git",
	} {
		equal(t, name, fetch(name, location), http.StatusForbidden)
	}
	equal(t, "bucket", fetch("bucket", "s3::"+elsewhere.URL+"/bucket/m.zip"), http.StatusBadGateway)
	equal(t, "visits", visits.Load(), 0)
	equal(t, "the folder", tree(t, opts.Dir), map[string]string{})

	host := must(provider.ParseHost(elsewhere.Listener.Addr().String()))
	opts.Modules.Sources = map[provider.Host][]provider.Host{"example.com": {host}}
	check(t, h.Reload(opts))
	equal(t, "a source of another registry", fetch("other", own+"/redirect.zip"), http.StatusForbidden)
	opts.Modules.Sources = map[provider.Host][]provider.Host{"registry.terraform.io": {host}}
	check(t, h.Reload(opts))
	equal(t, "a named source", fetch("named", own+"/redirect.zip"), http.StatusOK)
}

func TestModulesAndProvidersShareTheSizeLimit(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	noise := make([]byte, bulk)
	must(rand.Read(noise))
	publishModule(reg, netModule, "1.0.0", string(noise))
	packages := publishBulk(reg, "1.0.0", bulk)
	opts := moduleOptions(t, reg, "")
	opts.MaxSize = 2.5 * bulk
	h := handlerOf(t, opts)

	wantModule(t, h, netZip, string(noise))
	wantArchive(t, h, packages[linux])
	wantModule(t, h, netZip, string(noise))
	wantArchive(t, h, packages[darwin])
	equal(t, "the provider's archives", len(tree(t, filepath.Join(opts.Dir, "example.com"), ".zip")), 1)
	equal(t, "the module's index and zip", len(tree(t, filepath.Join(opts.Dir, "modules_v1"))), 2)
	wantArchive(t, h, packages[linux])
	equal(t, "what is left of the module", names(t, filepath.Join(opts.Dir, "modules_v1")), nil)
}

func TestModulesFromAnotherMirror(t *testing.T) {
	t.Parallel()
	reg := registrytest.Start(t, registrytest.Options{})
	publishModule(reg, netModule, "1.0.0", "# one")
	publishModule(reg, netModule, "2.0.0", "# two")
	first := moduleOptions(t, reg, "")
	wantModule(t, handlerOf(t, first), netZip, "# one")

	reg.ResetRequests()
	second := moduleOptions(t, reg, "")
	second.Modules.Mirror = first.Dir
	h := handlerOf(t, second)
	wantModule(t, h, netZip, "# one")
	wantStatus(t, h, http.StatusNotFound, netPath+"/2.0.0/download")
	equal(t, "requests to the registry", len(reg.Requests()), 0)
}
