package modules

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// A gitFetcher runs the git program.
type gitFetcher struct {
	env         env.List
	settings    []string // as "name=value"
	program     func() (string, error)
	interactive bool
	terminal    *semaphore.Weighted
}

func newGitFetcher(opts Options) *gitFetcher {
	g := &gitFetcher{settings: gitSettings(), interactive: opts.Interactive, terminal: semaphore.NewWeighted(1)}
	// Messages are matched below, so they must be in English.
	g.env = append(slices.DeleteFunc(slices.Clone(opts.Env), namesRepository), "GIT_ATTR_NOSYSTEM=1", "LANGUAGE=en")
	if opts.Offline { // A local repository may have remote submodules, or its URL be rewritten.
		for _, scheme := range []string{"http", "https", "ssh", "git"} {
			g.settings = append(g.settings, "protocol."+scheme+".allow=never")
		}
		g.env = slices.DeleteFunc(g.env, func(v string) bool { return strings.HasPrefix(v, "GIT_ALLOW_PROTOCOL=") })
	}
	g.program = sync.OnceValues(g.find)
	return g
}

// gitSettings override whatever in the user's configuration would change the
// files, run a hook, or spend time on a repository that is about to be removed.
func gitSettings() []string {
	return []string{
		"core.autocrlf=false", "core.attributesFile=" + os.DevNull, "core.sparseCheckout=false",
		"core.symlinks=" + strconv.FormatBool(runtime.GOOS != "windows"), "core.longpaths=true",
		"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "protocol.ext.allow=never", "submodule.active=.",
		"gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1", "fetch.writeCommitGraph=false", "core.fsync=none",
	}
}

// namesRepository reports whether a variable would point git at another
// repository, as those do that git sets for a hook.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	name, isGit := strings.CutPrefix(name, "GIT_")
	return isGit && slices.Contains([]string{
		"DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY",
		"ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE", "PREFIX", "INTERNAL_SUPER_PREFIX",
		"SHALLOW_FILE", "GRAFT_FILE", "REPLACE_REF_BASE", "CONFIG", "ATTR_SOURCE",
	}, name)
}

func (g *gitFetcher) find() (string, error) {
	for _, dir := range filepath.SplitList(g.env.Get("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("this module needs git; install it, or add its folder to the PATH: %w", exec.ErrNotFound)
}

func (g *gitFetcher) sshCommand() string {
	return cmp.Or(g.env.Get("GIT_SSH_COMMAND"), shellQuote(cmp.Or(g.env.Get("GIT_SSH"), "ssh")))
}

// exec runs git and returns its output. Unless it may prompt, git has no terminal.
func (g *gitFetcher) exec(ctx context.Context, dir string, environ, args []string, mayPrompt bool) (string, error) {
	program, err := g.program()
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := cappedBuffer{limit: limits.Reply, overflow: func() { stop(limits.TooLarge("git's list of files or refs", limits.Reply)) }}
	stderr := cappedBuffer{limit: 8 << 10, overflow: func() {}}
	cmd := exec.CommandContext(ctx, program)
	for _, setting := range g.settings {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	cmd.Args = append(cmd.Args, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, environ, &stdout, &stderr
	cmd.WaitDelay = time.Second // An ssh control master may keep the pipes open.
	if !mayPrompt {
		// The user's own SSH_ASKPASS_REQUIRE, being later, wins.
		cmd.Env = slices.Concat([]string{"SSH_ASKPASS_REQUIRE=never"}, environ, []string{"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never"})
		detach(cmd)
	}
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", &gitError{cmp.Or(strings.TrimSpace(stderr.data.String()), err.Error())}
	}
	return stdout.data.String(), nil
}

// A cappedBuffer drops what is past its limit.
type cappedBuffer struct {
	data     bytes.Buffer
	limit    int
	overflow func()
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > b.limit {
		// Whole lines only, since half of a secret would not be recognised as one.
		b.data.Truncate(bytes.LastIndexByte(b.data.Bytes(), '\n') + 1)
		b.limit = 0
		b.overflow()
		return len(p), nil
	}
	return b.data.Write(p)
}

// A gitError is what git said when it failed.
type gitError struct{ message string }

func (e *gitError) Error() string {
	s := "git failed:\n  " + strings.NewReplacer("\r", "", "\n", "\n  ").Replace(e.message)
	if wantsAnswer(e) {
		s += "\nGive git credentials that need no prompt, by a credential helper or an ssh agent, and make sure that ssh knows the host's key."
	}
	return s
}

func (e *gitError) Unwrap() error {
	switch {
	case e.says("authentication failed", "could not read username", "could not read password", "permission denied (",
		"host key verification failed", "returned error: 401", "returned error: 403"):
		return provider.ErrUnauthorized
	case e.says("' not found", "repository not found", "does not appear to be a git repository"):
		return provider.ErrNotFound
	}
	return nil
}

const refusedTransport = "' not allowed"

// unreachable reports whether any other command would fail in the same way.
func (e *gitError) unreachable() bool {
	return e.Unwrap() != nil || e.says("unable to access", "ssh: ", refusedTransport)
}

func (e *gitError) says(phrases ...string) bool {
	message := strings.ToLower(e.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func wantsAnswer(err error) bool { return errors.Is(err, provider.ErrUnauthorized) }
