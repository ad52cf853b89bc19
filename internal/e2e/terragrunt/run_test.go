package terragrunt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestRunAllPlansWithOneDownload(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := newWorld(t, dialect).withTerragrunt()
		w.publishNull()
		config := e2e.Requiring("hashicorp/null ~> 3.0") + `resource "null_resource" "x" {}` + "\n"
		w.Write("modules/app/main.tf", config)
		w.unit("live/local", "../../modules/app")
		w.unit("live/subdir", "../../modules//app")
		w.unit("live/git", w.repository("remote", map[string]string{"app/main.tf": config})+"//app")
		w.unit("live/none", "")
		w.Write("live/none/main.tf", config)

		out := w.Script(0, `cd live && terragrunt run --all --parallelism 4 --tf-path "$LINK" -- plan`)
		if n := strings.Count(out, "1 to add"); n != 4 {
			t.Errorf("%d units planned, want 4", n)
		}
		// On a busy machine, a download this large goes on in ranges.
		isRange := func(r registrytest.Request) bool { return r.Header.Get("Range") != "" }
		downloads := slices.DeleteFunc(w.Registry.Requests().Only(registrytest.KindArchive), isRange)
		if len(downloads) != 1 {
			t.Errorf("the package was downloaded %d times", len(downloads))
		}
		w.Script(0, "tfdeps cache info", "hashicorp/null")

		w.Write("plain/main.tf", config)
		w.Script(0, "cd plain && "+dialect.String()+" init")
		for _, unit := range []string{"local", "subdir", "git", "none"} {
			w.wantFile(filepath.Join("live", unit, lockfile.Name), w.Read("plain/"+lockfile.Name))
		}
	})
}

func TestProviderCacheStillWorks(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := newWorld(t, dialect).withTerragrunt()
		w.publishNull()
		w.Export("TF_CLI_CONFIG_FILE", w.ConfigFile())
		w.Write("app/main.tf", e2e.Requiring("hashicorp/null ~> 3.0")+`resource "null_resource" "x" {}`+"\n")
		w.unit("ours", "../app")
		w.unit("theirs", "../app")
		const run = "terragrunt run --provider-cache --provider-cache-hostname 127.0.0.1"
		w.Script(0, "cd ours && "+run+" -- plan", "1 to add")
		w.Script(0, "cd theirs && "+run+" --tf-path "+dialect.String()+" -- init")
		w.wantFile("ours/"+lockfile.Name, w.Read("theirs/"+lockfile.Name))
	})
}

// Each source holds a .tfdeps.hcl and a module lock that cannot be read, so a run
// fails if it looks at either.
func TestTeamFilesComeFromTheUnit(t *testing.T) {
	t.Parallel()
	source := map[string]string{
		"app/main.tf":                 e2e.Requiring("acme/widget"),
		"app/.tfdeps.hcl":             "not { valid",
		"app/" + lockfile.ModulesName: "not { valid",
		".tfdeps.hcl":                 "not { valid",
	}
	for _, c := range []struct {
		name, source, policyDir string
		dialect                 provider.Dialect
		downloadDir, repository bool
	}{
		{name: "git", source: "git", policyDir: "live/unit", dialect: provider.Tofu},
		{name: "git with a download folder", source: "git", policyDir: "live/unit", downloadDir: true},
		{name: "local", source: "../../src/app", policyDir: ".", repository: true},
		{name: "subdir outside a repository", source: "../../src//app", policyDir: "live"},
		{name: "no source with a download folder", policyDir: "live", dialect: provider.Tofu, downloadDir: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, provider.Dialect(c.dialect.String())).withTerragrunt()
			switch c.source {
			case "git":
				w.unit("live/unit", w.repository("remote", source)+"//app")
			case "":
				w.unit("live/unit", "")
				w.Write("live/unit/main.tf", source["app/main.tf"])
			default:
				w.unit("live/unit", c.source)
				e2e.WriteFiles(t, w.Path("src"), source)
			}
			if c.downloadDir {
				w.Export("TG_DOWNLOAD_DIR", filepath.Join(w.Home, "downloads"))
			}
			if c.repository {
				w.Commit("Add the unit")
			}
			const run = "cd live && terragrunt run --all -- init"
			policy := w.Path(filepath.Join(c.policyDir, ".tfdeps.hcl"))
			w.Write(policy, allowing("other/*"))
			w.Script(1, run, "acme/widget", policy)
			if n := w.Registry.Requests().Count(registrytest.KindArchive); n != 0 {
				t.Errorf("a forbidden package was downloaded %d times", n)
			}
			w.Write(policy, allowing("acme/*"))
			w.Script(0, run)
			if got := w.lock("live/unit").Addrs(); len(got) != 1 {
				t.Errorf("the unit's lock has %v", got)
			}
		})
	}
}

func TestModuleLockOfAUnit(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		w := newWorld(t, dialect).withTerragrunt()
		publish := func(content string) {
			w.Registry.MustPublishModule(registrytest.Module{
				Addr:    string(dialect.DefaultHost()) + "/acme/net/aws",
				Version: "1.0.0",
				Archive: registrytest.Archive{Files: map[string]string{"main.tf": content}},
			})
		}
		publish("# reviewed\n")
		w.Write("app/main.tf", e2e.Calling("net", "acme/net/aws"))
		w.unit("unit", "../app")
		w.Script(0, "cd unit && terragrunt exec --in-download-dir -- tfdeps lock -modules")
		locked := w.Read("unit/" + lockfile.ModulesName)
		if !strings.Contains(locked, "acme/net/aws") {
			t.Fatalf("the module lock is\n%s", locked)
		}
		w.Script(0, "cd unit && terragrunt run -- init")

		// The unit's own files do not make the call, and its entry stays.
		w.Write("unit/extra.tf", "locals {}\n")
		w.Script(0, "cd unit && tfdeps init && tfdeps get && tfdeps lock -modules && tfdeps lock -check && "+
			"tfdeps init -lockfile=readonly && tfdeps audit")
		w.wantFile("unit/"+lockfile.ModulesName, locked)

		publish("# replaced\n")
		w.Remove("unit/.terragrunt-cache")
		w.Export("TFDEPS_CACHE_DIR", filepath.Join(w.Home, "another-store"))
		w.Script(1, "cd unit && terragrunt run -- init", "not the one in the module lock")
		w.wantFile("unit/"+lockfile.ModulesName, locked)
	})
}

func TestUnitAwayFromTheShell(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Terraform).withTerragrunt()
	w.Export("TG_DOWNLOAD_DIR", filepath.Join(w.Home, "downloads"))
	w.Write("app/main.tf", e2e.Requiring("acme/widget"))
	w.unit("unit", "../app")
	w.Write("unit/.tfdeps.hcl", allowing("other/*"))
	w.Must(os.Mkdir(w.Path("elsewhere"), 0o755))
	const terragrunt = "cd elsewhere && terragrunt --working-dir ../unit "

	w.Script(0, terragrunt+"run -- init", "a unit that cannot be found", "TFDEPS_UNIT_DIR")
	w.Script(0, terragrunt+"exec --in-download-dir -- tfdeps terraform init --", "a unit that cannot be found")
	w.Script(1, terragrunt+"exec --in-download-dir -- tfdeps lock -modules", "no place for a module lock")

	named := `terraform {
  source = "../app"
  extra_arguments "unit" {
    commands = ["init", "get", "providers"]
    env_vars = { TFDEPS_UNIT_DIR = get_terragrunt_dir() }
  }
}
`
	w.Write("unit/terragrunt.hcl", named)
	w.Script(1, terragrunt+"run -- init", w.Path("unit/.tfdeps.hcl"))

	// Within one repository, the unit is found with no help.
	w.unit("unit", "../app")
	w.Commit("Add the unit")
	w.Script(1, terragrunt+"run -- init", w.Path("unit/.tfdeps.hcl"))
}
