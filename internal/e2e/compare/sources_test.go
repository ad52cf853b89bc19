package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// fromSource installs with no lock, and in a new checkout with that lock and with
// the registry's hashes added. Last comes no lock again, when a store has seen it all.
func (m *machine) fromSource(flags ...string) {
	init := append([]string{"init"}, flags...)
	m.ok(init...)
	m.Remove(".terraform")
	m.ok(init...)
	m.Remove(".terraform")
	m.ok("providers", "lock")
	m.ok(init...)
	m.Remove(".terraform", lockName)
	m.ok(init...)
}

func TestInstallationMethods(t *testing.T) {
	network := func(list listing) func(w *world) string {
		return func(w *world) string { return networkMirror(w.serveMirror(list, w.mirrored()...)) }
	}
	c := cases{}
	for name, methods := range map[string]func(w *world) string{
		"direct":   func(*world) string { return direct() },
		"packed":   func(w *world) string { return folderMirror(w.folderOf(packed(w.mirrored()...))) },
		"unpacked": func(w *world) string { return folderMirror(w.folderOf(w.unpacked(w.mirrored()...))) },
		"mixed": func(w *world) string {
			unpacked := w.unpacked(w.release(widget, "1.1.0"), w.release(gadget, "1.0.0"))
			return folderMirror(w.folderOf(packed(w.mirrored()...), unpacked))
		},
		"network with h1":        network(listH1),
		"network with zh":        network(listZH),
		"network with both":      network(listBoth),
		"network with no hashes": network(listNone),
		"include and exclude": func(w *world) string {
			dir := w.folderOf(packed(w.mirrored()...))
			mirror := folderMirror(dir, `include = ["*/*"]`, `exclude = ["hashicorp/*"]`)
			return mirror + direct(`exclude = ["acme/widget"]`)
		},
		"the newest of all methods": func(w *world) string {
			return folderMirror(w.folderOf(packed(w.release(widget, "1.0.0"), w.release(gadget, "1.1.0")))) + direct()
		},
	} {
		c[name] = func(_ *testing.T, w *world) {
			config := installation(methods(w))
			w.alike(func(m *machine) {
				m.Configure(config)
				m.fromSource()
			})
		}
	}
	c.run(t)
}

func TestOCIMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Tofu)
	r := w.publishOCI()
	w.alike(func(m *machine) {
		m.Configure(r.CLIConfig() + installation(ociMirror(r)))
		m.fromSource()
	})
}

// otherBuild returns a release of widget that has other bytes than the registry's.
func (w *world) otherBuild(version string) *registrytest.Published {
	return registrytest.Start(w.t, registrytest.Options{}).MustPublish(registrytest.Release{
		Addr: w.addr(widget), Version: version, Build: "other", Platforms: []string{here, second, third},
	})
}

func TestAStoreIsNoSource(t *testing.T) {
	scripts{
		"no method covers the provider": func(m *machine) {
			m.lockedAt1()
			m.Remove(".terraform")
			m.Configure(installation(direct(`include = ["hashicorp/*"]`)))
			m.says(m.fails("init"), widget, "no installation method")
			m.Configure(installation(folderMirror(m.folderOf(packed(m.release(gadget, "1.0.0"))))))
			m.says(m.fails("init"), widget)
		},
		"a mirror has another build": func(m *machine) {
			other := m.otherBuild("1.0.0")
			m.need(widget + " 1.0.0")
			sources := []string{folderMirror(m.folderOf(packed(other))), networkMirror(m.serveMirror(listNone, other))}
			for _, source := range sources {
				m.Configure(installation(source))
				m.ok("init")
				m.Remove(".terraform", lockName)
				m.ok("providers", "lock")
				m.says(m.fails("init"), "checksum mismatch")
				m.Remove(".terraform", lockName)
			}
		},
	}.run(t)
}

func TestSourcesOutsideTheConfiguration(t *testing.T) {
	scripts{
		"implied mirrors": func(m *machine) {
			m.need(widget, gadget, extra)
			m.write(packedIn("terraform.d/plugins", m.release(widget, "1.0.0")))
			e2e.WriteFiles(
				m.t,
				filepath.Join(m.Home, ".terraform.d", "plugins"),
				m.unpacked(m.release(gadget, "1.0.0")),
			)
			m.says(m.ok("init"), "Incomplete lock file information")
			e2e.WriteFiles(m.t, m.Home, packedIn(".local/share/terraform/plugins", m.release(extra, "1.0.0")))
			m.ok("init", "-upgrade")
			m.Configure(installation(direct()))
			m.ok("init", "-upgrade")
		},
		"-plugin-dir": func(m *machine) {
			m.Configure(installation(direct()))
			m.write(packedIn("a", m.release(widget, "1.0.0")))
			e2e.WriteFiles(m.t, m.Path("b"), m.unpacked(m.release(gadget, "1.0.0")))
			m.fails("init", "-plugin-dir=a")
			m.fromSource("-plugin-dir=a", "-plugin-dir", "./b")
			m.note("plugin_path", tree(m.t, m.Path(".terraform"), "plugin_path"))
			m.ok("init", "-upgrade")
			m.note("plugin_path", tree(m.t, m.Path(".terraform"), "plugin_path"))
		},
		"TF_CLI_ARGS": func(m *machine) {
			m.write(packedIn("my mirror", m.mirrored()...))
			m.Export("TF_CLI_ARGS", "-no-color")
			m.Export(
				"TF_CLI_ARGS_init",
				`-plugin-dir="my mirror" -backend=false -input=false -upgrade=false -lock-timeout=1s`,
			)
			m.Export("TF_CLI_ARGS_providers_lock", "-platform="+second)
			m.Export("TF_CLI_ARGS_providers_mirror", "-platform="+third)
			m.ok("init")
			m.ok("providers", "lock")
			m.mirror()
			m.Export("TF_CLI_ARGS", "'unclosed")
			m.says(m.fails("init"), "TF_CLI_ARGS")
		},
		"trust_all_hashes": func(m *machine) {
			url := m.serveMirror(listBoth, m.mirrored()...)
			m.Configure(installation(networkMirror(url, "trust_all_hashes = true")))
			out := m.ok("init")
			if m.isTofu() {
				m.says(out, "trust_all_hashes is ignored")
			}
		},
		"dev_overrides": func(m *machine) {
			m.Configure(installation(devOverride(widget, m.folder()), direct()))
			m.says(m.ok("init"), "development override")
			m.write(files{"terraform.tfstate": stateOf(m.addr(widget))})
			m.ok("init")
		},
	}.run(t)
}

func packedIn(dir string, releases ...*registrytest.Published) files {
	content := files{}
	for name, data := range packed(releases...) {
		content[dir+"/"+name] = data
	}
	return content
}

func TestPluginCache(t *testing.T) {
	cacheOf := func(m *machine) string {
		dir := filepath.Join(m.Home, "cache")
		e2e.Check(m.t, os.MkdirAll(dir, 0o755))
		return dir
	}
	scripts{
		"with and without a lock": func(m *machine) {
			m.Configure(fmt.Sprintf("plugin_cache_dir = %q", cacheOf(m)))
			m.ok("init")
			m.note("cache", tree(m.t, cacheOf(m)))
			m.Remove(".terraform")
			m.dropHashes("zh:")
			equal(m.t, "downloads with a lock", m.downloads(func() { m.ok("init") }), 0)
			m.Remove(".terraform", lockName)
			m.ok("init")
			m.note("cache", tree(m.t, cacheOf(m)))
		},
		"another build in it": func(m *machine) {
			m.Export("TF_PLUGIN_CACHE_DIR", cacheOf(m))
			e2e.WriteFiles(m.t, cacheOf(m), m.unpacked(m.otherBuild("1.1.0")))
			m.ok("init")
			m.note("cache", tree(m.t, cacheOf(m)))
		},
		"may break the lock": func(m *machine) {
			m.Export("TF_PLUGIN_CACHE_DIR", cacheOf(m))
			m.Configure("plugin_cache_may_break_dependency_lock_file = true")
			e2e.WriteFiles(m.t, cacheOf(m), m.unpacked(m.otherBuild("1.1.0")))
			m.ok("init")
			m.Remove(".terraform", lockName)
			m.Configure("")
			m.Export("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1")
			m.ok("init")
		},
		"lock ignores it": func(m *machine) {
			m.Export("TF_PLUGIN_CACHE_DIR", cacheOf(m))
			m.ok("providers", "lock")
			m.note("cache", tree(m.t, cacheOf(m)))
			if !m.isTofu() { // which lacks the flag
				m.ok("providers", "lock", "-enable-plugin-cache", "-platform="+second)
				m.note("cache", tree(m.t, cacheOf(m)))
			}
		},
	}.run(t)
}
