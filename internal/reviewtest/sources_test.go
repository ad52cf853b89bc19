package reviewtest

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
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
		w.write("main.tf", requiring("acme/widget"))
		w.run(0, "tfdeps mirror ../mirror"+twoPlatforms)
		handler, err := mirror.NewHandler(mirror.HandlerOptions{Dir: w.path("../mirror"), Verifier: verify.New(verify.Options{}), Offline: true, Loopback: true})
		w.must(err)
		w.Cleanup(func() { _ = handler.Close() })
		server := httptest.NewTLSServer(handler)
		w.Cleanup(server.Close)
		w.configure(fmt.Sprintf("provider_installation {\n  network_mirror {\n    url = \"%s/\"\n  }\n}\n", server.URL))
		w.reg.ResetRequests()
		w.real("providers lock -platform=linux_amd64 -net-mirror=" + server.URL + "/")

		w.audit("-fresh", "?unproven_key")
		w.write("../pins.hcl", pinning(w.reg.Key().Fingerprint()))
		const flags = "-fresh -policy=../pins.hcl"
		w.audit(flags)
		w.plant(".", plantedH1, plantedZH)
		w.mend(flags, "unsigned_hash", "unsigned_hash")
		w.configure("")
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
	w.write("main.tf", requiring("acme/widget"))
	w.configure(oci.CLIConfig())
	w.run(0, "tfdeps mirror 'oci://"+template+"'")
	const installation = "provider_installation {\n  oci_mirror {\n    repository_template = %q\n    include = [\"registry.opentofu.org/*/*\"]\n  }\n}\n"
	w.configure(oci.CLIConfig() + fmt.Sprintf(installation, template))
	w.reg.ResetRequests()
	w.real("init")
	w.audit("", "?unsigned_mirror")
	w.run(0, "tfdeps audit -allow-unchecked", "unproven")
	w.plant(".", plantedH1)
	before := w.read(lockfile.Name)
	if w.audit("-fix", "?unsigned_mirror"); w.read(lockfile.Name) != before {
		t.Error("an unchecked hash was removed")
	}
	w.noRequests()
	w.configure("")
	w.mend("", "unsigned_hash")
}

// The corpus has no archives, so the lock has only zh hashes, which need none.
func TestACarriedOfficialKey(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	read := func(name string) []byte {
		data, err := os.ReadFile(realtools.Shared(t, "corpus", "signed", "terraform-1.14.9", name))
		w.must(err)
		return data
	}
	var signed hashes.Set
	for line := range strings.Lines(string(read("SHA256SUMS"))) {
		signed = signed.With(hashes.Hash("zh:" + line[:64]))
	}
	record, err := json.Marshal(map[string]any{
		"format":   1,
		"signed":   []any{map[string]any{"sums": read("SHA256SUMS"), "signature": read("SHA256SUMS.sig"), "keys": []any{map[string]string{"armor": string(read("key.asc"))}}}},
		"archives": map[string]any{"linux_amd64": map[string]string{"filename": "terraform_1.14.9_linux_amd64.zip"}},
	})
	w.must(err)
	carry := func(name string) {
		folder := "../mirror/" + w.addr(name).String() + "/"
		w.write(folder+"1.14.9.evidence", string(record))
		w.write(folder+"terraform-provider-"+w.addr(name).Type+"_1.14.9_linux_amd64.zip", "")
		w.write("main.tf", requiring(name))
		entry := lockfile.Entry{Version: provider.Version{Major: 1, Minor: 14, Patch: 9}, Hashes: signed}
		w.must((&lockfile.File{Providers: map[provider.Addr]lockfile.Entry{w.addr(name): entry}}).Write(w.path(lockfile.Name)))
	}
	w.write("../official.hcl", `policy { min_tier = "official" }`)
	const flags = "-offline -fresh -fs-mirror=../mirror"

	carry("acme/terraform")
	w.run(0, "tfdeps audit -policy=../official.hcl "+flags, "tier official", "darwin_arm64", "0 findings")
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
				r.Archives[p] = registrytest.Archive{Files: map[string]string{"terraform-provider-widget_v1.0.0": p, "docs/": "", "docs/é b.md": "b"}}
			}
		})
		w.real("providers mirror ../packed")
		w.write("../plugins/.keep", "")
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
			w.run(0, "rm -rf .terraform .terraform.lock.hcl && "+script)
			w.audit("")
			w.audit("-fresh")
		}
	})
}

func TestHashesOfAnotherReleaseAreUnsigned(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock")
	newer, gadget := w.publish("acme/widget", "2.0.0").Current(), w.publish("hashicorp/gadget", "1.0.0").Current()
	w.run(0, "mkdir ../other && cp main.tf ../other && tfdeps -chdir=../other init") // so that the store knows them
	saved := "\ufeff" + strings.ReplaceAll(w.read(lockfile.Name), "\n", "\r\n")
	w.write(lockfile.Name, saved)
	w.plant(".", newer.H1, newer.ZH, gadget.H1, gadget.ZH)
	if w.mend("", "unsigned_hash", "unsigned_hash", "unsigned_hash", "unsigned_hash"); w.read(lockfile.Name) != saved {
		t.Errorf("after the fix the lock is %q", w.read(lockfile.Name))
	}
}
