//go:build unix

package standin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// Every registry has these providers at 1.0.0 and 1.1.0. A new root module needs the first two.
const (
	widget = "acme/widget"
	gadget = "hashicorp/gadget"
	extra  = "other/extra"
)

const (
	lockName       = ".terraform.lock.hcl"
	handOverNotice = "runs this command, since tfdeps cannot"
)

// A release is one of the real tools.
type release string

const (
	terraform    release = "terraform"
	tofu         release = "tofu"
	oldTerraform release = "terraform-1.5.7"
)

var (
	current = []release{terraform, tofu}
	all     = []release{terraform, tofu, oldTerraform}
)

// A world is a real tool and a registry, which the machines of a test share.
type world struct {
	t        *testing.T
	release  release
	dialect  provider.Dialect
	program  string
	registry *registrytest.Registry
}

func newWorld(t *testing.T, r release) *world {
	w := &world{t: t, release: r, registry: registrytest.Start(t, registrytest.Options{})}
	if r == oldTerraform {
		w.dialect = provider.Terraform
		w.program = realtools.OldTerraform(t)
		w.signWithRSA()
	} else {
		w.dialect = provider.Dialect(r)
		w.program = realtools.Path(t, string(r))
	}
	for _, name := range []string{widget, gadget, extra} {
		w.registry.MustPublish(registrytest.Release{Addr: w.addr(name), Version: "1.0.0"})
		w.registry.MustPublish(registrytest.Release{Addr: w.addr(name), Version: "1.1.0"})
	}
	return w
}

// with runs a test in parallel for each release.
func with(t *testing.T, releases []release, test func(t *testing.T, w *world)) {
	t.Parallel()
	for _, r := range releases {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, r))
		})
	}
}

// addr puts a name on the tool's public registry.
func (w *world) addr(name string) string { return string(w.dialect.DefaultHost()) + "/" + name }

// A machine has the real tool on its PATH, and a root module.
type machine struct {
	e2e.Machine
	world    *world
	standsIn bool
	history  []outcome
}

// An outcome is what a command left behind.
type outcome struct {
	Command   string
	Lock      string
	Installed []string
}

// plain returns a machine with the real tool alone.
func (w *world) plain() *machine {
	m := &machine{Machine: e2e.NewMachine(w.t, e2e.Options{Registry: w.registry}), world: w}
	m.Must(os.Mkdir(m.home("real"), 0o755))
	m.Must(os.Symlink(w.program, m.home("real", w.dialect.String())))
	m.PrependPath(m.home("real"))
	m.need(widget+" ~> 1.0", gadget)
	return m
}

// standIn returns a machine on which the tool's name leads to tfdeps.
func (w *world) standIn() *machine {
	m := w.plain()
	m.standsIn = true
	m.Script(0, "tfdeps shim ~/links")
	m.PrependPath(m.home("links"))
	return m
}

func (m *machine) home(elem ...string) string { return filepath.Join(m.Home, filepath.Join(elem...)) }
func (m *machine) need(providers ...string)   { m.Write("main.tf", e2e.Requiring(providers...)) }

// program writes a shell script that can be run.
func (m *machine) program(name, script string) {
	m.Helper()
	m.Write(name, "#!/bin/sh\n"+script+"\n")
	m.Must(os.Chmod(m.Path(name), 0o755))
}

func (m *machine) exists(name string) bool {
	_, err := os.Lstat(m.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// lock returns the lock file, or "" if there is none.
func (m *machine) lock() string {
	if !m.exists(lockName) {
		return ""
	}
	return m.Read(lockName)
}

// installed lists the files of the installed providers.
func (m *machine) installed() []string {
	found, err := fs.Glob(os.DirFS(m.Dir), ".terraform/providers/*/*/*/*/*/terraform-provider-*")
	m.Must(err)
	return found
}

// tool runs the tool by its name, checks the exit status, and returns all that was printed.
func (m *machine) tool(status int, args string, wants ...string) string {
	m.Helper()
	return m.Script(status, m.world.dialect.String()+" "+args+" 2>&1", wants...)
}

// ok runs a command that must succeed. The stand-in must do it itself, with no request by the real tool.
func (m *machine) ok(args string) {
	m.Helper()
	m.Registry.ResetRequests()
	m.okAsking(args)
	if asked := m.askedByRealTool(); m.standsIn && len(asked) > 0 {
		m.Errorf("%s: the real tool asked for %q", args, asked)
	}
}

// okAsking is [machine.ok] for a command in which the real tool may ask the registry.
func (m *machine) okAsking(args string) {
	m.Helper()
	lacks(m.T, m.tool(0, args), handOverNotice)
	m.history = append(m.history, outcome{args, m.lock(), m.installed()})
}

// fails runs a command that must fail.
func (m *machine) fails(args string, wants ...string) {
	m.Helper()
	m.tool(1, args, wants...)
	m.history = append(m.history, outcome{Command: args, Lock: m.lock()})
}

// handsOver runs a command that the stand-in must leave to the real tool, with one line that holds the reason.
func (m *machine) handsOver(status int, args, reason string) {
	m.Helper()
	stdout, stderr, got := m.Shell(m.world.dialect.String() + " " + args)
	if got != status {
		m.Fatalf("%s: status %d, want %d\n%s%s", args, got, status, stdout, stderr)
	}
	m.history = append(m.history, outcome{args, m.lock(), m.installed()})
	if !m.standsIn {
		return
	}
	first, rest, _ := strings.Cut(stderr, "\n")
	contains(m.T, first, handOverNotice, reason)
	lacks(m.T, stdout+rest, "tfdeps")
}

func (m *machine) askedByRealTool() (paths []string) {
	for _, request := range m.Registry.Requests() {
		if !strings.Contains(request.Header.Get("User-Agent"), "tfdeps") {
			paths = append(paths, request.Path)
		}
	}
	return paths
}

// alike runs a script with the real tool and with the stand-in. Every command must have the same outcome.
func (w *world) alike(script func(m *machine)) {
	plain := w.plain()
	script(plain)
	if len(plain.history) == 0 {
		w.t.Fatal("the script ran nothing")
	}
	standIn := w.standIn()
	script(standIn)
	equal(w.t, "the stand-in beside the real tool", standIn.history, plain.history)
}

// scripts are what [world.alike] takes, by name.
type scripts map[string]func(m *machine)

func (s scripts) run(t *testing.T, releases []release) {
	t.Parallel()
	for name, script := range s {
		t.Run(name, func(t *testing.T) {
			with(t, releases, func(_ *testing.T, w *world) { w.alike(script) })
		})
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("%q is in:\n%s", s, text)
		}
	}
}
