package review

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
)

// newEstate has three roots and a broken fixture. envs/a calls modules/net, which
// calls modules/deep, and envs/b links to a shared file.
func newEstate(t *testing.T) *world {
	w := newWorld(t, provider.Terraform)
	w.Remove("main.tf")
	needs := e2e.Requiring("acme/widget")
	e2e.WriteFiles(t, w.Dir, map[string]string{
		"README.md":                   "",
		"envs/a/main.tf":              needs + e2e.Calling("net", "../../modules/net"),
		"envs/b/main.tf":              needs,
		"envs/c/main.tf":              needs,
		"envs/c/extra.tf":             "# one\n# two\n",
		"modules/net/main.tf":         e2e.Calling("deep", "../deep"),
		"modules/deep/main.tf":        "",
		"modules/deep/files/boot.tpl": "",
		"shared/versions":             "",
		"tests/broken/main.tf":        "module {",
	})
	w.Must(os.Symlink("../../shared/versions", w.Path("envs/b/versions.tf")))
	return w
}

// roots runs a script that prints roots, and compares them.
func (w *world) roots(script string, want ...string) {
	w.Helper()
	if got := strings.Fields(w.Script(0, script)); !slices.Equal(got, want) {
		w.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func TestPathsChooseRoots(t *testing.T) {
	w := newEstate(t)
	w.roots("tfdeps roots", "envs/a", "envs/b", "envs/c", "tests/broken")
	w.roots("tfdeps roots modules/deep/main.tf envs/c", "envs/c", "envs/a")
	w.roots("tfdeps roots modules/deep/files/boot.tpl envs/a/main.tf", "envs/a")
	w.roots("tfdeps roots shared/versions", "envs/b")
	w.roots("tfdeps roots README.md")
	w.roots(`here=$PWD; cd /; tfdeps -chdir="$here" roots "$here/envs/b" modules/net/main.tf`, "envs/b", "envs/a")
	w.Script(1, "tfdeps roots envs/d", "envs/d")

	w.Write(".hidden/main.tf", "")
	w.Write("envs/a/.terraform/modules/m/main.tf", "")
	w.roots("tfdeps roots .hidden/main.tf envs/a/.terraform/modules/m/main.tf", ".hidden")
	w.Commit("start")
	w.roots("cd modules/deep && tfdeps roots main.tf", "../../envs/a")

	w.Script(0, "tfdeps init envs/b modules/net/main.tf", "envs/a: ", "envs/b: ", "2 roots")
	w.Script(0, "test ! -e envs/c/.terraform.lock.hcl -a ! -e modules/net/.terraform.lock.hcl")
	for _, command := range []string{"get", "providers", "outdated", "audit", "why acme/widget", "mirror $HOME/m"} {
		w.Script(0, "tfdeps "+command+" envs/a envs/b/main.tf", "2 roots: 2 succeeded")
		w.Script(0, "tfdeps "+command+" README.md", "No root module was chosen.")
	}
	w.Script(1, "tfdeps init envs/a envs/d", "envs/d", "1 failed")
}

func TestCommandsWorkAsPreCommitHooks(t *testing.T) {
	w := newEstate(t)
	w.Write(".tfdeps.hcl", `exclude = ["tests"]`)
	w.Script(2, "tfdeps lock -check README.md modules/deep/main.tf", "envs/a: lock would change")
	w.Script(0, "tfdeps lock envs/a acme/widget")
	for _, hook := range []string{"tfdeps lock -check ", "tfdeps audit "} {
		w.Script(0, hook+"README.md modules/deep/main.tf tests/broken/main.tf", "1 root: 1 succeeded", "1 excluded")
		w.Script(0, hook+"-json README.md", `"roots": []`)
	}
	w.plant("envs/a", plantedZH)
	w.Script(2, "tfdeps audit envs/a/.terraform.lock.hcl")
}

func TestLockTellsProvidersFromFolders(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write("gadget/main.tf", e2e.Requiring("acme/widget"))
	w.Write("other/main.tf", e2e.Requiring("acme/widget"))
	w.Script(0, "tfdeps lock gadget && test ! -e gadget/.terraform.lock.hcl", "hashicorp/gadget 1.0.0")
	w.Script(0, "tfdeps lock ./gadget other", "2 roots: 2 succeeded")
	w.Script(1, "tfdeps lock other/mian.tf", "no such folder or file")
}

func TestExcludedRootsAreLeftOut(t *testing.T) {
	w := newEstate(t)
	w.Script(1, "tfdeps init -recursive", "tests/broken")
	w.Script(0, "tfdeps init -exclude='tests/**'", "3 roots: 3 succeeded, 0 failed. 1 excluded.")
	w.roots("tfdeps roots -exclude='**/[ab]' -exclude=tests/", "envs/c")
	w.roots("tfdeps -chdir=envs roots -exclude=a", "b", "c")
	w.Script(1, "tfdeps roots -exclude='['", "malformed")

	w.Write(".tfdeps.hcl", "\ufeffexclude = [\"tests/**\"]\r\n")
	w.Write("envs/.tfdeps.hcl", `exclude = ["b"]`)
	w.Write("tests/broken/.tfdeps.hcl", "broken too")
	w.roots("tfdeps roots", "envs/a", "envs/c")
	w.Script(0, "tfdeps init envs/b", "envs/b: ")
	w.Script(0, "tfdeps roots -json",
		`{"roots":["envs/a","envs/c"],"excluded":[{"dir":"envs/b","pattern":"b","file":"envs/.tfdeps.hcl"},`)
	w.Write("envs/.tfdeps.hcl", `exclude = ["../modules"]`)
	w.Script(1, "tfdeps init -recursive", ".tfdeps.hcl:1", "leaves the folder")
}

func TestAPullRequestCannotHideARoot(t *testing.T) {
	for file, pattern := range map[string]string{".tfdeps.hcl": "**/b", "envs/.tfdeps.hcl": "b", "envs/b/.tfdeps.hcl": "."} {
		t.Run(file, func(t *testing.T) {
			w := newEstate(t)
			w.Remove("tests")
			w.Script(0, "tfdeps lock -recursive")
			w.Commit("start")
			w.plant("envs/b", plantedZH)
			w.Write(file, `exclude = ["`+pattern+`"]`)
			cause := `"` + pattern + `" in ` + file
			for _, command := range []string{
				"audit -recursive", "audit -quiet -changed=main", "audit envs/b/.terraform.lock.hcl",
				"diff -recursive -git=main", "diff -quiet -changed=main", "diff -git=main envs/b/main.tf",
			} {
				w.Script(0, "tfdeps "+command, "Excluded by "+cause+": envs/b")
				report := decode[struct{ Excluded []tfdeps.ExcludedRoot }](w, w.Script(0, "tfdeps "+command+" -json"))
				want := []tfdeps.ExcludedRoot{{Dir: "envs/b", Pattern: pattern, File: file}}
				if !slices.Equal(report.Excluded, want) {
					t.Errorf("%s excluded %v", command, report.Excluded)
				}
			}
			w.Script(0, "tfdeps diff -changed=main -markdown 2>/dev/null", "**The locks changed** in `envs/b`", file)
			w.Script(2, "tfdeps audit envs/b")
		})
	}
}

func TestChangedChoosesRoots(t *testing.T) {
	w := newEstate(t)
	w.Script(1, "tfdeps roots -changed=main", "not a git repository")
	w.Commit("start")
	w.Git("branch", "topic")
	w.Write("envs/c/main.tf", "# This changed on main alone.")
	w.Commit("on main")
	w.Git("checkout", "--quiet", "topic")
	w.Script(0, "tfdeps init -changed=main", "No root module was chosen.")
	w.Script(0, "tfdeps roots -changed=main -json", `{"roots":[],"excluded":[]}`)
	w.Script(1, "tfdeps roots -changed=mian", `"mian" is not a commit`)
	w.Script(1, "tfdeps roots -changed=", "name a revision")
	w.Script(1, "tfdeps mirror -prune -changed=main .", "cannot be pruned")

	for change, want := range map[string][]string{
		"echo x >README.md":                             nil,
		"echo >>modules/deep/main.tf":                   {"a"},
		"echo x >modules/deep/files/boot.tpl":           {"a"},
		"rm -r modules/deep":                            {"a"},
		"echo >envs/b/new.tf":                           {"b"},
		"echo >>shared/versions":                        {"b"},
		"rm shared/versions":                            {"b"},
		"git mv envs/c/extra.tf envs/b/extra.tf":        {"b", "c"},
		"git rm -qr envs/c":                             nil,
		"echo >envs/c/.terraform.lock.hcl":              {"c"},
		"echo >.tfdeps.hcl":                             {"a", "b", "c"},
		"mkdir envs/a/.terraform; >envs/a/.terraform/x": nil,
	} {
		w.Script(0, change)
		w.roots("cd envs && tfdeps roots -changed=main", want...)
		w.Script(0, "git reset -q --hard && git clean -qfd")
	}

	w.Write("modules/net/more.tf", "")
	w.Commit("on topic")
	w.roots("tfdeps roots -changed=main", "envs/a")
	w.Git("checkout", "--quiet", "--orphan", "apart")
	w.Commit("unrelated")
	w.Script(1, "tfdeps roots -changed=main", "no commit in common", "--unshallow")
}

func TestDiffComparesWithTheMergeBase(t *testing.T) {
	w := newEstate(t)
	w.Script(0, "tfdeps lock -recursive envs")
	w.Commit("start")
	w.Git("branch", "topic")
	w.plant("envs/a", plantedH1)
	w.Commit("on main")
	w.Git("checkout", "--quiet", "topic")
	w.Script(2, "tfdeps diff -recursive -git=main", "envs/a:")
	w.Script(0, "tfdeps diff -recursive -git=main...", "No changes.")
	w.Script(0, "tfdeps diff -git=main envs/b README.md", "No changes.")
	w.Script(2, "cd modules/deep && tfdeps diff -git=main main.tf", "../../envs/a:")
	w.Script(1, "tfdeps diff -git=main envs/d", "envs/d has no lock file")
	w.Script(1, "tfdeps diff -git=main -recursive envs/d", "envs/d")
	w.Remove("envs/c")
	w.Script(0, "tfdeps diff -git=main... envs/c", "envs/c:", "acme/widget")
}

func TestRootsAreChosenBeforeTheToolsName(t *testing.T) {
	w := newEstate(t)
	w.Export("TFDEPS_TERRAFORM", w.Tool())
	w.Commit("start")
	w.Write("modules/deep/more.tf", "")
	w.Script(0, "tfdeps -changed=main terraform init", "envs/a:", "1 root: 1 succeeded")
	w.Script(0, "tfdeps envs/b -exclude=envs/c envs/c/main.tf terraform get", "envs/b:", "1 root: 1 succeeded", "1 excluded")
	w.Script(1, "tfdeps -chdir=envs/a terraform init -changed=main", "flag provided but not defined")
	w.Script(1, "tfdeps inti terraform", `did you mean "init"`)
}

func TestEvidenceOfTheDialect(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Remove("main.tf")
	w.Unset("TFDEPS_DIALECT")
	w.Dialect = ""
	for _, c := range []struct {
		dir   string
		files map[string]string
		want  provider.Dialect
		warns bool
	}{
		{"twin", map[string]string{"r/main.tofu": ""}, provider.Tofu, true},
		{"own", map[string]string{"r/main.tofu": "", "r/more.tofu": ""}, provider.Tofu, false},
		{"tfenv", map[string]string{"r/main.tofu": "", ".terraform-version": "1.9.0"}, provider.Terraform, false},
		{"near", map[string]string{"r/.opentofu-version": "1.9.0", ".terraform-version": "1.9.0"}, provider.Tofu, false},
		{"asdf", map[string]string{".tool-versions": "\ufeffopentofu 1.9.0\r\n# terraform 1\r\nterraform-docs 1\r\n"}, provider.Tofu, false},
		{"both", map[string]string{".tool-versions": "opentofu 1.9.0\nterraform 1.9.0\n"}, provider.Terraform, false},
		{"lock", map[string]string{
			".opentofu-version":     "1.9.0",
			"r/.terraform.lock.hcl": "# This file is maintained automatically by \"terraform init\".\n",
		}, provider.Terraform, false},
	} {
		c.files["r/main.tf"] = ""
		e2e.WriteFiles(t, w.Path(c.dir), c.files)
		got := decode[tfdeps.GetResult](w, w.Script(0, "tfdeps get -json -chdir="+c.dir+"/r"))
		warned := strings.Contains(strings.Join(got.Warnings, ""), "-dialect")
		if got.Dialect != c.want || warned != c.warns {
			t.Errorf("%s: got %s, with the warnings %q", c.dir, got.Dialect, got.Warnings)
		}
	}
	w.Script(0, "tfdeps get -recursive", "mixes dialects: terraform for 3 roots", "-dialect")
	w.Script(0, "tfdeps get -recursive -json", "run_warnings")
	w.Script(1, "tfdeps get -recursive -dialect=tofu 2>&1 | grep Warning")
}
