package schema_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestTheDocumentIsTheRealTools(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m := newMachine(t, dialect)
		m.prints(m.real("providers schema -json"), schemas)

		// The two nulls have one h1, and sort one way as text and the other way in a lock.
		for _, short := range []string{"hashicorp/random", "acme/null", "acme-x/null"} {
			m.publish(short)
		}
		m.Registry.MustPublish(registrytest.Release{Addr: m.addr("acme/tested"), Version: "1.0.0"})
		m.Write("main.tf", e2e.Requiring("acme/null")+e2e.Calling("child", "./child"))
		m.Write("child/main.tf", `resource "random_id" "r" { byte_length = 1 }`+"\n"+`resource "terraform_data" "d" {}`)
		m.Write("tests/a.tftest.hcl", "run \"r\" {\n module {\n source = \"./setup\"\n }\n}\n")
		m.Write("setup/main.tf", e2e.Requiring("acme/tested"))
		m.Write("terraform.tfstate", stateNeeding(m.addr("acme-x/null"), "null_resource"))

		const listing = "find . | sort"
		before := m.Script(0, listing)
		fresh := m.Script(0, schemas, "is not locked")
		m.wantAsked(4)
		m.prints(before, listing)

		m.real("init")
		want := m.real("providers schema -json")
		if fresh != want || strings.Count(want, `"resource_schemas"`) != 4 {
			t.Errorf("before init, the document was\n%.300s\nwant\n%.300s", fresh, want)
		}
		m.prints(want, schemas+" -offline")
		m.wantAsked(0)
	})
}

func TestNoBackendAndNoCredentialsAreUsed(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m, want := withNull(t, dialect)
		m.Write("backend.tf", "terraform {\n backend \"http\" {}\n}\n")
		m.Configure(`credentials "example.com" { token = "hush" }`)
		for _, name := range []string{"TF_TOKEN_example_com", "AWS_SECRET_ACCESS_KEY", "TENV_GITHUB_TOKEN",
			"TF_WORKSPACE", "TF_REATTACH_PROVIDERS", "TF_CLI_ARGS_providers_lock"} {
			m.Export(name, "hush")
		}
		m.Export("TF_CLI_ARGS", "-test-directory=hush")
		m.installTool(`echo "a wrapper's own line"; { env; cat "${TF_CLI_CONFIG_FILE:-/dev/null}"; } >>"$HOME/seen"`)
		m.prints(want, schemas)
		if seen := m.Read(filepath.Join(m.Home, "seen")); strings.Contains(seen, "hush") {
			t.Errorf("the real tool was given:\n%s", seen)
		}

		// Only the state in the backend can explain this entry of the lock now.
		m.Remove("main.tf")
		m.prints(want, schemas, "the state is taken to need it")
		m.Write("pulled", `{"version":4,"resources":[]}`)
		m.prints(`{"format_version":"1.0"}`+"\n", schemas+" -state=pulled")
	})
}

func TestOnlyCheckedFilesAreRun(t *testing.T) {
	t.Parallel()
	m, want := withNull(t, provider.Terraform)
	m.Remove(m.store())
	m.prints(want, schemas+" -offline") // The installed files serve.
	m.wantAsked(1)

	m.Remove(m.store())
	m.Script(0, `for f in .terraform/providers/*/*/*/*/*/*; do printf '#!/bin/sh\ntouch "$HOME/ran"\n' >"$f"; done`)
	m.Script(1, schemas+" -offline", "offline")
	m.wantAsked(0)
	m.prints(want, schemas)
	m.Script(0, `test ! -e "$HOME/ran" && grep -rq touch .terraform/providers`)
	m.wantAsked(1)

	m.Script(0, `sed -i.old -E 's/"h1:.{4}/"h1:AAAA/; s/"zh:.{8}/"zh:00000000/' .terraform.lock.hcl`)
	m.Script(1, schemas, "hashicorp/null")
	m.wantAsked(0)
}

func TestPoliciesApplyToNewAndKeptAnswers(t *testing.T) {
	t.Parallel()
	m, want := withNull(t, provider.Terraform)
	for _, asked := range []int{1, 0} {
		for _, rule := range []string{`allow = ["acme/*"]`, `min_tier = "official"`} {
			m.Write(".tfdeps.hcl", "policy {\n"+rule+"\n}\n")
			m.Script(1, schemas, "refuses")
			m.wantAsked(0)
		}
		m.Remove(".tfdeps.hcl")
		m.prints(want, schemas)
		m.wantAsked(asked)
	}
}

func TestADevelopmentBuildIsAskedEachTime(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m := newMachine(t, dialect)
		binary, _ := realtools.Provider(t, "null")
		m.Configure(fmt.Sprintf("provider_installation {\n dev_overrides {\n \"acme/null\" = %q\n }\n direct {}\n}\n",
			filepath.Dir(binary)))
		m.Write("main.tf", e2e.Requiring("acme/null"))
		want := m.real("providers schema -json")
		m.prints(want, schemas, "development override")
		m.prints(want, schemas)
		m.wantAsked(2)
	})
}

func TestTheStoreKeepsAnswers(t *testing.T) {
	t.Parallel()
	m, want := withNull(t, provider.Tofu)
	m.prints(strings.Repeat(want, 3), "for i in 1 2 3; do "+schemas+" >../out$i & done; wait; cat ../out?")
	m.wantAsked(1)
	m.Script(0, "tfdeps cache info", "schema of "+m.addr("hashicorp/null"), "from tofu 1.", "1 package and 1 schema")

	const shorten = `for f in ../store/schemas-v1/answers/*; do head -c 500 "$f" >../short; mv ../short "$f"; done`
	m.Script(0, shorten)
	m.prints(want, schemas)
	m.wantAsked(1)
	m.Script(0, "tfdeps cache verify", "Checked 1 package and 1 schema: 0 damaged")
	m.Script(0, shorten)
	m.Script(1, "tfdeps cache verify", "removed 1 damaged schema")
	m.prints(want, schemas)
	m.wantAsked(1)

	// Another release of the tool is asked for itself.
	m.installTool(`[ "$1" = version ] && echo "OpenTofu v9.0.0" && exit`)
	m.prints(want, schemas)
	m.wantAsked(1)

	m.Write("../store/tools-v1/note", "OpenTofu v1.11.5\n")
	m.Script(0, "tfdeps cache prune && test -e ../store/tools-v1/note")
	m.Script(0, "tfdeps cache prune -all", "1 package and 2 schemas")
	m.prints("", "find ../store/schemas-v1 ../store/tools-v1 -type f")
}

func TestScopesShareNothingAndNoStoreIsNeeded(t *testing.T) {
	t.Parallel()
	m, want := withNull(t, provider.Tofu)
	for _, step := range []struct {
		store, scope string
		asked        int
	}{{m.store(), "a", 1}, {m.store(), "a", 0}, {m.store(), "b", 1}, {"", "", 1}, {"", "", 1}} {
		environ := []string{"PATH=" + os.Getenv("PATH")}
		client, err := tfdeps.New(tfdeps.Options{Env: environ, CacheDir: step.store, Scope: step.scope, Offline: true})
		m.Must(err)
		var got bytes.Buffer
		result, err := client.Schemas(t.Context(), m.Dir, &got, tfdeps.SchemasOptions{Program: m.Tool()})
		m.Must(err)
		if got.String() != want || len(result.Asked) != step.asked {
			t.Errorf("%+v: got %+v and\n%.300s", step, result, &got)
		}
	}
}

func TestFailuresAreExplained(t *testing.T) {
	t.Parallel()
	m := newMachine(t, provider.Terraform)
	m.Registry.MustPublish(registrytest.Release{Addr: "acme/broken", Version: "1.0.0"})
	m.Write("main.tf", e2e.Requiring("acme/broken")+`resource "terraform_data" "d" {}`)
	m.Script(1, "tfdeps providers schema", "add -json")
	m.Script(0, "tfdeps providers -help", "Prints the tree")
	m.Script(1, "TFDEPS_TERRAFORM=absent "+schemas, "TFDEPS_TERRAFORM")
	printed := m.Script(1, schemas, "getting the schema of registry.terraform.io/acme/broken", "Failed to load plugin")
	if strings.Contains(printed, "provider_schemas") {
		t.Errorf("a part of the document was printed:\n%.300s", printed)
	}
	m.installTool(`[ "$1" = version ] || { echo '{"format_version":"1.0","provider_schemas":{"cut":{}}'; exit; }`)
	m.Script(1, schemas, "not in a form that tfdeps knows")
}

func TestOtherSetUpsGiveTheSameDocument(t *testing.T) {
	t.Parallel()
	m, want := withNull(t, provider.Terraform)
	m.Remove(".terraform")
	for _, prefix := range []string{
		`HOME= TFDEPS_CACHE_DIR= `, // There is no store.
		`mkdir ../plugins && TF_PLUGIN_CACHE_DIR="$HOME/plugins" `,
		`mkdir ../tmp && TMPDIR=../tmp TF_DATA_DIR=elsewhere `,
		`tfdeps shim ../links >&2 && PATH="$HOME/links:$PATH" `,
	} {
		m.Remove(m.store())
		m.prints(want, `export TF_CLI_CONFIG_FILE='`+m.ConfigFile()+`'; `+prefix+schemas)
		m.wantAsked(1)
	}
	m.prints(".terraform.lock.hcl\nmain.tf\n", "LC_ALL=C ls -A && ls -A ../tmp")
}
