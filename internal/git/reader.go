package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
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
	finished := make(chan error, 1)
	go func() {
		defer toReader.Close()
		output, err := command.Run(ctx)
		finished <- r.explain(err, output)
	}()
	readErr := read(bufio.NewReader(fromGit))
	_, _ = io.Copy(io.Discard, fromGit) // Git cannot end until all its output is taken.
	runErr := <-finished

	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case runErr != nil:
		return runErr
	}
	return readErr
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
	if err == nil {
		return nil
	}
	if !errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("running git: %w", err)
	}
	message := text.Line(strings.TrimSpace(string(output.Stderr)))
	return fmt.Errorf("git failed in %s (%w): %.1000s", text.Line(r.Dir), err, message)
}
