package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Fetch checks out one commit and its submodules, without history if it can.
func (g *gitFetcher) Fetch(ctx context.Context, req FetchRequest) (FetchResult, error) {
	if req.Commit != "" && !gitCommitSyntax.MatchString(req.Commit) {
		return FetchResult{}, fmt.Errorf("the module lock's commit %q is not the full ID of a git commit; restore the lock, or upgrade the module", req.Commit)
	}
	repo, err := g.newRepo(req.URL, req.Dir)
	if err != nil {
		return FetchResult{}, err
	}
	defer repo.close()
	commit, err := repo.fetch(ctx, cmp.Or(req.Commit, repo.ref, "HEAD"))
	if err == nil {
		err = repo.checkOut(ctx, commit)
	}
	return FetchResult{Commit: commit}, err
}

// resolve returns the commit that the address's ref points to now, or "" if it is
// no branch or tag. It works in dir, which it creates and removes.
func (g *gitFetcher) resolve(ctx context.Context, u *url.URL, dir string) (string, error) {
	repo, err := g.newRepo(u, dir)
	if err != nil {
		return "", err
	}
	defer func() {
		repo.close()
		_ = os.Remove(dir)
	}()
	ref := cmp.Or(repo.ref, "HEAD")
	// The first protocol lists refs in its first reply; the second needs another request.
	out, err := repo.connect(ctx, "-c", "protocol.version=0", "ls-remote", "--", "origin", ref, ref+"^{}")
	if err != nil {
		return "", err
	}
	ids := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		ids[name] = id
	}
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} { // in the order that fetch tries
		if id := cmp.Or(ids[prefix+ref+"^{}"], ids[prefix+ref]); gitCommitSyntax.MatchString(id) {
			return id, nil
		}
	}
	return "", nil
}

// fetch gets a revision's objects and returns its commit.
func (r *gitRepo) fetch(ctx context.Context, rev string) (string, error) {
	_, err := r.connect(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", "origin", rev)
	if err == nil {
		return r.commit(ctx, "FETCH_HEAD")
	}
	if failure, ok := errors.AsType[*gitError](err); !ok || failure.unreachable() {
		return "", err
	}
	// A full clone copes with an abbreviated commit, a server that hands out only
	// refs or has no shallow fetch, and a SHA-256 repository.
	if err := fsx.RemoveAll(filepath.Join(r.dir, ".git")); err != nil {
		return "", err
	}
	if _, err := r.connect(ctx, "clone", "--quiet", "--no-checkout", "--no-recurse-submodules", "--origin=origin", "--", r.remote, "."); err != nil {
		return "", err
	}
	for _, name := range []string{rev, "origin/" + rev} {
		if commit, err := r.commit(ctx, name); err == nil || ctx.Err() != nil {
			return commit, err
		}
	}
	if rev == "HEAD" {
		return "", fmt.Errorf("%w: the repository is empty, or its default branch does not exist; push to it, or add \"?ref=BRANCH\" to the address", provider.ErrNotFound)
	}
	if gitCommitSyntax.MatchString(rev) {
		return "", fmt.Errorf("%w: the repository has no commit %s. If its history was rewritten, find out why before you choose another commit or upgrade the module", provider.ErrNotFound, rev)
	}
	return "", fmt.Errorf("%w: the repository has no branch, tag or commit %q; correct the ref in the address", provider.ErrNotFound, rev)
}

func (r *gitRepo) commit(ctx context.Context, rev string) (string, error) {
	out, err := r.run(ctx, "rev-parse", "--verify", rev+"^{commit}")
	return strings.TrimSpace(out), err
}

func (r *gitRepo) checkOut(ctx context.Context, commit string) error {
	listing, err := r.run(ctx, "ls-tree", "-r", "-t", "-l", "-z", commit)
	if err != nil {
		return err
	}
	submodules, err := checkListing(listing)
	if err != nil {
		return err
	}
	if _, err := r.connect(ctx, "checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit); err != nil {
		return err
	}
	// Like the real tools, leave a submodule empty if nothing says where it is from.
	if _, err := os.Lstat(filepath.Join(r.dir, ".gitmodules")); submodules && err == nil {
		_, err = r.connect(ctx, "submodule", "--quiet", "update", "--init", "--recursive")
		return err
	}
	return nil
}

// checkListing refuses a tree that is past the limits before it is written: a
// small repository can name one large file many times.
func checkListing(listing string) (submodules bool, err error) {
	if strings.Count(listing, "\x00") > limits.Entries {
		return false, limits.TooMany("files and folders in the package", limits.Entries)
	}
	var total int64
	for line := range strings.SplitSeq(listing, "\x00") {
		head, _, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head) // mode, type, ID and size
		if len(fields) != 4 {
			continue
		}
		submodules = submodules || fields[1] == "commit"
		size, _ := strconv.ParseInt(fields[3], 10, 64) // "-" for anything but a file
		if size > limits.Unpacked-total {
			return false, limits.TooLarge("the package", limits.Unpacked)
		}
		total += size
	}
	return submodules, nil
}
