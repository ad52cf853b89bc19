package compare

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// The providers of every world. The registry has widget at 1.0.0, 1.1.0 and 2.0.0,
// and the others at 1.0.0 and 1.1.0. Mirrors have only 1.0.0 of widget and gadget,
// so a lock shows which source was asked.
const (
	widget = "acme/widget"
	gadget = "hashicorp/gadget"
	extra  = "hashicorp/extra"
)

// Every release has these platforms. No test runs on the last two.
var (
	here   = provider.CurrentPlatform().String()
	second = "plan9_arm"
	third  = "aix_ppc64"
)

// A world is one test's dialect and servers, which its machines share.
type world struct {
	t        *testing.T
	dialect  provider.Dialect
	tool     string // the real one
	registry *registrytest.Registry
	releases map[string]*registrytest.Published // by "NAMESPACE/TYPE VERSION"
}

// inBoth runs a test in parallel for each dialect, in a world of its own.
func inBoth(t *testing.T, test func(t *testing.T, w *world)) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		t.Parallel()
		test(t, newWorld(t, dialect))
	})
}

// cases are tests by name.
type cases map[string]func(t *testing.T, w *world)

func (c cases) run(t *testing.T) {
	t.Parallel()
	for name, test := range c {
		t.Run(name, func(t *testing.T) { inBoth(t, test) })
	}
}

// scripts are what [world.alike] takes, by name.
type scripts map[string]func(m *machine)

func (s scripts) run(t *testing.T) {
	c := cases{}
	for name, script := range s {
		c[name] = func(_ *testing.T, w *world) { w.alike(script) }
	}
	c.run(t)
}

func newWorld(t *testing.T, dialect provider.Dialect) *world {
	w := &world{
		t:        t,
		dialect:  dialect,
		tool:     realtools.Path(t, string(dialect)),
		registry: registrytest.Start(t, registrytest.Options{}),
		releases: map[string]*registrytest.Published{},
	}
	for _, name := range []string{widget, gadget, extra} {
		w.publish(registrytest.Release{Addr: name, Version: "1.0.0"})
		w.publish(registrytest.Release{Addr: name, Version: "1.1.0"})
	}
	w.publish(registrytest.Release{Addr: widget, Version: "2.0.0"})
	return w
}

func (w *world) isTofu() bool { return w.dialect == provider.Tofu }

// addr puts a name on the dialect's public registry.
func (w *world) addr(name string) string { return string(w.dialect.DefaultHost()) + "/" + name }

// publish adds or replaces a release. Its Addr is "NAMESPACE/TYPE".
func (w *world) publish(spec registrytest.Release) *registrytest.Published {
	key := spec.Addr + " " + spec.Version
	spec.Addr = w.addr(spec.Addr)
	if spec.Platforms == nil {
		spec.Platforms = []string{here, second, third}
	}
	w.releases[key] = w.registry.MustPublish(spec)
	return w.releases[key]
}

func (w *world) publishModule(addr, version string, content files) {
	archive := registrytest.Archive{Files: content}
	w.registry.MustPublishModule(registrytest.Module{Addr: addr, Version: version, Archive: archive})
}

func (w *world) release(name, version string) *registrytest.Published {
	return w.releases[name+" "+version]
}

// mirrored are the releases that mirrors have.
func (w *world) mirrored() []*registrytest.Published {
	return []*registrytest.Published{w.release(widget, "1.0.0"), w.release(gadget, "1.0.0")}
}

// requests returns what the registry was asked while do ran.
func (w *world) requests(do func()) registrytest.Log {
	w.registry.ResetRequests()
	do()
	return w.registry.Requests()
}

func (w *world) downloads(do func()) int { return w.requests(do).Count(registrytest.KindArchive) }

// alike runs a script with the real tool, and then with tfdeps on several kinds
// of store. Every command must leave the same lock and the same installed files.
func (w *world) alike(script func(m *machine)) {
	theirs := w.theirs()
	script(theirs)
	if len(theirs.history) == 0 {
		w.t.Fatal("the script ran nothing")
	}
	fromMirror := w.warmStore(installation(networkMirror(w.serveMirror(listH1, w.mirrored()...))), "1.0.0")
	for _, store := range []struct{ kind, dir string }{
		{"that is empty for each command", ""},
		{"warmed from the registry", w.warmStore("", "1.0.0", "1.1.0")},
		{"warmed from a mirror", fromMirror},
	} {
		ours := w.ours()
		ours.store = store.dir
		script(ours)
		equal(w.t, "tfdeps with a store "+store.kind+", beside the real tool", ours.history, theirs.history)
		if w.t.Failed() {
			return
		}
	}
}

// warmStore returns a store that holds versions of widget and gadget, and knows
// the hashes of their second platform.
func (w *world) warmStore(config string, versions ...string) string {
	m := w.ours()
	m.Configure(config)
	m.Remove("main.tf")
	for _, v := range versions {
		m.write(files{filepath.Join(v, "main.tf"): e2e.Requiring(widget+" "+v, gadget+" "+v)})
	}
	m.ok("init", "-recursive", "-platform="+second)
	return m.store
}

// stateOf returns a state with one resource of the provider.
func stateOf(addr string) string {
	return fmt.Sprintf(`{
  "version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "test", "outputs": {},
  "resources": [{
    "mode": "managed", "type": "%s_thing", "name": "a", "provider": "provider[\"%s\"]",
    "instances": [{"schema_version": 0, "attributes": {}}]
  }]
}`, filepath.Base(addr), addr)
}
