package review

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestUpgradingOneProvider(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.real("providers lock" + twoPlatforms)
		w.Write(lockfile.Name, strings.Replace(w.Read(lockfile.Name), "/gadget\" {", "/gadget\"   { # reviewed", 1))
		_, gadget, _ := strings.Cut(w.Read(lockfile.Name), "/gadget")
		w.publish("hashicorp/gadget", "2.0.0")
		for _, step := range [][2]string{{"lock", "1.1.0"}, {"init", "1.2.0"}} {
			w.publish("acme/widget", step[1], func(r *registrytest.Release) { r.ReportHashes = false })
			w.Script(0, "tfdeps "+step[0]+" -upgrade=acme/widget")
			got := w.lock(".").Providers[w.addr("acme/widget")].Version
			if got.String() != step[1] || !strings.HasSuffix(w.Read(lockfile.Name), gadget) {
				w.Fatalf("after %s:\n%s", step[0], w.Read(lockfile.Name))
			}
			if step[0] == "lock" {
				w.audit(twoPlatforms)
			}
			w.accepted()
		}
		w.publish("acme/widget", "1.3.0", func(r *registrytest.Release) { r.ReportHashes = false })
		w.Script(0, "tfdeps lock"+twoPlatforms+" && tfdeps lock -upgrade", "2.0.0 (was 1.0.0)", "1.3.0 (was 1.2.0)")
		w.audit(twoPlatforms)
		w.accepted()
	})
}

func TestPolicyHoldsWhenNothingIsDownloaded(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.Script(0, "tfdeps init && tfdeps mirror ../mirror")
		before := w.Read(lockfile.Name)
		w.Registry.ResetRequests()
		for policy, rule := range map[string]string{
			pinning(strings.Repeat("A", 40)):  "pin",
			`policy { min_tier = "partner" }`: "min_tier",
			`policy { allow = ["acme/*"] }`:   "allow",
		} {
			w.Write("../policy.hcl", policy)
			for _, command := range []string{"init", "init -offline", "lock", "mirror ../mirror", "mirror ../another"} {
				w.Script(1, "tfdeps "+command+" -policy=../policy.hcl", "by its rule "+rule)
			}
			w.Script(1, "TF_DATA_DIR=empty tfdeps init -policy=../policy.hcl", "by its rule "+rule)
		}
		if n := w.Registry.Requests().Count(registrytest.KindArchive); n > 0 || w.Read(lockfile.Name) != before {
			w.Errorf("%d downloads, and the lock is:\n%s", n, w.Read(lockfile.Name))
		}
		w.Write(".tfdeps.hcl", pinning(w.Registry.Key().Fingerprint()))
		w.Script(0, "tfdeps init", "already installed (signed by a pinned key")
		w.Write(".tfdeps.hcl", `policy { min_teir = "partner" }`)
		w.Script(1, "tfdeps init", "min_teir")
	})
}

func TestOutdatedAndWhy(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("call.tf", `module "m" { source = "./lib" }`)
	w.Write("lib/main.tf", e2e.Requiring("acme/widget < 2.0"))
	w.Script(0, "tfdeps lock")
	for _, v := range []string{"1.5.0", "2.0.0", "3.0.0-rc1"} {
		w.publish("acme/widget", v)
	}
	w.Write("other/main.tf", e2e.Requiring("acme/widget"))
	w.Script(0, "tfdeps -chdir=other outdated", "not locked")
	w.Script(0, "tfdeps -chdir=other lock")
	w.Registry.ResetRequests()
	w.Script(0, "tfdeps outdated", "acme/widget       1.0.0   1.5.0    2.0.0   can be upgraded", "up to date",
		"held back from 2.0.0: module.m requires < 2.0.0 (lib/main.tf:3)")
	w.Script(0, "tfdeps outdated -recursive",
		"disagree on registry.terraform.io/acme/widget: 2.0.0 in other; 1.0.0 in .\n",
	)
	document := w.Script(0, "tfdeps outdated -recursive -json")
	if d := decode[struct{ Disagreements []tfdeps.Disagreement }](w, document).Disagreements; len(d) != 1 {
		t.Errorf("disagreements: %v", d)
	}
	if n := w.Registry.Requests().Count(registrytest.KindArchive); n > 0 {
		t.Errorf("%d downloads", n)
	}
	w.Registry.Inject(registrytest.Fault{Path: "gadget", Status: http.StatusForbidden})
	w.Script(1, "tfdeps outdated", "can be upgraded", "unknown", "gadget")

	w.Script(0, "tfdeps why acme/widget",
		"locked at 1.0.0, and must be < 2.0.0",
		"root module requires any version (main.tf:3)",
		"module.m requires < 2.0.0 (lib/main.tf:3)")
	w.Script(0, "tfdeps why gadget -recursive", "other: hashicorp/gadget is not used")
	w.Script(1, "tfdeps why widget", "it requires: registry.terraform.io/acme/widget")
	w.Script(1, "tfdeps why", "name one provider")
	w.Write("main.tf", "")
	w.Script(0, "tfdeps why gadget", "nothing asks for it")
}

func other(d provider.Dialect) provider.Dialect {
	if d == provider.Terraform {
		return provider.Tofu
	}
	return provider.Terraform
}

func TestMigrate(t *testing.T) {
	inBothDialects(t, func(w *world) {
		pinned := string(w.Dialect.DefaultHost()) + "/acme/pinned"
		w.publish(pinned, "1.0.0")
		w.publish("example.com/acme/private", "1.0.0")
		w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.ReportHashes = false })
		w.Write("main.tf", e2e.Requiring("acme/widget ~> 1.0", "hashicorp/gadget", pinned, "example.com/acme/private"))
		w.real("providers lock" + twoPlatforms)
		before, old := w.Read(lockfile.Name), w.lock(".")

		w.Dialect = other(w.Dialect)
		w.publish("hashicorp/gadget", "1.0.0", withNewKey)
		w.publish("acme/widget", "1.9.0")
		w.Script(1, "tfdeps migrate", "does not have version 1.0.0", "-allow-missing")
		w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.Platforms = []string{"linux_amd64"} })
		w.Script(1, "tfdeps migrate", "has no package for darwin_arm64")
		widget := w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.ReportHashes = false })
		w.Write("../policy.hcl", pinning(w.Registry.Key().Fingerprint()))
		w.Script(1, "tfdeps migrate -policy=../policy.hcl", "by its rule pin")
		remove := w.Registry.Inject(registrytest.Fault{
			Kind:   registrytest.KindPackage,
			Path:   string(w.Dialect.DefaultHost()) + "/acme/widget/1.0.0/download/darwin",
			Status: http.StatusForbidden,
		})
		w.Script(1, "tfdeps migrate -allow-missing", "403")
		remove()
		w.Script(0, "tfdeps migrate -dry-run", "another signer", "as before", "Nothing was written")
		if w.Read(lockfile.Name) != before {
			w.Fatal("the lock was written")
		}

		w.Script(0, "tfdeps migrate", pinned+": stays", "Wrote")
		lock := w.lock(".")
		want := widget.ZH.With(widget.Packages["linux_amd64"].H1, widget.Packages["darwin_arm64"].H1)
		got := lock.Providers[widget.Addr]
		sameHashes := len(got.Hashes) == len(want) && len(got.Hashes.Without(want...)) == 0
		if got.Version != widget.Version || !sameHashes {
			w.Errorf("the new entry is %v, want %v", got, want)
		}
		changes := lockfile.Diff(old, lock)
		bothMoved := len(changes) == 2 && changes[0].Kind == lockfile.Moved && changes[1].Kind == lockfile.Moved
		if !bothMoved || lock.Dialect != w.Dialect {
			w.Errorf("changes: %v", changes)
		}
		w.accepted()
		w.audit(twoPlatforms)
		w.Script(0, "tfdeps migrate -to="+w.Dialect.String(), "nothing to move")
	})
}

func TestMigrateWithSomethingMissing(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(1, "tfdeps migrate", "has no .terraform.lock.hcl")
	w.publish("acme/rare", "1.0.0")
	w.Write("main.tf", e2e.Requiring("acme/widget", "acme/rare"))
	w.Script(0, "tfdeps lock")
	w.plant(".", plantedH1)
	w.Dialect = provider.Tofu
	w.publish("acme/widget", "1.0.0")
	w.Script(1, "tfdeps migrate", "their platforms are unknown", "does not have this provider")
	w.Script(0, "tfdeps migrate -allow-missing", `give it the source "registry.terraform.io/acme/rare"`)
	got := w.lock(".").Providers[w.addr("acme/widget")].Hashes
	if got.ContainsAny(plantedH1) || len(got.Only(hashes.H1)) == 0 {
		t.Errorf("the new hashes are %v", got)
	}
	w.Write("main.tf", e2e.Requiring("acme/widget", "registry.terraform.io/acme/rare"))
	w.accepted()
	w.Write("unlocked/main.tf", "")
	w.Script(0, "tfdeps migrate -recursive -to=terraform", "2 succeeded", "Wrote")
}

func TestMigrateWarnsOfAnEntryThatTofuKeepsMoving(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("main.tf", e2e.Requiring("registry.terraform.io/hashicorp/gadget"))
	w.Script(0, "tfdeps lock")
	w.Dialect = provider.Tofu
	w.Script(0, "tfdeps migrate", "stays", "fails if the lock is read-only")
	w.real("init") // and not even its own lock will do
	w.Script(1, realtools.Path(t, "tofu")+" init -lockfile=readonly", "dependency changes detected")
}

func TestAPruneThatFailsNamesWhatItRemoved(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publish("acme/widget", "2.0.0")
	w.publish("hashicorp/gadget", "2.0.0")
	w.Script(0, "tfdeps mirror ../mirror")
	w.Write("main.tf", e2e.Requiring("acme/widget 1.0.0", "hashicorp/gadget 1.0.0"))
	w.Write("../mirror/"+w.addr("hashicorp/gadget").String()+"/index.json", "{")
	w.Script(1, "tfdeps lock && tfdeps mirror -prune ../mirror",
		"acme/widget 2.0.0 (",
		"Removed 1 release",
		"index.json",
	)
}

func TestARegistrysWarningNamesTheProviderOnce(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publish("acme/widget", "2.0.0", func(r *registrytest.Release) { r.Warnings = []string{"Archived."} })
	for _, command := range []string{"init", "outdated"} {
		w.Script(0, "tfdeps "+command, "Warning: registry.terraform.io/acme/widget: the registry says: Archived.")
	}
}
