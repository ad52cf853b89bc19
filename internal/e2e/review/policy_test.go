package review

import (
	"net/http"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestAPinHoldsInEitherDialect(t *testing.T) {
	inBothDialects(t, func(w *world) {
		fingerprint := w.Registry.Key().Fingerprint()
		w.Write("../ci.hcl", "policy {\n  pin \"acme/*\" {\n    fingerprints = [\""+fingerprint+"\"]\n  }\n}\n")
		w.publish("acme/widget", "1.0.0", withNewKey)
		w.Write("main.tf", e2e.Requiring(w.addr("acme/widget").String()))
		w.Script(0, "tfdeps lock")
		w.Write(".tfdeps.hcl", `dialect = "`+other(w.Dialect).String()+`"`)
		w.Script(2, "unset TFDEPS_DIALECT; tfdeps audit -policy=../ci.hcl", "by its rule pin")
		w.Script(1, "unset TFDEPS_DIALECT; tfdeps init -policy=../ci.hcl", "by its rule pin")
	})
}

// A change can bring its own build in terraform.d/plugins, signed by its own key, and pin that key.
func TestARepositoryCannotVouchForItself(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	own := w.publish("acme/widget", "1.0.0", withNewKey, func(r *registrytest.Release) { r.Build = "another" })
	w.Write(".tfdeps.hcl", pinning(own.Key.Fingerprint()))
	w.Script(0, "tfdeps lock && tfdeps mirror terraform.d/plugins")
	w.publish("acme/widget", "1.0.0")
	w.Write("../ci.hcl", `policy { allow = ["acme/*"] }`)

	w.audit("-fresh", "policy_breach", "release_replaced")
	w.Script(2, "tfdeps diff -verify -fresh /dev/null .", "[release_replaced]")
	w.Registry.Inject(registrytest.Fault{Status: http.StatusNotFound})
	w.audit("-fresh") // a provider of the team's own
	w.audit("-fresh -policy=../ci.hcl", "?unproven_key")
	w.Script(1, "tfdeps diff -verify -fresh -policy=../ci.hcl /dev/null .", "[unproven_key]")
	w.Write("../ci.hcl", pinning(own.Key.Fingerprint()))
	w.audit("-fresh -policy=../ci.hcl")

	w.Script(0, "rm "+lockfile.Name)
	w.mend("", "not_locked")
	w.Write(".tfdeps.hcl", `policy { allow = [] }`)
	w.audit("-policy=../ci.hcl", "policy_breach", "?unavailable")
}

func TestDiffTakesALockByItsName(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock && cp -r . ../old")
	w.Write(lockfile.Name, "format_version = 1\n")
	if stdout, _, _ := w.Shell("tfdeps diff ../old " + lockfile.Name); stdout == "No changes.\n" {
		t.Error("the provider lock was taken for a module lock")
	}
}
