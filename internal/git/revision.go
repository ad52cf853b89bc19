package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// MergeBaseSuffix ends a revision that stands for its merge base with HEAD, as in "main...".
const MergeBaseSuffix = "..."

// Commit returns the ID of the commit that a revision names. It may end in [MergeBaseSuffix].
func (r Reader) Commit(ctx context.Context, revision string) (string, error) {
	name, wantsBase := strings.CutSuffix(revision, MergeBaseSuffix)
	commit, err := r.resolve(ctx, name)
	if err != nil || !wantsBase {
		return commit, err
	}
	base, err := r.output(ctx, "", "merge-base", commit, "HEAD")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", fmt.Errorf("%q and HEAD have no commit in common in the repository of %s; "+
			`in a shallow clone, run "git fetch --unshallow" first`, name, text.Line(r.Dir))
	}
	return strings.TrimSpace(base), err
}

// resolve passes the revision on standard input, where it cannot be an option.
func (r Reader) resolve(ctx context.Context, revision string) (string, error) {
	unknown := fmt.Errorf("%q is not a commit in the repository of %s; "+
		"check the name, and in a shallow clone fetch it first", revision, text.Line(r.Dir))
	if revision == "" || strings.HasPrefix(revision, "-") || strings.ContainsFunc(revision, text.Unsafe) {
		return "", unknown
	}
	answer, err := r.output(ctx, revision+"^{commit}\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return "", fmt.Errorf("looking up %q: %w", revision, err)
	}
	commit, isCommit := strings.CutSuffix(answer, " commit\n")
	if !isCommit {
		return "", unknown
	}
	return commit, nil
}

// Changed returns the paths that differ between a commit and the working tree, joined
// to Dir, which must be the top of the repository. Files that git neither tracks nor
// ignores are among them, and so are both names of a renamed file.
func (r Reader) Changed(ctx context.Context, commit string) ([]string, error) {
	tracked, err := r.output(ctx, "", "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff",
		"--ignore-submodules=untracked", commit, "--")
	if err != nil {
		return nil, err
	}
	untracked, err := r.output(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	var paths []string
	for name := range strings.SplitSeq(tracked+untracked, "\x00") {
		if name != "" {
			paths = append(paths, filepath.Join(r.Dir, filepath.FromSlash(name)))
		}
	}
	return paths, nil
}

// output runs git, and returns all that it prints.
func (r Reader) output(ctx context.Context, stdin string, args ...string) (string, error) {
	var all strings.Builder
	readAll := func(out *bufio.Reader) error {
		_, err := io.Copy(&all, out)
		return err
	}
	err := r.Stream(ctx, stdin, readAll, args...)
	return all.String(), err
}
