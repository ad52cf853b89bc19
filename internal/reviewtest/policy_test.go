package reviewtest

import (
	"net/http"
	"testing"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestAPinHoldsInEitherDialect(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.write("../ci.hcl", "policy {\n  pin \"acme/*\" {\n    fingerprints = [\""+w.reg.Key().Fingerprint()+"\"]\n  }\n}\n")
		w.publish("acme/widget", "1.0.0", withNewKey)
		w.write("main.tf", requiring(w.addr("acme/widget").String()))
		w.run(0, "tfdeps lock")
		w.write(".tfdeps.hcl", `dialect = "`+other(w.dialect).String()+`"`)
		w.run(2, "unset TFDEPS_DIALECT; tfdeps audit -policy=../ci.hcl", "by its rule pin")
		w.run(1, "unset TFDEPS_DIALECT; tfdeps init -policy=../ci.hcl", "by its rule pin")
	})
}

// A change can bring its own build in terraform.d/plugins, signed by its own key, and pin that key.
func TestARepositoryCannotVouchForItself(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.write("main.tf", requiring("acme/widget"))
	own := w.publish("acme/widget", "1.0.0", withNewKey, func(r *registrytest.Release) { r.Build = "another" })
	w.write(".tfdeps.hcl", pinning(own.Key.Fingerprint()))
	w.run(0, "tfdeps lock && tfdeps mirror terraform.d/plugins")
	w.publish("acme/widget", "1.0.0")
	w.write("../ci.hcl", `policy { allow = ["acme/*"] }`)

	w.audit("-fresh", "policy_breach", "release_replaced")
	w.run(2, "tfdeps diff -verify -fresh /dev/null .", "[release_replaced]")
	w.reg.Inject(registrytest.Fault{Status: http.StatusNotFound})
	w.audit("-fresh") // a provider of the team's own
	w.audit("-fresh -policy=../ci.hcl", "?unproven_key")
	w.run(1, "tfdeps diff -verify -fresh -policy=../ci.hcl /dev/null .", "[unproven_key]")
	w.write("../ci.hcl", pinning(own.Key.Fingerprint()))
	w.audit("-fresh -policy=../ci.hcl")

	w.run(0, "rm "+lockfile.Name)
	w.mend("", "not_locked")
	w.write(".tfdeps.hcl", `policy { allow = [] }`)
	w.audit("-policy=../ci.hcl", "policy_breach", "?unavailable")
}

func TestDiffTakesALockByItsName(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock && cp -r . ../old")
	w.write(lockfile.Name, "format_version = 1\n")
	if stdout, _, _ := w.exec("tfdeps diff ../old " + lockfile.Name); stdout == "No changes.\n" {
		t.Error("the provider lock was taken for a module lock")
	}
}
