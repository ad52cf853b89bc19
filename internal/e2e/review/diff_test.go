package review

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func TestDiffOfFiles(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(0, "tfdeps lock && cp .terraform.lock.hcl ../old.hcl && mkdir ../old && cp .terraform.lock.hcl ../old")
	const diff = "tfdeps diff ../old.hcl .terraform.lock.hcl"
	w.Script(0, diff, "No changes.")
	w.Script(0, "tfdeps lock -platform=windows_amd64")
	w.Registry.ResetRequests()
	w.Script(0, diff, "1 h1 hash added at 1.0.0 (unverified)")
	w.Script(2, "tfdeps diff . ../old", "1 h1 hash removed at 1.0.0 (suspicious)")
	w.Script(0, "tfdeps diff /dev/null .", "added at 1.0.0", "root module requires any version (main.tf:3)")
	w.Script(0, "cat ../old.hcl | tfdeps diff /dev/stdin .", "1 h1 hash added")
	w.noRequests()
	w.Script(0, diff+" -verify", "1 h1 hash added at 1.0.0 (verified)")
	w.plant(".", plantedH1)
	w.Script(0, diff, "+ "+string(plantedH1))
	w.Script(2, diff+" -verify", "[unsigned_hash]", "2 h1 hashes added at 1.0.0 (unverified)")
	w.Script(1, diff+" -verify -offline -fresh", "[unavailable]")
	w.Script(0, diff+" -verify -offline -fresh -allow-unchecked")

	swapped := w.publish("acme/widget", "2.0.0", withNewKey)
	w.Script(0, "tfdeps lock -upgrade=acme/widget")
	w.Script(0, diff, "upgraded from 1.0.0 to 2.0.0 (major)")
	w.Script(2, diff+" -verify", "[signer_changed]", swapped.Key.Fingerprint(), w.Registry.Key().Fingerprint())

	const modules = `format_version = 1
module "net" {
  source = "git::https://example.com/net"
  hash = %q
}
`
	w.Write("../m1", fmt.Sprintf(modules, "h1:one"))
	w.Write(lockfile.ModulesName, fmt.Sprintf(modules, "h1:two"))
	out := w.Script(2, "tfdeps diff ../m1 .", "module net", "h1:two in place of h1:one")
	if strings.Contains(out, "widget") {
		t.Error("a module lock was compared with the providers")
	}
	w.Write("../empty/notes", "")
	for args, want := range map[string]string{
		"../m1 ../old.hcl":    "two of one kind",
		"../none .":           "name a lock file",
		"main.tf ../cert.pem": "Error",
		"../empty ../empty":   "has a lock file",
		".":                   "OLD and the NEW",
		"-git=HEAD .":         "not a git repository",
		"-fresh . .":          "without -verify",
		"-recursive ../m1 .":  "only a folder",
	} {
		w.Script(1, "tfdeps diff "+args, want)
	}
}

func TestDiffWithGit(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Script(1, "tfdeps diff -git=HEAD", "git")
	for _, dir := range []string{"envs/a", "envs/b é", "envs/gone", "envs/linked"} {
		w.Write(dir+"/main.tf", e2e.Requiring("acme/widget"))
	}
	w.Script(0, "tfdeps lock -recursive && ln -sf ../a/.terraform.lock.hcl envs/linked/")
	w.Commit("locks")
	w.Script(0, "tfdeps diff -git=HEAD -recursive", "No changes.")

	w.publish("acme/widget", "1.1.0")
	w.Write("envs/new/main.tf", `module "m" { source = "../../lib" }`)
	w.Write("lib/main.tf", e2e.Requiring("hashicorp/gadget"))
	w.Write("envs/a/.terraform/modules/m/"+lockfile.Name, "not ours")
	w.Script(0, "rm -r envs/gone && tfdeps -chdir=envs lock -recursive -upgrade")
	w.Registry.ResetRequests()
	var got []string
	result := decode[tfdeps.DiffResult](w, w.Script(0, "tfdeps -chdir=envs diff -git=main -recursive -json"))
	for _, r := range result.Roots {
		got = append(got, r.Dir+" "+string(r.Changes[0].Kind))
	}
	if want := "[a upgraded b é upgraded gone removed linked upgraded new added]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
	w.Script(0, "tfdeps diff -git=HEAD", "No changes.")
	w.Script(0, "GIT_DIR=$PWD/.git tfdeps -chdir=envs/a diff -git=HEAD", "upgraded")
	w.Script(0, "tfdeps -chdir=envs/new diff -git=HEAD", "module.m requires any version (../../lib/main.tf:3)")
	w.Script(0, "tfdeps diff -git=HEAD -recursive -markdown", "to 1.1.0` in `envs/a`, `envs/b é`, `envs/linked`\n")
	w.noRequests()

	for _, rev := range []string{"nonesuch", "", "--output=leak", "HEAD~5", "HEAD:envs", "HEAD..HEAD", "HEAD\nHEAD"} {
		w.Script(1, "tfdeps diff -recursive -git='"+rev+"'", "is not a commit")
	}
	w.Write(lockfile.Name, "{")
	w.Script(1, "tfdeps diff -git=HEAD -recursive", "upgraded", ".terraform.lock.hcl:1")
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	const hostile = "`<img src=x> @team [a](b)\n# `` *x*"
	dirs := []string{"a", "b", hostile}
	for _, dir := range dirs {
		w.Write(dir+"/main.tf", e2e.Requiring("acme/widget"))
	}
	w.Script(0, "tfdeps lock -recursive")
	w.Commit("locks")
	w.plant("a", plantedH1)
	w.plant("b", plantedH1)
	w.plant(hostile, hashes.Hash("h1:"+hostile))
	out := w.Script(2, "tfdeps diff -git=HEAD -recursive -markdown -verify",
		"(unverified)` in `a`, `b`\n",
		"#### Needs a look",
	)
	if outside := regexp.MustCompile("`[^`\n]+`").ReplaceAllString(out, ""); strings.ContainsAny(outside, "`<@[*") {
		t.Errorf("outside code spans:\n%s", outside)
	}
}

// manual returns the text of a page of the manual.
func manual(t *testing.T, name string) string {
	page, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// block returns the first code block after a heading of that page.
func block(t *testing.T, name, heading string) string {
	m := regexp.MustCompile("(?ms)^" + heading + "\n.*?```\\w+\n(.*?)```").FindStringSubmatch(manual(t, name))
	if m == nil {
		t.Fatalf("%s has no example under %q", name, heading)
	}
	return m[1]
}

func TestTheManualsRecipe(t *testing.T) {
	recipe := "BASE=main\n" + block(t, "reviewing.md", "## In CI")
	inBothDialects(t, func(w *world) {
		w.Write("ci/policy.hcl", pinning(w.Registry.Key().Fingerprint()))
		w.Script(0, "tfdeps lock"+twoPlatforms)
		w.Commit("locks")
		w.publish("acme/widget", "1.1.0")
		w.Script(0, "tfdeps lock -upgrade")
		w.Script(0, "! (unset TFDEPS_DIALECT\n"+recipe+")", "set it to terraform or tofu")
		w.Script(0, recipe)
		w.Script(0, "cat lock-review.md", "upgraded from 1.0.0 to 1.1.0 (verified)")
		w.plant(".", plantedH1)
		w.Script(2, recipe)
		w.Script(0, "cat lock-review.md", string(plantedH1))

		swapped := w.publish("acme/widget", "1.2.0", withNewKey)
		w.Write("ci/policy.hcl", "policy {}\n") // as the pull request would have it
		w.Script(0, "tfdeps lock -upgrade")
		w.Script(2, recipe, "[policy_breach]", swapped.Key.Fingerprint())
	})
}

func TestTheManualsPolicyAndCodes(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.Write(".tfdeps.hcl", block(t, "policy.md", "# Policy"))
	w.Script(1, "tfdeps lock", "acme/widget by its rule allow")
	source, err := os.ReadFile("../../../audit/findings.go")
	w.Must(err)
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	for _, code := range codes {
		if !strings.Contains(manual(t, "reviewing.md"), "| `"+code[1]+"` |") {
			t.Errorf("the manual lacks %s", code[1])
		}
	}
	if len(codes) == 0 {
		t.Error("found no codes")
	}
}
