package reviewtest

import (
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// releaseModule publishes acme/net/aws with a child module and a dot-file.
func (w *world) releaseModule(version string) {
	w.reg.MustPublishModule(registrytest.Module{Addr: string(w.dialect.DefaultHost()) + "/acme/net/aws", Version: version, Archive: registrytest.Archive{Files: map[string]string{
		"main.tf": "module \"in\" {\n  source = \"./in\"\n}\n", "in/main.tf": "# " + version, ".hidden": "",
	}}})
}

func callsNet(name string) string {
	return "module \"" + name + "\" {\n  source = \"acme/net/aws\"\n}\n"
}

func TestWhatTheRealToolsWouldRunIsTheLockedModule(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.releaseModule("1.0.0")
		w.write("main.tf", callsNet("net")+callsNet("copy"))
		w.run(0, "tfdeps lock -modules")
		w.audit("") // nothing is installed, so nothing can run
		w.run(1, "tfdeps init -get=false", "module copy is not installed")
		w.real("get")
		w.audit("")
		w.run(0, "tfdeps init -get=false && tfdeps get")

		w.releaseModule("1.1.0")
		w.run(0, "tfdeps lock -upgrade")
		w.audit("-fresh", "module_mismatch", "module_mismatch")
		w.run(1, "tfdeps init -get=false", "other content than the module lock")
		w.mend("", "module_mismatch", "module_mismatch")

		w.write("../other/main.tf", "")
		const manifest = ".terraform/modules/modules.json"
		for _, dir := range []string{"net", "net/in"} {
			w.write(manifest, strings.Replace(w.read(manifest), `".terraform/modules/`+dir+`"`, `"../other"`, 1))
			w.mend("", "module_mismatch")
		}
		w.must(os.RemoveAll(w.path(".terraform/modules/net")))
		w.must(os.Symlink(w.path("../other"), w.path(".terraform/modules/net")))
		w.mend("", "module_mismatch")
		w.real("validate")
	})
}

func TestLocalModulesNeedTheirRecordsWithoutGet(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.write("main.tf", "module \"m\" {\n  source = \"./m\"\n}\n")
		w.write("m/main.tf", "")
		w.run(1, "tfdeps init -get=false", "module m is not installed")
		w.run(1, w.tool()+" init -get=false", "not installed")
		w.run(0, "tfdeps get && tfdeps init -get=false")
		w.real("init -get=false")
	})
}

func TestDeletingTheModuleLockIsSuspicious(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.releaseModule("1.0.0")
	w.write("a/main.tf", callsNet("net")+requiring("acme/widget"))
	w.run(0, "tfdeps -chdir=a lock -modules")
	w.commit()
	w.run(2, "rm a/"+lockfile.ModulesName+" && tfdeps diff -recursive -git=HEAD", "with the whole module lock")
	w.run(0, "rm -r a && tfdeps diff -recursive -git=HEAD", "module net: removed")
}
