package terragrunt

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// A world is a machine whose Terragrunt runs tfdeps in place of the real tool.
type world struct{ e2e.Machine }

// newWorld publishes acme/widget and acme/gadget at both public registries.
func newWorld(t *testing.T, dialect provider.Dialect) *world {
	w := &world{e2e.NewMachine(t, e2e.Options{Dialect: dialect})}
	w.publish("widget", "1.0.0")
	w.publish("gadget", "1.0.0")
	return w
}

func (w *world) publish(name, version string) {
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		w.Registry.MustPublish(registrytest.Release{Addr: fmt.Sprintf("%s/acme/%s", d.DefaultHost(), name), Version: version})
	}
}

// withTerragrunt puts Terragrunt and the real tool on the PATH, and names our link as its tool.
func (w *world) withTerragrunt() *world {
	w.PrependPath(filepath.Dir(realtools.Path(w, "terragrunt")))
	links := filepath.Join(w.Home, "links")
	w.Must(os.Mkdir(links, 0o755))
	link := filepath.Join(links, filepath.Base(w.Tool()))
	w.Must(os.Symlink(e2e.Tfdeps(w), link))
	w.Export("LINK", link)
	w.Export("TG_TF_PATH", link)
	w.Export("TG_NON_INTERACTIVE", "true")
	w.Export("TG_NO_COLOR", "true")
	w.Export("TG_TELEMETRY_TRACE_EXPORTER", "none")
	w.Export("TG_TELEMETRY_METRIC_EXPORTER", "none")
	return w
}

// publishNull publishes the real null provider, which a plan can run.
func (w *world) publishNull() {
	binary, version := realtools.Provider(w, "null")
	w.Registry.MustPublish(registrytest.Release{
		Addr:    string(w.Dialect.DefaultHost()) + "/hashicorp/null",
		Version: version,
		Archives: map[string]registrytest.Archive{
			provider.CurrentPlatform().String(): {Files: map[string]string{filepath.Base(binary): w.Read(binary)}},
		},
	})
}

// unit writes the terragrunt.hcl of a unit. An empty source gives a unit with none.
func (w *world) unit(dir, source string) {
	text := ""
	if source != "" {
		text = fmt.Sprintf("terraform {\n  source = %q\n}\n", source)
	}
	w.Write(dir+"/terragrunt.hcl", text)
}

// repository commits files to a new repository outside the working folder, and returns its address.
func (w *world) repository(name string, files map[string]string) string {
	there := w.Machine
	there.Dir = filepath.Join(w.Home, name)
	e2e.WriteFiles(w, there.Dir, files)
	there.Commit("Add the module")
	return "git::file://" + filepath.ToSlash(there.Dir)
}

func (w *world) lock(dir string) *lockfile.File {
	w.Helper()
	lock, err := lockfile.Read(w.Path(filepath.Join(dir, lockfile.Name)))
	w.Must(err)
	return lock
}

func (w *world) wantFile(name, want string) {
	w.Helper()
	if got := w.Read(name); got != want {
		w.Fatalf("%s is\n%s\nwant\n%s", name, got, want)
	}
}

func allowing(pattern string) string { return fmt.Sprintf("policy {\n  allow = [%q]\n}\n", pattern) }
