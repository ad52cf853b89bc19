package compare

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const moduleLockName = ".terraform.modules.lock.hcl"

// A catalogue is a registry module, a git repository and an archive.
type catalogue struct {
	*world
	repo, archiveURL string
}

// newCatalogue publishes modules whose files say "first". Each declares needs, if
// there is one for it.
func newCatalogue(w *world, registryNeeds, gitNeeds string) *catalogue {
	c := &catalogue{world: w, repo: w.folder()}
	c.git("init", "--quiet")
	c.tag("first", gitNeeds)
	c.version("1.0.0", "first", registryNeeds)
	c.archive("first")
	return c
}

func (c *catalogue) git(args ...string) {
	cmd := exec.CommandContext(c.t.Context(), realtools.System(c.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.repo, realtools.Env(c.repo)
	if out, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

// tag commits a module, and moves the tag v1 to it.
func (c *catalogue) tag(word, config string) {
	put(c.t, c.repo, files{"mod/main.tf": config, "mod/says.txt": word})
	c.git("add", ".")
	c.git("commit", "--quiet", "-m", word)
	c.git("tag", "--force", "v1")
}

func (c *catalogue) version(version, word, config string) {
	c.registry.MustPublishModule(registrytest.Module{Addr: c.addr("acme/net/aws"), Version: version, Archive: registrytest.Archive{
		Files: files{"main.tf": calling("inner", "./inner"), "inner/main.tf": config, "says.txt": word},
	}})
}

func (c *catalogue) archive(word string) {
	c.archiveURL = c.registry.MustPublishModule(registrytest.Module{Addr: "acme/plain/zip", Version: "1.0.0", Archive: registrytest.Archive{
		Files: files{"main.tf": "", "says.txt": word},
	}})
}

func (c *catalogue) use(m *machine) {
	m.write(files{
		"main.tf":              calling("net", "acme/net/aws", `version = "~> 1.0"`) + calling("git", "git::file://"+filepath.ToSlash(c.repo)+"//mod?ref=v1") + calling("local", "./local"),
		"local/main.tf":        calling("deeper", "./deeper"),
		"local/deeper/main.tf": calling("zip", c.archiveURL),
	})
}

func (m *machine) modulesSay(net, git, zip string) {
	m.t.Helper()
	equal(m.t, "installed modules", tree(m.t, m.path(".terraform/modules"), "says.txt"),
		files{"net/says.txt": net, "git/mod/says.txt": git, "local.deeper.zip/says.txt": zip})
}

func (m *machine) moduleLock() string { return read(m.t, m.path(moduleLockName)) }

// pull copies both locks from a teammate.
func (m *machine) pull(from *machine) {
	m.write(files{lockName: from.lock(), moduleLockName: from.moduleLock()})
}

func TestModulesBringProviders(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		w.publishReal("null") // validate runs the providers
		c := newCatalogue(w, requiring("hashicorp/null >= 3"), requiring("hashicorp/null < 9")+`resource "null_resource" "a" {}`)
		theirs, ours := w.pair(func(m *machine) {
			c.use(m)
			m.exits(0, "init")
			m.modulesSay("first", "first", "first")
		})
		contains(t, ours.lock(), ">= 3.0.0, < 9.0.0")
		same := func() {
			t.Helper()
			equal(t, "lock", ours.lock(), theirs.lock())
			equal(t, "modules.json", tree(t, ours.root, "modules.json"), tree(t, theirs.root, "modules.json"))
		}
		same()
		check(t, os.RemoveAll(c.repo))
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
		c, m := newCatalogue(w, requiring(widget+" 1.0.0"), requiring(gadget)), w.ours()
		c.use(m)
		m.ok("lock", "-modules")
		m.ok("init")
		return c, m
	}
	cases{
		"a moved tag and a new version change nothing": func(t *testing.T, w *world) {
			c, first := locked(w)
			c.tag("second", requiring(extra))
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
			equal(t, "installed files", tree(t, m.path(".terraform/modules/local.deeper.zip")), files{})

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

			c.tag("second", requiring(extra))
			c.version("1.1.0", "second", requiring(widget+" 2.0.0"))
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
				equal(t, "modules.json", tree(t, other.root, "modules.json"), tree(t, theirs.root, "modules.json"))
				other.modulesSay("second", "second", "second")
			}
		},
	}.run(t)
}
