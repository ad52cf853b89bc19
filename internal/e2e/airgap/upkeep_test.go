//go:build unix

package airgap

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
)

func TestVerifyAppliesAllow(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	archive := s.publish("1.0.0", output("app"))
	local := "file://" + s.Home + "/net.tar.gz"
	s.repo.Git("archive", "-o", s.Home+"/net.tar.gz", "main", "main.tf")
	s.Write("main.tf", callingApp("a", "1.0.0")+e2e.Calling("b", s.git("//sub"))+
		e2e.Calling("c", archive)+e2e.Calling("d", local))
	s.Script(0, "tfdeps mirror -modules $MIRROR")
	for allowed, refused := range map[string]int{
		"*": 0, "acme/*": 3, "acme/app/any//modules/*": 3, "other/*": 4, archive: 3, local: 3, local + "//sub": 3,
		s.git(""): 3, s.git("//sub"): 3, s.git("//modules/*"): 3, "git::" + s.gitServer.URL + "/other/*": 4,
	} {
		s.Write(".tfdeps.hcl", fmt.Sprintf("policy {\n  modules {\n    allow = [%q]\n  }\n}\n", allowed))
		out := s.Script(min(2*refused, 2), "tfdeps mirror -verify $MIRROR")
		if strings.Count(out, "modules.allow") != refused {
			t.Errorf("allowing %s should refuse %d:\n%s", allowed, refused, out)
		}
	}
}

func TestAnArchiveIsFoundWithoutItsChecksumOrSignature(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.repo.Git("archive", "-o", s.Home+"/net.zip", "main", "main.tf")
	server := httptest.NewServer(http.FileServer(http.Dir(s.Home)))
	sum := sha256.Sum256([]byte(s.Read(s.Home + "/net.zip")))
	s.Write("main.tf", e2e.Calling("a", fmt.Sprintf("%s/net.zip?pwd=1&skoid=1&checksum=sha256:%x", server.URL, sum)))
	s.Script(0, "tfdeps mirror -modules $MIRROR && ! grep -r query $MIRROR")
	server.Close()

	m := s.across()
	m.Write("main.tf", e2e.Calling("b", server.URL+"/net.zip?pwd=2&skoid=2"))
	m.Script(0, "tfdeps get && cat .terraform/modules/b/main.tf", `"two"`)
}

func TestUpgradeAndDiffThroughAnUntidyMirror(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.publish("1.0.0", output("old"))
	s.publish("1.1.0", output("new"))
	s.repo.Git("tag", "v1.1.0")
	old := callingApp("a", "1.0.0") + e2e.Calling("b", s.git("?ref=v1.0.0"))
	s.Write("main.tf", old+callingApp("c", "1.1.0")+e2e.Calling("d", s.git("?ref=v1.1.0")))
	s.Script(0, "tfdeps mirror -modules $MIRROR")
	s.publish("1.2.0", output("not mirrored"))
	for _, index := range s.files("*/index.json") {
		s.Write(index, "\ufeff\r\n"+strings.ReplaceAll(s.Read(index), "\n", "\r\n\r\n"))
	}

	m := s.across()
	m.Write("main.tf", old)
	m.Write(".tfdeps.hcl", "policy {\n  modules {\n    require_pinned = true\n  }\n}\n")
	m.Script(0, "tfdeps mirror -verify $MIRROR && tfdeps lock -modules && cp -r . ../old")
	m.Script(0, "tfdeps upgrade -to=major && cat main.tf", `"1.1.0"`, "ref=v1.1.0")
	m.Script(0, "tfdeps diff -verify ../old .", "module a:", "module b:")
	m.Script(0, "tfdeps get && cat .terraform/modules/[ab]/main.tf", `"new"`, `"two"`)
	m.Script(0, "tfdeps mirror -prune $MIRROR", "2 modules")

	m.Write("main.tf", e2e.Calling("b", s.git("")))
	m.Script(2, "tfdeps diff ../old .", "modules.require_pinned")
	m.Script(1, "rm .tfdeps.hcl && tfdeps get", "lacks the default branch of")
}

func TestAKilledRunLeavesASoundMirror(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.repo.Git("archive", "-o", s.Home+"/net.zip", "main", "main.tf")
	var stalled atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stalled.CompareAndSwap(false, true) {
			<-r.Context().Done()
			return
		}
		http.ServeFile(w, r, s.Home+"/net.zip")
	}))
	defer server.Close()
	s.publish("1.0.0", e2e.Calling("net", server.URL+"/net.zip"))
	s.Write("main.tf", callingApp("app", "1.0.0"))

	p := s.Start(s.Command(e2e.Tfdeps(t), "mirror", "-modules", s.mirror))
	p.Reaches(stalled.Load)
	p.Signal(syscall.SIGKILL)
	p.Wait()
	s.Script(0, "tfdeps mirror -verify $MIRROR", "1 sound")
	s.Script(0, "tfdeps mirror -modules $MIRROR && tfdeps mirror -verify $MIRROR", "2 modules: 2 sound")
	m := s.across()
	m.Write("main.tf", s.Read("main.tf"))
	m.Script(0, "tfdeps get && cat .terraform/modules/app.net/main.tf", `"two"`)
}
