// Package gitfetch gets module packages from git repositories.
package gitfetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

// Fetch checks out one commit and its submodules in the empty folder dir, without
// history if it can. From is as in [git.Repo].
func Fetch(ctx context.Context, runner *git.Fetcher, t modaddr.Target, from, dir string) (modstore.Facts, error) {
	if t.Commit != "" && !modaddr.IsFullCommit(t.Commit) {
		return modstore.Facts{}, fmt.Errorf("the module lock's commit %q is not the full ID of a git commit; "+
			"restore the lock, or upgrade the module", t.Commit)
	}
	r, err := newRepo(runner, t, from, dir)
	if err != nil {
		return modstore.Facts{}, err
	}
	defer r.close()
	commit, err := r.fetch(ctx, cmp.Or(t.Commit, r.url.Ref, "HEAD"))
	if err != nil {
		return modstore.Facts{}, err
	}
	notes, err := r.checkOut(ctx, commit, new(tally))
	return modstore.Facts{Commit: commit, Notes: notes}, err
}

// CurrentCommit returns the commit that the address's ref points to now, or "" if
// the ref is no branch or tag. It works in dir, which it creates and removes.
func CurrentCommit(ctx context.Context, runner *git.Fetcher, t modaddr.Target, from, dir string) (string, error) {
	r, err := newRepo(runner, t, from, dir)
	if err != nil {
		return "", err
	}
	defer r.remove()
	ref := cmp.Or(r.url.Ref, "HEAD")
	// The first protocol lists refs in its first reply; the second needs another request.
	ids, err := r.listRefs(ctx, "-c", "protocol.version=0", "ls-remote", "--", "origin", ref, ref+"^{}")
	if err != nil {
		return "", err
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} { // in the order that fetch tries
		if id := ids[prefix+ref]; id != "" {
			return id, nil
		}
	}
	return "", nil
}

// Tags returns the commit of each of the repository's tags. It works in dir, which it
// creates and removes.
func Tags(ctx context.Context, runner *git.Fetcher, t modaddr.Target, from, dir string) (map[string]string, error) {
	r, err := newRepo(runner, t, from, dir)
	if err != nil {
		return nil, err
	}
	defer r.remove()
	ids, err := r.listRefs(ctx, "ls-remote", "--tags", "--", "origin")
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for ref, id := range ids {
		if tag, isTag := strings.CutPrefix(ref, "refs/tags/"); isTag {
			tags[tag] = id
		}
	}
	return tags, nil
}

// listRefs runs an "ls-remote", and returns the commit of each ref. An annotated tag is
// listed twice: as itself, and with "^{}" after its name as the commit that it leads to.
func (r *repo) listRefs(ctx context.Context, args ...string) (map[string]string, error) {
	out, err := r.connect(ctx, args...)
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		name, isPeeled := strings.CutSuffix(name, "^{}")
		if modaddr.IsFullCommit(id) && (isPeeled || ids[name] == "") {
			ids[name] = id
		}
	}
	return ids, nil
}

// fetch gets a revision's objects and returns its commit.
func (r *repo) fetch(ctx context.Context, rev string) (string, error) {
	shallow := []string{"fetch", "--progress", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", "origin", rev}
	err := r.fetchObjects(ctx, shallow)
	if err == nil {
		return r.commit(ctx, "FETCH_HEAD")
	}
	if failure, ok := errors.AsType[*git.Error](err); !ok || failure.Unreachable() {
		return "", err
	}
	// Fetching everything copes with an abbreviated commit, and with a server that hands
	// out only refs or has no shallow fetch.
	full := []string{
		"fetch", "--progress", "--no-recurse-submodules", "--", "origin",
		"+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*",
		"+HEAD*:refs/remotes/origin/HEAD*", // As a pattern, it is no error if there is none.
	}
	if err := r.fetchObjects(ctx, full); err != nil {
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

// fetchObjects runs a fetch, and again in a SHA-256 repository if the remote is one.
func (r *repo) fetchObjects(ctx context.Context, args []string) error {
	_, err := r.connect(ctx, args...)
	if failure, ok := errors.AsType[*git.Error](err); !ok || !failure.OtherObjectFormat() {
		return err
	}
	if err := r.create(sha256Format); err != nil {
		return err
	}
	_, err = r.connect(ctx, args...)
	return err
}

func (r *repo) commit(ctx context.Context, rev string) (string, error) {
	out, err := r.run(ctx, "rev-parse", "--verify", rev+"^{commit}")
	return strings.TrimSpace(out), err
}
