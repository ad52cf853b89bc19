package upgrade

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const lock = ".terraform.lock.hcl"

func TestDryRunPrintsAPatch(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", "\ufeff"+strings.ReplaceAll(e2e.Requiring(widget+" ~> 1.0", gadget+" 1.0.0"), "\n", "\r\n"))
	m.Script(0, "tfdeps lock -platform=darwin_arm64")
	m.Write("../patch", unchangedBy(m, 0, "tfdeps upgrade -dry-run -to=major acme/widget", "1.2.0 → 2.1.0 (major)"))
	m.Git("apply", "../patch")
	has(m, "main.tf", "\"~> 2.1\" }\r\n", `"1.0.0"`)
	unchangedBy(m, 0, "tfdeps upgrade -to=major acme/widget && tfdeps lock -check -platform=darwin_arm64")
	unchangedBy(m, 1, "tfdeps upgrade acme/wodget", "check its spelling")
	unchangedBy(m, 1, "tfdeps upgrade acme/widget@9.0.0", "the newest on offer")
	m.Script(0, "tfdeps upgrade acme/widget@3.0.0-rc1 acme/gadget@v2.0.0 && tfdeps upgrade acme/gadget@1.0.1", "downgrade")
	has(m, "main.tf", `"3.0.0-rc1"`, `"1.0.1"`)
}

func TestBlockerIsNamedWithItsRemedy(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Requiring(widget+" ~> 1.0")+e2e.Calling("net", "acme/net/any", `version = "~> 3.0.0"`))
	m.Script(0, "tfdeps lock")
	const remedy = "tfdeps upgrade acme/net/any@4.2.0 acme/widget@2.1.0"
	const blocker = "acme/net/any 3.0.1 needs acme/widget < 2.0.0; its 4.2.0 allows 2.1.0"
	unchangedBy(m, 1, "tfdeps upgrade acme/widget@2.1.0", blocker, remedy)
	unchangedBy(m, 0, "tfdeps upgrade -to=major acme/widget", blocker, remedy)
	m.Script(0, remedy)
	has(m, "main.tf", `"~> 2.1"`, `"~> 4.2.0"`)
	has(m, lock, `"2.1.0"`)
}

func TestRegistryHintsSaveDownloads(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Calling("net", net, `version = "3.0.0"`))
	m.Script(0, "tfdeps lock")
	var listed []string
	for version, needs := range map[string]string{
		"3.0.0": "< 2.0", "3.0.1": "< 2.0", "3.1.0": "< 2.0", "4.0.0": "< 2.0", "4.2.0": "< 3.0", "4.3.0": ">= 2.0",
	} {
		const entry = `{"version":%q,"root":{"providers":[{"name":"widget","source":"acme/widget","version":%q}]}}`
		listed = append(listed, fmt.Sprintf(entry, version, needs))
	}
	m.Registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/any/versions"):
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"modules":[{"versions":[%s]}]}`, strings.Join(listed, ","))
			case strings.Contains(r.URL.Path, "/4.0.0/"), strings.Contains(r.URL.Path, "/4.3.0/"):
				t.Errorf("%s was not needed", r.URL.Path)
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	unchangedBy(m, 1, "tfdeps upgrade acme/widget@2.1.0", "its 4.2.0 allows 2.1.0")
}

func TestModuleTakesItsProviderAlong(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Requiring(widget+" ~> 1.0")+e2e.Calling("net", net, `version = "4.0.0"`))
	m.Script(0, "tfdeps lock -modules")
	m.Script(0, "tfdeps upgrade -to=minor", "4.0.0 → 4.2.0", "held back from 4.3.0: it needs acme/widget >= 2.0.0")
	m.Script(0, "tfdeps upgrade acme/net/any@4.3.0 && tfdeps init -lockfile=readonly", "acme/widget 1.2.0 → 2.1.0")
	has(m, ".terraform.modules.lock.hcl", `"4.3.0"`)
}

func TestSharedModules(t *testing.T) {
	m := newMachine(t)
	m.Write("shared/main.tf", e2e.Requiring(widget+" ~> 1.0"))
	m.Write("a/main.tf", e2e.Calling("s", "../shared"))
	m.Write("b/main.tf", e2e.Calling("s", "../shared")+e2e.Calling("net", net, `version = "3.0.0"`))
	m.Script(0, "tfdeps lock -recursive")
	unchangedBy(m, 1, "cd a && tfdeps upgrade -to=major", "would break ../b")
	unchangedBy(m, 1, "tfdeps upgrade -recursive -exclude=b acme/widget@2.0.0", "would break b")
	unchangedBy(m, 0, "tfdeps upgrade -recursive -to=major acme/widget", "shared/main.tf:3 also serves b")
	m.Script(0, "tfdeps upgrade -recursive -to=major -markdown", "`1.2.0` → `2.1.0` (major) in `a`, `b`")
}

func TestFormsOfFiles(t *testing.T) {
	m := newMachine(t)
	m.Dialect = "tofu"
	m.Registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/hashicorp/old", Version: "1.0.0"})
	m.Registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/hashicorp/old", Version: "2.0.0"})
	m.Write("common.txt", "terraform {\n  required_providers {\n    old = <<-E\n      ~> 1.0\n    E\n  }\n}\n")
	m.Write("r/main.tf", e2e.Calling("hidden", net, `version = "3.0.0"`))
	m.Write("r/main.tofu", e2e.Calling("net", net, `version = "3.0.0"`)+e2e.Calling("computed", net, `version = local.v`)+
		`locals { v = "4.2.0" }`+"\n")
	m.Write("r/override.tofu.json", `{"module": {"net": {"version": "3.1.0"}}}`)
	m.Write("r/tests/x.tftest.hcl", "provider \"old\" {\n  version = \"1.0.0\"\n}\nrun \"r\" {\n  module {\n"+
		"    source = \""+net+"\"\n    version = \"~> 3.0\"\n  }\n}\n")
	m.Must(os.Symlink("../common.txt", m.Path("r/linked.tf")))
	m.Script(0, "cd r && tfdeps lock && tfdeps upgrade -to=major && test -L linked.tf",
		"main.tofu:7 (4.2.0) comes from an expression")
	has(m, "common.txt", "      ~> 2.0\n    E\n")
	has(m, "r/main.tofu", `"3.0.0"`)
	has(m, "r/override.tofu.json", `"4.3.0"`)
	has(m, "r/tests/x.tftest.hcl", `"2.0.0"`, `"~> 4.3"`)
}

func TestGitModules(t *testing.T) {
	m := newMachine(t)
	remote := *m
	remote.Dir = m.Home + "/mods"
	commits := map[string]string{}
	for _, tag := range []string{"net/v1.0.0", "net/v1.2.0", "db/v1.9.0", "net/v1.3.0-rc1"} {
		remote.Write("main.tf", "# "+tag+"\n")
		remote.Commit(tag)
		remote.Git("tag", "-a", "-m", tag, tag)
		commits[tag] = strings.TrimSpace(remote.Git("rev-parse", "HEAD"))
	}
	source := "git::file://" + remote.Dir
	config := func(tag string) string {
		return e2e.Calling("tag", source+"?ref="+tag+"&depth=1") + e2e.Calling("branch", source+"?ref=main") +
			fmt.Sprintf("module \"pin\" {\n  source = \"%s?ref=%s\" # %s, reviewed\n}\n",
				source, commits[tag], tag[len("net/"):])
	}
	m.Write("main.tf", config("net/v1.0.0"))
	m.Script(0, "tfdeps lock -modules")
	unchangedBy(m, 0, "tfdeps upgrade")
	remote.Write("main.tf", "# later\n")
	remote.Commit("later")
	m.Script(0, "tfdeps upgrade -to=minor "+source+" && tfdeps init -lockfile=readonly", "1.0.0 → 1.2.0", "(commit)")
	has(m, "main.tf", config("net/v1.2.0"))
	has(m, ".terraform.modules.lock.hcl", commits["net/v1.2.0"])
	unchangedBy(m, 0, "tfdeps upgrade -to=major")
}

func TestPartialRootKeepsWhatOnlyItsLockKnows(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Requiring(widget+" 1.0.0", gadget+" < 2.0"))
	m.Script(0, "tfdeps lock")
	m.Write("main.tf", e2e.Requiring(widget+" 1.0.0"))
	m.Write("terragrunt.hcl", "")
	m.Script(0, "tfdeps upgrade -to=major", "acme/widget 1.0.0 → 2.1.0", "configuration that tfdeps does not read")
	has(m, lock, `constraints = "2.1.0"`, `constraints = "< 2.0.0"`)
}

func TestSignerChangeAndFailure(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Requiring(widget+" 1.0.0", gadget+" 1.0.0"))
	m.Script(0, "tfdeps lock")
	other := registrytest.Start(t, registrytest.Options{})
	m.Registry.MustPublish(registrytest.Release{Addr: widget, Version: "2.2.0", Key: other.Key()})
	unchangedBy(m, 0, "tfdeps upgrade -to=major -markdown -dry-run", "Check the signer", other.Key().ID())
	m.Registry.MustPublish(registrytest.Release{Addr: gadget, Version: "2.2.0", Platforms: []string{"plan9_arm"}})
	unchangedBy(m, 1, "tfdeps upgrade -to=major", "acme/gadget")
}

func TestModuleWaitsForARootThatSharesAConstraint(t *testing.T) {
	m := newMachine(t)
	m.Write("shared/main.tf", e2e.Requiring(widget+" ~> 1.0"))
	m.Write("a/main.tf", e2e.Calling("s", "../shared")+e2e.Calling("net", net, `version = "~> 3.0"`))
	m.Write("b/main.tf", e2e.Calling("s", "../shared")+
		e2e.Calling("net", net, `version = "< 4, != 4.1.0, != 4.2.0, != 4.3.0"`))
	m.Script(0, "tfdeps lock -recursive")
	m.Script(0, "tfdeps upgrade -recursive -to=major", "held back from 4.3.0 in a", "!= 4.3.0", "names 4.2.0 exactly")
	has(m, "shared/main.tf", "~> 1.0")
	unchangedBy(m, 0, "tfdeps upgrade -recursive -to=major && tfdeps init -recursive -lockfile=readonly")
}

func TestInterruptChangesNothing(t *testing.T) {
	m := newMachine(t)
	m.Write("main.tf", e2e.Requiring(widget+" 1.0.0", gadget+" 1.0.0"))
	m.Script(0, "tfdeps lock")
	m.Registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(r.URL.Path, "widget_2.1.0") || !strings.HasSuffix(r.URL.Path, ".zip") {
				next.ServeHTTP(w, r)
				return
			}
			m.Shell("kill -INT $(cat ../pid)")
			<-r.Context().Done()
		})
	})
	unchangedBy(m, 1, "echo $$ >../pid && exec tfdeps upgrade -to=major", "nterrupted")
}
