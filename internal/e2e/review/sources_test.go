package review

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func forTwoPlatforms(r *registrytest.Release) { r.Platforms = []string{"linux_amd64", "darwin_arm64"} }

func TestAuditThroughANetworkMirror(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publish("acme/widget", "1.0.0", forTwoPlatforms)
		w.Write("main.tf", e2e.Requiring("acme/widget"))
		w.Script(0, "tfdeps mirror ../mirror"+twoPlatforms)
		handler, err := mirror.NewHandler(mirror.HandlerOptions{
			Dir:      w.Path("../mirror"),
			Verifier: verify.New(verify.Options{}),
			Offline:  true,
			Loopback: true,
		})
		w.Must(err)
		w.Cleanup(func() { _ = handler.Close() })
		server := httptest.NewTLSServer(handler)
		w.Cleanup(server.Close)
		w.Configure(fmt.Sprintf("provider_installation {\n  network_mirror {\n    url = \"%s/\"\n  }\n}\n", server.URL))
		w.Registry.ResetRequests()
		w.real("providers lock -platform=linux_amd64 -net-mirror=" + server.URL + "/")

		w.audit("-fresh", "?unproven_key")
		w.Write("../pins.hcl", pinning(w.Registry.Key().Fingerprint()))
		const flags = "-fresh -policy=../pins.hcl"
		w.audit(flags)
		w.plant(".", plantedH1, plantedZH)
		w.mend(flags, "unsigned_hash", "unsigned_hash")
		w.Configure("")
		w.plant(".", plantedH1)
		w.mend(flags+" -net-mirror="+server.URL+"/", "unsigned_hash")
		w.noRequests()
		w.accepted()
	})
}

func TestAnOCIMirrorIsUnchecked(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	oci := ocitest.Start(t)
	template := oci.Host + "/${namespace}/${type}"
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	w.Configure(oci.CLIConfig())
	w.Script(0, "tfdeps mirror 'oci://"+template+"'")
	const installation = `provider_installation {
  oci_mirror {
    repository_template = %q
    include = ["registry.opentofu.org/*/*"]
  }
}
`
	w.Configure(oci.CLIConfig() + fmt.Sprintf(installation, template))
	w.Registry.ResetRequests()
	w.real("init")
	w.audit("", "?unsigned_mirror")
	w.Script(0, "tfdeps audit -allow-unchecked", "unproven")
	w.plant(".", plantedH1)
	before := w.Read(lockfile.Name)
	w.audit("-fix", "?unsigned_mirror")
	if w.Read(lockfile.Name) != before {
		t.Error("an unchecked hash was removed")
	}
	w.noRequests()
	w.Configure("")
	w.mend("", "unsigned_hash")
}

// The corpus has no archives, so the lock has only zh hashes, which need none.
func TestACarriedOfficialKey(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	read := func(name string) []byte {
		data, err := os.ReadFile(realtools.Shared(t, "corpus", "signed", "terraform-1.14.9", name))
		w.Must(err)
		return data
	}
	var signed hashes.Set
	for line := range strings.Lines(string(read("SHA256SUMS"))) {
		signed = signed.With(hashes.Hash("zh:" + line[:64]))
	}
	record, err := json.Marshal(map[string]any{
		"format": 1,
		"signed": []map[string]any{{
			"sums":      read("SHA256SUMS"),
			"signature": read("SHA256SUMS.sig"),
			"keys":      []map[string]string{{"armor": string(read("key.asc"))}},
		}},
		"archives": map[string]any{"linux_amd64": map[string]string{"filename": "terraform_1.14.9_linux_amd64.zip"}},
	})
	w.Must(err)
	carry := func(name string) {
		folder := "../mirror/" + w.addr(name).String() + "/"
		w.Write(folder+"1.14.9.evidence", string(record))
		w.Write(folder+"terraform-provider-"+w.addr(name).Type+"_1.14.9_linux_amd64.zip", "")
		w.Write("main.tf", e2e.Requiring(name))
		entry := lockfile.Entry{Version: provider.Version{Major: 1, Minor: 14, Patch: 9}, Hashes: signed}
		lock := &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{w.addr(name): entry}}
		w.Must(lock.Write(w.Path(lockfile.Name)))
	}
	w.Write("../official.hcl", `policy { min_tier = "official" }`)
	const flags = "-offline -fresh -fs-mirror=../mirror"

	carry("acme/terraform")
	w.Script(0, "tfdeps audit -policy=../official.hcl "+flags, "tier official", "darwin_arm64", "0 findings")
	w.edit(".", "acme/terraform", func(s hashes.Set) hashes.Set { return s.With(plantedZH) })
	w.mend(flags, "unsigned_hash")

	carry("hashicorp/gadget") // HashiCorp signed these sums, but for something else
	w.audit(flags, "?unsigned_mirror")
	w.audit(flags+" -policy=../official.hcl", "policy_breach", "?unsigned_mirror")
}

func TestLocksOfTheRealToolsAreClean(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publish("acme/widget", "1.0.0", forTwoPlatforms, func(r *registrytest.Release) {
			r.Archives = map[string]registrytest.Archive{}
			for _, p := range append(r.Platforms, provider.CurrentPlatform().String()) {
				files := map[string]string{"terraform-provider-widget_v1.0.0": p, "docs/": "", "docs/é b.md": "b"}
				r.Archives[p] = registrytest.Archive{Files: files}
			}
		})
		w.real("providers mirror ../packed")
		w.Write("../plugins/.keep", "")
		const cached = "TF_PLUGIN_CACHE_DIR=$HOME/plugins "
		tool := w.tool()
		for _, script := range []string{
			tool + " init",
			tool + " providers lock" + twoPlatforms,
			tool + " providers lock -fs-mirror=../packed",
			tool + " init -plugin-dir=../packed",
			cached + tool + " init",
			cached + "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1 " + tool + " init",
			tool + " init -plugin-dir=../plugins",
		} {
			w.Script(0, "rm -rf .terraform .terraform.lock.hcl && "+script)
			w.audit("")
			w.audit("-fresh")
		}
	})
}

func TestHashesOfAnotherReleaseAreUnsigned(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	newer, gadget := w.publish("acme/widget", "2.0.0").Current(), w.publish("hashicorp/gadget", "1.0.0").Current()
	w.Script(0, "mkdir ../other && cp main.tf ../other && tfdeps -chdir=../other init") // so that the store knows them
	saved := "\ufeff" + strings.ReplaceAll(w.Read(lockfile.Name), "\n", "\r\n")
	w.Write(lockfile.Name, saved)
	w.plant(".", newer.H1, newer.ZH, gadget.H1, gadget.ZH)
	w.mend("", "unsigned_hash", "unsigned_hash", "unsigned_hash", "unsigned_hash")
	if w.Read(lockfile.Name) != saved {
		t.Errorf("after the fix the lock is %q", w.Read(lockfile.Name))
	}
}
