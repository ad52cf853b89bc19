//go:build unix

package tfdeps_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

func TestModuleFromRealGit(t *testing.T) {
	s := newSite(t)
	s.opts.Env = []string{"PATH=" + os.Getenv("PATH")}
	repository := filepath.Dir(s.root("repository/net", needsWidget))
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), realtools.System(t, "git"), args...)
		cmd.Dir, cmd.Env = repository, s.opts.Env
		out, err := cmd.Output()
		s.ok(err)
		return strings.TrimSpace(string(out))
	}
	git("init")
	git("add", ".")
	git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add net")
	git("tag", "v1")

	source := "git::file://" + repository + "//net?ref=v1"
	got, err := s.client().Module(t.Context(), source, "", tfdeps.ModuleOptions{Dir: "got"})
	s.ok(err)
	content, err := os.ReadFile(filepath.Join(got.PackageDir, "net", "main.tf"))
	s.ok(err)
	if string(content) != needsWidget || got.Dir != filepath.Join(got.PackageDir, "net") {
		t.Errorf("got %+v, with the file %q", got, content)
	}
	if commit := git("rev-parse", "HEAD"); got.Commit != commit {
		t.Errorf("got the commit %q, want %q", got.Commit, commit)
	}
}
