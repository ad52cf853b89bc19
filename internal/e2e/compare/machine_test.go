package compare

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
)

const lockName = ".terraform.lock.hcl"

// A machine is one user: a program, a home folder, and a root module that at
// first needs widget and gadget.
type machine struct {
	*world
	e2e.Machine
	isReal  bool
	store   string // if empty, each command gets a new one
	history []step
}

// A step is a command and what it left, or something that a script noted.
type step struct {
	What  string
	Lock  string
	Files files
}

func (w *world) theirs() *machine { return w.machine(true) }
func (w *world) ours() *machine   { return w.machine(false) }

// pair returns a machine for the real tool and one for tfdeps, set up alike.
func (w *world) pair(setUp func(m *machine)) (theirs, ours *machine) {
	theirs, ours = w.theirs(), w.ours()
	setUp(theirs)
	setUp(ours)
	return theirs, ours
}

func (w *world) machine(isReal bool) *machine {
	m := &machine{world: w, Machine: w.newMachine(), isReal: isReal}
	m.store = filepath.Join(m.Home, "store")
	m.need(widget+" ~> 1.0", gadget)
	return m
}

func (w *world) newMachine() e2e.Machine {
	return e2e.NewMachine(w.t, e2e.Options{Dialect: w.dialect, Registry: w.registry, DirName: "root"})
}

func (w *world) folder() string { return e2e.Folder(w.t, "") }

// realTool returns the real tool in the same folders.
func (m *machine) realTool() *machine {
	other := *m
	other.isReal, other.history = true, nil
	return &other
}

func (m *machine) write(content files)      { e2e.WriteFiles(m.t, m.Dir, content) }
func (m *machine) need(providers ...string) { m.write(files{"main.tf": e2e.Requiring(providers...)}) }
func (m *machine) lock() string             { return read(m.t, m.Path(lockName)) }
func (m *machine) installed() files         { return tree(m.t, m.Path(".terraform/providers")) }

// slot returns the name, from the root, of a provider's installed folder.
func (m *machine) slot(name, version string) string {
	return filepath.Join(".terraform", "providers", m.addr(name), version, here)
}

var hashPattern = regexp.MustCompile(`(h1|zh):[^"]+`)

// locked returns all the hashes in the lock.
func (m *machine) locked() hashes.Set {
	var all []hashes.Hash
	for _, h := range hashPattern.FindAllString(m.lock(), -1) {
		all = append(all, hashes.Hash(h))
	}
	return hashes.NewSet(all...)
}

// dropHashes takes out of the lock each line with a hash that begins with prefix.
func (m *machine) dropHashes(prefix string) {
	lines := strings.SplitAfter(m.lock(), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, `"`+prefix) })
	m.write(files{lockName: strings.Join(lines, "")})
}

// note adds something for [world.alike] to compare.
func (m *machine) note(what string, content files) {
	m.history = append(m.history, step{What: what, Files: content})
}

func (m *machine) command(args ...string) *exec.Cmd {
	program := e2e.Tfdeps(m)
	store := m.store
	if m.isReal {
		program = m.tool
	} else if store == "" {
		store = m.folder()
	}
	cmd := m.Command(program, args...)
	cmd.Env = append(cmd.Env, "TFDEPS_CACHE_DIR="+store)
	return cmd
}

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

// run returns a command's exit status and all that it printed.
func (m *machine) run(args ...string) (status int, output string) {
	m.t.Helper()
	p := m.Start(m.command(args...))
	if !m.isReal {
		m.t.Logf("tfdeps %s\n%s", strings.Join(args, " "), p.Output())
	}
	return p.Wait(), colours.ReplaceAllString(p.Output(), "")
}

func (m *machine) exits(want int, args ...string) string {
	m.t.Helper()
	status, out := m.run(args...)
	if status != want {
		name := "tfdeps"
		if m.isReal {
			name = string(m.dialect)
		}
		m.t.Fatalf("%s %s: exit status %d, want %d\n%s", name, strings.Join(args, " "), status, want, out)
	}
	return out
}

// ok runs a command that must succeed.
func (m *machine) ok(args ...string) string {
	m.t.Helper()
	out := m.exits(0, args...)
	m.history = append(m.history, step{args[0], m.lock(), m.installed()})
	return out
}

// fails runs a command that must fail, and from tfdeps with the lock as it was.
func (m *machine) fails(args ...string) string {
	m.t.Helper()
	before := m.lock()
	out := m.exits(1, args...)
	if !m.isReal {
		equal(m.t, "the lock after a failure", m.lock(), before)
	}
	m.history = append(m.history, step{What: args[0] + " fails", Lock: m.lock()})
	return out
}

// says checks the output of tfdeps. The real tools have words of their own.
func (m *machine) says(output string, wanted ...string) {
	m.t.Helper()
	if !m.isReal {
		contains(m.t, output, wanted...)
	}
}
