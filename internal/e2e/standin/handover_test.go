//go:build unix

package standin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// Policies, as the content of .tfdeps.hcl.
const (
	onlyHashicorp = `policy { allow = ["hashicorp/*"] }`
	allButExtra   = `policy { allow = ["hashicorp/*", "acme/*"] }`
)

func TestHandingOver(t *testing.T) {
	scripts{
		"-from-module": func(m *machine) {
			m.Remove("main.tf")
			m.Write("../template/main.tf", e2e.Requiring(widget))
			m.handsOver(0, "init -from-module=../template", "-from-module")
			contains(m.T, m.lock(), widget)
		},
		"the user's own TF_REATTACH_PROVIDERS": func(m *machine) {
			m.Export("TF_REATTACH_PROVIDERS", fmt.Sprintf(`{%q: {"Addr": {"Network": "unix"}}}`, m.world.addr(widget)))
			m.handsOver(0, "init", "TF_REATTACH_PROVIDERS")
			lacks(m.T, m.lock(), widget)
		},
		"mistakes, which the real tool reports in its own words": func(m *machine) {
			m.handsOver(1, "init -no-such-flag", "-no-such-flag")
			m.fails("-chdir=nowhere init", "nowhere")
			equal(m.T, "the folder was made", m.exists("nowhere"), false)
			m.Write(lockName, "{")
			m.handsOver(1, "init", lockName)
			m.Remove(lockName)
			m.need(widget + " 9.0.0")
			m.handsOver(1, "init", widget)
			m.Write("main.tf", "terraform {")
			m.handsOver(1, "init", "main.tf")
			m.handsOver(1, "providers lock", "main.tf")
		},
	}.run(t, current)
}

// fake returns a machine whose real terraform is a script. It gives its version, and otherwise notes its arguments in
// the file "calls" of the home folder and runs script.
func fake(t *testing.T, script string) *machine {
	t.Parallel()
	m := newWorld(t, terraform).standIn()
	m.Remove(m.home("real", "terraform"))
	m.program(m.home("real", "terraform"), `
[ "$1" = version ] && echo "Terraform v${FAKE_VERSION:-1.15.5}" && exit
echo "$*" >>~/calls
`+script)
	return m
}

// refuses runs a script that must fail without the real tool, and leave the lock as it was.
func (m *machine) refuses(script string, wants ...string) {
	m.Helper()
	m.Remove(m.home("calls"))
	before := m.lock()
	m.Script(1, script, wants...)
	if m.exists(m.home("calls")) {
		m.Errorf("%s ran the real tool with: %s", script, m.Read(m.home("calls")))
	}
	equal(m.T, "the lock", m.lock(), before)
}

func TestAnOldReleaseGetsTheWholeCommand(t *testing.T) {
	m := fake(t, "")
	m.Export("FAKE_VERSION", "1.4.0")
	m.handsOver(0, "init -input=false", "1.4.0 is older")
	equal(t, "the calls", m.Read(m.home("calls")), "init -input=false\n")
}

func TestAModuleSourceThatTfdepsLacksIsHandedOver(t *testing.T) {
	m := fake(t, "")
	m.Write("calls.tf", e2e.Calling("net", "svn::http://127.0.0.1:1/net"))
	m.handsOver(0, "init", "net")
	m.handsOver(0, "get", "net")
	equal(t, "the calls", m.Read(m.home("calls")), "init\nget\n")
}

func TestAHandOverQuotesNoValue(t *testing.T) {
	m := fake(t, "")
	for _, args := range []string{"-no-such-flag=secret", "-upgrade=secret", "-var secret", "secret", "---x=secret"} {
		lacks(t, m.tool(0, "init "+args, handOverNotice), "secret")
	}
}

func TestNoHandOverAfterTampering(t *testing.T) {
	for _, tamper := range []registrytest.Tamper{
		registrytest.SwappedArchive, registrytest.EditedSums, registrytest.WrongKey,
		registrytest.WrongChecksum, registrytest.OtherPlatform,
	} {
		t.Run(string(tamper), func(t *testing.T) {
			m := fake(t, "")
			m.Registry.MustPublish(registrytest.Release{Addr: widget, Version: "1.1.0", Tamper: tamper})
			m.refuses("terraform init", widget)
			m.refuses("terraform providers lock", widget)
			m.refuses("terraform providers mirror out", widget)
		})
	}
}

func TestNoHandOverWhenTheLockExcludesAPackage(t *testing.T) {
	m := fake(t, "")
	m.Script(0, "terraform init && rm -rf .terraform")
	m.Registry.MustPublish(registrytest.Release{Addr: widget, Version: "1.1.0", Build: "replaced"})
	m.Export("TFDEPS_CACHE_DIR", m.home("new store"))
	m.refuses("terraform init", widget)
	m.refuses("terraform init -lockfile=readonly", widget)
}

func TestNoHandOverWhenAModuleHasTheWrongChecksum(t *testing.T) {
	m := fake(t, "")
	url := m.Registry.MustPublishModule(registrytest.Module{
		Addr: "acme/net/any", Version: "1.0.0", Archive: registrytest.Archive{Files: map[string]string{"main.tf": ""}},
	})
	m.Write("calls.tf", e2e.Calling("net", fmt.Sprintf("%s?checksum=sha256:%064d", url, 0)))
	m.refuses("terraform init", "checksum")
	m.refuses("terraform get", "checksum")
}

func TestNoHandOverPastAPolicy(t *testing.T) {
	m := fake(t, "")
	m.Write(".tfdeps.hcl", onlyHashicorp)
	m.refuses("terraform init", widget)
	m.refuses(`terraform "" init`, widget)
	m.refuses("cd .. && terraform -chdir=work init", widget)
	m.refuses("terraform providers lock", widget)

	m.Write(".tfdeps.hcl", allButExtra)
	m.refuses("terraform init -from-module=../template", "would bypass the policy")
	m.refuses("terraform providers mirror -no-such-flag out", "would bypass the policy")
	m.refuses("TF_REATTACH_PROVIDERS={} terraform init", "would bypass the policy")
	m.refuses("FAKE_VERSION=1.4.0 terraform init", "would bypass the policy")

	m.Script(0, "mv .tfdeps.hcl ../ci.hcl")
	m.refuses("TFDEPS_POLICY=~/ci.hcl terraform init -no-such-flag", "would bypass the policy")
	m.refuses("tfdeps -policy=../ci.hcl terraform init -no-such-flag", "would bypass the policy")
	m.refuses("tfdeps -offline terraform init", "would bypass working offline")

	m.Write(".tfdeps.hcl", "policy {")
	m.refuses("terraform init", ".tfdeps.hcl")
}

func TestNoHandOverPastAModuleLock(t *testing.T) {
	m := fake(t, "")
	module := registrytest.Module{
		Addr: "acme/net/any", Version: "1.0.0", Archive: registrytest.Archive{Files: map[string]string{"main.tf": ""}},
	}
	m.Registry.MustPublishModule(module)
	m.Write("calls.tf", e2e.Calling("net", module.Addr))
	m.Script(0, "tfdeps lock -modules && rm -rf .terraform")
	m.refuses("terraform init -no-such-flag", "would bypass the module lock")
	m.refuses("terraform get -no-such-flag", "would bypass the module lock")

	module.Archive.Files["main.tf"] = "# replaced"
	m.Registry.MustPublishModule(module)
	m.Export("TFDEPS_CACHE_DIR", m.home("new store"))
	m.refuses("terraform init", "net")
	m.refuses("terraform get", "net")
}

func TestAPolicyCoversWhatOnlyTheRemoteStateNeeds(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		m := w.standIn()
		server := m.httpBackend("")
		m.Write(".tfdeps.hcl", allButExtra)
		m.ok("init")
		before := m.history[0]

		server.set(m.stateOf(extra))
		m.fails("init", "the state needs "+w.addr(extra))
		equal(t, "the lock", m.lock(), before.Lock)
		equal(t, "the providers", m.installed(), before.Installed)

		m.Write(".tfdeps.hcl", `policy { allow = ["*/*"] }`)
		m.okAsking("init")
		contains(t, m.lock(), extra)
	})
}

func TestDeclaredPlatformsCoverWhatOnlyTheRemoteStateNeeds(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		published := w.registry.MustPublish(registrytest.Release{Addr: w.addr(extra), Version: "1.2.0"})
		m := w.standIn()
		m.httpBackend(m.stateOf(extra))
		m.Write(".tfdeps.hcl", `platforms = ["windows_amd64"]`)
		m.okAsking("init")
		contains(t, m.lock(), string(published.Packages["windows_amd64"].H1))
	})
}

// The lock still has a provider that the configuration has dropped. Only the backend step can tell whether it is needed.
func TestADroppedProvider(t *testing.T) {
	dropped := func(w *world) (*machine, *stateServer) {
		m := w.standIn()
		server := m.httpBackend("")
		m.need(widget, extra)
		m.ok("init")
		m.need(widget)
		m.Remove(".terraform")
		m.Export("TFDEPS_CACHE_DIR", m.home("new store"))
		return m, server
	}
	t.Parallel()
	t.Run("that the policy now refuses", func(t *testing.T) {
		with(t, current, func(t *testing.T, w *world) {
			m, server := dropped(w)
			m.Write(".tfdeps.hcl", allButExtra)
			server.set(m.stateOf(extra))
			m.fails("init", "refuses "+w.addr(extra))
			lacks(t, strings.Join(m.installed(), " "), extra)
			server.set("")
			m.ok("init")
			lacks(t, m.lock(), extra)
		})
	})
	t.Run("that its registry has withdrawn", func(t *testing.T) {
		with(t, current, func(t *testing.T, w *world) {
			m, _ := dropped(w)
			m.Write(".tfdeps.hcl", `policy { allow = ["*/*"] }`)
			w.registry.Inject(registrytest.Fault{Path: extra, Status: http.StatusNotFound})
			m.ok("init")
			lacks(t, m.lock(), extra)
		})
	})
	t.Run("that has been replaced", func(t *testing.T) {
		with(t, current, func(t *testing.T, w *world) {
			m, _ := dropped(w)
			w.registry.MustPublish(registrytest.Release{Addr: w.addr(extra), Version: "1.1.0", Build: "replaced"})
			m.fails("init", extra)
			equal(t, "the backend was set up", m.exists(".terraform/terraform.tfstate"), false)
		})
	})
}

func TestOddCommandLines(t *testing.T) {
	scripts{
		"the end of the flags": func(m *machine) { m.handsOver(0, "init --", "does not do --") },
		"-no-color last": func(m *machine) {
			m.ok("providers mirror out -no-color")
			m.ok("providers lock " + m.world.addr(widget) + " -no-color")
		},
		"a command from a variable": func(m *machine) {
			m.Export("TF_CLI_ARGS", "init")
			m.handsOver(0, "-input=false", "TF_CLI_ARGS")
			contains(m.T, m.lock(), widget)
		},
	}.run(t, current)
}

func TestNoOddCommandLineGetsPastAPolicy(t *testing.T) {
	m := fake(t, "")
	m.Write(".tfdeps.hcl", onlyHashicorp)
	m.refuses("TF_CLI_ARGS=init terraform", "would bypass the policy")
	m.refuses("TF_CLI_ARGS=init terraform -chdir=. -upgrade", "would bypass the policy")
	m.refuses("TF_CLI_ARGS=lock terraform providers", "would bypass the policy")
	m.refuses("TF_CLI_ARGS_providers=mirror terraform providers out", "would bypass the policy")
	m.refuses("terraform providers mirror -- -h", widget)
	m.Script(0, "TF_CLI_ARGS=init terraform plan")
}

func TestAFailedHandOverAmongManyRootsSaysWhy(t *testing.T) {
	m := fake(t, "exit 1")
	m.Script(1, "tfdeps -recursive terraform init -no-such-flag", handOverNotice, "-no-such-flag")
}

func TestAnotherProgramsFailureIsReported(t *testing.T) {
	m := fake(t, "")
	m.program(m.home(".terraform.d", "plugins", "terraform-credentials-vault"), "echo sealed >&2; exit 3")
	m.Write("helper.tfrc", `credentials_helper "vault" {}`)
	m.refuses("TF_CLI_CONFIG_FILE=helper.tfrc terraform providers lock -net-mirror=https://127.0.0.1:1/", "sealed")
}

func TestTheRealToolReadsTheSameRelativeConfiguration(t *testing.T) {
	m := fake(t, `cat "$TF_CLI_CONFIG_FILE"`)
	m.Write("my.tfrc", "# mine")
	m.Write("a b/main.tf", "")
	m.Export("TF_CLI_CONFIG_FILE", "my.tfrc")
	for _, args := range []string{"-chdir='a b' terraform init", "-chdir='a b' terraform plan", "'a b' terraform init"} {
		m.Script(0, "tfdeps "+args, "# mine")
	}
}
