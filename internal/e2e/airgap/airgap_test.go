//go:build unix

package airgap

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// The estate is a registry module that calls a git module that needs a provider.
func TestAnEstateCrossesTheGap(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		s := newSite(t, dialect)
		tool := s.Tool()
		s.Registry.MustPublish(e2e.RealRelease(t, dialect.DefaultHost(), "null"))
		s.repo.Write("main.tf", e2e.Requiring("hashicorp/null")+`resource "null_resource" "thing" {}`)
		s.repo.Commit("Need a provider")
		s.repo.Git("tag", "v2.0.0")
		s.publish("1.2.0", e2e.Calling("net", s.git("?ref=v2.0.0")))
		s.Write("main.tf", callingApp("app", "~> 1.0"))
		s.Script(0, "tfdeps lock -modules && tfdeps mirror -modules $MIRROR", "1 package and 2 modules")

		m := s.across()
		s.Registry.Close()
		s.gitServer.Close()
		carried := m.Home + "/carried"
		s.Must(os.Rename(s.mirror, carried))
		m.Export("TFDEPS_MODULE_MIRROR", carried)
		m.Export("TFDEPS_"+strings.ToUpper(dialect.String()), tool)
		m.Configure(fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", carried))
		checkout := []string{"main.tf", ".terraform.lock.hcl", moduleLock}
		for _, name := range checkout {
			m.Write(name, s.Read(name))
		}
		m.Script(0, "tfdeps mirror -verify ~/carried", "2 modules: 2 sound", "0 findings")
		m.Script(0, fmt.Sprintf("tfdeps %s init && %q plan -no-color", dialect, tool),
			"module.app.module.net.null_resource.thing will be created")
		for _, name := range checkout {
			if m.Read(name) != s.Read(name) {
				t.Errorf("%s was changed", name)
			}
		}
		if records := m.Read(".terraform/modules/modules.json"); strings.Contains(records, "carried") {
			t.Errorf("modules.json names the mirror: %s", records)
		}

		// The real tool reads the providers in the same folder by itself.
		m.Script(0, fmt.Sprintf("rm -r .terraform/providers && %q init", tool), "Installed hashicorp/null")
		m.Script(0, fmt.Sprintf("rm -r .terraform/providers && %q init -plugin-dir=$HOME/carried", tool), "Installed")

		// What the mirror lacks is not left to the real tool to fetch.
		m.Remove(moduleLock)
		m.Write("more.tf", e2e.Calling("more", "acme/other/any"))
		m.Script(1, fmt.Sprintf("tfdeps %s init", dialect), "acme/other/any", "would bypass the module mirror")
	})
}

// callsOfEveryKind returns a configuration with each kind of source, and secrets in two of the addresses.
func (s *site) callsOfEveryKind() string {
	archive := s.publish("1.0.0", output("app"))
	s.Registry.MustPublishModule(registrytest.Module{
		Addr: "acme/picked/any", Version: "1.0.0", Location: s.git("//sub?ref=v1.0.0"),
	})
	pointer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Terraform-Get", s.git("//sub?ref=main"))
	}))
	s.Cleanup(pointer.Close)
	s.repo.Git("archive", "-o", s.Home+"/net.tar.gz", "main", "main.tf")
	var calls strings.Builder
	for i, source := range []string{
		"acme/app/any", "acme/picked/any", archive + "?token=hunter2hunter2", pointer.URL + "/net",
		s.git(""), s.git("?ref=main"), s.git("//sub?ref=v1.0.0&depth=1"),
		s.git("?ref=" + s.commitOf("v1.0.0")), s.git("?ref=" + s.commitOf("main")[:9]),
		strings.Replace(s.git("?ref=v1.0.0"), "://", "://me:hunter2hunter2@", 1),
		"git::file://" + s.repo.Dir, "file://" + s.Home + "/net.tar.gz",
	} {
		calls.WriteString(e2e.Calling(fmt.Sprint("m", i), source))
	}
	return calls.String()
}

func TestEverySourceInstallsAsFromItsOrigin(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.Write("main.tf", s.callsOfEveryKind())
	s.Script(0, "tfdeps get && tfdeps mirror -modules $MIRROR && tfdeps lock -modules")
	for name, content := range describe(t, s.mirror) {
		if strings.Contains(name+content, "hunter2") {
			t.Errorf("%s has a secret", name)
		}
	}
	s.Remove(s.repo.Dir, s.Home+"/net.tar.gz")

	m := s.across()
	m.Write("main.tf", s.Read("main.tf"))
	m.Script(0, "tfdeps get -offline && tfdeps lock -modules")
	if diff := cmp.Diff(s.Read(moduleLock), m.Read(moduleLock)); diff != "" {
		t.Errorf("the module lock differs:\n%s", diff)
	}
	want, got := describe(t, s.Path(".terraform/modules")), describe(t, m.Path(".terraform/modules"))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the installed modules differ:\n%s", diff)
	}
	m.Script(0, "rm -r .terraform && tfdeps get && tfdeps mirror -verify $MIRROR && tfdeps audit")
}

func TestASecondRunDownloadsAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.publish("1.0.0", e2e.Calling("net", s.git("?ref=v1.0.0")))
	s.Write("a/main.tf", callingApp("app", "1.0.0")+e2e.Calling("net", s.git("")))
	s.Write("b/main.tf", s.Read("a/main.tf")+e2e.Calling("short", s.git("?ref="+s.commitOf("main")[:9])))
	s.Script(0, "tfdeps lock -modules a")
	// Three processes write at once.
	s.Script(0, `for root in a b b; do tfdeps mirror -modules $MIRROR $root & ids="$ids $!"; done
		for id in $ids; do wait $id || exit 1; done`)
	before := stamps(t, s.mirror)
	s.forgetRequests()
	out := s.Script(0, "TFDEPS_CACHE_DIR=~/empty tfdeps mirror -modules -recursive $MIRROR", "4 modules")
	downloads := len(s.Registry.Requests().Only(registrytest.KindArchive)) + int(s.gitFetches.Load())
	if diff := cmp.Diff(before, stamps(t, s.mirror)); diff != "" || downloads > 0 || strings.Contains(out, "added") {
		t.Errorf("%d downloads, with the output %s and the changes %s", downloads, out, diff)
	}
}

func TestAnUnseenRootFindsItsModules(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Tofu)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		s.publish(version, output(version))
	}
	s.repo.Git("tag", "v1.1.0")
	s.Write("main.tf", callingApp("a", "1.0.0")+callingApp("b", "1.1.0")+e2e.Calling("c", s.git("?ref=v1.0.0"))+
		e2e.Calling("d", s.git("?ref=v1.1.0"))+e2e.Calling("e", s.git("?ref=main")))
	s.Script(0, "tfdeps mirror -modules $MIRROR")

	m := s.across()
	respelled := strings.Replace(s.git("//sub?depth=1&ref=v1.0.0"), ".git", "", 1)
	m.Write("main.tf", e2e.Calling("x", "registry.opentofu.org/ACME/app/any")+e2e.Calling("y", respelled)+
		e2e.Calling("z", s.git("?ref="+s.commitOf("v1.0.0")[:8])))
	m.Script(0, "tfdeps get && cd .terraform/modules && cat x/main.tf y/sub/main.tf z/main.tf",
		`"1.1.0"`, `"sub"`, `"one"`)
	m.Script(0, "tfdeps outdated", "v1.1.0")

	m.Write("main.tf", callingApp("x", ">= 2"))
	m.Script(1, "tfdeps get", `has only "1.0.0", "1.1.0"`, "tfdeps -dialect=tofu mirror -modules")
	m.Write("main.tf", e2e.Calling("x", s.git("?ref=v3")))
	m.Script(1, "tfdeps get", "/net v3", "mirror -modules")
	m.Script(1, "TFDEPS_MODULE_MIRROR=~/nowhere tfdeps get", "cannot read the module mirror")
	m.Script(1, "TFDEPS_MODULE_MIRROR=http://127.0.0.1:1/ tfdeps get", "https://")
}

func TestPoliciesHoldAcrossTheGap(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.Registry.MustPublishModule(registrytest.Module{Addr: "acme/app/any", Version: "1.0.0", Location: s.git("")})
	tagged, branch := e2e.Calling("a", s.git("?ref=v1.0.0")), e2e.Calling("b", s.git("?ref=main"))
	s.Write("main.tf", tagged+branch+callingApp("c", "1.0.0"))
	s.Script(0, "tfdeps mirror -modules $MIRROR")

	m := s.across()
	m.Write(".tfdeps.hcl", "policy {\n  modules {\n    require_pinned = true\n  }\n}\n")
	m.Write("main.tf", tagged+e2e.Calling("short", s.git("?ref="+s.commitOf("main")[:8])))
	m.Script(0, "tfdeps get")
	m.Write("main.tf", branch)
	m.Script(1, "tfdeps get", "is a branch")
	m.Write("main.tf", callingApp("c", "1.0.0"))
	m.Write(".tfdeps.hcl", fmt.Sprintf("policy {\n  modules {\n    deny = [%q]\n  }\n}\n", s.git("")))
	m.Script(1, "tfdeps get", "it leads to")
	m.Write(".tfdeps.hcl", "policy {\n  min_age = \"7d\"\n}\n")
	m.Script(1, "tfdeps get", "a module mirror has no dates")
}

func TestAMovedTag(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	call := e2e.Calling("net", s.git("?ref=v1.0.0"))
	s.Write("locked/main.tf", call)
	s.Write("free/main.tf", call)
	s.Script(0, "tfdeps lock -modules locked")
	s.repo.Git("tag", "-f", "v1.0.0")
	s.Script(0, "tfdeps mirror -modules $MIRROR free")
	s.Script(1, "cd locked && TFDEPS_MODULE_MIRROR=$MIRROR tfdeps get", "at the locked commit")
	s.Script(0, "tfdeps mirror -modules $MIRROR locked")

	m := s.across()
	m.Dir = s.Dir
	const show = " && tfdeps get && cat .terraform/modules/net/main.tf"
	m.Script(0, "cd locked"+show, `"one"`)
	m.Script(0, "cd free"+show, `"two"`)
	m.Script(0, "tfdeps mirror -prune -recursive $MIRROR", "Removed 0 releases, ")
}

func TestAStaticServerWithAToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.publish("1.0.0", output("mirrored"))
	s.Write("main.tf", callingApp("app", ">= 1"))
	s.Script(0, "tfdeps mirror -modules $MIRROR")
	files := http.StripPrefix("/deps", http.FileServer(http.Dir(s.mirror)))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" || strings.HasSuffix(r.URL.Path, "/") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()

	m := e2e.NewMachine(t, e2e.Options{Registry: s.Registry})
	m.Export("TFDEPS_MODULE_MIRROR", server.URL+"/deps")
	m.Write("main.tf", s.Read("main.tf"))
	m.Script(1, "tfdeps get", "module mirror", "401")
	m.Configure(fmt.Sprintf("credentials %q {\n  token = \"sesame\"\n}\n", server.Listener.Addr()))
	m.Script(0, "tfdeps lock -modules && tfdeps get -offline && cat .terraform/modules/app/main.tf", "mirrored")

	// What the mirror sent is in the store, and does not answer for the origin.
	s.publish("1.0.0", output("replaced"))
	m.Unset("TFDEPS_MODULE_MIRROR")
	m.Script(1, "rm -r .terraform && tfdeps get", "checksum mismatch")
}

func TestDamageIsFoundAndMended(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.publish("1.0.0", output("good"))
	s.Write("main.tf", callingApp("app", "1.0.0"))
	s.Script(0, "tfdeps lock -modules && tfdeps mirror -modules $MIRROR")
	zip, index := s.files("*/*.zip")[0], s.files("*/index.json")[0]
	for code, damage := range map[string]func(){
		"archive_changed": func() { s.Write(zip, strings.Replace(s.Read(zip), "good", "evil", 1)) },
		"missing_file":    func() { s.Remove(zip) },
		"index_mismatch":  func() { s.Write(index, strings.Replace(s.Read(index), `"h1:`, `"h1:x`, 1)) },
		"unreadable":      func() { s.Write(index, "{") },
	} {
		damage()
		s.Script(2, "tfdeps mirror -verify $MIRROR", code)
		s.Script(1, "TFDEPS_MODULE_MIRROR=$MIRROR tfdeps get", "copy the mirror again")
		s.Script(0, "tfdeps mirror -modules $MIRROR && tfdeps mirror -verify $MIRROR", "added")
	}

	// A mirror that agrees with itself is still held to the lock, and what the lock refuses is not mirrored.
	s.publish("1.0.0", output("evil"))
	s.Export("TFDEPS_CACHE_DIR", s.Home+"/empty")
	s.Script(1, "tfdeps mirror -modules ~/other", "checksum mismatch")
	s.Script(0, "test ! -e ~/other/modules_v1 && tfdeps mirror -modules -lock-file=false ~/other")
	s.Script(1, "TFDEPS_MODULE_MIRROR=~/other tfdeps get", "checksum mismatch")
}

func TestPrune(t *testing.T) {
	t.Parallel()
	s := newSite(t, provider.Terraform)
	s.Registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
	s.publish("1.0.0", e2e.Calling("net", s.git("?ref=main")))
	s.publish("2.0.0", e2e.Calling("net", s.git("?ref=v1.0.0")))
	s.Write("old/main.tf", callingApp("app", "1.0.0")+e2e.Requiring("acme/widget"))
	s.Write("new/main.tf", callingApp("app", ">= 1"))
	s.Script(0, "tfdeps lock -modules old && tfdeps mirror -modules -recursive $MIRROR")
	foreign := filepath.Join(filepath.Dir(s.files("*/index.json")[0]), "notes.zip")
	s.Write(foreign, "Someone's own")

	m := s.across()
	m.Dir = s.Dir
	before := describe(t, s.mirror)
	m.Write("unknown/main.tf", e2e.Calling("x", "acme/unknown/any"))
	m.Script(1, "tfdeps mirror -prune $MIRROR new unknown", "no module was pruned", "acme/unknown/any")
	m.Script(0, "tfdeps mirror -prune -dry-run $MIRROR new", "Would remove 0 releases and 2 modules")
	m.Write("lockonly/"+moduleLock, m.Read("old/"+moduleLock))
	m.Script(0, "tfdeps mirror -prune $MIRROR new lockonly", "Removed 0 releases, ")
	m.Write("bare/main.tf", "")
	m.Script(1, "tfdeps mirror -prune $MIRROR bare", "refusing to prune")
	if diff := cmp.Diff(before, describe(t, s.mirror)); diff != "" {
		t.Errorf("the mirror was changed:\n%s", diff)
	}

	m.Script(0, "tfdeps mirror -prune $MIRROR new", "acme/app/any 1.0.0", "/net main", "no provider was pruned")
	m.Script(0, "tfdeps mirror -verify $MIRROR && cd new && tfdeps get", "2 modules: 2 sound", "acme/widget")
	if zips := s.files("*/*.zip"); len(zips) != 3 || m.Read(foreign) == "" {
		t.Errorf("these zips are left: %v", zips)
	}
}
