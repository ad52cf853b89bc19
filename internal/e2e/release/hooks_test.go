//go:build unix

package release_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	runHooks = `"$PRE_COMMIT_PROGRAM" run`
	commit   = "git add --all && git -c user.name=test -c user.email=test@example.com commit --message=Change"
)

// newProject returns a machine whose repository has one hook installed, with any further settings, and no commit yet.
// It has two locked root modules. "-my app" calls modules/shared, and "other" calls nothing.
func newProject(t *testing.T, hook string) *e2e.Machine {
	t.Parallel()
	preCommit := realtools.ReleaseTool(t, "pre-commit")
	m := e2e.NewMachine(t, e2e.Options{Dialect: provider.Terraform})
	for _, name := range []string{"widget", "gadget"} {
		m.Registry.MustPublish(registrytest.Release{Addr: "registry.terraform.io/acme/" + name, Version: "1.0.0"})
	}
	hooks := m
	hooks.Dir = e2e.Folder(t, m.Home)
	commitCopies(&hooks, ".pre-commit-hooks.yaml")
	revision := strings.TrimSpace(hooks.Git("rev-parse", "HEAD"))

	e2e.WriteFiles(t, m.Dir, map[string]string{
		".pre-commit-config.yaml": fmt.Sprintf("repos: [{repo: %q, rev: %q, hooks: [{id: %s}]}]\n",
			hooks.Dir, revision, hook),
		"-my app/main.tf":        e2e.Requiring("acme/widget") + e2e.Calling("shared", "../modules/shared"),
		"modules/shared/main.tf": "",
		"other/main.tf":          e2e.Requiring("acme/widget"),
	})
	m.Git("init", "--quiet", "--initial-branch=main")
	m.Export("PRE_COMMIT_PROGRAM", preCommit)
	m.Script(0, `tfdeps lock -recursive && "$PRE_COMMIT_PROGRAM" install`)
	return &m
}

// commitUnchecked commits everything without running the hook.
func commitUnchecked(m *e2e.Machine) { m.Script(0, commit+" --no-verify") }

func TestTheLockHookChecksOnlyTheRootsThatChanged(t *testing.T) {
	m := newProject(t, "tfdeps-lock")
	m.Script(0, commit, "Passed")

	// From here on the lock of "other" is out of date, and no commit touches that root.
	m.Write("other/main.tf", e2e.Requiring("acme/gadget"))
	commitUnchecked(m)

	m.Write("modules/shared/main.tf", e2e.Requiring("acme/gadget"))
	m.Script(1, commit, "-my app", "lock would change")
	m.Script(0, `tfdeps lock "./-my app"`)
	m.Script(0, commit, "Passed")

	m.Write("-upgrade", "This file is named like a flag.\n")
	m.Script(0, commit, "Passed")

	m.Script(1, runHooks+" --all-files", "other", "lock would change")
}

func TestTheLockHookSeesDeletedFiles(t *testing.T) {
	m := newProject(t, "tfdeps-lock")
	commitUnchecked(m)

	m.Remove("-my app/.terraform.lock.hcl")
	m.Script(1, commit, "-my app", "lock would change")
	commitUnchecked(m)
	m.Script(1, runHooks+" --from-ref=HEAD~ --to-ref=HEAD", "-my app", "lock would change")
	m.Git("reset", "--hard", "HEAD~")

	m.Remove("modules")
	m.Script(1, commit, "-my app", "modules/shared")
	m.Git("reset", "--hard")

	m.Remove("other")
	m.Script(0, commit, "Passed")
}

func TestTheLockHookSeesLinks(t *testing.T) {
	m := newProject(t, "tfdeps-lock")
	m.Write("common/gadget.txt", e2e.Requiring("acme/gadget"))
	commitUnchecked(m)

	m.Must(os.Symlink("common", m.Path("shortcut")))
	m.Script(0, commit, "Passed")

	m.Must(os.Symlink("../../common/gadget.txt", m.Path("modules/shared/gadget.tf")))
	m.Script(1, commit, "-my app", "lock would change")
}

func TestAHookTakesFlagsThatEndWithDashes(t *testing.T) {
	m := newProject(t, "tfdeps-lock, args: [-platform=plan9_arm, --]")
	m.Script(1, commit, "plan9_arm")

	m.Write(".pre-commit-config.yaml", strings.Replace(m.Read(".pre-commit-config.yaml"), ", --]", "]", 1))
	m.Script(1, commit, "end this hook's args with --")
}

func TestTheAuditHookCatchesAPlantedHash(t *testing.T) {
	m := newProject(t, "tfdeps-audit")
	m.Script(0, commit, "Passed")

	const lock = "-my app/.terraform.lock.hcl"
	planted := "zh:" + strings.Repeat("0", 64)
	m.Write(lock, strings.Replace(m.Read(lock), "hashes = [", fmt.Sprintf("hashes = [\n    %q,", planted), 1))
	m.Script(1, commit, "-my app", "zh:00000000", "exit code: 2")
}
