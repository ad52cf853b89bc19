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

// A blob is an entry of a commit's tree.
type blob struct {
	path   string // It is relative to the folder that was listed, with slashes.
	mode   string
	object string // It is the name that "git cat-file" takes.
}

// These are modes in a git tree.
const (
	folderMode    = "040000"
	linkMode      = "120000"
	submoduleMode = "160000"
)

// followed returns b so that reading a link gives the file that it leads to.
func (b blob) followed(commit string) blob {
	if b.mode == linkMode && !strings.Contains(b.path, "\n") {
		b.object = commit + ":./" + b.path // Git follows a link only when it is named by its path.
	}
	return b
}

// readRevision fills s with what dir had in a commit.
func (e Engine) readRevision(ctx context.Context, revision, dir string, s *side) error {
	repo := git.Reader{Dir: dir, Env: e.Roots.Env, Offline: e.Offline, Timeout: e.Roots.GitTimeout(ctx)}
	commit, err := repo.Commit(ctx, revision)
	if err != nil {
		return err
	}
	entries, err := listTree(ctx, repo, commit, e.Recursive)
	if err != nil {
		return err
	}
	var blobs []blob
	for _, b := range entries {
		if b.mode != submoduleMode && isLockName(path.Base(b.path)) && !e.isGenerated(b.path) {
			blobs = append(blobs, b.followed(commit))
		}
	}
	add := func(b blob, src []byte, fault error) { s.add(b.path, b.nameIn(revision), src, fault) }
	if err := readBlobs(ctx, repo, revision, blobs, limits.Settings, add); err != nil {
		return err
	}
	return e.export(ctx, repo, commit, s)
}

// listTree returns the files, links and submodules that repo.Dir had in a commit.
func listTree(ctx context.Context, repo git.Reader, commit string, recursive bool) ([]blob, error) {
	args := []string{"ls-tree", "-z", commit}
	if recursive {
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
			if len(fields) == 3 && fields[0] != folderMode {
				blobs = append(blobs, blob{path: name, mode: fields[0], object: fields[2]})
			}
		}
	}
	err := repo.Stream(ctx, "", readTree, args...)
	return blobs, err
}

// readBlobs hands each file's content to use, or else a fault that concerns that file alone.
func readBlobs(
	ctx context.Context, repo git.Reader, revision string, blobs []blob, limit int64, use func(blob, []byte, error),
) error {
	var objects strings.Builder
	for _, b := range blobs {
		objects.WriteString(b.object + "\n")
	}
	readAll := func(out *bufio.Reader) error {
		for _, b := range blobs {
			src, fault, err := readBlob(out, b.nameIn(revision), limit)
			if err != nil {
				return err
			}
			use(b, src, fault)
		}
		return nil
	}
	return repo.Stream(ctx, objects.String(), readAll, "cat-file", "--batch", "--follow-symlinks")
}

// nameIn returns the file's name for messages.
func (b blob) nameIn(revision string) string { return text.Line(revision + ":./" + b.path) }

// readBlob reads one answer of "cat-file --batch". A fault concerns this file alone.
func readBlob(out *bufio.Reader, name string, limit int64) (src []byte, fault, err error) {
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
	case size > limit:
		fault = limits.TooLarge(name, limit)
	default:
		src = make([]byte, size+1)
		_, err = io.ReadFull(out, src)
		return src[:size], nil, err
	}
	_, err = io.CopyN(io.Discard, out, size+1)
	return nil, fault, err
}
