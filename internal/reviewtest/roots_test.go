package reviewtest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func TestRootsThatShareALockLoseNothing(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "tfdeps lock")
	const roots = 8
	for i := range roots {
		name := fmt.Sprint("acme/p", i)
		w.publish(name, "1.0.0")
		w.write(name+"/main.tf", requiring(name))
		w.must(os.Symlink("../../"+lockfile.Name, w.path(name+"/"+lockfile.Name)))
	}
	w.run(0, "tfdeps lock -recursive")
	if got := w.lock(".").Addrs(); len(got) != roots+2 {
		t.Errorf("the shared lock has only %v", got)
	}
}

func TestSomeRootMustNeedANamedProvider(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.write("a/main.tf", requiring("acme/widget"))
	for _, command := range []string{"lock -recursive ", "lock -recursive -upgrade=", "init -recursive -upgrade="} {
		w.run(0, "tfdeps "+command+"hashicorp/gadget")
		w.run(1, "tfdeps "+command+"hashicorp/gagdet", "hashicorp/gagdet", "check its spelling")
	}
	report := decode[struct{ Error struct{ Message string } }](w, w.run(1, "tfdeps lock -recursive -json hashicorp/gagdet"))
	if !strings.Contains(report.Error.Message, "gagdet") {
		t.Errorf("got %+v", report)
	}
}

func TestRootsWithPoliciesOfTheirOwnShareRequests(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.run(0, "TFDEPS_CACHE_DIR=$HOME/first tfdeps lock -check; true")
	one := len(w.reg.Requests())
	for _, dir := range []string{"a", "b", "c"} {
		w.write(dir+"/main.tf", w.read("main.tf"))
		w.write(dir+"/.tfdeps.hcl", "policy {\n  allow_unsigned = false\n}\n")
	}
	w.reg.ResetRequests()
	if w.run(0, "tfdeps lock -recursive"); len(w.reg.Requests()) != one {
		t.Errorf("four roots made %d requests, and one %d", len(w.reg.Requests()), one)
	}
}

func TestABrokenLockStillChoosesTheDialect(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	w.run(0, "tfdeps lock")
	w.write(lockfile.Name, "\ufeff"+strings.ReplaceAll(w.read(lockfile.Name), "\n", "\r\n")+"<<<<<<< HEAD\r\n")
	w.run(0, "TFDEPS_DIALECT= tfdeps get", "Ready for tofu")
}

func TestUpgradingOneProviderLeavesOthersThatAreBehind(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publish("acme/unused", "1.0.0")
	w.write("main.tf", requiring("acme/widget", "hashicorp/gadget", "acme/unused"))
	w.run(0, "tfdeps lock")
	w.edit(".", "hashicorp/gadget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
	before := w.lock(".")
	w.publish("acme/widget", "2.0.0")
	w.write("main.tf", requiring("acme/widget", "hashicorp/gadget"))
	w.run(0, "tfdeps init -upgrade=acme/widget -platform=darwin_arm64", "acme/unused", "are left as they were")
	if changes := lockfile.Diff(before, w.lock(".")); len(changes) != 1 || changes[0].Kind != lockfile.Upgraded {
		t.Errorf("got %v", changes)
	}
	w.write("main.tf", requiring("acme/widget", "hashicorp/gadget > 1.0.0"))
	w.run(0, "tfdeps lock -upgrade=acme/widget", "gadget is left at 1.0.0, which the configuration does not allow")
}

func TestALinkAboveASlotIsNamed(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	const namespace = ".terraform/providers/registry.terraform.io/acme"
	w.run(0, "tfdeps init && mv "+namespace+` ../acme && ln -s "$PWD/../acme" `+namespace)
	w.run(0, "tfdeps init", "acme is a symbolic link")
	w.run(1, w.tool()+" validate", "no package for")
}
