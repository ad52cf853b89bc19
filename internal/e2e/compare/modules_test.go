package compare

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const moduleLockName = ".terraform.modules.lock.hcl"

// A catalogue is a registry module, a git repository and an archive.
type catalogue struct {
	*world
	author     e2e.Machine // whose working folder is the git repository
	archiveURL string
}

// newCatalogue publishes modules whose files say "first". Each declares needs, if
// there is one for it.
func newCatalogue(w *world, registryNeeds, gitNeeds string) *catalogue {
	c := &catalogue{world: w, author: w.newMachine()}
	c.tag("first", gitNeeds)
	c.version("1.0.0", "first", registryNeeds)
	c.archive("first")
	return c
}

// tag commits a module, and moves the tag v1 to it.
func (c *catalogue) tag(word, config string) {
	e2e.WriteFiles(c.t, c.author.Dir, files{"mod/main.tf": config, "mod/says.txt": word})
	c.author.Commit(word)
	c.author.Git("tag", "--force", "v1")
}

func (c *catalogue) version(version, word, config string) {
	c.publishModule(c.addr("acme/net/aws"), version, files{
		"main.tf":       e2e.Calling("inner", "./inner"),
		"inner/main.tf": config,
		"says.txt":      word,
	})
}

func (c *catalogue) archive(word string) {
	c.archiveURL = c.registry.MustPublishModule(registrytest.Module{
		Addr:    "acme/plain/zip",
		Version: "1.0.0",
		Archive: registrytest.Archive{Files: files{"main.tf": "", "says.txt": word}},
	})
}

func (c *catalogue) use(m *machine) {
	m.write(files{
		"main.tf": e2e.Calling("net", "acme/net/aws", `version = "~> 1.0"`) +
			e2e.Calling("git", "git::file://"+filepath.ToSlash(c.author.Dir)+"//mod?ref=v1") +
			e2e.Calling("local", "./local"),
		"local/main.tf":        e2e.Calling("deeper", "./deeper"),
		"local/deeper/main.tf": e2e.Calling("zip", c.archiveURL),
	})
}

func (m *machine) modulesSay(net, git, zip string) {
	m.t.Helper()
	equal(m.t, "installed modules", tree(m.t, m.Path(".terraform/modules"), "says.txt"),
		files{"net/says.txt": net, "git/mod/says.txt": git, "local.deeper.zip/says.txt": zip})
}

func (m *machine) moduleLock() string { return read(m.t, m.Path(moduleLockName)) }

// pull copies both locks from a teammate.
func (m *machine) pull(from *machine) {
	m.write(files{lockName: from.lock(), moduleLockName: from.moduleLock()})
}

func TestModulesBringProviders(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		w.publishReal("null") // validate runs the providers
		gitNeeds := e2e.Requiring("hashicorp/null < 9") + `resource "null_resource" "a" {}`
		c := newCatalogue(w, e2e.Requiring("hashicorp/null >= 3"), gitNeeds)
		theirs, ours := w.pair(func(m *machine) {
			c.use(m)
			m.exits(0, "init")
			m.modulesSay("first", "first", "first")
		})
		contains(t, ours.lock(), ">= 3.0.0, < 9.0.0")
		same := func() {
			t.Helper()
			equal(t, "lock", ours.lock(), theirs.lock())
			equal(t, "modules.json", tree(t, ours.Dir, "modules.json"), tree(t, theirs.Dir, "modules.json"))
		}
		same()
		e2e.Check(t, os.RemoveAll(c.author.Dir))
		tool := ours.realTool()
		tool.exits(0, "validate")
		log := w.requests(func() { lacks(t, tool.exits(0, "init"), "Downloading") })
		equal(t, "requests beside those for version lists", len(log), log.Count(registrytest.KindVersions))
		same()
	})
}

func TestModuleLock(t *testing.T) {
	// locked returns a machine that has installed and locked the modules.
	locked := func(w *world) (*catalogue, *machine) {
		c, m := newCatalogue(w, e2e.Requiring(widget+" 1.0.0"), e2e.Requiring(gadget)), w.ours()
		c.use(m)
		m.ok("lock", "-modules")
		m.ok("init")
		return c, m
	}
	cases{
		"a moved tag and a new version change nothing": func(t *testing.T, w *world) {
			c, first := locked(w)
			c.tag("second", e2e.Requiring(extra))
			c.version("1.1.0", "second", "")
			m := w.ours()
			c.use(m)
			m.pull(first)
			m.ok("init")
			m.ok("lock", "-check")
			m.modulesSay("first", "first", "first")
			equal(t, "locks", m.lock()+m.moduleLock(), first.lock()+first.moduleLock())

			theirs := w.theirs()
			c.use(theirs)
			theirs.ok("get")
			theirs.modulesSay("second", "second", "first")
		},
		"a replaced archive is refused": func(t *testing.T, w *world) {
			c, first := locked(w)
			c.archive("second")
			m := w.ours()
			c.use(m)
			m.pull(first)
			contains(t, m.fails("init"), "module.zip", "checksum mismatch", "local/deeper/main.tf:1")
			equal(t, "module lock", m.moduleLock(), first.moduleLock())
			equal(t, "installed files", tree(t, m.Path(".terraform/modules/local.deeper.zip")), files{})

			// The real tools ignore the lock, but what they install is checked too.
			m.realTool().ok("get")
			contains(t, m.fails("init"), "module.zip", "checksum mismatch")
		},
		"an upgrade reaches the team": func(t *testing.T, w *world) {
			c, m := locked(w)
			teammate, realUser := w.ours(), w.ours()
			for _, other := range []*machine{teammate, realUser} {
				c.use(other)
				other.pull(m)
			}
			teammate.ok("init", "-lockfile=readonly")
			realUser.realTool().ok("init")
			realUser.ok("init") // which finds the real tool's folders unedited

			c.tag("second", e2e.Requiring(extra))
			c.version("1.1.0", "second", e2e.Requiring(widget+" 2.0.0"))
			c.archive("second")
			m.exits(2, "lock", "-upgrade", "-check")
			contains(t, m.ok("lock", "-modules", "-upgrade"), "net", "1.1.0")
			m.modulesSay("first", "first", "first")
			upgraded := m.moduleLock()
			m.ok("init")
			equal(t, "module lock after init", m.moduleLock(), upgraded)
			m.modulesSay("second", "second", "second")

			theirs := w.theirs()
			c.use(theirs)
			theirs.ok("init")
			equal(t, "lock", m.lock(), theirs.lock())
			for _, other := range []*machine{teammate, realUser} {
				other.pull(m)
				other.ok("init", "-lockfile=readonly")
				equal(t, "modules.json", tree(t, other.Dir, "modules.json"), tree(t, theirs.Dir, "modules.json"))
				other.modulesSay("second", "second", "second")
			}
		},
	}.run(t)
}
