package review

import (
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const aWeek = `policy { min_age = "7d" }`

func aWeekBut(exempt string) string {
	return "policy {\n  min_age = \"7d\"\n  min_age_exempt = [\"" + exempt + "\"]\n}\n"
}

// withAges makes the root need a provider and a module. Of each, 1.0.0 has no date, 1.1.0 is old and 1.2.0 is young.
// It returns the time from which 1.2.0 will do, as messages write it.
func (w *world) withAges() (from string) {
	now := time.Now().UTC().Truncate(time.Hour)
	dates := map[string]time.Time{"1.0.0": {}, "1.1.0": now.AddDate(0, 0, -8), "1.2.0": now.AddDate(0, 0, -2)}
	for version, date := range dates {
		w.publish("acme/widget", version, func(r *registrytest.Release) { r.Date = date })
		w.Registry.MustPublishModule(registrytest.Module{
			Addr: string(w.Dialect.DefaultHost()) + "/acme/net/any", Version: version, Date: date,
			Archive: registrytest.Archive{Files: map[string]string{"main.tf": "# " + version}},
		})
	}
	w.Write("main.tf", e2e.Requiring("acme/widget")+e2e.Calling("net", "acme/net/any"))
	w.Write(".tfdeps.hcl", aWeek)
	return "will do from " + now.AddDate(0, 0, 5).Format("2006-01-02 15:04 UTC")
}

func (w *world) hasLocked(ofProvider, ofModule string) {
	w.Helper()
	modules, err := lockfile.ReadModules(w.Path(lockfile.ModulesName))
	w.Must(err)
	got := w.lock(".").Providers[w.addr("acme/widget")].Version.String() + " " + modules.Calls["net"].Version
	if want := ofProvider + " " + ofModule; got != want {
		w.Errorf("the locks have %s, want %s", got, want)
	}
}

func TestMinAgePassesOverYoungReleases(t *testing.T) {
	inBothDialects(t, func(w *world) {
		from := w.withAges()
		w.Script(0, "tfdeps mirror ../m", "widget 1.2.0 is too young", from)
		w.Script(0, "ls ../m/*/acme/widget/1.1.0.json && ! ls ../m/*/acme/widget/1.2.0.json")
		w.Script(0, "tfdeps init", "widget 1.2.0 is too young", "net/any 1.2.0 is too young", from)
		w.Script(0, "tfdeps lock -modules -upgrade")
		w.hasLocked("1.1.0", "1.1.0")

		// One policy's exemption does not loosen another's rule.
		w.Write("../ci.hcl", aWeek)
		w.Write(".tfdeps.hcl", aWeekBut("acme/*"))
		w.Script(0, "tfdeps init -upgrade -policy=../ci.hcl", "ci.hcl:1")
		w.hasLocked("1.1.0", "1.1.0")
		w.Write(".tfdeps.hcl", aWeekBut("acme/net/any@1.2.0"))
		w.Script(0, "tfdeps init -upgrade")
		w.hasLocked("1.1.0", "1.2.0")
		w.Write(".tfdeps.hcl", aWeekBut("acme/*"))
		w.Script(0, "tfdeps init -upgrade")
		w.hasLocked("1.2.0", "1.2.0")

		// What is locked installs with no request, and an upgrade does not take it back.
		w.Write(".tfdeps.hcl", aWeek)
		w.Remove(".terraform")
		w.Registry.ResetRequests()
		w.Script(0, "tfdeps init")
		w.noRequests()
		w.Script(0, "tfdeps init -upgrade")
		w.hasLocked("1.2.0", "1.2.0")
	})
}

func TestMinAgeLeavesNothingToChoose(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	from := w.withAges()
	w.Write("main.tf", e2e.Requiring("acme/widget 1.2.0"))
	w.Script(1, "tfdeps init", from, `"registry.terraform.io/acme/widget@1.2.0" to min_age_exempt`)
	w.Write("main.tf", e2e.Calling("net", "acme/net/any", `version = "1.0.0"`))
	w.Script(1, "tfdeps init", "date is unknown", "min_age_exempt")

	// A module that was installed past the policy does not slip into the lock.
	w.Write("main.tf", e2e.Calling("net", "acme/net/any"))
	w.Script(0, "mv .tfdeps.hcl off && tfdeps get && mv off .tfdeps.hcl")
	w.Script(1, "tfdeps lock -modules", "installed version cannot be locked", from)

	w.Write(".tfdeps.hcl", `policy { min_age_exempt = ["acme/*"] }`)
	w.Script(1, "tfdeps init", ".tfdeps.hcl:1", "no policy can loosen another")
	w.Write(".tfdeps.hcl", `policy { min_age = "7 days" }`)
	w.Script(1, "tfdeps init", ".tfdeps.hcl:1", `as in "7d"`)
}

func TestMinAgeFindsNoDateInAMirror(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.withAges()
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	w.Script(0, "tfdeps mirror ../m")
	w.Registry.ResetRequests()
	w.Script(1, "tfdeps init -plugin-dir=../m", "comes only from a mirror", "min_age_exempt")
	w.noRequests()
	w.Script(0, "tfdeps lock && tfdeps init -plugin-dir=../m")
}

func TestDiffReportsYoungReleases(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	from := w.withAges()
	w.Script(0, "tfdeps lock -modules && cp -r . ../old")
	w.Script(0, "tfdeps diff -verify /dev/null .")
	w.Write(".tfdeps.hcl", "")
	w.Write("../ci.hcl", aWeek)
	const diff = "tfdeps diff -verify -policy=../ci.hcl ../old ."

	w.Script(0, "tfdeps lock -upgrade")
	w.Script(0, "tfdeps diff -verify ../old .")
	w.Script(2, diff, "[policy_breach]", "widget 1.2.0 is too young", "net/any 1.2.0 is too young", from)
	w.Script(0, "cp ../old/.terraform.lock.hcl .")
	if out := w.Script(2, diff+" -markdown", "net/any 1.2.0 is too young"); strings.Contains(out, "widget") {
		t.Errorf("the provider has not changed:\n%s", out)
	}

	w.Write("main.tf", e2e.Requiring("acme/widget 1.0.0"))
	w.Script(0, "tfdeps lock -upgrade")
	w.Script(1, diff, "[unavailable]", "date is unknown")
}

func TestDiffReportsYoungReleasesWithNoModuleLock(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	from := w.withAges()
	call := func(version string) {
		w.Write("main.tf", e2e.Calling("net", "acme/net/any", `version = "`+version+`"`))
	}
	call("1.1.0")
	w.Script(0, "cp -r . ../old")
	call("~> 1.1")
	w.Script(0, "tfdeps diff -verify ../old .")
	call("~> 1.2")
	w.Script(2, "tfdeps diff -verify ../old .", "[policy_breach]", from)
}

func TestUpgradeHeedsMinAge(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	from := w.withAges()
	w.Write("main.tf", e2e.Requiring("acme/widget 1.0.0")+e2e.Calling("net", "acme/net/any", `version = "1.0.0"`))
	w.Script(0, "mv .tfdeps.hcl off && tfdeps lock -modules && mv off .tfdeps.hcl")
	w.Script(0, "tfdeps upgrade -to=major", "widget 1.2.0 is too young", "net/any 1.2.0 is too young", from)
	w.hasLocked("1.1.0", "1.1.0")
	w.Script(1, "tfdeps upgrade acme/widget@1.2.0", from)
	w.hasLocked("1.1.0", "1.1.0")
}
