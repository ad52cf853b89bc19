package compare

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var packing sync.Mutex

// publishReal publishes a real provider, which is packed once for all tests.
func (w *world) publishReal(name string) {
	binary, version := realtools.Provider(w.t, name)
	scratch := e2e.Scratch(w.t)
	packing.Lock()
	defer packing.Unlock()
	if found, _ := filepath.Glob(filepath.Join(scratch, name+".zip")); found == nil {
		archive := stored(w.t, 0o755, files{filepath.Base(binary): read(w.t, binary)})
		e2e.WriteFiles(w.t, scratch, files{name + ".zip": string(archive)})
	}
	w.publish(registrytest.Release{
		Addr: "hashicorp/" + name, Version: version, Manifest: true, Platforms: []string{second, third},
		Archives: map[string]registrytest.Archive{here: {Path: filepath.Join(scratch, name+".zip")}},
	})
}

func TestRealProvidersRun(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		w.publishReal("random")
		w.publishReal("null")
		theirs, ours := w.pair(func(m *machine) {
			m.write(files{
				"main.tf": e2e.Requiring("hashicorp/random ~> 3.6") +
					e2e.Calling("child", "./child") +
					`resource "random_pet" "a" {}`,
				"child/main.tf": e2e.Requiring("hashicorp/random >= 3") + `resource "null_resource" "b" {}`,
			})
			m.says(m.exits(0, "init"), "hashicorp/null", "hashicorp/random", "self-signed", w.registry.Key().ID())
		})
		equal(t, "lock", ours.lock(), theirs.lock())
		tool := ours.realTool()
		contains(t, tool.exits(0, "apply", "-auto-approve"), "2 added")
		equal(t, "the real tool's downloads", w.downloads(func() { tool.exits(0, "init", "-lockfile=readonly") }), 0)
		equal(t, "requests for what the real tool installed", len(w.requests(func() {
			theirs.isReal = false
			theirs.exits(0, "init", "-lockfile=readonly")
		})), 0)
		ours.exits(0, "init")
		equal(t, "lock after apply", ours.lock(), theirs.lock())
	})
}

// refuses checks that init fails for widget, and leaves nothing of it behind.
func (m *machine) refuses(wanted ...string) {
	m.t.Helper()
	out := m.fails("init")
	contains(m.t, out, append(wanted, widget)...)
	lacks(m.t, strings.ToLower(out), "delete", "remove")
	equal(m.t, "installed files", m.installed(), files{})
	equal(m.t, "stored files", tree(m.t, m.store), tree(m.t, m.store, "CACHEDIR.TAG"))
}

func TestTamperedReleases(t *testing.T) {
	c := cases{"replaced after locking": func(t *testing.T, w *world) {
		theirs, ours := w.pair(func(m *machine) {
			m.need(widget)
			m.ok("providers", "lock")
		})
		replaced := w.publish(registrytest.Release{Addr: widget, Version: "2.0.0", Build: "other"}).Current()
		theirs.fails("init")
		// The store kept the package that was locked, so the replacement is not even fetched.
		equal(t, "downloads", w.downloads(func() { ours.ok("init") }), 0)
		installed, err := hashes.Dir(t.Context(), ours.Path(ours.slot(widget, "2.0.0")))
		ours.Must(err)
		if installed == replaced.H1 || !theirs.locked().ContainsAny(installed) {
			t.Errorf("the installed package has the hash %s, which is not the locked one", installed)
		}
		ours.Remove(".terraform")
		ours.store = w.folder()
		ours.refuses("2.0.0", here, string(replaced.ZH), "changed bytes")
		ours.fails("init", "-upgrade")
	}}
	for tamper, message := range map[registrytest.Tamper]string{
		registrytest.SwappedArchive: "checksum mismatch",
		registrytest.EditedSums:     "signature",
		registrytest.WrongKey:       "key",
		registrytest.OtherPlatform:  here,
	} {
		c[string(tamper)] = func(_ *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) { m.need(widget) })
			w.publish(registrytest.Release{Addr: widget, Version: "2.0.0", Tamper: tamper})
			ours.refuses(message)
			if tamper == registrytest.OtherPlatform {
				theirs.ok("init") // it installs a package that cannot run
			} else {
				theirs.fails("init")
			}
		}
	}
	c.run(t)
}

// lockedAt1 leaves a lock and slots at 1.0.0, under constraints that allow more.
func (m *machine) lockedAt1() {
	m.need(widget+" 1.0.0", gadget+" 1.0.0")
	m.ok("init")
	m.need(widget+" ~> 1.0", gadget)
}

func TestInit(t *testing.T) {
	scripts{
		"upgrade and downgrade": func(m *machine) {
			m.lockedAt1()
			m.says(m.ok("init", "-upgrade"), "1.1.0 (was 1.0.0)")
			m.need(widget+" < 1.1", gadget)
			m.says(m.fails("init"), "locked at 1.1.0", "main.tf:3", "-upgrade")
			m.ok("init", "-upgrade")
		},
		"only a constraint changes": func(m *machine) {
			m.ok("init")
			m.write(files{lockName: "# a note\n" + m.lock()})
			m.need(widget+" >= 1.0, < 2", gadget+" 1.1.0")
			m.ok("init", "-upgrade")
			// Now the lock is written. Terraform renews only the entries of what it installs.
			m.need(widget+" >= 1.0, < 2", gadget+" 1.1.0", extra)
			m.Remove(m.slot(gadget, "1.1.0"))
			m.ok("init")
		},
		"stale entries": func(m *machine) {
			m.ok("init")
			m.need(gadget)
			m.says(m.ok("init"), widget+": no longer needed")
			m.need()
			m.ok("init")
		},
		"no providers": func(m *machine) {
			m.write(files{"main.tf": `resource "terraform_data" "a" {}`})
			m.ok("init")
			m.Remove("main.tf")
			m.ok("init")
		},
		"readonly": func(m *machine) {
			m.says(m.fails("init", "-lockfile=readonly"), "lacks "+m.addr(widget))
			m.ok("init")
			m.Remove(".terraform")
			m.dropHashes("zh:")
			m.ok("init", "-lockfile=readonly")
			m.fails("init", "-lockfile=readonly", "-upgrade")
			m.need(gadget)
			m.says(m.fails("init", "-lockfile=readonly"), "nothing needs "+m.addr(widget))
		},
		"readonly with only zh": func(m *machine) {
			m.ok("providers", "lock")
			m.dropHashes("h1:")
			m.says(m.ok("init", "-lockfile=readonly"), "Warning", "no h1")
			m.ok("init")
		},
		"hashes are added only by installing": func(m *machine) {
			m.ok("init")
			m.dropHashes("zh:")
			m.ok("init")
			m.Remove(".terraform")
			m.ok("init")
		},
		"another platform's lock": func(m *machine) {
			m.ok("providers", "lock", "-platform="+second)
			m.ok("init")
			m.Remove(".terraform")
			m.dropHashes("zh:")
			m.dropHashes(string(m.release(widget, "1.1.0").Current().H1))
			m.says(m.fails("init"), "tfdeps lock -platform="+here)
		},
		"hashes out of order and repeated": func(m *machine) {
			m.need(widget)
			m.ok("init")
			lines := strings.SplitAfter(m.lock(), "\n")
			first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"h1:`) })
			lines[first], lines[first+1] = lines[first+1], lines[first]
			m.write(files{lockName: strings.Join(lines, "")})
			m.ok("init")
			m.write(files{lockName: strings.Replace(m.lock(), lines[first], lines[first]+lines[first], 1)})
			m.ok("init")
		},
		"hashes of an unknown scheme": func(m *machine) {
			addUnknown := func() {
				m.write(files{lockName: strings.ReplaceAll(m.lock(), "  ]", "    \"zz:future\",\n  ]")})
			}
			m.ok("init")
			addUnknown()
			m.ok("init")
			m.ok("providers", "lock")
			m.Remove(".terraform")
			addUnknown()
			m.ok("init")
			m.Remove(".terraform")
			addUnknown()
			m.dropHashes("h1:")
			m.dropHashes("zh:")
			m.ok("init")
		},
		"TF_DATA_DIR and -chdir": func(m *machine) {
			m.write(files{"é x/main.tf": e2e.Calling("child", "./child"), "é x/child/main.tf": e2e.Requiring(widget)})
			for _, dataDir := range []string{"data", m.Path("elsewhere")} {
				m.Export("TF_DATA_DIR", dataDir)
				m.ok("-chdir=é x", "init")
				m.note("files", tree(m.t, m.Dir))
			}
		},
		"no such provider, version or platform": func(m *machine) {
			m.write(files{"main.tf": `resource "nothing_here" "a" {}`})
			m.says(m.fails("init"), "hashicorp/nothing", "main.tf:1", "required_providers")
			m.need(widget + " > 3")
			m.says(m.fails("init"), "> 3.0.0", "2.0.0")
			m.publish(registrytest.Release{Addr: "acme/rare", Version: "1.0.0", Platforms: []string{second}})
			m.need(gadget, "acme/rare")
			m.says(m.fails("init"), here, second)
		},
	}.run(t)
}

func TestWhatIsRequired(t *testing.T) {
	scripts{
		"state": func(m *machine) {
			m.write(files{"terraform.tfstate": stateOf(m.addr(extra))})
			m.ok("init")
			contains(m.t, m.lock(), extra)
			m.showProviders()
			m.Remove("terraform.tfstate")
			m.ok("init")
		},
		"an upgrade of what only the state needs": func(m *machine) {
			m.lockedAt1()
			m.Remove(".terraform")
			m.need(widget)
			m.write(files{"terraform.tfstate": stateOf(m.addr(gadget))})
			m.ok("init", "-upgrade")
			equal(m.t, "it moved", strings.Contains(m.lock(), `"1.1.0"`), m.isTofu())
		},
		"workspaces": func(m *machine) {
			m.need(widget)
			m.write(files{
				"terraform.tfstate.d/a/terraform.tfstate": stateOf(m.addr(extra)),
				"terraform.tfstate.d/b/terraform.tfstate": stateOf(m.addr(gadget)),
				".terraform/environment":                  "a\n",
			})
			m.ok("init")
			contains(m.t, m.lock(), extra)
			m.Export("TF_WORKSPACE", "b")
			m.ok("init")
			contains(m.t, m.lock(), gadget)
		},
		"a local backend's path": func(m *machine) {
			m.write(files{
				"backend.tf":      backend("local", `path = "state/prod.json"`),
				"state/prod.json": stateOf(m.addr(extra)),
			})
			m.ok("init")
			contains(m.t, m.lock(), extra)
		},
		"test files": func(m *machine) {
			m.write(files{
				"checks/a.tftest.hcl": runOf("./setup"),
				"setup/main.tf":       e2e.Requiring(extra, widget+" < 1.1"),
			})
			m.ok("init")
			m.ok("init", "-upgrade", "-test-directory=checks")
			contains(m.t, m.lock(), extra)
		},
	}.run(t)
}

func backend(kind, arguments string) string {
	return fmt.Sprintf("terraform {\n  backend %q {\n    %s\n  }\n}\n", kind, arguments)
}

func runOf(source string) string {
	return fmt.Sprintf("run \"first\" {\n  module {\n    source = %q\n  }\n}\n", source)
}

// Tofu keeps the versions of HashiCorp's providers, and terraform keeps nothing.
func TestTheOtherToolsLock(t *testing.T) {
	inherit := func(m *machine) {
		other := provider.Tofu
		if m.isTofu() {
			other = provider.Terraform
		}
		text := fmt.Sprintf("# This file is maintained automatically by \"%s init\".\n", other)
		for _, name := range []string{widget, gadget} {
			const entry = "provider \"%s/%s\" {\n  version = \"1.0.0\"\n  hashes = [%q]\n}\n"
			text += fmt.Sprintf(entry, other.DefaultHost(), name, m.release(extra, "1.0.0").Current().H1)
		}
		m.write(files{lockName: text})
	}
	scripts{
		"init": func(m *machine) {
			inherit(m)
			m.fails("init", "-lockfile=readonly")
			m.ok("init")
			equal(m.t, "a version was kept", strings.Contains(m.lock(), `version = "1.0.0"`), m.isTofu())
		},
		"lock": func(m *machine) {
			inherit(m)
			m.ok("providers", "lock")
		},
		"mirror": func(m *machine) {
			inherit(m)
			m.need(gadget)
			if m.isTofu() {
				m.mirror()
			} else {
				m.fails("providers", "mirror", "out")
			}
		},
	}.run(t)
}
