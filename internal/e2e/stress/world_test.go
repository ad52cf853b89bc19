//go:build unix

package stress

import (
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	binarySize = 600 << 10 // of each provider, zipped or not
	moduleText = "variable \"cidr\" { default = \"10.0.0.0/8\" }\n"
)

var names = []string{"alpha", "beta", "gamma"}

func TestMain(m *testing.M) { e2e.Main(m) }

// A world is one machine's view: a registry with three providers and a module,
// and a home, a store and a temporary folder that all start empty.
type world struct {
	e2e.Machine
	releases []*registrytest.Published

	store, temp string
	plugins     string // the plugin cache, if there is one
	user        *syscall.Credential
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{Machine: e2e.NewMachine(t, e2e.Options{Hosts: []provider.Host{"example.com"}})}
	w.Export("TF_CLI_CONFIG_FILE", w.ConfigFile()) // Some tests take the home folder away.
	w.store = w.Path("the störe")
	w.temp = e2e.Folder(w, w.Dir)
	for _, name := range names {
		w.releases = append(w.releases, w.Registry.MustPublish(release(name)))
	}
	w.Registry.MustPublishModule(registrytest.Module{
		Addr: "example.com/acme/network/aws", Version: "1.0.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": moduleText}},
	})
	return w
}

func release(name string) registrytest.Release {
	binary := make([]byte, binarySize)
	_, _ = rand.NewChaCha8([32]byte{name[0], name[1]}).Read(binary)
	return registrytest.Release{
		Addr: "example.com/acme/" + name, Version: "1.0.0",
		Archives: map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Files: map[string]string{
			"terraform-provider-" + name: string(binary),
			"LICENSE":                    "the licence of " + name,
			"docs/index.md":              "# " + name,
		}}},
	}
}

// root makes a root module that needs everything in the registry.
func (w *world) root() string { return w.rootIn(w.Dir) }

func (w *world) rootIn(parent string) string {
	dir := e2e.Folder(w, parent)
	w.Write(filepath.Join(dir, "main.tf"), requiring(names...)+
		"module \"network\" {\n  source  = \"example.com/acme/network/aws\"\n  version = \"1.0.0\"\n}\n")
	return dir
}

// requiring returns a configuration that needs the registry's providers of those names.
func requiring(names ...string) string {
	var sources []string
	for _, name := range names {
		sources = append(sources, "example.com/acme/"+name)
	}
	return e2e.Requiring(sources...)
}

// checkouts returns a maker of roots that have both lock files. It leaves the
// store as it was, and the log of requests empty.
func (w *world) checkouts() func() string {
	w.Helper()
	first, elsewhere := w.root(), *w
	elsewhere.store, elsewhere.plugins = e2e.Folder(w, w.Dir), ""
	elsewhere.run(first, "lock", "-modules")
	w.Registry.ResetRequests()
	return func() string {
		dir := w.root()
		for _, name := range []string{lockfile.Name, lockfile.ModulesName} {
			w.Write(filepath.Join(dir, name), w.Read(filepath.Join(first, name)))
		}
		return dir
	}
}

func (w *world) start(dir string, args ...string) *e2e.Process {
	w.Helper()
	return w.startProgram(dir, e2e.Tfdeps(w), args...)
}

func (w *world) startProgram(dir, program string, args ...string) *e2e.Process {
	w.Helper()
	cmd := w.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "TFDEPS_CACHE_DIR="+w.store, "TF_PLUGIN_CACHE_DIR="+w.plugins, "TMPDIR="+w.temp)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	return w.Start(cmd)
}

func (w *world) run(dir string, args ...string) string {
	w.Helper()
	return w.start(dir, args...).Succeeds()
}

// install runs init and checks all that it made.
func (w *world) install(root string, flags ...string) string {
	w.Helper()
	w.run(root, append([]string{"init"}, flags...)...)
	w.checkRoot(root)
	return root
}

func slot(root string, r *registrytest.Published) string {
	return r.Current().Ref.Slot(filepath.Join(root, ".terraform", "providers"))
}

func binaryIn(dir string, r *registrytest.Published) string {
	return filepath.Join(dir, "terraform-provider-"+r.Addr.Type)
}

// stored returns the store's copy of a provider's binary.
func (w *world) stored(r *registrytest.Published) string {
	w.Helper()
	found := w.glob(binaryIn(filepath.Join(w.store, "v1", "packages", "*"), r))
	return found[0]
}

func (w *world) glob(pattern string) []string {
	w.Helper()
	found, _ := filepath.Glob(pattern)
	if len(found) == 0 {
		w.Fatalf("nothing matches %s", pattern)
	}
	return found
}

func (w *world) checkPackage(dir string, r *registrytest.Published) {
	w.Helper()
	if h1, err := hashes.Dir(w.Context(), dir); h1 != r.Current().H1 {
		w.Fatalf("%s has the hash %q (%v), want %s", dir, h1, err, r.Current().H1)
	}
	if info, err := os.Stat(binaryIn(dir, r)); err != nil || info.Mode()&0o100 == 0 {
		w.Fatalf("the binary in %s cannot be run (%v)", dir, err)
	}
}

func (w *world) checkRoot(root string) {
	w.Helper()
	lock, err := lockfile.Read(filepath.Join(root, lockfile.Name))
	w.Must(err)
	for _, r := range w.releases {
		w.checkPackage(slot(root, r), r)
		if got, want := lock.Providers[r.Addr].Hashes, r.ZH.With(r.Current().H1); !slices.Equal(got, want) {
			w.Fatalf("%s is locked with %v, want %v", r.Addr, got, want)
		}
	}
	if got := w.Read(filepath.Join(root, ".terraform", "modules", "network", "main.tf")); got != moduleText {
		w.Fatalf("the module holds %q", got)
	}
}

// leftovers lists what no finished run should leave in these folders or the world's.
func (w *world) leftovers(dirs ...string) (found []string) {
	for _, dir := range append(dirs, w.store, w.plugins, w.temp) {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, _ error) error {
			if d != nil && (fsx.IsTemp(d.Name()) || filepath.Base(filepath.Dir(path)) == "locks") {
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}

func (w *world) checkTidy(roots ...string) {
	w.Helper()
	if found := w.leftovers(roots...); len(found) > 0 {
		w.Fatalf("left behind: %q", found)
	}
}

// checkDownloads counts the provider archives asked for since it was last called.
func (w *world) checkDownloads(want int) {
	w.Helper()
	if got := w.Registry.Requests().Count(registrytest.KindArchive); got != want {
		w.Fatalf("%d archives were asked for, want %d", got, want)
	}
	w.Registry.ResetRequests()
}

// holdArchives makes requests for provider archives wait until open is called.
func (w *world) holdArchives() (open func()) {
	gate := make(chan struct{})
	w.Registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
			if registrytest.KindOf(req) == registrytest.KindArchive {
				select {
				case <-gate:
				case <-req.Context().Done():
				}
			}
			next.ServeHTTP(rw, req)
		})
	})
	return func() { close(gate) }
}

func (w *world) asked(kind registrytest.Kind, times int) func() bool {
	return func() bool { return w.Registry.Requests().Count(kind) >= times }
}
