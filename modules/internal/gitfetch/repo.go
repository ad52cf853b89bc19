package gitfetch

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// A repo is a repository that lives for one fetch.
type repo struct {
	git.Repo
	runner *git.Fetcher
	url    modaddr.GitURL
	// private is a folder beside the work tree, for the ssh key.
	// A submodule has none, and uses that of the top repository.
	private string
}

// verbatim outranks a repository's own .gitattributes, so that a checkout has
// the bytes that were committed on every system.
const verbatim = "* -text -eol -crlf -ident -working-tree-encoding\n"

// newRepo makes an empty repository in dir, with t as its origin.
func newRepo(runner *git.Fetcher, t modaddr.Target, from, dir string) (*repo, error) {
	url, err := modaddr.ParseGitURL(t.URL())
	if err != nil {
		return nil, err
	}
	r := &repo{runner: runner, url: url, private: dir + ".git"}
	r.Repo = git.Repo{Dir: dir, Remote: url.Remote, From: from}
	files := map[string]string{}
	if len(url.SSHKey) > 0 {
		r.SSHKey = filepath.Join(r.private, "key")
		files[r.SSHKey] = string(bytes.TrimSpace(url.SSHKey)) + "\n"
	}
	if err := cmp.Or(writeTree(nil, files), r.create(sha1Format)); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// These start the configuration of a repository, by the hash function that names its objects.
const (
	sha1Format   = "[core]\nrepositoryformatversion = 0\n"
	sha256Format = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
)

// create writes the files of an empty repository, which saves running git twice.
func (r *repo) create(format string) error {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(r.Remote)
	config := format + "[remote \"origin\"]\nurl = \"" + quoted + "\"\n"
	files := map[string]string{
		paths.Under(r.Dir, ".git/HEAD"):            "ref: refs/heads/unborn\n",
		paths.Under(r.Dir, ".git/config"):          config,
		paths.Under(r.Dir, ".git/info/attributes"): verbatim,
	}
	return writeTree([]string{paths.Under(r.Dir, ".git/objects"), paths.Under(r.Dir, ".git/refs")}, files)
}

func writeTree(dirs []string, files map[string]string) error {
	for name := range files {
		dirs = append(dirs, filepath.Dir(name))
	}
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// close leaves only the work tree.
func (r *repo) close() {
	_ = fsx.RemoveAll(filepath.Join(r.Dir, ".git"))
	_ = fsx.RemoveAll(r.private)
}

// remove leaves nothing of a repository that has no files checked out.
func (r *repo) remove() {
	r.close()
	_ = os.Remove(r.Dir)
}

func (r *repo) run(ctx context.Context, args ...string) (string, error) {
	return r.runner.Run(ctx, r.Repo, args...)
}

func (r *repo) connect(ctx context.Context, args ...string) (string, error) {
	return r.runner.Connect(ctx, r.Repo, args...)
}
