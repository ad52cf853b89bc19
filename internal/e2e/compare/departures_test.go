package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// Each test shows what the real tool does as well, so that a release of it that
// ends the departure is noticed.

func initialised(m *machine) { m.ok("init") }

func TestDeparturesInTrust(t *testing.T) {
	replacedRelease := func(args ...string) func(*testing.T, *world) {
		return func(t *testing.T, w *world) {
			theirs, ours := w.pair(initialised)
			w.publish(registrytest.Release{Addr: widget, Version: "1.1.0", Build: "other"})
			theirs.ok(args...)
			contains(t, ours.fails(args...), "checksum mismatch", widget, "changed bytes")
			equal(t, "mirrored", tree(t, ours.Path("out/"+w.addr(widget))), files{})
		}
	}
	cases{
		"lock checks the lock":   replacedRelease("providers", "lock", "-platform="+second),
		"mirror checks the lock": replacedRelease("providers", "mirror", "-platform="+second, "out"),
		"an unpacked mirror and only zh": func(t *testing.T, w *world) {
			dir := w.folderOf(w.unpacked(w.otherBuild("1.1.0")))
			theirs, ours := w.pair(func(m *machine) {
				m.need(widget + " 1.1.0")
				m.ok("providers", "lock")
				m.dropHashes("h1:")
				m.store = ""
			})
			theirs.ok("init", "-plugin-dir="+dir)
			contains(t, ours.fails("init", "-plugin-dir="+dir), "cannot be checked", "tfdeps lock -platform="+here)
			equal(t, "installed files", ours.installed(), files{})
		},
		"a stray file in a slot": func(t *testing.T, w *world) {
			clean := w.theirs()
			clean.ok("init")
			theirs, ours := w.pair(func(m *machine) {
				m.write(files{m.slot(widget, "1.1.0") + "/stray": "x"})
				m.ok("init")
			})
			lacks(t, theirs.lock(), string(w.release(widget, "1.1.0").Current().H1))
			equal(t, "lock and files", ours.history, clean.history)
		},
		"a blank line in the sums": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) { m.need(widget) })
			want := ours.realLock(here)
			sums := strings.Replace(string(w.release(widget, "2.0.0").Sums), "\n", "\n\n", 1)
			signature, err := w.registry.Key().Sign([]byte(sums))
			e2e.Check(t, err)
			w.rewrite(registrytest.KindSums, func(string) string { return sums })
			w.rewrite(registrytest.KindSignature, func(string) string { return string(signature) })
			_, out := theirs.run("init")
			contains(t, out, "panic")
			ours.ok("init")
			equal(t, "lock", ours.lock(), want)
		},
	}.run(t)
}

func TestDeparturesInTheLock(t *testing.T) {
	cases{
		"a remote state": func(t *testing.T, w *world) {
			remote := w.remoteState("")
			theirs, ours := w.pair(func(m *machine) {
				m.write(remote)
				m.ok("init")
				m.need(widget + " ~> 1.0")
				m.Remove(".terraform")
				m.says(m.ok("init"), "Warning", gadget, `"http" backend`, "-state=FILE", "-prune")
			})
			lacks(t, theirs.lock(), gadget)
			contains(t, ours.lock(), gadget)
			equal(t, "installed files", len(ours.installed()), 2)
			ours.ok("init", "-lockfile=readonly")
			ours.ok("init", "-prune")
			equal(t, "pruned lock", ours.lock(), theirs.lock())
		},
		"dev_overrides": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.ok("init")
				m.Remove(".terraform")
				m.Configure(installation(devOverride(widget, w.folder()), direct()))
				m.ok("init")
			})
			equal(t, "the real tool keeps the entry", strings.Contains(theirs.lock(), widget), w.isTofu())
			equal(t, "lock", ours.lock(), ours.history[0].Lock)
			equal(t, "installed files", ours.installed(), theirs.installed())
		},
		"a linked lock": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.lockedAt1()
				e2e.Check(t, os.Rename(m.Path(lockName), m.Path("../shared.hcl")))
				e2e.Check(t, os.Symlink("../shared.hcl", m.Path(lockName)))
				m.ok("init", "-upgrade")
				equal(t, "the link survives", isLink(t, m.Path(lockName)), !m.isReal)
			})
			equal(t, "the link's target", read(t, ours.Path("../shared.hcl")), theirs.lock())
			ours.Remove("../shared.hcl")
			contains(t, ours.fails("init"), "link")
			equal(t, "the missing target", read(t, ours.Path("../shared.hcl")), "")
		},
		"providers for tests": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.write(files{"tests/a.tftest.hcl": runOf("./setup"), "setup/main.tf": e2e.Requiring(extra)})
				m.ok("init")
				m.mirror()
				m.Remove(lockName)
				m.ok("providers", "lock")
			})
			equal(t, "the real tool locks them", strings.Contains(theirs.lock(), extra), !w.isTofu())
			equal(t, "our lock, beside that of their init", ours.lock(), theirs.history[0].Lock)
			theirs.Remove(".terraform")
			contains(t, theirs.fails("init", "-plugin-dir=out"), extra)
			theirs.ok("init", "-plugin-dir="+ours.Path("out"))
		},
		"platforms after an upgrade": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.declare(here, second)
				m.lockedAt1()
				m.ok("providers", "lock", "-platform="+second)
				m.ok("init", "-upgrade")
			})
			lacks(t, theirs.lock(), string(w.release(widget, "1.1.0").Packages[second].H1))
			equal(t, "lock", ours.lock(), ours.realLock(here, second))
		},
	}.run(t)
}

func TestDeparturesInSources(t *testing.T) {
	cases{
		"no request when all is there": func(t *testing.T, w *world) {
			theirs, ours := w.pair(initialised)
			equal(t, "their requests", len(w.requests(func() { theirs.ok("init") })), 2)
			equal(t, "our requests", len(w.requests(func() {
				ours.ok("init")
				ours.Remove(".terraform")
				ours.ok("init")
			})), 0)
			equal(t, "installed files", ours.installed(), theirs.installed())
		},
		"a broken CLI configuration": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				const config = "provider_installation {\n  filesystem_mirror { path = bare }\n}\n"
				e2e.WriteFiles(t, m.Home, files{".terraform.d/mirror.tfrc": config})
			})
			equal(t, "their downloads", w.downloads(func() { theirs.ok("init") }), 2)
			equal(t, "our requests", len(w.requests(func() { contains(t, ours.fails("init"), "mirror.tfrc:2") })), 0)
		},
		"an earlier network mirror lacks the version": func(_ *testing.T, w *world) {
			fallsThrough(w, installation(networkMirror(w.serveMirror(listH1, w.mirrored()...)), direct()))
		},
		"a mirror's URL without a final slash": func(t *testing.T, w *world) {
			dir := w.folder()
			e2e.WriteFiles(t, filepath.Join(dir, "providers"), w.indexed(listH1, w.mirrored()...))
			url := w.serveFolder(dir) + "providers"
			theirs, ours := w.pair(func(m *machine) { m.Configure(installation(networkMirror(url))) })
			theirs.fails("init")
			contains(t, ours.ok("init"), "Warning", "slash")
			contains(t, ours.ok("lock", "-net-mirror="+url), "Warning", "slash")
			theirs.Configure(installation(networkMirror(url + "/")))
			theirs.ok("init")
			equal(t, "lock", ours.lock(), theirs.lock())
		},
		"TOFU_CLI_CONFIG_FILE": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				e2e.WriteFiles(t, m.Home, files{"none.tfrc": installation()})
				m.Export("TOFU_CLI_CONFIG_FILE", filepath.Join(m.Home, "none.tfrc"))
				out := m.ok("init")
				if w.isTofu() {
					m.says(out, "Warning", "TOFU_CLI_CONFIG_FILE", "TF_CLI_CONFIG_FILE")
				}
			})
			equal(t, "lock", ours.lock(), theirs.lock())
		},
		"may-break and a cached package that the lock excludes": func(t *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) {
				m.ok("providers", "lock")
				cache := w.folderOf(w.unpacked(w.otherBuild("1.1.0")))
				m.Configure(
					fmt.Sprintf("plugin_cache_dir = %q\nplugin_cache_may_break_dependency_lock_file = true", cache),
				)
			})
			status, _ := theirs.run("init")
			equal(t, "the real tool fails", status != 0, !w.isTofu())
			ours.ok("init")
			equal(t, "lock", ours.lock(), theirs.lock())
			ours.realTool().ok("providers") // which checks the installed packages
		},
		"a mirror of nothing": func(_ *testing.T, w *world) {
			theirs, ours := w.pair(func(m *machine) { m.need() })
			theirs.fails("providers", "mirror", "out")
			ours.mirror()
		},
		"the address of a provider in terraform's state": func(t *testing.T, w *world) {
			written := "registry.terraform.io/" + extra
			theirs, ours := w.pair(func(m *machine) {
				m.write(files{"terraform.tfstate": stateOf(written)})
				m.ok("init")
			})
			contains(t, theirs.ok("providers"), written)
			contains(t, ours.ok("providers"), w.addr(extra))
		},
		"what is left to the real tool": func(t *testing.T, w *world) {
			const tooOld = "terraform {\n  required_version = \"< 0.1\"\n}\n"
			for _, config := range []string{tooOld, backend("unheard-of", "")} {
				theirs, ours := w.pair(func(m *machine) { m.write(files{"more.tf": config}) })
				theirs.fails("init")
				ours.ok("init")
				equal(t, "files", tree(t, ours.Path(".terraform"), ".tfstate"), files{})
			}
		},
	}.run(t)
}

func TestAnEarlierOCIMirrorLacksTheVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Tofu)
	r := w.publishOCI()
	fallsThrough(w, r.CLIConfig()+installation(ociMirror(r), direct()))
}

func fallsThrough(w *world, config string) {
	theirs, ours := w.pair(func(m *machine) { m.Configure(config) })
	theirs.fails("init")
	ours.ok("init")
	equal(w.t, "lock", ours.lock(), ours.realLock(here))
}
