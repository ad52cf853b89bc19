package review

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func TestRootsThatShareALockLoseNothing(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	const roots = 8
	for i := range roots {
		name := fmt.Sprint("acme/p", i)
		w.publish(name, "1.0.0")
		w.Write(name+"/main.tf", e2e.Requiring(name))
		w.Must(os.Symlink("../../"+lockfile.Name, w.Path(name+"/"+lockfile.Name)))
	}
	w.Script(0, "tfdeps lock -recursive")
	if got := w.lock(".").Addrs(); len(got) != roots+2 {
		t.Errorf("the shared lock has only %v", got)
	}
}

func TestSomeRootMustNeedANamedProvider(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("a/main.tf", e2e.Requiring("acme/widget"))
	for _, command := range []string{"lock -recursive ", "lock -recursive -upgrade=", "init -recursive -upgrade="} {
		w.Script(0, "tfdeps "+command+"hashicorp/gadget")
		w.Script(1, "tfdeps "+command+"hashicorp/gagdet", "hashicorp/gagdet", "check its spelling")
	}
	document := w.Script(1, "tfdeps lock -recursive -json hashicorp/gagdet")
	report := decode[struct{ Error struct{ Message string } }](w, document)
	if !strings.Contains(report.Error.Message, "gagdet") {
		t.Errorf("got %+v", report)
	}
}

func TestRootsWithPoliciesOfTheirOwnShareRequests(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "TFDEPS_CACHE_DIR=$HOME/first tfdeps lock -check; true")
	one := len(w.Registry.Requests())
	for _, dir := range []string{"a", "b", "c"} {
		w.Write(dir+"/main.tf", w.Read("main.tf"))
		w.Write(dir+"/.tfdeps.hcl", "policy {\n  allow_unsigned = false\n}\n")
	}
	w.Registry.ResetRequests()
	w.Script(0, "tfdeps lock -recursive")
	if len(w.Registry.Requests()) != one {
		t.Errorf("four roots made %d requests, and one %d", len(w.Registry.Requests()), one)
	}
}

// The two policies differ only in the key that they pin. If the roots shared an installer, both would get the answer
// of whichever came first.
func TestEachRootIsHeldToItsOwnPolicy(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	pins := map[string]string{"right": w.Registry.Key().Fingerprint(), "wrong": strings.Repeat("AB", 20)}
	for dir, fingerprint := range pins {
		w.Write("roots/"+dir+"/main.tf", e2e.Requiring("acme/widget"))
		w.Write("roots/"+dir+"/.tfdeps.hcl", pinning(fingerprint))
	}
	for _, command := range []string{"lock", "init"} {
		w.Script(1, "cd roots && tfdeps "+command+" -recursive", "by its rule pin")
		w.Script(0, "test -e roots/right/"+lockfile.Name)
		w.Script(0, "test ! -e roots/wrong/"+lockfile.Name)
	}
}

func TestABrokenLockStillChoosesTheDialect(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	w.Script(0, "tfdeps lock")
	w.Write(lockfile.Name, "\ufeff"+strings.ReplaceAll(w.Read(lockfile.Name), "\n", "\r\n")+"<<<<<<< HEAD\r\n")
	w.Script(0, "TFDEPS_DIALECT= tfdeps get", "Ready for tofu")
}

func TestUpgradingOneProviderLeavesOthersThatAreBehind(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publish("acme/unused", "1.0.0")
	w.Write("main.tf", e2e.Requiring("acme/widget", "hashicorp/gadget", "acme/unused"))
	w.Script(0, "tfdeps lock")
	w.edit(".", "hashicorp/gadget", func(s hashes.Set) hashes.Set { return s.Only(hashes.ZH) })
	before := w.lock(".")
	w.publish("acme/widget", "2.0.0")
	w.Write("main.tf", e2e.Requiring("acme/widget", "hashicorp/gadget"))
	w.Script(0, "tfdeps init -upgrade=acme/widget -platform=darwin_arm64", "acme/unused", "are left as they were")
	if changes := lockfile.Diff(before, w.lock(".")); len(changes) != 1 || changes[0].Kind != lockfile.Upgraded {
		t.Errorf("got %v", changes)
	}
	w.Write("main.tf", e2e.Requiring("acme/widget", "hashicorp/gadget > 1.0.0"))
	w.Script(0, "tfdeps lock -upgrade=acme/widget", "gadget is left at 1.0.0, which the configuration does not allow")
}

func TestALinkAboveASlotIsNamed(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	const namespace = ".terraform/providers/registry.terraform.io/acme"
	w.Script(0, "tfdeps init && mv "+namespace+` ../acme && ln -s "$PWD/../acme" `+namespace)
	w.Script(0, "tfdeps init", "acme is a symbolic link")
	w.Script(1, w.tool()+" validate", "no package for")
}
