package review

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func TestEveryCommandRefusesALockWithCarriageReturns(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	w.Commit("lock")
	hidden := strings.ReplaceAll(w.Read(lockfile.Name), "\n", "\r")
	for _, lock := range []string{hidden, hidden + "\n"} {
		w.Write(lockfile.Name, lock)
		for _, command := range []string{"audit -fresh", "diff -git=HEAD -verify", "lock -check", "init"} {
			w.Script(1, "tfdeps "+command, lockfile.Name+":1", "carriage return")
		}
	}
}

func TestDiffFindsADroppedEntryThatIsStillNeeded(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	w.Commit("lock")
	w.Write(lockfile.Name, strings.ReplaceAll(w.Read(lockfile.Name), "\n", "\u2028"))
	w.Script(2, "tfdeps diff -git=HEAD -verify", "[not_locked]")
	w.Remove(lockfile.Name)
	w.Script(2, "tfdeps diff -git=HEAD -verify", "[not_locked]")
	w.Write("main.tf", "")
	w.Script(0, "tfdeps diff -git=HEAD -verify", "removed")
}

func TestAnOverrideInsideACommentDoesNotCount(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.Write("main.tf", e2e.Requiring("acme/widget"))
		w.Write("override.tf", strings.ReplaceAll("#\n"+e2e.Requiring("hashicorp/gadget"), "\n", "\r"))
		w.real("init")
		w.Script(0, "tfdeps audit", "override.tf:1", "carriage return")
	})
}

func TestInstalledModulesWithoutALockAreUnchecked(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.releaseModule("1.0.0")
	w.Write("main.tf", callsNet("net"))
	w.audit("")
	w.Script(0, "tfdeps get")
	w.mend("-fresh", "?module_not_locked")

	const manifest = ".terraform/modules/modules.json"
	w.Write(manifest, strings.Replace(w.Read(manifest), `modules/net"`, `modules/net/in"`, 1))
	w.mend("", "module_mismatch")
}

func TestProviderFoldersThatAreNotLockedAreNamed(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps init")
	w.publish("acme/widget", "1.1.0")
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	w.Script(0, "tfdeps init -upgrade && tfdeps audit", "widget/1.0.0", "gadget/1.0.0 was not checked")

	versions := ".terraform/providers/" + w.addr("acme/widget").String()
	w.Write(versions+"/9.9.9/linux_amd64/terraform-provider-widget", "planted")
	w.Script(0, "tfdeps audit", "9.9.9/linux_amd64 was not checked")
	w.Write(versions+"/1.0.0/linux_amd64/terraform-provider-widget", "planted")
	w.mend("", "?folder_not_locked")
}
