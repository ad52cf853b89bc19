//go:build unix

package buckets

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
)

const moduleLock = ".terraform.modules.lock.hcl"

// withRepository returns a machine with the repository ~/net, whose first changeset has the tag v1.
func withRepository(t *testing.T, dialect provider.Dialect) *e2e.Machine {
	realtools.System(t, "hg")
	m := newMachine(t, dialect)
	m.Export("HGUSER", "test")
	m.Script(0, `hg init ~/net && cd ~/net && mkdir sub && echo '# one' | tee main.tf >sub/main.tf &&
		hg commit -Aqm one && hg tag v1 && echo '# two' >main.tf && hg commit -m two`)
	return m
}

// serveRepository returns the URL of ~/net on loopback.
func serveRepository(t *testing.T, m *e2e.Machine) string {
	log := m.Home + "/serve.log"
	script := "exec hg serve -R ~/net -a 127.0.0.1 -p 0 --print-url -A /dev/null >" + log
	server := m.Start(m.Command("/bin/sh", "-c", script))
	var printed []byte
	server.Reaches(func() bool {
		time.Sleep(50 * time.Millisecond)
		printed, _ = os.ReadFile(log)
		return strings.Contains(string(printed), "\n")
	})
	t.Cleanup(func() { server.Signal(os.Kill) })
	first, _, _ := strings.Cut(string(printed), "\n")
	return "http://127.0.0.1" + strings.TrimRight(first[strings.LastIndex(first, ":"):], ")/")
}

func TestMercurial(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m := withRepository(t, dialect)
		m.Script(0, `cd ~/net && hg branch -q next && echo '# next' >main.tf && hg commit -m next`)
		m.Write("main.tf", e2e.Calling("head", "hg::"+serveRepository(t, m)+"/")+
			e2e.Calling("tag", "hg::file://"+m.Home+"/net//sub?rev=v1"))
		alike(m)
		equal(m, m.Read(".terraform/modules/head/main.tf"), "# two\n")

		// A lock accepts what the real tool installed, with its history.
		m.Script(0, "rm -r .terraform && "+m.Tool()+" get && tfdeps lock -modules && tfdeps init && tfdeps audit")
		changeset := m.Script(0, `hg log -R ~/net -r default -T '{node}'`)
		if lock := m.Read(moduleLock); !strings.Contains(lock, changeset) {
			t.Errorf("the lock lacks %s:\n%s", changeset, lock)
		}

		// It holds when the branch moves, even without the store.
		m.Script(0, `cd ~/net && hg update -q default && echo '# three' >main.tf && hg commit -m three`)
		m.Script(0, "rm -r .terraform && TFDEPS_CACHE_DIR=~/other tfdeps init")
		equal(m, m.Read(".terraform/modules/head/main.tf"), "# two\n")
	})
}

func TestARepositoryChoosesNothing(t *testing.T) {
	t.Parallel()
	m := withRepository(t, provider.Terraform)
	local := "hg::file://" + m.Home + "/net"
	get := func(status int, source, flags string, wants ...string) {
		t.Helper()
		m.Write("main.tf", e2e.Calling("m", source))
		m.Script(status, "tfdeps get -update "+flags, wants...)
	}

	m.Write(m.Home+"/net/.hg/hgrc", "[hooks]\npreoutgoing = touch "+m.Home+"/ran\n")
	get(0, local, "-offline")
	m.Script(1, "test -e ~/ran")
	m.Remove(m.Home + "/net/.hg/hgrc")
	get(1, local+"?rev=all()", "", "unknown revision")

	// A subrepository of Mercurial's is fetched, and its history removed.
	m.Script(0, `cd ~/net && hg init inner && echo text >inner/a && hg commit -R inner -Aqm a &&
		echo 'inner = inner' >.hgsub && hg commit -Aqm inner`)
	get(0, local, "-offline")
	m.Script(0, "test -f .terraform/modules/m/inner/a && ! test -e .terraform/modules/m/inner/.hg")

	served := serveRepository(t, m)
	setSource := func(source string) {
		m.Write(m.Home+"/net/.hgsub", "inner = "+source+"\n")
		m.Script(0, "hg commit -R ~/net -m source")
	}
	setSource(m.Home + "/net/inner")
	get(1, "hg::"+served+"/", "", "names a folder or a variable")
	setSource(served + "/inner")
	get(1, local, "-offline", "a subrepository is on another host")
}
