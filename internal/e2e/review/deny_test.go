package review

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func forModules(rules ...string) string {
	return "policy {\n  modules {\n    " + strings.Join(rules, "\n    ") + "\n  }\n}\n"
}

func (w *world) publishCalling(name, content string) (archiveURL string) {
	return w.Registry.MustPublishModule(registrytest.Module{
		Addr: string(w.Dialect.DefaultHost()) + "/" + name, Version: "1.0.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": content}},
	})
}

// refusesEverywhere expects each command that uses a provider or a module to fail for the policy.
func (w *world) refusesEverywhere(wants ...string) {
	w.Helper()
	for _, command := range []string{"init", "init -get=false", "-offline init", "lock", "mirror ../refused"} {
		w.Script(1, "tfdeps "+command, wants...)
	}
	w.Script(1, "tfdeps init -json", `"code": "policy"`)
}

func TestDeniedVersionIsNeitherChosenNorKept(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publish("acme/widget", "1.1.0")
		w.publish("acme/widget", "1.2.0")
		w.Script(0, "tfdeps init && tfdeps mirror ../m")
		w.Write(".tfdeps.hcl", `policy { deny = ["acme/widget@>= 1.2"] }`)
		w.refusesEverywhere("widget 1.2.0 by its rule deny")
		w.audit("", "policy_breach")
		w.Script(2, "tfdeps diff -verify /dev/null .", "[policy_breach]")
		w.Script(0, "tfdeps config", "acme/widget@>= 1.2.0")
		if stdout, stderr, status := w.Shell("tfdeps mirror -verify ../m"); status == 0 ||
			!strings.Contains(stdout+stderr, "rule deny") {
			w.Errorf("the mirror passes: %s%s", stdout, stderr)
		}

		w.Script(0, "tfdeps init -upgrade", "1.1.0 is used, because")
		w.audit("")
		if out := w.Script(0, "tfdeps outdated -json"); strings.Contains(out, "1.2.0") {
			w.Errorf("a denied version is proposed:\n%s", out)
		}
		w.Script(0, "tfdeps upgrade -to=major && grep 1.1.0 .terraform.lock.hcl")

		w.Write("main.tf", e2e.Requiring("acme/widget 1.2.0"))
		w.Script(1, "tfdeps init -upgrade -json", `"code": "policy"`)
		w.Write(".tfdeps.hcl", `policy { deny = ["acme/*"] }`)
		w.Registry.ResetRequests()
		w.refusesEverywhere("rule deny")
		w.noRequests()
	})
}

func TestModuleRulesReachEveryDepth(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publishCalling("evil/inner/any", "# inner")
		w.publishCalling("acme/net/any", "\n"+e2e.Calling("inner", "evil/inner/any"))
		w.Write("main.tf", "")
		w.Script(0, "cp -r . ../old")
		w.Write("main.tf", e2e.Calling("local", "./local"))
		w.Write("local/main.tf", "\n\n"+e2e.Calling("net", "acme/net/any"))
		w.Write(".tfdeps.hcl", forModules(`allow = ["acme/*"]`))
		chain := []string{"modules.allow", "module local calls ./local (main.tf:1)", "(local/main.tf:3)",
			"evil/inner/any (.terraform/modules/local.net/main.tf:2)"}
		w.Script(1, "tfdeps get", chain...)
		w.Script(2, "tfdeps diff -verify ../old .", chain...)
		w.Remove(".terraform")
		f := w.audit("", "policy_breach")[0]
		if f.Module != "local.net.inner" || f.File != "local/main.tf" || f.Line != 3 || !strings.Contains(f.Message, chain[3]) {
			w.Errorf("got %+v", f)
		}
		for _, request := range w.Registry.Requests() {
			if strings.Contains(request.Path, "evil") {
				w.Errorf("%s was requested", request.Path)
			}
		}

		// What is installed, locked and stored is judged too, and no policy loosens another.
		w.Write(".tfdeps.hcl", forModules(`allow = ["*"]`))
		w.Script(0, "tfdeps lock -modules && tfdeps init")
		w.Write("../ci.hcl", forModules(`deny = ["evil/*"]`))
		w.Export("TFDEPS_POLICY", w.Path("../ci.hcl"))
		w.refusesEverywhere("modules.deny", "ci.hcl:1")

		w.Write("main.tf", "")
		w.Write("tests/a.tftest.hcl", "run \"a\" {\n  module {\n    source = \"evil/inner/any\"\n  }\n}\n")
		w.Script(1, "tfdeps get", "modules.deny", "tests/a.tftest.hcl")
	})
}

func TestDenyFollowsRegistriesAndPointers(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	archive, _, _ := strings.Cut(w.publishCalling("acme/net/any", "# net"), "?")
	pointer := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("X-Terraform-Get", archive)
	}))
	defer pointer.Close()
	for _, source := range []string{pointer.URL + "/net", "acme/net/any"} {
		w.Write("main.tf", e2e.Calling("net", source))
		w.Write(".tfdeps.hcl", forModules(fmt.Sprintf("allow = [%q]", source), `deny = ["evil/*"]`))
		w.Script(0, "tfdeps lock -modules && tfdeps init")
		w.Registry.ResetRequests()
		w.Script(0, "tfdeps init")
		w.noRequests()
		w.Write(".tfdeps.hcl", forModules(fmt.Sprintf("deny = [%q]", archive)))
		w.refusesEverywhere("it leads to", "modules.deny")
	}
}

func TestRequireLock(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publishCalling("acme/net/any", "# net")
	w.Write(".tfdeps.hcl", forModules("require_lock = true"))
	w.Script(0, "tfdeps init")
	w.Write("net.tf", e2e.Calling("net", "acme/net/any"))
	w.refusesEverywhere("modules.require_lock", "tfdeps lock -modules")
	w.audit("", "policy_breach")
	w.Script(0, "tfdeps lock -modules && tfdeps init && cp -r . ../old")
	w.audit("")
	w.Remove(lockfile.ModulesName, ".terraform")
	w.Script(2, "tfdeps diff -verify ../old .", "modules.require_lock")
}

func TestRequirePinnedAsksTheRepository(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.publishCalling("acme/net/any", "# net")
	w.Write("net/main.tf", "# net")
	w.Git("init", "-q")
	w.Commit("first")
	w.Git("tag", "stable")
	w.Git("branch", "v1.0.0")
	w.Git("branch", "deadbeef")
	commit := strings.TrimSpace(w.Git("rev-parse", "HEAD"))
	w.Git("update-server-info")
	server := httptest.NewServer(http.FileServer(http.Dir(w.Path(".git"))))
	defer server.Close()
	w.Write(".tfdeps.hcl", forModules("require_pinned = true"))

	call := func(source string, more ...string) { w.Write("main.tf", e2e.Calling("net", source, more...)) }
	repository := "git::file://" + filepath.ToSlash(w.Path(".")) + "//net?ref="
	for ref, status := range map[string]int{
		"": 1, "v1.0.0": 1, "deadbeef": 1, "HEAD": 1, "stable": 0, "refs/tags/stable": 0, commit: 0, commit[:10]: 0,
	} {
		call(repository + ref)
		w.Script(status, "tfdeps get", strings.Repeat("modules.require_pinned", status))
	}
	call("acme/net/any", `version = "~> 1.0"`)
	w.Script(1, "tfdeps lock -modules", "modules.require_pinned")
	call("acme/net/any", `version = "1.0.0"`)
	w.Script(0, "tfdeps lock -modules")

	// A lock does not turn a branch into a tag, and nor does being offline.
	call("git::" + server.URL + "//net?ref=v1.0.0")
	w.Script(0, "mv .tfdeps.hcl off && tfdeps lock -modules && tfdeps init && mv off .tfdeps.hcl")
	w.Script(1, "tfdeps -offline init", "a tag or a branch")
	w.refusesEverywhere("modules.require_pinned")
	call("git::" + server.URL + "//net?ref=stable")
	w.Script(0, "tfdeps init")
	w.Script(0, "tfdeps -offline init")

	// A mirror knows which of its refs were tags, and where a registry led.
	archive, _, _ := strings.Cut(w.publishCalling("acme/dns/any", "# dns"), "?")
	w.Write("dns.tf", e2e.Calling("dns", "acme/dns/any", `version = "1.0.0"`))
	w.Remove(lockfile.ModulesName)
	w.Script(0, "tfdeps mirror -modules ../m")
	call("git::" + server.URL + "//net?ref=v1.0.0")
	w.Script(0, "mv .tfdeps.hcl off && tfdeps mirror -modules ../m && mv off .tfdeps.hcl")
	server.Close()
	w.Remove(".terraform")
	w.Registry.ResetRequests()
	w.Export("TFDEPS_MODULE_MIRROR", w.Path("../m"))
	w.Script(1, "tfdeps get", "modules.require_pinned")
	call("git::" + server.URL + "//net?ref=stable")
	w.Script(0, "tfdeps get && tfdeps mirror -verify ../m")
	for _, denied := range []string{archive, "git::" + server.URL} {
		w.Write(".tfdeps.hcl", forModules(fmt.Sprintf("deny = [%q]", denied)))
		w.Script(1, "tfdeps get", "modules.deny")
		w.Script(2, "tfdeps mirror -verify ../m", "modules.deny")
	}
	w.noRequests()
}

func TestDenySeesThroughLinksToFolders(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("../old/main.tf", "# old")
	w.Script(0, "ln -s old ../new")
	w.Write("main.tf", e2e.Calling("net", filepath.ToSlash(w.Path("../new"))))
	w.Write(".tfdeps.hcl", forModules("require_lock = true", "require_pinned = true", `deny = ["/elsewhere/*"]`))
	w.Script(0, "tfdeps get")
	w.Write(".tfdeps.hcl", forModules(fmt.Sprintf("deny = [%q]", filepath.ToSlash(fsx.Resolve(w.Path("../old"))))))
	w.Script(1, "tfdeps get", "it leads to", "modules.deny")
}

func TestMigrateRefusesADeniedVersion(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock")
	w.Write(".tfdeps.hcl", `policy { deny = ["registry.opentofu.org/acme/widget@1.0.0"] }`)
	w.Script(1, "tfdeps migrate -to=tofu", "widget 1.0.0 by its rule deny")
}

func TestBadModuleRulesAreErrors(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	for policy, want := range map[string]string{
		forModules(`allow = ["acme/*/aws"]`):        "only replace the last parts",
		forModules("require_locks = true"):          `did you mean "require_lock"`,
		"policy {\n  modules {}\n  modules {}\n}\n": "has a modules block already",
		`policy { deny = ["acme/old@soon"] }`:       "soon",
		`policy { deny = ["acme/old@"] }`:           "",
	} {
		w.Write(".tfdeps.hcl", policy)
		w.Script(1, "tfdeps init", ".tfdeps.hcl:", want)
	}
}

func TestPlainDiffReportsTheBreachesThatNeedNoRequest(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock && mkdir ../old && touch ../old/main.tf")
	w.Write("calls.tf", e2e.Calling("a", "acme/net/any", `version = "~> 1.0"`)+
		e2e.Calling("b", "git::https://example.com/b.git?ref=v1")+e2e.Calling("c", "git::https://example.com/c.git"))
	w.Registry.ResetRequests()
	for policy, breaches := range map[string]int{
		`policy { deny = ["acme/widget@1.0.0"] }`:            1,
		`policy { deny = ["acme/widget@2.0.0"] }`:            0,
		`policy { allow = ["acme/*"] }`:                      1,
		forModules(`allow = ["acme/*"]`):                     2,
		forModules(`deny = ["git::ssh://example.com/b"]`):    1,
		forModules(`deny = ["git::https://example.com/no"]`): 0,
		forModules("require_lock = true"):                    3,
		forModules("require_pinned = true"):                  2, // Only its repository knows what v1 is.
	} {
		untidy := "\ufeff\r\n" + strings.ReplaceAll(policy, "\n", "\r\n\r\n")
		upper := strings.NewReplacer("acme", "ACME", "example", "EXAMPLE").Replace(policy)
		for _, variant := range []string{policy, untidy, upper} {
			w.Write("../policy.hcl", variant)
			out := w.Script(min(2*breaches, 2), "tfdeps diff -policy=../policy.hcl ../old .")
			if strings.Count(out, "[policy_breach]") != breaches || strings.Contains(out, "Unchecked") {
				t.Errorf("want %d breaches of %q, got:\n%s", breaches, variant, out)
			}
		}
	}
	w.noRequests()

	w.Write(".tfdeps.hcl", forModules(`allow = []`))
	w.Script(0, "tfdeps diff . .", "No changes")
	w.Script(2, "tfdeps diff -markdown ../old .", "modules.allow")
}

func TestRequirePinnedForArchivesAndArtifacts(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	w.Script(0, "cp -r . ../old")
	w.Write(".tfdeps.hcl", forModules("require_pinned = true"))
	sum := strings.Repeat("ab", 32)
	for source, isPinned := range map[string]bool{
		"https://example.com/net.zip":                          false,
		"https://example.com/net-1.0.0.zip?version=1":          false,
		"https://example.com/net.zip?checksum=md5:" + sum[:32]: false,
		"https://example.com/net.zip?checksum=sha256:" + sum:   true,
		"https://example.com/net?checksum=sha256:" + sum:       false, // Only an archive can have one.
		"oci://example.com/acme/net":                           false,
		"oci://example.com/acme/net?tag=latest":                false,
		"oci://example.com/acme/net?tag=1.0.0":                 true,
		"oci://example.com/acme/net?digest=sha256:" + sum:      true,
	} {
		w.Write("net.tf", e2e.Calling("net", source))
		for _, command := range []string{"diff ../old .", "get"} {
			stdout, stderr, _ := w.Shell("tfdeps -dialect=tofu -offline " + command)
			if strings.Contains(stdout+stderr, "modules.require_pinned") == isPinned {
				t.Errorf("%s, with %s: %s%s", command, source, stdout, stderr)
			}
		}
	}
}

func TestAPatternIsNotMetByItsOwnFoldersRepository(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write(".tfdeps.hcl", forModules(`allow = ["git::https://example.com/platform/*"]`))
	w.Write("main.tf", e2e.Calling("net", "git::https://example.com/platform/.git"))
	w.Script(1, "tfdeps -offline get", "modules.allow")
}
