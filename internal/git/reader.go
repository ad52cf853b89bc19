package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A Reader reads the user's own repository, with the user's own settings.
type Reader struct {
	// Dir is any folder of the repository.
	Dir string
	// Env is git's whole environment. Git is looked for on its PATH.
	Env env.List
	// Offline keeps a partial clone from fetching the objects that it lacks.
	Offline bool
	// Timeout is how long the server of a partial clone may be silent. The default is [limits.Silence].
	Timeout time.Duration
}

// Stream runs git with this standard input, and hands its output to read as it
// comes. If both fail, git's failure is returned, since it explains the other.
func (r Reader) Stream(ctx context.Context, stdin string, read func(*bufio.Reader) error, args ...string) error {
	program, err := find(r.Env, "comparing with a revision")
	if err != nil {
		return err
	}
	repository, err := r.repository(ctx)
	if err != nil {
		return err
	}
	// In a hook these two name the repository, so that any folder would pass for its top.
	environ := append(r.Env.Without("GIT_DIR", "GIT_WORK_TREE"), noPrompt)
	if r.Offline {
		environ = append(environ, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	}

	fromGit, toReader, err := os.Pipe()
	if err != nil {
		return err
	}
	defer fromGit.Close()
	command := proc.Command{
		Path: program, Args: slices.Concat(repository, args), Dir: r.Dir, Env: environ,
		Stdin: strings.NewReader(stdin), Stdout: toReader,
	}
	var source io.Reader = fromGit
	if !r.Offline {
		listener := r.listen(&command)
		source = io.TeeReader(fromGit, listener)
	}
	finished := make(chan error, 1)
	go func() {
		defer toReader.Close()
		output, err := command.Run(ctx)
		finished <- r.explain(err, output)
	}()
	readErr := read(bufio.NewReader(source))
	_, _ = io.Copy(io.Discard, source) // Git cannot end until all its output is taken.
	runErr := <-finished

	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case runErr != nil:
		return runErr
	}
	return readErr
}

// listen makes a command stop if the server from which it fetches a missing object falls silent.
func (r Reader) listen(command *proc.Command) *listener {
	l := &listener{patience: r.patience(), loginTime: r.patience()}
	command.Args = slices.Concat([]string{"-c", "http.lowSpeedLimit=1", "-c", lowSpeedTime(l.patience)}, command.Args)
	command.Env = append(command.Env, traceHTTP...)
	command.KeepLine = l.hear
	command.Watch = func(ctx context.Context, pid int) error {
		// Any other repository has no server to wait for, however long its own work takes.
		if err := l.watch(ctx, pid); err != nil && r.isPartial(ctx) {
			return err
		}
		return nil
	}
	return l
}

func (r Reader) patience() time.Duration { return cmp.Or(max(0, r.Timeout), limits.Silence) }

// isPartial reports whether the repository is a partial clone, which fetches objects as they are needed.
func (r Reader) isPartial(ctx context.Context) bool {
	r.Offline = true
	_, err := r.output(ctx, "", "config", "--get-regexp", `^(extensions\.partialclone|remote\..*\.promisor)$`)
	return err == nil
}

// repository returns the arguments that hold git to the repository around Dir. Left
// to search, git would take a committed folder that has HEAD, objects and refs for
// a bare repository, and run the programs that its config names.
func (r Reader) repository(ctx context.Context) ([]string, error) {
	top := checkout.Top(r.Dir)
	if top == "" {
		// There is no such folder, so git says that this is not a repository.
		return []string{"--git-dir=.git"}, nil
	}
	if fsx.Same(top, r.Dir) {
		// Here git finds .git first. The setting covers a .git that is damaged.
		return []string{"-c", "safe.bareRepository=explicit"}, nil
	}
	// Git checks who owns a repository only when it searches, so it is asked at the top.
	atTop := r
	atTop.Dir = top
	gitDir, err := atTop.output(ctx, "", "rev-parse", "--absolute-git-dir")
	return []string{"--git-dir=" + strings.TrimSuffix(gitDir, "\n"), "--work-tree=" + top}, err
}

// explain adds git's own words to the error of a run, if there is one.
func (r Reader) explain(err error, output proc.Output) error {
	// When a fetch ends this way, cat-file calls the object missing and succeeds.
	if bytes.Contains(output.Stderr, []byte("Operation too slow")) { // These are curl's words for http.lowSpeedTime.
		err = silenceError(r.patience())
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, proc.ErrTimeout) {
		return fmt.Errorf("fetching what the partial clone in %s lacks: %w", text.Line(r.Dir), err)
	}
	if !errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("running git: %w", err)
	}
	message := text.Line(strings.TrimSpace(string(output.Stderr)))
	return fmt.Errorf("git failed in %s (%w): %.1000s", text.Line(r.Dir), err, message)
}
