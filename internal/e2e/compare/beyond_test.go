package compare

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// These test what the real tools lack. The lock must still be one that they could have written.

func (m *machine) declare(platforms ...string) {
	m.write(files{".tfdeps.hcl": fmt.Sprintf("platforms = [\"%s\"]\n", strings.Join(platforms, `", "`))})
}

// realLock returns what the real tool locks for the platforms, with no lock before.
func (m *machine) realLock(platforms ...string) string {
	theirs, args := m.theirs(), []string{"providers", "lock"}
	theirs.write(files{"main.tf": read(m.t, m.Path("main.tf"))})
	for _, p := range platforms {
		args = append(args, "-platform="+p)
	}
	theirs.ok(args...)
	return theirs.lock()
}

func TestLockBeyondTheRealTools(t *testing.T) {
	cases{
		"-check": func(t *testing.T, w *world) {
			m := w.ours()
			contains(t, m.exits(2, "lock", "-check"), "would change")
			equal(t, "files", tree(t, m.Dir), tree(t, m.Dir, "main.tf"))
			lock := m.realLock(here)
			m.write(files{lockName: lock})
			contains(t, m.ok("lock", "-check"), "up to date")
			out := m.exits(2, "lock", "-check", "-platform="+second)
			contains(t, out, second+": lacks 1 h1;", "1.1.0: 1 more checksum\n")
			m.declare(here, third)
			contains(t, m.exits(2, "lock", "-check"), third+": lacks 1 h1")
			m.Remove(".tfdeps.hcl")
			m.need(widget+" >= 1", gadget)
			m.exits(2, "lock", "-check")
			w.registry.Close()
			m.fails("lock", "-check", "-platform="+second) // a check that could not be made
			equal(t, "lock", m.lock(), lock)
		},
		"-upgrade keeps the platforms": func(t *testing.T, w *world) {
			m := w.ours()
			m.need(widget+" 1.0.0", gadget+" 1.0.0")
			m.write(files{lockName: m.realLock(here, second)})
			m.need(widget, gadget)
			m.ok("lock", "-upgrade")
			equal(t, "lock", m.lock(), m.realLock(here, second))
		},
		"-upgrade of one provider": func(t *testing.T, w *world) {
			for _, command := range []string{"init", "lock"} {
				m := w.ours()
				m.lockedAt1()
				m.write(files{lockName: m.lock() + "# a note\n"})
				_, rest, _ := strings.Cut(m.lock(), gadget)
				m.ok(command, "-upgrade="+widget)
				contains(t, m.lock(), `"1.1.0"`, rest)
				m.realTool().ok("init", "-lockfile=readonly")
			}
		},
		"-configured-sources": func(t *testing.T, w *world) {
			dir := w.folderOf(packed(w.mirrored()...))
			theirs, ours := w.pair(func(m *machine) { m.Configure(installation(folderMirror(dir))) })
			theirs.ok("providers", "lock", "-fs-mirror="+dir, "-platform="+here, "-platform="+second)
			theirs.mirror("-platform=" + second)
			equal(t, "requests to the registry", len(w.requests(func() {
				ours.ok("providers", "lock", "-configured-sources", "-platform="+here, "-platform="+second)
				ours.mirror("-configured-sources", "-platform="+second)
			})), 0)
			equal(t, "locks and mirrors", ours.history, theirs.history)
		},
		"no configuration": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.lockedAt1()
				m.ok("providers", "lock")
			})
			ours.Remove("main.tf", ".terraform")
			ours.exits(2, "lock", "-check", "-platform="+second)
			ours.ok("lock", "-platform="+second)
			theirs.ok("providers", "lock", "-platform="+second)
			equal(t, "lock", ours.lock(), theirs.lock())
			ours.ok("init")
			equal(t, "lock after init", ours.lock(), theirs.lock())
		},
		"declared platforms": func(t *testing.T, w *world) {
			m := w.ours()
			want := m.realLock(here, second, third)
			m.ok("init", "-platform="+second, "-platform="+third)
			equal(t, "lock after init -platform", m.lock(), want)
			m.declare(here, second, third)
			for _, command := range []string{"init", "lock"} {
				m.Remove(lockName)
				m.ok(command)
				equal(t, "lock after "+command, m.lock(), want)
			}
			m.write(files{lockName: m.realLock(second)})
			m.ok("init")
			equal(t, "a teammate's lock after init", m.lock(), want)
			m.mirror()
			equal(t, "mirrored archives", len(tree(t, m.Path("out"), ".zip")), 6)
		},
	}.run(t)
}

// remoteState returns the block of an HTTP backend that holds a state.
func (w *world) remoteState(state string) files {
	url := w.serve(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, state) }))
	return files{"backend.tf": backend("http", fmt.Sprintf("address = %q", url))}
}

func TestStateFile(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		remote := w.remoteState(stateOf(w.addr(extra)))
		theirs, ours := w.pair(func(m *machine) {
			m.ok("init")
			m.write(remote)
			m.need(widget + " ~> 1.0")
		})
		theirs.ok("init")
		ours.write(files{"pulled.json": theirs.exits(0, "state", "pull")})
		ours.ok("init", "-state=pulled.json")
		contains(t, ours.lock(), extra)
		equal(t, "lock", ours.lock(), theirs.lock())
		equal(t, "providers", ours.ok("providers", "-state=pulled.json"), theirs.ok("providers"))
		contains(t, ours.fails("init", "-state=absent.json"), "absent.json")
	})
}

func TestHandOverForABackend(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		w.publishModule(w.addr("acme/net/aws"), "1.0.0", files{"main.tf": e2e.Requiring(extra)})
		m := w.ours()
		m.write(files{"backend.tf": backend("local", `path = "state/prod.json"`) + e2e.Calling("net", "acme/net/aws")})
		m.ok("init")
		lock, tool := m.lock(), m.realTool()
		contains(t, tool.fails("output"), "init")
		log := w.requests(func() { tool.ok("init", "-lockfile=readonly") })
		equal(t, "requests beside those for version lists", len(log), log.Count(registrytest.KindVersions))

		// With the installed providers as its only source, it needs no registry at all.
		e2e.Check(t, os.Remove(m.Path(".terraform/terraform.tfstate")))
		installed := m.installed()
		equal(t, "requests", len(w.requests(func() {
			tool.ok("init", "-lockfile=readonly", "-plugin-dir="+filepath.Join(".terraform", "providers"))
		})), 0)
		tool.ok("output")
		equal(t, "lock", m.lock(), lock)
		equal(t, "installed files", m.installed(), installed)
	})
}
