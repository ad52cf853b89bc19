package diff

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A blob is a lock file in a commit.
type blob struct {
	path   string // It is relative to the folder that is compared, with slashes.
	object string // It is the name that "git cat-file" takes.
}

// linkMode is the mode of a symbolic link in a git tree.
const linkMode = "120000"

// readRevision reads the locks that dir had in a commit.
func (e Engine) readRevision(ctx context.Context, revision, dir string) (*side, error) {
	repo := git.Reader{Dir: dir, Env: e.Roots.Env, Offline: e.Offline, Timeout: e.Roots.GitTimeout(ctx)}
	commit, err := repo.Commit(ctx, revision)
	if err != nil {
		return nil, err
	}
	blobs, err := e.listLocks(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	var objects strings.Builder
	for _, b := range blobs {
		objects.WriteString(b.object + "\n")
	}
	s := &side{name: text.Line(revision), roots: map[string]locks{}}
	readAll := func(out *bufio.Reader) error {
		for _, b := range blobs {
			name := text.Line(revision + ":./" + b.path)
			src, fault, err := readBlob(out, name)
			if err != nil {
				return err
			}
			s.add(b.path, name, src, fault)
		}
		return nil
	}
	return s, repo.Stream(ctx, objects.String(), readAll, "cat-file", "--batch", "--follow-symlinks")
}

func (e Engine) listLocks(ctx context.Context, repo git.Reader, commit string) ([]blob, error) {
	args := []string{"ls-tree", "-z", commit}
	if e.Recursive {
		args = []string{"ls-tree", "-r", "-z", commit}
	}
	var blobs []blob
	readTree := func(out *bufio.Reader) error {
		for {
			record, err := out.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			about, name, _ := strings.Cut(strings.TrimSuffix(record, "\x00"), "\t")
			fields := strings.Fields(about) // These are the mode, the type and the ID.
			isBlob := len(fields) == 3 && fields[1] == "blob"
			if !isBlob || !isLockName(path.Base(name)) || e.isGenerated(name) {
				continue
			}
			b := blob{path: name, object: fields[2]}
			if fields[0] == linkMode && !strings.Contains(name, "\n") {
				b.object = commit + ":./" + name // Git follows a link only when it is named by its path.
			}
			blobs = append(blobs, b)
		}
	}
	err := repo.Stream(ctx, "", readTree, args...)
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
