package systems_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	lockFile = ".terraform.lock.hcl"
	// asTool is the variable that makes this program act as the real terraform.
	asTool = "TFDEPS_E2E_AS_TOOL"
	// planStatus is the exit status of that tool's plan.
	planStatus = 2
)

func TestMain(m *testing.M) {
	if os.Getenv(asTool) != "" {
		os.Exit(actAsTool(os.Args[1:]))
	}
	e2e.Main(m)
}

func actAsTool(args []string) (status int) {
	if args[0] == "version" {
		fmt.Println("Terraform v1.15.5")
		return 0
	}
	fmt.Printf("the tool got %q\n", args)
	if args[0] == "plan" {
		return planStatus
	}
	return 0
}

// A world is a machine whose root module needs one provider.
type world struct {
	e2e.Machine
	widget *registrytest.Published
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newLoneWorld(t)
}

// newLoneWorld is for a test that must not run beside the others.
func newLoneWorld(t *testing.T) *world {
	w := &world{Machine: e2e.NewMachine(t, e2e.Options{Dialect: provider.Terraform, DirName: "my wörk"})}
	w.widget = w.Registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
	w.Write("main.tf", e2e.Requiring("acme/widget"))
	return w
}

// run runs the command, which must succeed, and returns all that it printed.
func (w *world) run(args ...string) string {
	w.Helper()
	return w.start(e2e.Tfdeps(w), args...).Succeeds()
}

func (w *world) start(program string, args ...string) *e2e.Process {
	w.Helper()
	return w.Start(w.Emulated(program, args...))
}

func (w *world) slot(root string) string {
	const versionDir = ".terraform/providers/registry.terraform.io/acme/widget/1.0.0"
	return w.Path(filepath.Join(root, versionDir, provider.CurrentPlatform().String()))
}

// binary returns the provider's one file.
func (w *world) binary(root string) string {
	w.Helper()
	files, err := os.ReadDir(w.slot(root))
	w.Must(err)
	return filepath.Join(w.slot(root), files[0].Name())
}

// checkInstalled checks that a root has this system's package, and has it in its lock.
func (w *world) checkInstalled(root string) {
	w.Helper()
	got, err := hashes.Dir(w.Context(), w.slot(root))
	w.Must(err)
	if want := w.widget.Current().H1; got != want {
		w.Errorf("the slot has the hash %s, want %s", got, want)
	}
	w.checkHolds(w.Read(filepath.Join(root, lockFile)), string(got))
}

func (w *world) checkHolds(text, want string) {
	w.Helper()
	if !strings.Contains(text, want) {
		w.Errorf("%q is missing from:\n%s", want, text)
	}
}

func (w *world) checkDownloads(kind registrytest.Kind, want int) {
	w.Helper()
	if got := w.Registry.Requests().Count(kind); got != want {
		w.Errorf("there were %d requests of the kind %q, want %d", got, kind, want)
	}
}

// checkTidy checks that nothing temporary is left in the store or in any root.
func (w *world) checkTidy() {
	w.Helper()
	w.Must(fsx.Walk(w.Home, func(rel string, d os.DirEntry) error {
		if fsx.IsTemp(d.Name()) {
			w.Errorf("%s was left behind", rel)
		}
		return nil
	}))
}

func TestInitSharesADownloadAndRepairsASlot(t *testing.T) {
	w := newWorld(t)
	w.Write("other/main.tf", w.Read("main.tf"))
	other := w.start(e2e.Tfdeps(t), "-chdir=other", "init")
	w.run("init")
	other.Succeeds()
	w.checkInstalled(".")
	w.checkInstalled("other")
	w.checkDownloads(registrytest.KindArchive, 1)

	clones := fsx.Clone(w.Path("main.tf"), w.Path("clone")) == nil
	if !clones && os.Getenv("TFDEPS_E2E_CLONES") != "" {
		t.Error("this file system has clones, but none could be made")
	}
	if hardLinks := fsx.Same(w.binary("."), w.binary("other")); hardLinks == clones {
		t.Errorf("the slots have hard links: %t; the file system has clones: %t", hardLinks, clones)
	}

	// A write reaches the store through a hard link, but not through a clone.
	w.Write(w.binary("."), "damaged")
	w.run("init")
	w.checkInstalled(".")
	if clones {
		w.checkInstalled("other")
		w.checkDownloads(registrytest.KindArchive, 1)
	}

	w.run("cache", "verify")
	w.run("cache", "prune", "-all")
	w.run("init", "-offline")
	w.checkInstalled(".")
	w.checkTidy()
}

func TestGetInstallsAndReplacesAModule(t *testing.T) {
	w := newWorld(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		files := map[string]string{"main.tf": e2e.Calling("inner", "./parts/inner"), "parts/inner/main.tf": "# " + version}
		w.Registry.MustPublishModule(registrytest.Module{
			Addr:    "acme/net/any",
			Version: version,
			Archive: registrytest.Archive{Files: files},
		})
		w.Write("main.tf", e2e.Calling("net", "acme/net/any", fmt.Sprintf("version = %q", version)))
		w.run("get")
		w.checkHolds(w.Read(".terraform/modules/net/parts/inner/main.tf"), version)
	}
	// The real tools write forward slashes on every system.
	w.checkHolds(w.Read(".terraform/modules/modules.json"), `".terraform/modules/net/parts/inner"`)
	w.run("get")
	w.checkDownloads(registrytest.KindModuleArchive, 2)
	w.checkTidy()
}

func TestInitAfterLockDownloadsNothing(t *testing.T) {
	w := newWorld(t)
	w.Registry.MustPublishModule(registrytest.Module{
		Addr:    "acme/net/any",
		Version: "1.0.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": "# net"}},
	})
	w.Write("net.tf", e2e.Calling("net", "acme/net/any"))
	w.run("lock")
	w.checkDownloads(registrytest.KindArchive, 1)

	w.Registry.ResetRequests()
	w.run("init")
	w.checkInstalled(".")
	w.checkHolds(w.Read(".terraform/modules/net/main.tf"), "# net")
	w.checkDownloads(registrytest.KindArchive, 0)
	if sent := w.Registry.Requests().Only(registrytest.KindModuleArchive).Bytes(); sent > 0 {
		t.Errorf("%d bytes of the module were sent again", sent)
	}
	w.checkTidy()
}

func TestLockCoversOtherSystems(t *testing.T) {
	w := newWorld(t)
	w.run("lock", "-platform=darwin_arm64")
	w.run("lock", "-platform=linux_arm64", "-platform=windows_amd64")
	lock := w.Read(lockFile)
	for _, platform := range []string{"darwin_arm64", "linux_arm64", "windows_amd64"} {
		w.checkHolds(lock, string(w.widget.Packages[platform].H1))
	}
	if strings.Contains(lock, "\r") {
		t.Error("the lock file has CRLF line ends")
	}
	w.checkTidy()
}

func TestAShimStandsInForTheTool(t *testing.T) {
	// Windows cannot delete a hard link to the command while another test is running the command.
	w := newLoneWorld(t)
	links := filepath.Join(w.Home, "links")
	w.run("shim", links)
	w.run("shim", links) // The links of the first run are replaced.
	w.PrependPath(w.installTool())
	w.PrependPath(links)
	shim := filepath.Join(links, "terraform")

	w.checkHolds(w.start(shim, "init").Succeeds(), `the tool got ["init"`)
	w.checkInstalled(".")

	const awkward = `-var=name="a b"\`
	plan := w.start(shim, "plan", awkward)
	w.checkHolds(plan.Output(), fmt.Sprintf("%q", []string{"plan", awkward}))
	if status := plan.Wait(); status != planStatus {
		t.Errorf("plan ended with status %d, want %d", status, planStatus)
	}
	w.checkTidy()
}

// installTool returns a folder in which this program has the name terraform.
func (w *world) installTool() string {
	self, err := os.Executable()
	w.Must(err)
	dir := filepath.Join(w.Home, "tools")
	w.Must(os.Mkdir(dir, 0o755))
	w.Export(asTool, "1")
	if runtime.GOOS == "windows" {
		w.Must(fsx.Copy(w.Context(), self, filepath.Join(dir, "terraform.exe")))
		return dir
	}
	script := fmt.Sprintf("#!/bin/sh\nexec %s '%s' \"$@\"\n", e2e.Emulator(), self)
	w.Must(os.WriteFile(filepath.Join(dir, "terraform"), []byte(script), 0o755))
	return dir
}
