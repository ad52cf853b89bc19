package tfdeps

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A gitBlob is a lock file in a commit.
type gitBlob struct {
	path   string // relative to the folder, with slashes
	object string // as cat-file takes it
}

// readRevision reads the locks that dir had in a commit.
func (c *Client) readRevision(ctx context.Context, revision, dir string, recursive bool) (*side, error) {
	commit, err := c.resolveRevision(ctx, revision, dir)
	if err != nil {
		return nil, err
	}
	blobs, err := c.listLocks(ctx, commit, dir, recursive)
	if err != nil {
		return nil, err
	}
	var objects strings.Builder
	for _, b := range blobs {
		objects.WriteString(b.object + "\n")
	}
	s := &side{name: text.Line(revision), roots: map[string]locks{}}
	return s, c.git(ctx, dir, objects.String(), func(out *bufio.Reader) error {
		for _, b := range blobs {
			name := text.Line(revision + ":./" + b.path)
			src, fault, err := readBlob(out, name)
			if err != nil {
				return err
			}
			s.add(b.path, name, src, fault)
		}
		return nil
	}, "cat-file", "--batch", "--follow-symlinks")
}

// resolveRevision passes the revision on standard input, where it cannot be an option.
func (c *Client) resolveRevision(ctx context.Context, revision, dir string) (commit string, err error) {
	unknown := fmt.Errorf("%q is not a commit in the repository of %s; check the name, and in a shallow clone fetch it first", revision, dir)
	if revision == "" || strings.HasPrefix(revision, "-") || strings.ContainsFunc(revision, text.Unsafe) {
		return "", unknown
	}
	err = c.git(ctx, dir, revision+"^{commit}\n", func(out *bufio.Reader) error {
		line, err := out.ReadString('\n')
		if id, ok := strings.CutSuffix(line, " commit\n"); ok {
			commit = id
		}
		return err
	}, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return "", fmt.Errorf("looking up %q: %w", revision, err)
	} else if commit == "" {
		return "", unknown
	}
	return commit, nil
}

func (c *Client) listLocks(ctx context.Context, commit, dir string, recursive bool) (blobs []gitBlob, err error) {
	args := []string{"ls-tree", "-z", commit}
	if recursive {
		args = slices.Insert(args, 1, "-r")
	}
	err = c.git(ctx, dir, "", func(out *bufio.Reader) error {
		for {
			record, err := out.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			about, name, _ := strings.Cut(strings.TrimSuffix(record, "\x00"), "\t")
			fields := strings.Fields(about) // mode, type and ID
			if len(fields) != 3 || fields[1] != "blob" || !isLockName(path.Base(name)) || c.isGenerated(name) {
				continue
			}
			b := gitBlob{name, fields[2]}
			if fields[0] == "120000" && !strings.Contains(name, "\n") { // a link is followed only by its path
				b.object = commit + ":./" + name
			}
			blobs = append(blobs, b)
		}
	}, args...)
	return blobs, err
}

// readBlob reads one answer of "cat-file --batch". A fault concerns this file alone.
func readBlob(out *bufio.Reader, name string) (src []byte, fault, err error) {
	header, err := out.ReadString('\n')
	if err != nil {
		return nil, nil, err
	}
	fields := strings.Fields(header)
	size, err := strconv.ParseInt(header[strings.LastIndexByte(header, ' ')+1:len(header)-1], 10, 64)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the repository does not have the content of %s; fetch it first", name), nil
	case len(fields) != 3 || fields[1] != "blob":
		fault = fmt.Errorf("%s is a link that does not lead to a file of that commit", name)
	case size > limits.Settings:
		fault = limits.TooLarge(name, limits.Settings)
	default:
		src = make([]byte, size+1)
		_, err = io.ReadFull(out, src)
		return src[:size], nil, err
	}
	_, err = io.CopyN(io.Discard, out, size+1)
	return nil, fault, err
}

// git runs git in dir, and hands its output to read.
func (c *Client) git(ctx context.Context, dir, stdin string, read func(*bufio.Reader) error, args ...string) error {
	program, err := c.findGit()
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	// In a hook these name the repository so that any folder passes for its top.
	cmd.Env = append(slices.DeleteFunc(slices.Clone(c.env), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	}), "GIT_TERMINAL_PROMPT=0")
	if c.opts.Offline { // a partial clone would fetch what it lacks
		cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("running git: %w", err)
	}
	readErr := read(bufio.NewReader(stdout))
	_, _ = io.Copy(io.Discard, stdout) // so that git can end
	switch err := cmd.Wait(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("git failed in %s (%w): %.1000s", dir, err, text.Line(strings.TrimSpace(stderr.String())))
	}
	return readErr
}

// findGit searches the PATH of the Client's environment, not the process's.
func (c *Client) findGit() (string, error) {
	for _, dir := range slices.DeleteFunc(filepath.SplitList(c.env.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) }) {
		if program, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("comparing with a revision needs git; install it, or add its folder to the PATH: %w", exec.ErrNotFound)
}
