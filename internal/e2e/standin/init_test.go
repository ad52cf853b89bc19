//go:build unix

package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// useRealProviders makes the root module one that can be applied.
func (m *machine) useRealProviders() {
	m.Write("main.tf", e2e.Requiring("hashicorp/random ~> 3.6")+e2e.Calling("child", "./child")+
		`resource "random_pet" "a" {}`)
	m.Write("child/main.tf", `resource "null_resource" "b" {}`)
}

func (w *world) publishReal() {
	w.registry.MustPublish(e2e.RealRelease(w.t, w.dialect.DefaultHost(), "random"))
	w.registry.MustPublish(e2e.RealRelease(w.t, w.dialect.DefaultHost(), "null"))
}

func TestFromCheckoutToPlan(t *testing.T) {
	with(t, all, func(t *testing.T, w *world) {
		w.publishReal()
		w.alike(func(m *machine) {
			m.useRealProviders()
			server := m.httpBackend("")
			m.ok("init")
			if !m.standsIn {
				// This shows that the other tests would notice a request by the real tool.
				contains(t, strings.Join(m.askedByRealTool(), " "), "hashicorp/random")
				return
			}
			m.tool(0, "apply -auto-approve -no-color", "2 added")
			contains(t, server.get(), "random_pet")

			// In a new checkout, only the remote state needs the null provider.
			m.Remove(".terraform", lockName)
			m.Write("child/main.tf", "")
			m.tool(0, "init")
			m.tool(2, "plan -detailed-exitcode -no-color", "1 to destroy")
		})
	})
}

func TestBasicAndReadOnly(t *testing.T) {
	scripts{
		"no backend, twice, and read-only": func(m *machine) {
			m.ok("init")
			m.ok("init")
			m.Remove(".terraform")
			m.ok("init -lockfile=readonly")
			m.need(widget, gadget, extra)
			m.fails("init -lockfile=readonly")
		},
		"an upgrade": func(m *machine) {
			m.httpBackend("")
			m.need(widget+" 1.0.0", gadget+" 1.0.0")
			m.ok("init")
			m.need(widget+" ~> 1.0", gadget)
			m.ok("init")
			m.ok("init -upgrade")
		},
	}.run(t, all)
}

func TestState(t *testing.T) {
	scripts{
		"needs an unlocked provider": func(m *machine) {
			server := m.httpBackend("")
			m.ok("init")
			server.set(m.stateOf(extra))
			m.fails("init -lockfile=readonly")
			// The changed constraint is noted only because the lock is written anyway.
			m.need(widget+" >= 1.0", gadget)
			m.okAsking("init")
			contains(m.T, m.lock(), extra)
			m.Remove(".terraform")
			m.ok("init")
		},
		"does not need a lock entry": func(m *machine) {
			m.httpBackend("")
			m.ok("init")
			m.need(widget + " >= 1.0")
			m.fails("init -lockfile=readonly")
			m.ok("init")
			lacks(m.T, m.lock(), gadget)
		},
		"alone needs a provider that has a newer version": func(m *machine) {
			m.httpBackend(m.stateOf(extra))
			m.need(widget, extra+" 1.0.0")
			m.ok("init")
			m.need(widget)
			m.ok("init -upgrade")
		},
		"is at a path from the command line": func(m *machine) {
			m.backend("local")
			m.Write("elsewhere.tfstate", m.stateOf(extra))
			m.need(widget, extra+" 1.0.0")
			m.ok("init -backend-config=path=elsewhere.tfstate")
			m.need(widget)
			m.Remove(".terraform")
			m.ok("init -backend-config=path=elsewhere.tfstate")
		},
	}.run(t, all)
}

func TestConstraintsAreRenewedInANewCheckout(t *testing.T) {
	with(t, all, func(_ *testing.T, w *world) {
		w.alike(func(m *machine) {
			server := m.httpBackend("")
			m.ok("init")
			m.Remove(".terraform")
			server.set(m.stateOf(extra))
			m.need(widget+" >= 1.0", gadget+" >= 1.0")
			m.okAsking("init")
		})
	})
}

func TestTofuAlone(t *testing.T) {
	scripts{
		"takes over terraform's lock": func(m *machine) {
			m.httpBackend("")
			m.need(widget+" 1.0.0", gadget+" 1.0.0")
			m.tool(0, "providers lock")
			m.Write(lockName, strings.ReplaceAll(m.lock(), "registry.opentofu.org", "registry.terraform.io"))
			m.need(widget, gadget)
			m.ok("init")
		},
		"encrypts its state": func(m *machine) {
			m.Write("encryption.tf", `terraform {
			  encryption {
			    key_provider "pbkdf2" "a" { passphrase = "a dummy that is long enough" }
			    method "aes_gcm" "a" { keys = key_provider.pbkdf2.a }
			    state { method = method.aes_gcm.a }
			  }
			}`)
			m.ok("init")
		},
		"has variables in the backend and in sources": func(m *machine) {
			m.backend("http", "address = var.address")
			m.Write("child/main.tf", e2e.Requiring(extra))
			m.Write("calls.tf", "variable \"address\" {}\nvariable \"dir\" {}\nmodule \"a\" { source = var.dir }")
			m.Write("a.tfvars", `dir = "./child"`)
			m.Export("ADDRESS", m.serveState("").url)
			m.ok("init -var-file=a.tfvars -var address=$ADDRESS")
		},
	}.run(t, []release{tofu})
}

func TestBackends(t *testing.T) {
	scripts{
		"settings from a value and from a file": func(m *machine) {
			m.backend("http")
			m.ok("init -backend=false")
			m.Export("FIRST", m.serveState("").url)
			m.ok("init -backend-config address=$FIRST")
			second := m.serveState("")
			m.Write("second.tfbackend", fmt.Sprintf("address = %q", second.url))
			m.fails("init -backend-config=second.tfbackend", "Backend configuration changed")
			m.ok("init -backend-config=second.tfbackend -reconfigure")
			contains(m.T, m.Read(".terraform/terraform.tfstate"), second.url)
		},
		"a migration": func(m *machine) {
			m.Write("terraform.tfstate", m.stateOf(extra))
			server := m.httpBackend("")
			m.okAsking("init -migrate-state -force-copy")
			contains(m.T, server.get(), "extra_thing")
		},
		"a migration of several workspaces, of which the selected one counts": func(m *machine) {
			m.Write("terraform.tfstate", m.stateOf(widget))
			m.Write("terraform.tfstate.d/other/terraform.tfstate", m.stateOf(extra))
			m.backend("local", `path = "moved.tfstate"`, `workspace_dir = "moved"`)
			m.ok("init -migrate-state -force-copy")
			lacks(m.T, m.lock(), extra)
			contains(m.T, m.Read("moved/other/terraform.tfstate"), "extra_thing")
			m.Export("TF_WORKSPACE", "other")
			m.okAsking("init")
			contains(m.T, m.lock(), extra)
		},
		"cloud": func(m *machine) {
			m.cloud()
			m.ok("init")
			contains(m.T, m.Read(".terraform/terraform.tfstate"), "cloud.test")
		},
		"one that fails": func(m *machine) {
			url := m.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusForbidden)
			}))
			m.backend("http", fmt.Sprintf("address = %q", url))
			m.fails("init", "invalid auth")
		},
		"none, with a local state": func(m *machine) {
			m.Write("terraform.tfstate", m.stateOf(extra))
			m.ok("init -backend=false")
			m.ok("init")
		},
		"one that is turned off": func(m *machine) {
			m.httpBackend(m.stateOf(gadget))
			m.ok("init")
			m.need(widget)
			m.Remove(".terraform")
			m.okAsking("init -backend=false")
			m.history[1].Installed = nil // The stand-in has installed what the state might have needed.
		},
	}.run(t, current)
}

func TestFlagsAndSettings(t *testing.T) {
	scripts{
		"-chdir and TF_DATA_DIR": func(m *machine) {
			m.httpBackend("")
			m.Export("TF_DATA_DIR", "data")
			m.Script(0, "cd .. && "+m.world.dialect.String()+" -chdir=work init")
			m.Script(0, "ls data/terraform.tfstate data/providers/*/acme/widget/1.1.0/*/terraform-provider-*")
			m.ok("init -lockfile=readonly")
		},
		"TF_CLI_ARGS": func(m *machine) {
			m.need(widget + " 1.0.0")
			m.ok("init")
			m.need(widget)
			m.Export("TF_CLI_ARGS", "-lockfile=readonly")
			m.Export("TF_CLI_ARGS_init", "-upgrade")
			m.fails("init")
			m.Export("TF_CLI_ARGS", "-no-color")
			m.ok("init -upgrade=false")
			m.ok("init")
		},
		"-plugin-dir": func(m *machine) {
			m.tool(0, "providers mirror ../mirror")
			m.ok("init -plugin-dir=../mirror")
			equal(m.T, "requests", len(m.Registry.Requests()), 0)
		},
		"test files and a plugin cache": func(m *machine) {
			m.Write("checks/a.tftest.hcl", "run \"a\" {\n  module {\n    source = \"./helper\"\n  }\n}\n")
			m.Write("helper/main.tf", e2e.Requiring(extra))
			m.Must(os.Mkdir(m.home("plugins"), 0o755))
			m.Export("TF_PLUGIN_CACHE_DIR", m.home("plugins"))
			m.ok("init -test-directory=checks")
			contains(m.T, m.lock(), extra)
		},
		"dev_overrides": func(m *machine) {
			m.ok("init")
			m.Configure(fmt.Sprintf("provider_installation {\n dev_overrides {\n %q = %q\n }\n direct {}\n}",
				widget, m.Home))
			m.ok("init")
		},
		"no provider, and no configuration": func(m *machine) {
			m.Write("main.tf", `resource "terraform_data" "a" {}`)
			m.ok("init")
			m.Remove("main.tf")
			m.ok("init")
		},
	}.run(t, current)
}

// callModules makes the root module call a local module and one in git, which has this content.
func (m *machine) callModules(inGit string) {
	repository := m.Machine
	repository.Dir = m.home("repository")
	repository.Write("main.tf", inGit)
	repository.Commit("Add the module")
	m.Write("local/main.tf", e2e.Requiring(gadget+" 1.0.0"))
	m.Write("calls.tf", e2e.Calling("local", "./local")+e2e.Calling("remote", "git::file://"+repository.Dir))
}

func TestModules(t *testing.T) {
	scripts{
		"the last -get wins": func(m *machine) {
			m.callModules(e2e.Requiring(extra))
			m.fails("init -get=true -get=false", "not installed")
			m.Export("TF_CLI_ARGS_init", "-get=false")
			m.ok("init -get=true")
			m.ok("init -get=true -upgrade")
			m.tool(0, "providers", "module.remote", extra)
		},
		"their required_version is checked": func(m *machine) {
			m.callModules(`terraform { required_version = "< 1.0" }`)
			m.fails("init", "Core version")
		},
	}.run(t, current)
}

func TestOtherCommandsOfOurs(t *testing.T) {
	scripts{
		"get": func(m *machine) {
			m.world.registry.MustPublishModule(registrytest.Module{
				Addr:    m.world.addr("acme/net/any"),
				Version: "1.0.0",
				Archive: registrytest.Archive{Files: map[string]string{"main.tf": e2e.Requiring(extra)}},
			})
			m.Write("calls.tf", e2e.Calling("net", "acme/net/any"))
			m.ok("get -update")
			contains(m.T, m.Read(".terraform/modules/net/main.tf"), extra)
			m.ok("init -get=false")
		},
		"providers lock": func(m *machine) {
			m.ok("providers lock -platform=linux_arm64 " + m.world.addr(widget))
			m.Export("TF_CLI_ARGS_providers_lock", "-platform=darwin_arm64")
			m.ok("providers lock -platform=windows_amd64")
		},
		"providers mirror": func(m *machine) {
			m.ok("providers mirror -platform=linux_arm64 out")
			listing := m.Script(0, "cksum out/*/*/*/*.zip out/*/*/*/index.json out/*/*/*/1.1.0.json | cut -d' ' -f3")
			m.history = append(m.history, outcome{Installed: strings.Fields(listing)})
			m.ok("providers lock -fs-mirror=out -platform=linux_arm64")
		},
	}.run(t, current)
}

// messageTypes returns the type of each message in a stream of JSON.
func messageTypes(t *testing.T, stream string) (types []string) {
	t.Helper()
	for line := range strings.Lines(stream) {
		var message struct{ Type string }
		if err := json.Unmarshal([]byte(line), &message); err != nil {
			t.Fatalf("%v in:\n%s", err, stream)
		}
		types = append(types, message.Type)
	}
	return types
}

func TestInitPrintsJSON(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		command := w.dialect.String() + " init -json"
		w.alike(func(m *machine) {
			m.httpBackend("")
			stream := m.Script(0, command, "successfully initialized")
			equal(t, "the first message", messageTypes(t, stream)[0], "version")
			m.history = append(m.history, outcome{command, m.lock(), m.installed()})
		})

		// A failure of tfdeps's own half is in the stream too.
		m := w.standIn()
		m.Write(".tfdeps.hcl", onlyHashicorp)
		stream := m.Script(1, command)
		equal(t, "the messages", messageTypes(t, stream), []string{"diagnostic"})
		contains(t, stream, widget)
	})
}

func TestTheToolThatIsFoundDecidesTheDialect(t *testing.T) {
	t.Parallel()
	w := newWorld(t, tofu)
	m := w.standIn()
	m.Export("TFDEPS_TERRAFORM", w.program)
	m.Export("TFDEPS_DIALECT", "terraform")
	m.Script(0, "terraform init")
	contains(t, m.lock(), string(provider.Tofu.DefaultHost()))
	equal(t, "what the real tool asked for", m.askedByRealTool(), nil)
}
