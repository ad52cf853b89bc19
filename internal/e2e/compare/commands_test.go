package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
)

func TestLock(t *testing.T) {
	scripts{
		"platforms": func(m *machine) {
			m.Configure(installation(folderMirror(m.folderOf(packed(m.mirrored()...))))) // ignored
			out := m.ok("providers", "lock", "-platform="+second, "-platform", third)
			m.says(out, second+": added 1 h1 and 3 zh", third+": added 1 h1;")
			m.says(m.fails("providers", "lock", "-platform="+here, "-platform=os2_386"), "os2_386")
			m.ok("providers", "lock")
		},
		"named providers": func(m *machine) {
			m.ok("providers", "lock", widget)
			m.says(m.fails("providers", "lock", extra), "does not require")
			m.ok("providers", "lock", "-platform="+second, m.addr(gadget))
		},
		"constraints, comments and stale entries": func(m *machine) {
			m.lockedAt1()
			m.write(files{lockName: "# a note\n" + m.lock(), "terraform.tfstate": stateOf(m.addr(extra))})
			m.need(widget + " >= 1")
			m.ok("providers", "lock")
			m.write(files{lockName: "# a note\n" + m.lock()})
			m.ok("providers", "lock")
			m.need(widget + " >= 2")
			m.fails("providers", "lock")
		},
		"-fs-mirror": func(m *machine) {
			m.write(packedIn("m", m.release(widget, "1.0.0")))
			e2e.WriteFiles(m.t, m.Path("m"), m.unpacked(m.release(gadget, "1.0.0")))
			m.ok("providers", "lock", "-fs-mirror=m", "-platform="+second)
			m.ok("providers", "lock", "-fs-mirror=m", "-platform="+here, "-platform="+third)
			m.ok("providers", "lock")
		},
		"-net-mirror": func(m *machine) {
			url := m.serveMirror(listH1, m.mirrored()...)
			m.ok("providers", "lock", "-net-mirror="+url, "-platform="+second)
			m.ok("providers", "lock", "-net-mirror="+url)
			m.fails("providers", "lock", "-net-mirror="+url, "-fs-mirror=.")
			m.Remove(lockName)
			withHashes := m.serveMirror(listBoth, m.mirrored()...)
			m.ok("providers", "lock", "-net-mirror="+withHashes, "-platform="+second, "-platform="+here)
		},
		"no providers": func(m *machine) {
			m.need()
			m.ok("providers", "lock")
		},
	}.run(t)
}

// mirror writes to the folder "out", and notes what the real tools would read there.
func (m *machine) mirror(flags ...string) {
	m.t.Helper()
	m.ok(slices.Concat([]string{"providers", "mirror"}, flags, []string{"out"})...)
	m.note("mirror", tree(m.t, m.Path("out"), ".json", ".zip"))
}

func TestMirror(t *testing.T) {
	scripts{
		"runs merge": func(m *machine) {
			m.Configure(installation(folderMirror(m.folderOf(packed(m.mirrored()...))))) // ignored
			m.mirror()
			m.mirror("-platform="+second, "-platform="+third)
			m.need(widget, extra)
			m.mirror()
			out := m.fails("providers", "mirror", "-platform=os2_386", "out")
			m.says(out, "os2_386", "Error: "+m.addr(widget), "Error: "+m.addr(extra))
		},
		"the lock chooses": func(m *machine) {
			m.lockedAt1()
			m.mirror("-platform=" + second)
			m.need(widget, gadget, extra)
			m.says(m.fails("providers", "mirror", "out"), "no entry for "+m.addr(extra))
			if !m.isTofu() { // which lacks the flag
				m.mirror("-lock-file=false")
			}
		},
		"a damaged archive": func(m *machine) {
			m.mirror()
			m.write(files{"out/" + m.addr(widget) + "/" + zipName(m.release(widget, "1.1.0").Current()): "damaged"})
			m.mirror()
		},
	}.run(t)
}

func TestRealToolsInstallFromOurMirror(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		ours := w.ours()
		ours.ok("lock")
		ours.mirror("-platform="+here, "-platform="+second)
		equal(t, "downloads of a second run", w.downloads(func() {
			ours.store = ""
			ours.mirror("-platform="+here, "-platform="+second)
		}), 0)
		mirror := ours.Path("out")
		for _, source := range []string{folderMirror(mirror), networkMirror(w.serveFolder(mirror))} {
			theirs := w.theirs()
			theirs.Configure(installation(source))
			equal(t, "requests to the registry", len(w.requests(func() { theirs.ok("init") })), 0)
			want := hashes.NewSet(w.release(widget, "1.1.0").Current().H1, w.release(gadget, "1.1.0").Current().H1)
			equal(t, "hashes", theirs.locked(), want)
			theirs.Remove(".terraform")
			theirs.write(files{lockName: ours.lock()})
			theirs.ok("init")
			equal(t, "the lock from the registry", theirs.lock(), ours.lock())
		}
	})
}

// showProviders notes the output of "providers". The real tools print siblings
// in any order, so each line is given the path of its branch, and they are sorted.
func (m *machine) showProviders() {
	m.t.Helper()
	var lines, branch []string
	for line := range strings.Lines(strings.ReplaceAll(m.ok("providers"), "\u00a0", " ")) {
		if indent, label, ok := strings.Cut(line, "── "); ok {
			branch = append(branch[:len([]rune(indent))/4], strings.TrimSpace(label))
			line = strings.Join(branch, " / ") + "\n"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	m.note("providers", files{"output": strings.Join(lines, "")})
}

func TestProviders(t *testing.T) {
	cases{
		"a tree": func(_ *testing.T, w *world) {
			w.alike(func(m *machine) {
				m.write(files{
					"main.tf": e2e.Requiring(widget+" < 2, >= 1", gadget) +
						e2e.Calling("a", "./a") +
						e2e.Calling("empty", "./empty") +
						`resource "terraform_data" "a" {}`,
					"a/main.tf":          e2e.Requiring(widget+" ~> 1") + e2e.Calling("inner", "../inner"),
					"inner/main.tf":      `resource "extra_thing" "a" {}`,
					"empty/main.tf":      "",
					"tests/x.tftest.hcl": runOf("./inner"),
					"terraform.tfstate":  stateOf(m.addr(extra)),
				})
				m.ok("init")
				m.showProviders()
			})
		},
		"the exact text, with no init": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.write(files{
					"main.tf":           e2e.Requiring(widget+" ~> 1") + e2e.Calling("a", "./a"),
					"a/main.tf":         e2e.Requiring(gadget),
					"terraform.tfstate": stateOf(m.addr(extra)),
				})
			})
			theirs.ok("init")
			before := tree(t, ours.Dir)
			equal(t, "output", ours.ok("providers"), theirs.ok("providers"))
			equal(t, "files", tree(t, ours.Dir), before)
		},
	}.run(t)
}
