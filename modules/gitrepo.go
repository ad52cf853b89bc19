package modules

import (
	"bytes"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// A gitRepo is a repository that lives for one fetch.
type gitRepo struct {
	*gitFetcher
	gitURL
	dir     string // the work tree
	private string // beside it, for the template and the key
	environ []string
}

// verbatim outranks a repository's own .gitattributes, so that a checkout has
// the bytes that were committed on every system.
const verbatim = "* -text -eol -crlf -ident -working-tree-encoding\n"

// newRepo writes an empty repository itself, which saves two processes.
func (g *gitFetcher) newRepo(u *url.URL, dir string) (*gitRepo, error) {
	parsed, err := parseGitURL(u)
	if err != nil {
		return nil, err
	}
	r := &gitRepo{gitFetcher: g, gitURL: parsed, dir: dir, private: dir + ".git"}
	template := filepath.Join(r.private, "template")
	// The ceiling keeps git from ever taking an enclosing repository for this one.
	r.environ = append(slices.Clone(g.env), "GIT_TEMPLATE_DIR="+template, "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(r.remote)
	files := map[string]string{
		under(dir, ".git/HEAD"):            "ref: refs/heads/unborn\n",
		under(dir, ".git/config"):          "[core]\nrepositoryformatversion = 0\n[remote \"origin\"]\nurl = \"" + quoted + "\"\n",
		under(dir, ".git/info/attributes"): verbatim,
		under(template, "info/attributes"): verbatim, // for clones, submodules' among them
	}
	if len(r.sshKey) > 0 {
		key := filepath.Join(r.private, "key")
		files[key] = string(bytes.TrimSpace(r.sshKey)) + "\n"
		r.environ = append(r.environ, "GIT_SSH_COMMAND="+g.sshCommand()+" -i "+shellQuote(filepath.ToSlash(key)))
	}
	if err := writeTree([]string{under(dir, ".git/objects"), under(dir, ".git/refs")}, files); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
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

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// close leaves only the work tree.
func (r *gitRepo) close() {
	_ = fsx.RemoveAll(filepath.Join(r.dir, ".git"))
	_ = fsx.RemoveAll(r.private)
}

// run runs a command that needs no remote.
func (r *gitRepo) run(ctx context.Context, args ...string) (string, error) {
	return r.exec(ctx, r.dir, r.environ, args, false)
}

// connect runs a command that may need credentials. It is first run with no way
// to prompt, so that fetches go on side by side and take turns only to ask.
func (r *gitRepo) connect(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, args...)
	if !r.interactive || !wantsAnswer(err) {
		return out, err
	}
	if err := r.terminal.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer r.terminal.Release(1)
	return r.exec(ctx, r.dir, r.environ, args, true)
}
