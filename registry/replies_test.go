package registry_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/verify"
)

// inProcess answers requests for any URL without a network.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

// replay answers each request with the corpus file that is named for its path's ending.
func replay(t *testing.T, files map[string]string) *registry.Client {
	corpus := os.DirFS(realtools.Shared(t, "corpus"))
	return registry.New(
		registry.Options{HTTPClient: &http.Client{Transport: inProcess(func(w http.ResponseWriter, r *http.Request) {
			for ending, name := range files {
				if strings.HasSuffix(r.URL.Path, ending) {
					http.ServeFileFS(w, r, corpus, name)
					return
				}
			}
			http.NotFound(w, r)
		})}},
	)
}

func linuxRef(name string, v provider.Version) provider.Ref {
	return provider.Ref{
		Addr:     provider.Addr{Host: "example.com", Namespace: "acme", Type: name},
		Version:  v,
		Platform: provider.Platform{OS: "linux", Arch: "amd64"},
	}
}

func TestCorpusPackages(t *testing.T) {
	for name, v := range map[string]provider.Version{"resty": {Patch: 7}, "containerregistry": {Minor: 8}} {
		signed, ref := "signed/provider-"+name+"-"+v.String(), linuxRef(name, v)
		pkg, err := replay(t, map[string]string{
			"terraform.json": "replies/discovery-containerregistry.json",
			"/providers/acme/" + name + "/" + v.String() + "/download/linux/amd64": "replies/provider-download-" + name + ".json",
			"SHA256SUMS":     signed + "/SHA256SUMS",
			"SHA256SUMS.sig": signed + "/SHA256SUMS.sig",
		}).Package(t.Context(), ref)
		if err != nil {
			t.Fatal(err)
		}
		verdict, err := verify.New(verify.Options{}).Verify(t.Context(), ref, pkg.Evidence)
		if err != nil || verdict.Archive != pkg.Evidence.Checksum {
			t.Errorf("%s: %+v, %v", name, verdict, err)
		}
	}
}

func TestCorpusVersions(t *testing.T) {
	client := func(name string) *registry.Client {
		return replay(
			t,
			map[string]string{
				"terraform.json": "replies/discovery-public.json",
				"/versions":      "replies/" + name + ".json",
			},
		)
	}
	for name, v := range map[string]provider.Version{
		"azurerm":           {Major: 2, Minor: 49},
		"containerregistry": {Minor: 7},
		"proxmox":           {Major: 2, Minor: 6, Patch: 2, Prerelease: "pre"},
		"resty":             {Patch: 6},
	} {
		list, err := client("provider-versions-"+name).Versions(t.Context(), linuxRef(name, v).Addr)
		if err != nil || len(list.Platforms[v]) < 2 || list.Warnings != nil {
			t.Errorf("%s: %+v, %v", name, list, err)
		}
	}
	for name, first := range map[string]string{"consul": "0.3.8", "consul-renovate": "0.7.5", "with-source": "0.0.2"} {
		versions, err := client("module-versions-"+name).ModuleVersions(t.Context(), network)
		if err != nil || versions[0] != first {
			t.Errorf("%s: %q, %v", name, versions, err)
		}
	}
}

func FuzzReplies(f *testing.F) {
	sum := strings.Repeat("ab", 32)
	f.Add(
		`{"versions":[{"version":"1.0.0","protocols":["5"],"platforms":[{"os":"a","arch":"b"}]},{"version":1}],"warnings":["\u001b"]}`,
	)
	f.Add(`{"modules":[{"versions":[{"version":"1.0.0"}]}],"location":"./a","use_registry_credentials":true}`)
	f.Add(
		`{"os":"linux","arch":"amd64","filename":"f","download_url":"a","shasums_url":"b","shasums_signature_url":"c","shasum":"` + sum +
			`","protocols":["6"],"packages":{"linux_amd64":{"hashes":["zh:` + sum + `"],"package_size":1}}}`,
	)
	f.Fuzz(func(t *testing.T, body string) {
		client := canned(provider.Tofu, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
		ref := linuxRef("widget", provider.Version{Major: 1})
		var shown []string
		errs := make([]error, 4)
		list, err := client.Versions(t.Context(), ref.Addr)
		errs[0] = err
		if err == nil {
			shown = list.Warnings
		}
		_, errs[1] = client.Package(t.Context(), ref)
		_, errs[2] = client.ModuleVersions(t.Context(), network)
		_, errs[3] = client.ModuleLocation(t.Context(), network, "1.0.0")
		for _, err := range errs {
			if err != nil {
				shown = append(shown, err.Error())
			}
		}
		if all := strings.Join(shown, " "); strings.ContainsFunc(all, text.Unsafe) {
			t.Errorf("%q", all)
		}
	})
}
