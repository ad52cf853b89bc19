package git_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/git"
)

// userEnv is the environment of a user who has git convert line ends.
func userEnv(t *testing.T) []string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	config := filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(config, []byte("[core]\nautocrlf = true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + config}
}

func readAll(t *testing.T, r git.Reader, stdin string, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	err := r.Stream(t.Context(), stdin, func(from *bufio.Reader) error {
		_, err := io.Copy(&out, from)
		return err
	}, args...)
	return out.String(), err
}

func TestOnlyAReaderKeepsTheUsersSettings(t *testing.T) {
	environ, dir := userEnv(t), t.TempDir()
	got, err := readAll(t, git.Reader{Dir: dir, Env: environ}, "", "config", "core.autocrlf")
	if got != "true\n" || err != nil {
		t.Errorf("a Reader got %q, %v", got, err)
	}
	fetcher := git.NewFetcher(git.FetchOptions{Env: environ})
	got, err = fetcher.Run(t.Context(), git.Repo{Dir: dir}, "config", "core.autocrlf")
	if got != "false\n" || err != nil {
		t.Errorf("a Fetcher got %q, %v", got, err)
	}
}

func TestStream(t *testing.T) {
	r := git.Reader{Dir: t.TempDir(), Env: userEnv(t)}
	long := strings.Repeat("more than a pipe holds\n", 1<<15)
	if got, err := readAll(t, r, long, "stripspace"); got != long || err != nil {
		t.Errorf("got %d of %d bytes, %v", len(got), len(long), err)
	}

	errEnough := errors.New("enough")
	giveUp := func(*bufio.Reader) error { return errEnough }
	if err := r.Stream(t.Context(), long, giveUp, "stripspace"); !errors.Is(err, errEnough) {
		t.Errorf("got %v, want the error of a reader that gave up", err)
	}
	err := r.Stream(t.Context(), "", giveUp, "no-such-command")
	if !errors.As(err, new(*exec.ExitError)) || !strings.Contains(err.Error(), "no-such-command") {
		t.Errorf("got %v, want git's own message", err)
	}

	r.Env = nil
	if err := r.Stream(t.Context(), "", giveUp, "version"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v with no PATH", err)
	}
}
