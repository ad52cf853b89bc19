package review

import (
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// releaseModule publishes acme/net/aws with a child module and a dot-file.
func (w *world) releaseModule(version string) {
	files := map[string]string{
		"main.tf":    "module \"in\" {\n  source = \"./in\"\n}\n",
		"in/main.tf": "# " + version,
		".hidden":    "",
	}
	w.Registry.MustPublishModule(registrytest.Module{
		Addr:    string(w.Dialect.DefaultHost()) + "/acme/net/aws",
		Version: version,
		Archive: registrytest.Archive{Files: files},
	})
}

func callsNet(name string) string {
	return "module \"" + name + "\" {\n  source = \"acme/net/aws\"\n}\n"
}

func TestWhatTheRealToolsWouldRunIsTheLockedModule(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.releaseModule("1.0.0")
		w.Write("main.tf", callsNet("net")+callsNet("copy"))
		w.Script(0, "tfdeps lock -modules")
		w.audit("") // nothing is installed, so nothing can run
		w.Script(1, "tfdeps init -get=false", "module copy is not installed")
		w.real("get")
		w.audit("")
		w.Script(0, "tfdeps init -get=false && tfdeps get")

		w.releaseModule("1.1.0")
		w.Script(0, "tfdeps lock -upgrade")
		w.audit("-fresh", "module_mismatch", "module_mismatch")
		w.Script(1, "tfdeps init -get=false", "other content than the module lock")
		w.mend("", "module_mismatch", "module_mismatch")

		w.Write("../other/main.tf", "")
		const manifest = ".terraform/modules/modules.json"
		for _, dir := range []string{"net", "net/in"} {
			w.Write(manifest, strings.Replace(w.Read(manifest), `".terraform/modules/`+dir+`"`, `"../other"`, 1))
			w.mend("", "module_mismatch")
		}
		w.Must(os.RemoveAll(w.Path(".terraform/modules/net")))
		w.Must(os.Symlink(w.Path("../other"), w.Path(".terraform/modules/net")))
		w.mend("", "module_mismatch")
		w.real("validate")
	})
}

func TestLocalModulesNeedTheirRecordsWithoutGet(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.Write("main.tf", "module \"m\" {\n  source = \"./m\"\n}\n")
		w.Write("m/main.tf", "")
		w.Script(1, "tfdeps init -get=false", "module m is not installed")
		w.Script(1, w.tool()+" init -get=false", "not installed")
		w.Script(0, "tfdeps get && tfdeps init -get=false")
		w.real("init -get=false")
	})
}

func TestDeletingTheModuleLockIsSuspicious(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.releaseModule("1.0.0")
	w.Write("a/main.tf", callsNet("net")+e2e.Requiring("acme/widget"))
	w.Script(0, "tfdeps -chdir=a lock -modules")
	w.Commit("locks")
	w.Script(2, "rm a/"+lockfile.ModulesName+" && tfdeps diff -recursive -git=HEAD", "with the whole module lock")
	w.Script(0, "rm -r a && tfdeps diff -recursive -git=HEAD", "module net: removed")
}
