//go:build unix

package stress

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "github.com/tfdeps/tfdeps" // so that a change to the library outdates cached results
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	binarySize = 600 << 10 // of each provider, zipped or not
	moduleText = "variable \"cidr\" { default = \"10.0.0.0/8\" }\n"
	commandDir = "../../cmd/tfdeps"
)

var (
	names   = []string{"alpha", "beta", "gamma"}
	program string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tfdeps-stress")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		panic(err)
	}
	program = filepath.Join(dir, "tfdeps")
	m.Run()
}

var build = sync.OnceValue(func() error {
	if _, err := os.ReadDir(commandDir); err != nil { // the test cache watches what is read
		return err
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, commandDir).CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w\n%s", err, out)
	}
	return nil
})

// A world is one machine's view: a registry with three providers and a module,
// and a home, a store and a temporary folder that all start empty.
type world struct {
	*testing.T
	reg      *registrytest.Registry
	releases []*registrytest.Published

	dir, store, temp string
	plugins          string // the plugin cache, if there is one
	env              []string
	user             *syscall.Credential
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, reg: registrytest.Start(t, registrytest.Options{})}
	w.must(build())
	w.dir = w.folder("")
	w.store, w.temp = filepath.Join(w.dir, "the störe"), w.folder(w.dir)
	for _, name := range names {
		w.releases = append(w.releases, w.reg.MustPublish(release(name)))
	}
	w.reg.MustPublishModule(registrytest.Module{
		Addr: "example.com/acme/network/aws", Version: "1.0.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": moduleText}},
	})
	config, cert := filepath.Join(w.dir, "cli.tfrc"), filepath.Join(w.dir, "cert.pem")
	w.write(config, w.reg.CLIConfig("example.com"))
	w.write(cert, string(w.reg.CertPEM()))
	w.env = append(realtools.Env(w.folder(w.dir)), "TF_CLI_CONFIG_FILE="+config, "SSL_CERT_FILE="+cert)
	return w
}

func release(name string) registrytest.Release {
	binary := make([]byte, binarySize)
	_, _ = rand.NewChaCha8([32]byte{name[0], name[1]}).Read(binary)
	return registrytest.Release{
		Addr: "example.com/acme/" + name, Version: "1.0.0",
		Archives: map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Files: map[string]string{
			"terraform-provider-" + name: string(binary), "LICENSE": "the licence of " + name, "docs/index.md": "# " + name,
		}}},
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(path, content string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o755))
	w.must(os.WriteFile(path, []byte(content), 0o644))
}

func (w *world) read(path string) string {
	w.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

// folder makes a folder in parent that any user may write.
func (w *world) folder(parent string) string {
	w.Helper()
	dir, err := os.MkdirTemp(parent, "w")
	w.must(err)
	w.Cleanup(func() { w.must(fsx.RemoveAll(dir)) })
	w.must(os.Chmod(dir, 0o777))
	return dir
}

// root makes a root module that needs everything in the registry.
func (w *world) root() string { return w.rootIn(w.dir) }

func (w *world) rootIn(parent string) string {
	dir := w.folder(parent)
	w.write(filepath.Join(dir, "main.tf"), requiring(names...)+
		"module \"network\" {\n  source  = \"example.com/acme/network/aws\"\n  version = \"1.0.0\"\n}\n")
	return dir
}

func requiring(names ...string) string {
	text := "terraform {\n  required_providers {\n"
	for _, name := range names {
		text += fmt.Sprintf("    %s = { source = \"example.com/acme/%[1]s\" }\n", name)
	}
	return text + "  }\n}\n"
}

// checkouts returns a maker of roots that have both lock files. It leaves the
// store as it was, and the log of requests empty.
func (w *world) checkouts() func() string {
	w.Helper()
	first, elsewhere := w.root(), *w
	elsewhere.store, elsewhere.plugins = w.folder(w.dir), ""
	elsewhere.run(first, "lock", "-modules")
	w.reg.ResetRequests()
	return func() string {
		dir := w.root()
		for _, name := range []string{lockfile.Name, lockfile.ModulesName} {
			w.write(filepath.Join(dir, name), w.read(filepath.Join(first, name)))
		}
		return dir
	}
}

// A process is a program that has been started.
type process struct {
	w      *world
	cmd    *exec.Cmd
	output bytes.Buffer
	ended  chan struct{}
}

func (w *world) start(dir string, args ...string) *process {
	w.Helper()
	return w.startProgram(dir, program, args...)
}

func (w *world) startProgram(dir, name string, args ...string) *process {
	w.Helper()
	p := &process{w: w, cmd: exec.CommandContext(w.Context(), name, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.output, &p.output
	p.cmd.Env = slices.Concat(w.env, []string{"TFDEPS_CACHE_DIR=" + w.store, "TF_PLUGIN_CACHE_DIR=" + w.plugins, "TMPDIR=" + w.temp})
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: w.user}
	w.must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit status tells
		close(p.ended)
	}()
	w.Cleanup(func() { <-p.ended })
	return p
}

// wait returns the exit status, which is -1 after a fatal signal.
func (p *process) wait() int {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// signal ignores that the process may have ended.
func (p *process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) succeeds() string {
	p.w.Helper()
	if status := p.wait(); status != 0 {
		p.w.Fatalf("%q ended with status %d:\n%s", p.cmd.Args, status, &p.output)
	}
	return p.output.String()
}

func (p *process) failsWith(message string) {
	p.w.Helper()
	if status := p.wait(); status != 1 || !strings.Contains(p.output.String(), message) {
		p.w.Fatalf("%q ended with status %d, want 1 and %q:\n%s", p.cmd.Args, status, message, &p.output)
	}
}

// reaches waits until a condition holds, which must be before the process ends.
func (p *process) reaches(condition func() bool) {
	p.w.Helper()
	for !condition() {
		if !p.running() {
			p.w.Fatalf("%q ended too soon:\n%s", p.cmd.Args, &p.output)
		}
		time.Sleep(time.Millisecond)
	}
}

func (w *world) run(dir string, args ...string) string {
	w.Helper()
	return w.start(dir, args...).succeeds()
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
	w.must(err)
	for _, r := range w.releases {
		w.checkPackage(slot(root, r), r)
		if got, want := lock.Providers[r.Addr].Hashes, r.ZH.With(r.Current().H1); !slices.Equal(got, want) {
			w.Fatalf("%s is locked with %v, want %v", r.Addr, got, want)
		}
	}
	if got := w.read(filepath.Join(root, ".terraform", "modules", "network", "main.tf")); got != moduleText {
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
	if got := w.reg.Requests().Count(registrytest.KindArchive); got != want {
		w.Fatalf("%d archives were asked for, want %d", got, want)
	}
	w.reg.ResetRequests()
}

// holdArchives makes requests for provider archives wait until open is called.
func (w *world) holdArchives() (open func()) {
	gate := make(chan struct{})
	w.reg.Use(func(next http.Handler) http.Handler {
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
	return func() bool { return w.reg.Requests().Count(kind) >= times }
}
