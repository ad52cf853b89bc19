package terragrunt

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// partialWorld locks a whole configuration, and then hides most of it behind a
// marker file. Newer releases appear afterwards, one within the constraints.
func partialWorld(t *testing.T, dialect provider.Dialect, marker string) *world {
	w := newWorld(t, dialect)
	w.Write("main.tf", e2e.Requiring("acme/widget >= 1.0, < 2.0", "acme/gadget ~> 1.0"))
	w.Script(0, "tfdeps init")
	w.Write("main.tf", e2e.Requiring("acme/widget >= 1.0")+`provider "gadget" {}`+"\n")
	w.Write(marker, "")
	for _, name := range []string{"widget", "gadget"} {
		w.publish(name, "1.1.0")
		w.publish(name, "2.0.0")
	}
	return w
}

func otherThan(d provider.Dialect) provider.Dialect {
	if d == provider.Tofu {
		return provider.Terraform
	}
	return provider.Tofu
}

func TestNoCommandDropsAnEntry(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		for _, marker := range []string{"terragrunt.hcl", "app.tfcomponent.hcl"} {
			w := partialWorld(t, dialect, marker)
			before := w.Read(lockfile.Name)
			for _, command := range []string{
				"init", "init -recursive", "init -prune", "init -lockfile=readonly", "lock", "lock -check", "audit",
			} {
				w.Script(0, "tfdeps "+command)
				w.wantFile(lockfile.Name, before)
			}
			w.Script(0, "tfdeps why acme/gadget", "unread configuration requires ~> 1.0")
			w.Script(0, "tfdeps mirror ../mirror && ls ../mirror/*/acme/gadget", "gadget_1.0.0")

			w.Remove(marker)
			w.Write("main.tf", e2e.Requiring("acme/widget"))
			w.Script(0, "tfdeps init")
			if got := w.lock(".").Addrs(); len(got) != 1 {
				t.Errorf("a plain root's lock has %v", got)
			}
		}
	})
}

func TestUpgradesStayWithinRecordedConstraints(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		for _, command := range []string{"init -upgrade", "lock -upgrade"} {
			w := partialWorld(t, dialect, "terragrunt.hcl")
			before := w.lock(".")
			out, _, _ := w.Shell("tfdeps outdated -json")
			if strings.Count(out, `"1.1.0"`) != 2 {
				t.Errorf("outdated does not allow 1.1.0 of both:\n%s", out)
			}
			w.Script(0, "tfdeps "+command)
			after := w.lock(".")
			for addr, old := range before.Providers {
				entry := after.Providers[addr]
				if entry.Version.String() != "1.1.0" || entry.Constraints.String() != old.Constraints.String() {
					t.Errorf("%s gave %s %s under %q", command, addr, entry.Version, entry.Constraints)
				}
			}
		}
	})
}

func TestEntriesOfTheOtherRegistryStay(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := partialWorld(t, dialect, "terragrunt.hcl")
		before := w.lock(".")
		w.Dialect = otherThan(dialect)
		w.Write("main.tf", e2e.Requiring("acme/widget >= 1.0"))
		w.Script(0, "tfdeps migrate -to="+w.Dialect.String())
		after := w.lock(".")
		for addr, old := range before.Providers {
			twin := addr
			twin.Host = w.Dialect.DefaultHost()
			for _, entry := range []lockfile.Entry{after.Providers[addr], after.Providers[twin]} {
				if entry.Version != old.Version || entry.Constraints.String() != old.Constraints.String() {
					t.Errorf("%s became %+v", addr, entry)
				}
			}
		}
		migrated := w.Read(lockfile.Name)
		w.Script(0, "tfdeps init -prune && tfdeps lock -check && tfdeps audit")
		w.wantFile(lockfile.Name, migrated)
	})
}

func TestStandingInDropsNoEntry(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := partialWorld(t, dialect, "terragrunt.hcl")
		w.Export("TFDEPS_"+strings.ToUpper(dialect.String()), w.Tool())
		w.Write("main.tf", e2e.Requiring("acme/widget >= 1.0"))
		before := w.Read(lockfile.Name)
		for _, command := range []string{"init", "providers lock"} {
			w.Script(0, "tfdeps "+dialect.String()+" "+command)
			w.wantFile(lockfile.Name, before)
		}
	})
}

func TestAUnitWithOnlyALock(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := partialWorld(t, dialect, "terragrunt.hcl")
		w.Remove("main.tf")
		before := w.Read(lockfile.Name)
		w.Script(0, "tfdeps init -recursive -prune && tfdeps lock -check && tfdeps lock && tfdeps audit")
		w.wantFile(lockfile.Name, before)
		w.Script(0, "tfdeps lock -upgrade=acme/gadget", "1.1.0")
	})
}
