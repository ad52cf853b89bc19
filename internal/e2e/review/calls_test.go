package review

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func moduleBlock(name, source, version string) string {
	if version != "" {
		version = fmt.Sprintf("  version = %q\n", version)
	}
	return fmt.Sprintf("module %q {\n  source = %q\n%s}\n", name, source, version)
}

// taggedRepository makes a commit for each list of tags, and returns the repository's address.
func (w *world) taggedRepository(commits ...string) string {
	w.Write("../repo/net/main.tf", "")
	w.Git("-C", "../repo", "init", "--quiet", "--initial-branch=main")
	w.Git("-C", "../repo", "add", "--all")
	for _, tags := range commits {
		w.Git("-C", "../repo", "commit", "--quiet", "--allow-empty", "--message", tags)
		for tag := range strings.FieldsSeq(tags) {
			w.Git("-C", "../repo", "tag", "--annotate", "--message", tag, tag)
		}
	}
	return "git::" + (&url.URL{Scheme: "file", Path: filepath.ToSlash(w.Path("../repo"))}).String()
}

func TestOutdatedAndWhyKnowModules(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	repo := w.taggedRepository("net/v1.0.0 db/v1.0.0", "net/v1.9.0", "net/v1.10.0", "net/v2.0.0-rc1 db/v3.0.0 v4.0.0")
	commit := strings.TrimSpace(w.Git("-C", "../repo", "rev-parse", "net/v1.0.0^{commit}"))
	w.releaseModule("1.0.0")
	w.Write("calls.tf", moduleBlock("lib", "./lib", "")+
		moduleBlock("tag", repo+"//net?ref=net/v1.0.0", "")+
		moduleBlock("pin", repo+"//net?ref="+commit, "")+
		moduleBlock("branch", repo+"//net?ref=main", ""))
	w.Write("lib/main.tf", moduleBlock("net", "acme/net/aws", "~> 1.0"))
	versions := func() string {
		var got []string
		for _, m := range decode[tfdeps.OutdatedResult](w, w.Script(0, "tfdeps outdated -json")).Modules {
			got = append(got, fmt.Sprintf("%s %s %s %s %v", m.Key, m.Current, m.Allowed, m.Latest, m.Outdated))
		}
		return strings.Join(got, "; ")
	}
	want := "branch    false; lib.net 1.0.0 1.0.0 1.0.0 false; " +
		"pin net/v1.0.0 net/v1.0.0 net/v1.10.0 true; tag net/v1.0.0 net/v1.0.0 net/v1.10.0 true"
	if got := versions(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	w.Script(0, "tfdeps why acme/net/aws && test ! -e .terraform", "has 1 call",
		"module lib.net calls registry.terraform.io/acme/net/aws ~> 1.0 (lib/main.tf:1), at 1.0.0")
	w.Script(0, "tfdeps why "+repo, "has 3 calls")
	w.Script(0, "tfdeps why '"+repo+"?ref=main'", "has 1 call", "module branch")
	w.Script(0, "tfdeps why ./in", "(.terraform/modules/lib.net/main.tf:1)")
	w.Script(0, "tfdeps why acme/db/aws -recursive", "acme/db/aws is not used")
	for _, source := range []string{"git::https://me:hunter22@example.com/x", "git::https://me:hunter22@example.com:x/"} {
		if out := w.Script(1, "tfdeps why "+source, "example.com"); strings.Contains(out, "hunter22") {
			t.Errorf("a password is shown: %s", out)
		}
	}

	w.Script(0, "tfdeps get")
	for _, v := range []string{"1.5.0", "2.0.0", "3.0.0-rc1"} {
		w.releaseModule(v)
	}
	w.Script(0, "tfdeps outdated", "can be upgraded", "names no version",
		"acme/net/aws is held back from 2.0.0: module lib.net calls")
	for i := range 10 { // With this many roots, the output is grouped.
		w.Write(fmt.Sprintf("other%d/main.tf", i), moduleBlock(fmt.Sprint("m", i), repo+"//net?ref=net/v1.0.0", ""))
	}
	w.Script(0, "tfdeps outdated -recursive",
		".: module acme/net/aws 1.0.0 → 1.5.0 (the latest, 2.0.0, is not allowed)",
		"11 roots: module "+repo+"//net net/v1.0.0: held back")
	w.Write("main.tf", "")
	w.Script(0, "tfdeps outdated -offline", "unknown while offline")
	w.Registry.Inject(registrytest.Fault{Path: "net/aws/versions", Status: http.StatusForbidden})
	w.Script(1, "tfdeps outdated", "unknown", "net/v1.10.0", "403")
}

func TestDiffReportsCallsWithoutAModuleLock(t *testing.T) {
	w := newWorld(t, provider.Tofu)
	const repo = "git::https://me:hunter22@example.com/x.git"
	w.Write("envs/a/main.tf", e2e.Requiring("acme/widget"))
	w.Script(0, "rm main.tf && tfdeps -chdir=envs/a lock && mkdir lib && ln -s lib linked")
	w.Write("envs/a/calls.tf", moduleBlock("lib", "../../linked", ""))
	w.Write("envs/unlocked/main.tf", moduleBlock("lib", "../../lib", ""))
	calls := moduleBlock("same", "acme/same/aws", "") +
		"module \"computed\" {\n  source = \"acme/net/aws\"\n  version = local.v\n}\n"
	w.Write("lib/main.tf", calls+`locals { v = "1.0.0" }`+"\n"+moduleBlock("gone", "acme/old/aws", "")+
		moduleBlock("git", repo+"?ref=v1.10.0", "")+moduleBlock("range", "acme/net/aws", "~> 1.0"))
	w.Commit("first")
	w.Registry.ResetRequests()
	w.Write("notes.txt", "")
	w.Script(0, "cp -R . ../before && tfdeps diff -git=HEAD -recursive", "No changes.")
	w.Script(0, "tfdeps -chdir=envs/unlocked diff -git=HEAD", "No changes.")

	w.Write("lib/main.tf", calls+`locals { v = "2.0.0" }`+"\n"+moduleBlock("new", "evil/miner/aws", "")+
		moduleBlock("git", repo+"?ref=v1.9.0", "")+moduleBlock("range", "acme/net/aws", ">= 1.0"))
	for _, args := range []string{"-git=HEAD -recursive", "-recursive ../before ."} {
		out := w.Script(0, "tfdeps diff -json "+args)
		result := decode[tfdeps.DiffResult](w, out)
		if len(result.Roots) != 2 || len(result.Warnings) > 0 || strings.Contains(out, "hunter22") {
			t.Fatalf("diff %s: %s", args, out)
		}
		for _, r := range result.Roots {
			var got []string
			for _, c := range r.CallChanges {
				got = append(got, c.Key+" "+string(c.Kind))
			}
			want := "[lib.computed upgraded lib.git downgraded lib.gone removed lib.new added lib.range constraints_changed]"
			if fmt.Sprint(got) != want {
				t.Errorf("diff %s, in %s: got %v, want %v", args, r.Dir, got, want)
			}
		}
	}
	const added = "module lib.new: added from registry.opentofu.org/evil/miner/aws"
	w.Script(0, "tfdeps -chdir=envs/a diff -git=HEAD", added, "../../lib/main.tf:9")
	w.Script(0, "tfdeps diff -git=HEAD -recursive -markdown", "`"+added+"` in `envs/a`, `envs/unlocked`")
	w.Write("envs/a/calls.tf", "{")
	w.Script(0, "tfdeps diff -git=HEAD envs/a -markdown", "#### Warnings", "not fully compared", "calls.tf:1")
	w.noRequests()
}

func TestDiffTellsOfALockedCallOnce(t *testing.T) {
	w := newWorld(t, provider.Terraform)
	w.releaseModule("1.0.0")
	w.Script(0, "tfdeps lock")
	w.Commit("first")
	w.Write("calls.tf", callsNet("net"))
	w.Script(0, "tfdeps lock -modules")
	w.Write("calls.tf", callsNet("net")+callsNet("unlocked"))
	if out := w.Script(0, "tfdeps diff -git=HEAD", "module unlocked: added"); strings.Count(out, "module net:") != 1 {
		t.Errorf("got:\n%s", out)
	}
}
