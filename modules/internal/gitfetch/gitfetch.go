// Package gitfetch gets module packages from git repositories.
package gitfetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
)

// Fetch checks out one commit and its submodules in the empty folder dir, without
// history if it can. It returns the commit's ID.
func Fetch(ctx context.Context, runner *git.Fetcher, t modaddr.Target, dir string) (string, error) {
	if t.Commit != "" && !modaddr.IsFullCommit(t.Commit) {
		return "", fmt.Errorf("the module lock's commit %q is not the full ID of a git commit; "+
			"restore the lock, or upgrade the module", t.Commit)
	}
	r, err := newRepo(runner, t, dir)
	if err != nil {
		return "", err
	}
	defer r.close()
	commit, err := r.fetch(ctx, cmp.Or(t.Commit, r.url.Ref, "HEAD"))
	if err != nil {
		return "", err
	}
	return commit, r.checkOut(ctx, commit, new(tally))
}

// CurrentCommit returns the commit that the address's ref points to now, or "" if
// the ref is no branch or tag. It works in dir, which it creates and removes.
func CurrentCommit(ctx context.Context, runner *git.Fetcher, t modaddr.Target, dir string) (string, error) {
	r, err := newRepo(runner, t, dir)
	if err != nil {
		return "", err
	}
	defer func() {
		r.close()
		_ = os.Remove(dir)
	}()
	ref := cmp.Or(r.url.Ref, "HEAD")
	// The first protocol lists refs in its first reply; the second needs another request.
	out, err := r.connect(ctx, "-c", "protocol.version=0", "ls-remote", "--", "origin", ref, ref+"^{}")
	if err != nil {
		return "", err
	}
	ids := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		ids[name] = id
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} { // in the order that fetch tries
		if id := cmp.Or(ids[prefix+ref+"^{}"], ids[prefix+ref]); modaddr.IsFullCommit(id) {
			return id, nil
		}
	}
	return "", nil
}

// fetch gets a revision's objects and returns its commit.
func (r *repo) fetch(ctx context.Context, rev string) (string, error) {
	_, err := r.connect(ctx, "fetch", "--progress", "--depth=1", "--no-tags", "--no-recurse-submodules",
		"--", "origin", rev)
	if err == nil {
		return r.commit(ctx, "FETCH_HEAD")
	}
	if failure, ok := errors.AsType[*git.Error](err); !ok || failure.Unreachable() {
		return "", err
	}
	// A full clone copes with an abbreviated commit, a server that hands out only
	// refs or has no shallow fetch, and a SHA-256 repository.
	if err := fsx.RemoveAll(filepath.Join(r.Dir, ".git")); err != nil {
		return "", err
	}
	_, err = r.connect(ctx, "clone", "--progress", "--no-checkout", "--no-recurse-submodules", "--origin=origin",
		"--", r.url.Remote, ".")
	if err != nil {
		return "", err
	}
	for _, name := range []string{rev, "origin/" + rev} {
		if commit, err := r.commit(ctx, name); err == nil || ctx.Err() != nil {
			return commit, err
		}
	}
	if rev == "HEAD" {
		return "", fmt.Errorf("%w: the repository is empty, or its default branch does not exist; "+
			"push to it, or add \"?ref=BRANCH\" to the address", provider.ErrNotFound)
	}
	if modaddr.IsFullCommit(rev) {
		return "", fmt.Errorf("%w: the repository has no commit %s. If its history was rewritten, "+
			"find out why before you choose another commit or upgrade the module", provider.ErrNotFound, rev)
	}
	return "", fmt.Errorf("%w: the repository has no branch, tag or commit %q; "+
		"correct the ref in the address", provider.ErrNotFound, rev)
}

func (r *repo) commit(ctx context.Context, rev string) (string, error) {
	out, err := r.run(ctx, "rev-parse", "--verify", rev+"^{commit}")
	return strings.TrimSpace(out), err
}
