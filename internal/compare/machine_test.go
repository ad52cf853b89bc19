package compare

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

const lockName = ".terraform.lock.hcl"

// A machine is one user: a program, a home folder, and a root module that at
// first needs widget and gadget.
type machine struct {
	*world
	isReal  bool
	home    string
	root    string
	store   string // if empty, each command gets a new one
	env     []string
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
	home := w.folder()
	m := &machine{world: w, isReal: isReal, home: home, root: filepath.Join(home, "root"), store: filepath.Join(home, "store")}
	m.configure("")
	m.need(widget+" ~> 1.0", gadget)
	return m
}

func (w *world) folder() string {
	dir, err := os.MkdirTemp(w.dir, "")
	check(w.t, err)
	return dir
}

// realTool returns the real tool in the same folders.
func (m *machine) realTool() *machine {
	other := *m
	other.isReal, other.history = true, nil
	return &other
}

// configure writes the CLI configuration, with host blocks for the registry.
func (m *machine) configure(text string) {
	put(m.t, m.home, files{".terraformrc": m.registry.CLIConfig() + "\n" + text})
}

func (m *machine) setenv(name, value string) { m.env = append(m.env, name+"="+value) }
func (m *machine) path(name string) string   { return filepath.Join(m.root, name) }
func (m *machine) write(content files)       { put(m.t, m.root, content) }
func (m *machine) need(providers ...string)  { m.write(files{"main.tf": requiring(providers...)}) }
func (m *machine) lock() string              { return read(m.t, m.path(lockName)) }
func (m *machine) installed() files          { return tree(m.t, m.path(".terraform/providers")) }

func (m *machine) remove(names ...string) {
	for _, name := range names {
		check(m.t, os.RemoveAll(m.path(name)))
	}
}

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
	lines := slices.DeleteFunc(strings.SplitAfter(m.lock(), "\n"), func(line string) bool { return strings.Contains(line, `"`+prefix) })
	m.write(files{lockName: strings.Join(lines, "")})
}

// note adds something for [world.alike] to compare.
func (m *machine) note(what string, content files) {
	m.history = append(m.history, step{What: what, Files: content})
}

func (m *machine) command(args ...string) *exec.Cmd {
	program, store := m.tfdeps, m.store
	if m.isReal {
		program = m.tool
	} else if store == "" {
		store = m.folder()
	}
	cmd := exec.CommandContext(m.t.Context(), program, args...)
	cmd.Dir = m.root
	cmd.Env = slices.Concat(realtools.Env(m.home), []string{
		"SSL_CERT_FILE=" + filepath.Join(m.dir, "cert.pem"), "TFDEPS_DIALECT=" + string(m.dialect), "TFDEPS_CACHE_DIR=" + store,
	}, m.env)
	return cmd
}

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

// run returns a command's exit status and all that it printed.
func (m *machine) run(args ...string) (status int, output string) {
	m.t.Helper()
	out, err := m.command(args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		check(m.t, err)
	}
	if !m.isReal {
		m.t.Logf("tfdeps %s\n%s", strings.Join(args, " "), out)
	}
	return status, colours.ReplaceAllString(string(out), "")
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
