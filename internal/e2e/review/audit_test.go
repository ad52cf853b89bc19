package review

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const twoPlatforms = " -platform=linux_amd64 -platform=darwin_arm64"

func TestTamperingWithARealToolsLock(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.real("init")
		w.Script(0, "tfdeps audit",
			"manifest",
			"tier self-signed",
			w.Registry.Key().Fingerprint(),
			"2 providers: 0 findings",
		)
		w.real("providers lock" + twoPlatforms)
		w.audit("-fresh" + twoPlatforms)
		w.Write(lockfile.Name, strings.Replace(w.Read(lockfile.Name), "/gadget\" {", "/gadget\" { # reviewed", 1))
		good := w.Read(lockfile.Name)

		for _, planted := range []hashes.Hash{plantedH1, plantedZH} {
			w.plant(".", planted)
			w.accepted() // which is the trouble
			w.Script(2, "tfdeps audit", "[unsigned_hash]", string(planted), "Run: tfdeps audit -fix")
			w.mend("", "unsigned_hash")
			if w.Read(lockfile.Name) != good {
				w.Fatalf("after the fix the lock is:\n%s", w.Read(lockfile.Name))
			}
		}

		dropped := w.publish("acme/widget", "1.0.0").Packages["darwin_arm64"].H1
		w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Without(dropped) })
		w.audit("")
		w.Write(".tfdeps.hcl", `platforms = ["darwin_arm64"]`)
		f := w.mend("", "platform_missing")[0]
		if f.Platform.String() != "darwin_arm64" || f.Addr != w.addr("acme/widget") {
			w.Errorf("%+v", f)
		}
		w.accepted()

		w.Write("../pins.hcl", pinning(w.Registry.Key().Fingerprint()))
		w.audit("-policy=../pins.hcl")
		swapped := w.publish("acme/widget", "1.0.0", withNewKey)
		w.Script(2, "tfdeps audit -policy=../pins.hcl", "[policy_breach]", "acme/widget", swapped.Key.Fingerprint())
	})
}

func TestAReplacedReleaseIsLeftToAPerson(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	before := w.Read(lockfile.Name)
	w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.Build = "another" })
	w.audit("-fix", "release_replaced")
	if w.Read(lockfile.Name) != before {
		t.Error("the lock was changed")
	}
	lock := w.lock(".")
	delete(lock.Providers, w.addr("acme/widget"))
	w.Must(lock.Write(w.Path(lockfile.Name)))
	w.mend("", "not_locked")
}

func TestRemediesForALockThatDoesNotFit(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.mend(twoPlatforms, "not_locked", "not_locked")
		w.edit(".", "acme/widget", func(hashes.Set) hashes.Set { return nil })
		w.mend("", "no_hashes")
		w.publish("acme/widget", "2.0.0")
		w.Write("main.tf", e2e.Requiring("acme/widget >= 2.0", "hashicorp/gadget"))
		w.mend(twoPlatforms, "constraint_mismatch")
		w.accepted()
		w.publish("acme/widget", "2.0.1")
		w.Registry.Withdraw(w.addr("acme/widget"), provider.Version{Major: 2})
		w.mend(twoPlatforms, "version_gone")

		w.Write("main.tf", e2e.Requiring("acme/widget"))
		w.Write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n")
		w.Script(0, "tfdeps audit", "the state may")
		w.edit(".", "hashicorp/gadget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
		w.mend("-platform=darwin_arm64", "platform_missing")
		w.Write("pulled.json", `{"version": 4, "resources": []}`)
		w.mend("-state=pulled.json", "unused_entry")
		w.Must(os.Remove(w.Path("backend.tf")))
		w.accepted()
	})
}

func TestRemediesWorkFromAnotherFolder(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("it's $HOME/main.tf", e2e.Requiring("acme/widget"))
	w.mend(`-chdir="it's \$HOME"`, "not_locked")
}

func TestInstalledFilesAreHashedAfresh(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps init")
	files, _ := filepath.Glob(w.Path(".terraform/providers/*/acme/widget/*/*/terraform-provider-*"))
	info, err := os.Stat(files[0])
	w.Must(err)
	// The same file, size and time: no stamp can tell.
	w.Must(os.WriteFile(files[0], []byte(strings.Repeat("x", int(info.Size()))), 0))
	w.Must(os.Chtimes(files[0], info.ModTime(), info.ModTime()))
	if f := w.mend("", "installed_mismatch")[0]; f.Path != filepath.Dir(files[0]) {
		t.Errorf("%+v", f)
	}

	w.Must(os.WriteFile(filepath.Join(filepath.Dir(files[0]), "extra"), nil, 0o644))
	h1, err := hashes.Dir(t.Context(), filepath.Dir(files[0]))
	w.Must(err)
	w.plant(".", h1)
	w.mend("", "unsigned_hash", "installed_mismatch")

	w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
	w.audit("")
	w.Must(os.WriteFile(filepath.Join(filepath.Dir(files[0]), "extra"), nil, 0o644))
	w.mend("", "installed_mismatch")
}

func TestFreshIgnoresAPoisonedStore(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "TFDEPS_CACHE_DIR=../store tfdeps lock")
	genuine := w.publish("acme/widget", "1.0.0").Current().H1
	w.Must(filepath.WalkDir(w.Path("../store"), func(path string, d os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && !d.IsDir() && strings.Contains(string(data), string(genuine)) {
			poisoned := strings.ReplaceAll(string(data), string(genuine), string(plantedH1))
			err = os.WriteFile(path, []byte(poisoned), 0o644)
		}
		return err
	}))
	w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Without(genuine).With(plantedH1) })
	w.Script(0, "TFDEPS_CACHE_DIR=../store tfdeps audit") // the store is trusted
	w.Script(2, "TFDEPS_CACHE_DIR=../store tfdeps audit -fresh", string(plantedH1))
}

func TestModules(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	publish := func(content string) {
		w.Registry.MustPublishModule(registrytest.Module{
			Addr:    "acme/net/aws",
			Version: "1.0.0",
			Archive: registrytest.Archive{Files: map[string]string{"main.tf": content}},
		})
	}
	publish(e2e.Requiring("acme/widget"))
	const call = "module %q {\n  source = \"acme/net/aws\"\n  version = \"~> 1.0\"\n}\n"
	w.Write("main.tf", fmt.Sprintf(call, "net"))
	w.Script(0, "tfdeps init")
	w.Script(1, "tfdeps audit", "[module_not_locked]", "Module net", "a range of versions")

	const installed = ".terraform/modules/net/main.tf"
	w.Write(installed, e2e.Requiring("acme/widget > 5.0"))
	w.audit("", "constraint_mismatch", "?module_not_locked")
	w.audit("-fresh", "?module_not_locked")

	w.Script(0, "rm -r .terraform/modules && tfdeps lock -modules && tfdeps get")
	if _, stderr, _ := w.Shell("tfdeps audit"); stderr != "" {
		t.Errorf("with a module lock: %s", stderr)
	}
	w.Write(installed, "")
	w.mend("", "module_edited", "?unreadable")
	w.Write("more.tf", fmt.Sprintf(call, "more"))
	w.mend("", "module_lock_stale")

	publish(e2e.Requiring("acme/widget") + "# changed\n")
	w.audit("")
	w.audit("-fresh", "module_replaced", "?unreadable")
	entry := regexp.MustCompile(`(?s)module "more" \{.*?\}`)
	w.Write(lockfile.ModulesName, entry.ReplaceAllString(w.Read(lockfile.ModulesName), ""))
	w.Script(0, "tfdeps lock")
	w.audit("-fresh")
}

func TestABrokenConfigurationHidesNothing(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	w.Write("main.tf", "{")
	w.audit("", "?unreadable")
	w.plant(".", plantedZH)
	w.audit("", "unsigned_hash", "?unreadable")
	w.Script(0, "rm main.tf && tfdeps audit -fix", "no configuration files", "1 fixed")
	w.Script(1, "rm .terraform.lock.hcl && tfdeps audit", "neither a configuration nor a lock")
}

func TestDevOverrides(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	w.Configure(`provider_installation {
  dev_overrides {
    "acme/widget" = "/opt/widget"
  }
  direct {}
}
`)
	w.audit("", "dev_override")
	w.Write(".tfdeps.hcl", "policy {\n  allow_dev_overrides = false\n}\n")
	w.audit("", "dev_override", "policy_breach")
	w.Configure("")
	w.audit("")
}

func TestAcrossAnAirGap(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) {
			r.Platforms, r.ReportHashes = []string{"linux_amd64", "darwin_arm64"}, false
		})
		w.Write("main.tf", e2e.Requiring("acme/widget"))
		w.Script(0, "tfdeps lock -platform=linux_amd64")
		w.real("providers mirror -platform=linux_amd64 ../theirs")
		w.Script(0, "tfdeps mirror ../ours"+twoPlatforms)
		use := func(dir string) {
			const installation = "provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n"
			w.Configure(fmt.Sprintf(installation, w.Path(dir)))
		}
		w.Registry.ResetRequests()
		w.audit("-offline") // from the store's evidence
		w.audit("-offline -fresh", "?unavailable")

		use("../theirs")
		w.audit("", "?unsigned_mirror")
		w.Script(0, "tfdeps audit -allow-unchecked", "Unchecked [unsigned_mirror]")
		use("../ours")
		w.Script(1, "tfdeps audit -offline -fresh", "[unproven_key]", "only the mirror vouches for", "-allow-unchecked")
		w.Write(".tfdeps.hcl", pinning(w.Registry.Key().Fingerprint()))
		w.Script(0, "tfdeps audit -offline -fresh", "signed by a pinned key")
		w.plant(".", plantedH1, plantedZH)
		w.mend("-offline -fresh -platform=darwin_arm64", "unsigned_hash", "unsigned_hash", "platform_missing")

		w.Configure("")
		zips, _ := filepath.Glob(w.Path("../ours/*/acme/widget/*.zip"))
		w.audit("-fs-mirror=../ours")
		w.Must(os.Rename(zips[0], zips[1]))
		w.audit("-fs-mirror=../ours", "archive_changed", "?unavailable")
		w.noRequests()
	})
}

func TestAnUnsignedRegistryIsItsOwnWord(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.Unsigned = true })
	w.real("init")
	out := w.Script(1, "tfdeps audit", "acme/widget 1.0.0: unsigned", "[unsigned_release]", "only its registry's word")
	widget, _, _ := strings.Cut(out, "hashicorp/gadget")
	if strings.Contains(widget, "verified") || !strings.Contains(widget, "unproven") {
		t.Errorf("the hashes of an unsigned release are not called unproven:\n%s", out)
	}
	w.plant(".", plantedH1)
	w.audit("", "unsigned_hash", "?unsigned_release")
	w.Script(0, "tfdeps audit -fix -allow-unchecked")
	w.audit("", "?unsigned_release")
}

func TestManyRoots(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	for _, dir := range []string{"a", "b"} {
		w.Write(dir+"/main.tf", e2e.Requiring("acme/widget"))
	}
	w.Script(0, "tfdeps lock -recursive")
	w.Registry.ResetRequests()
	w.Script(0, "tfdeps audit -recursive -fresh", "3 succeeded")
	if n := w.Registry.Requests().Count(registrytest.KindArchive); n != 2 {
		t.Errorf("%d downloads for two packages", n)
	}
	w.plant("a", "h7:new")
	w.Script(1, "tfdeps audit -recursive", "[unknown_scheme]")
	w.plant("b", plantedH1)
	w.Script(2, "tfdeps audit -recursive", "Run: tfdeps -chdir=b audit -fix")
	w.Write(lockfile.Name, "{")
	w.Script(1, "tfdeps audit -recursive", string(plantedH1))
}
