package reviewtest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const twoPlatforms = " -platform=linux_amd64 -platform=darwin_arm64"

func TestTamperingWithARealToolsLock(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.real("init")
		w.run(0, "tfdeps audit", "manifest", "tier self-signed", w.reg.Key().Fingerprint(), "2 providers: 0 findings")
		w.real("providers lock" + twoPlatforms)
		w.audit("-fresh" + twoPlatforms)
		w.write(lockfile.Name, strings.Replace(w.read(lockfile.Name), "/gadget\" {", "/gadget\" { # reviewed", 1))
		good := w.read(lockfile.Name)

		for _, planted := range []hashes.Hash{plantedH1, plantedZH} {
			w.plant(".", planted)
			w.accepted() // which is the trouble
			w.run(2, "tfdeps audit", "[unsigned_hash]", string(planted), "Run: tfdeps audit -fix")
			if w.mend("", "unsigned_hash"); w.read(lockfile.Name) != good {
				w.Fatalf("after the fix the lock is:\n%s", w.read(lockfile.Name))
			}
		}

		dropped := w.publish("acme/widget", "1.0.0").Packages["darwin_arm64"].H1
		w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Without(dropped) })
		w.audit("")
		w.write(".tfdeps.hcl", `platforms = ["darwin_arm64"]`)
		if f := w.mend("", "platform_missing")[0]; f.Platform.String() != "darwin_arm64" || f.Addr != w.addr("acme/widget") {
			w.Errorf("%+v", f)
		}
		w.accepted()

		w.write("../pins.hcl", pinning(w.reg.Key().Fingerprint()))
		w.audit("-policy=../pins.hcl")
		swapped := w.publish("acme/widget", "1.0.0", withNewKey)
		w.run(2, "tfdeps audit -policy=../pins.hcl", "[policy_breach]", "acme/widget", swapped.Key.Fingerprint())
	})
}

func TestAReplacedReleaseIsLeftToAPerson(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock")
	before := w.read(lockfile.Name)
	w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.Build = "another" })
	if w.audit("-fix", "release_replaced"); w.read(lockfile.Name) != before {
		t.Error("the lock was changed")
	}
	lock := w.lock(".")
	delete(lock.Providers, w.addr("acme/widget"))
	w.must(lock.Write(w.path(lockfile.Name)))
	w.mend("", "not_locked")
}

func TestRemediesForALockThatDoesNotFit(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.mend(twoPlatforms, "not_locked", "not_locked")
		w.edit(".", "acme/widget", func(hashes.Set) hashes.Set { return nil })
		w.mend("", "no_hashes")
		w.publish("acme/widget", "2.0.0")
		w.write("main.tf", requiring("acme/widget >= 2.0", "hashicorp/gadget"))
		w.mend(twoPlatforms, "constraint_mismatch")
		w.accepted()
		w.publish("acme/widget", "2.0.1")
		w.reg.Withdraw(w.addr("acme/widget"), provider.Version{Major: 2})
		w.mend(twoPlatforms, "version_gone")

		w.write("main.tf", requiring("acme/widget"))
		w.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n")
		w.run(0, "tfdeps audit", "the state may")
		w.edit(".", "hashicorp/gadget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
		w.mend("-platform=darwin_arm64", "platform_missing")
		w.write("pulled.json", `{"version": 4, "resources": []}`)
		w.mend("-state=pulled.json", "unused_entry")
		w.must(os.Remove(w.path("backend.tf")))
		w.accepted()
	})
}

func TestRemediesWorkFromAnotherFolder(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.write("it's $HOME/main.tf", requiring("acme/widget"))
	w.mend(`-chdir="it's \$HOME"`, "not_locked")
}

func TestInstalledFilesAreHashedAfresh(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps init")
	files, _ := filepath.Glob(w.path(".terraform/providers/*/acme/widget/*/*/terraform-provider-*"))
	info, err := os.Stat(files[0])
	w.must(err)
	// The same file, size and time: no stamp can tell.
	w.must(os.WriteFile(files[0], []byte(strings.Repeat("x", int(info.Size()))), 0))
	w.must(os.Chtimes(files[0], info.ModTime(), info.ModTime()))
	if f := w.mend("", "installed_mismatch")[0]; f.Path != filepath.Dir(files[0]) {
		t.Errorf("%+v", f)
	}

	w.must(os.WriteFile(filepath.Join(filepath.Dir(files[0]), "extra"), nil, 0o644))
	h1, err := hashes.Dir(t.Context(), filepath.Dir(files[0]))
	w.must(err)
	w.plant(".", h1)
	w.mend("", "unsigned_hash", "installed_mismatch")

	w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
	w.audit("")
	w.must(os.WriteFile(filepath.Join(filepath.Dir(files[0]), "extra"), nil, 0o644))
	w.mend("", "installed_mismatch")
}

func TestFreshIgnoresAPoisonedStore(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "TFDEPS_CACHE_DIR=../store tfdeps lock")
	genuine := w.publish("acme/widget", "1.0.0").Current().H1
	w.must(filepath.WalkDir(w.path("../store"), func(path string, d os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); err == nil && !d.IsDir() && strings.Contains(string(data), string(genuine)) {
			err = os.WriteFile(path, []byte(strings.ReplaceAll(string(data), string(genuine), string(plantedH1))), 0o644)
		}
		return err
	}))
	w.edit(".", "acme/widget", func(s hashes.Set) hashes.Set { return s.Without(genuine).With(plantedH1) })
	w.run(0, "TFDEPS_CACHE_DIR=../store tfdeps audit") // the store is trusted
	w.run(2, "TFDEPS_CACHE_DIR=../store tfdeps audit -fresh", string(plantedH1))
}

func TestModules(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	publish := func(content string) {
		w.reg.MustPublishModule(registrytest.Module{Addr: "acme/net/aws", Version: "1.0.0", Archive: registrytest.Archive{Files: map[string]string{"main.tf": content}}})
	}
	publish(requiring("acme/widget"))
	const call = "module %q {\n  source = \"acme/net/aws\"\n  version = \"~> 1.0\"\n}\n"
	w.write("main.tf", fmt.Sprintf(call, "net"))
	w.run(0, "tfdeps init")
	w.run(0, "tfdeps audit", "Module net", "a range of versions")

	const installed = ".terraform/modules/net/main.tf"
	w.write(installed, requiring("acme/widget > 5.0"))
	w.audit("", "constraint_mismatch")
	w.audit("-fresh")

	w.run(0, "rm -r .terraform/modules && tfdeps lock -modules && tfdeps get")
	if _, stderr, _ := w.exec("tfdeps audit"); stderr != "" {
		t.Errorf("with a module lock: %s", stderr)
	}
	w.write(installed, "")
	w.mend("", "module_edited", "?unreadable")
	w.write("more.tf", fmt.Sprintf(call, "more"))
	w.mend("", "module_lock_stale")

	publish(requiring("acme/widget") + "# changed\n")
	w.audit("")
	w.audit("-fresh", "module_replaced", "?unreadable")
	w.write(lockfile.ModulesName, regexp.MustCompile(`(?s)module "more" \{.*?\}`).ReplaceAllString(w.read(lockfile.ModulesName), ""))
	w.run(0, "tfdeps lock")
	w.audit("-fresh")
}

func TestABrokenConfigurationHidesNothing(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock")
	w.write("main.tf", "{")
	w.audit("", "?unreadable")
	w.plant(".", plantedZH)
	w.audit("", "unsigned_hash", "?unreadable")
	w.run(0, "rm main.tf && tfdeps audit -fix", "no configuration files", "1 fixed")
	w.run(1, "rm .terraform.lock.hcl && tfdeps audit", "neither a configuration nor a lock")
}

func TestDevOverrides(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock")
	w.configure("provider_installation {\n  dev_overrides {\n    \"acme/widget\" = \"/opt/widget\"\n  }\n  direct {}\n}\n")
	w.audit("", "dev_override")
	w.write(".tfdeps.hcl", "policy {\n  allow_dev_overrides = false\n}\n")
	w.audit("", "dev_override", "policy_breach")
	w.configure("")
	w.audit("")
}

func TestAcrossAnAirGap(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) {
			r.Platforms, r.ReportHashes = []string{"linux_amd64", "darwin_arm64"}, false
		})
		w.write("main.tf", requiring("acme/widget"))
		w.run(0, "tfdeps lock -platform=linux_amd64")
		w.real("providers mirror -platform=linux_amd64 ../theirs")
		w.run(0, "tfdeps mirror ../ours"+twoPlatforms)
		use := func(dir string) {
			w.configure(fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", w.path(dir)))
		}
		w.reg.ResetRequests()
		w.audit("-offline") // from the store's evidence
		w.audit("-offline -fresh", "?unavailable")

		use("../theirs")
		w.audit("", "?unsigned_mirror")
		w.run(0, "tfdeps audit -allow-unchecked", "Unchecked [unsigned_mirror]")
		use("../ours")
		w.run(1, "tfdeps audit -offline -fresh", "[unproven_key]", "only the mirror vouches for", "-allow-unchecked")
		w.write(".tfdeps.hcl", pinning(w.reg.Key().Fingerprint()))
		w.run(0, "tfdeps audit -offline -fresh", "signed by a pinned key")
		w.plant(".", plantedH1, plantedZH)
		w.mend("-offline -fresh -platform=darwin_arm64", "unsigned_hash", "unsigned_hash", "platform_missing")

		w.configure("")
		zips, _ := filepath.Glob(w.path("../ours/*/acme/widget/*.zip"))
		w.audit("-fs-mirror=../ours")
		w.must(os.Rename(zips[0], zips[1]))
		w.audit("-fs-mirror=../ours", "archive_changed", "?unavailable")
		w.noRequests()
	})
}

func TestAnUnsignedRegistryIsItsOwnWord(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	w.publish("acme/widget", "1.0.0", func(r *registrytest.Release) { r.Unsigned = true })
	w.real("init")
	w.run(0, "tfdeps audit", "acme/widget 1.0.0: unsigned", "only its registry's word")
	w.plant(".", plantedH1)
	w.mend("", "unsigned_hash")
}

func TestManyRoots(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	for _, dir := range []string{"a", "b"} {
		w.write(dir+"/main.tf", requiring("acme/widget"))
	}
	w.run(0, "tfdeps lock -recursive")
	w.reg.ResetRequests()
	w.run(0, "tfdeps audit -recursive -fresh", "3 succeeded")
	if n := w.reg.Requests().Count(registrytest.KindArchive); n != 2 {
		t.Errorf("%d downloads for two packages", n)
	}
	w.plant("a", "h7:new")
	w.run(1, "tfdeps audit -recursive", "[unknown_scheme]")
	w.plant("b", plantedH1)
	w.run(2, "tfdeps audit -recursive", "Run: tfdeps -chdir=b audit -fix")
	w.write(lockfile.Name, "{")
	w.run(1, "tfdeps audit -recursive", string(plantedH1))
}
