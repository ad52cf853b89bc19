// Package hg fetches modules from Mercurial repositories, by running the program hg.
//
// Put the result of [New] among the fetchers, under the name "hg". It serves addresses such as
//
//	hg::https://example.com/network?rev=v1.2.0
//
// where rev is a tag, a branch, a bookmark or a changeset. The changeset is reported as the
// commit, so a module lock holds when a branch moves.
//
// The user's own configuration applies, with its logins, certificates and ssh command. That of a
// repository never does. Subrepositories are fetched only if they are Mercurial's.
package hg

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// Options configure the fetcher.
type Options struct {
	// Env is the whole environment of hg, which is looked for on its PATH. Nil is an
	// empty environment, not the process's.
	Env []string
}

type fetcher struct{ env env.List }

// New returns the fetcher for the getter "hg". It looks for the program only when it is
// needed, and fails with [modules.ErrNoFetcher] if there is none.
func New(opts Options) modules.Fetcher { return fetcher{opts.Env} }

func (f fetcher) Fetch(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
	var result modules.FetchResult
	err := f.withClone(ctx, req, func(r *runner, a address, dir string) (err error) {
		result.Commit, err = checkOut(ctx, r, a, dir)
		if err != nil {
			return err
		}
		return removeHistory(dir)
	})
	return result, err
}

// Tags needs a clone, since Mercurial keeps tags in the repository's history.
func (f fetcher) Tags(ctx context.Context, req modules.FetchRequest) (map[string]string, error) {
	var tags map[string]string
	err := f.withClone(ctx, req, func(r *runner, _ address, dir string) (err error) {
		tags, err = listTags(ctx, r, dir)
		return err
	})
	return tags, err
}

// withClone copies the repository's history to req.Dir, with no files checked out, and calls use.
func (f fetcher) withClone(
	ctx context.Context, req modules.FetchRequest, use func(r *runner, a address, dir string) error,
) error {
	a, err := parseAddress(req.URL, req.Commit)
	if err != nil {
		return err
	}
	if req.Offline && a.remote.Scheme != "file" {
		return provider.ErrOffline
	}
	dir, err := filepath.Abs(req.Dir)
	if err != nil {
		return err
	}
	r, err := newRunner(f.env, a.remote, req)
	if err != nil {
		return err
	}
	defer r.close()
	_, err = r.run(ctx, "clone", "--noupdate", "--pull", "--", a.remote.String(), dir)
	if err == nil {
		err = use(r, a, dir)
	}
	if err != nil {
		return modaddr.ScrubError(err, req.URL)
	}
	return nil
}

// listTags returns the changeset of each tag. It leaves out "tip", which moves, and any tag
// that has a bookmark's name, since hg would take the bookmark.
func listTags(ctx context.Context, r *runner, dir string) (map[string]string, error) {
	listing, err := r.run(ctx, "tags", "--repository", dir, "--template", `{node} {tag}\n`)
	if err != nil {
		return nil, err
	}
	bookmarks, err := r.run(ctx, "bookmarks", "--repository", dir, "--template", `{bookmark}\n`)
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for line := range strings.SplitSeq(listing, "\n") {
		if changeset, name, ok := strings.Cut(line, " "); ok {
			tags[name] = changeset
		}
	}
	delete(tags, "tip")
	for name := range strings.SplitSeq(bookmarks, "\n") {
		delete(tags, name)
	}
	return tags, nil
}

// checkOut fills the clone in dir with files, and returns their changeset.
func checkOut(ctx context.Context, r *runner, a address, dir string) (string, error) {
	// Without a rev, this is what "hg update" chooses: an open head of the default branch, if there is one.
	revset := "first(max(branch('re:^default$') and head() and not closed()) or max(branch('re:^default$')) or tip)"
	if a.rev != "" {
		revset = a.revset()
	}
	const template = `{node}\n{files('path:.') % '{size}\n'}`
	listing, err := r.run(ctx, "log", "--repository", dir, "--rev", revset, "--limit", "1", "--template", template)
	if err != nil {
		return "", err
	}
	changeset, sizes, _ := strings.Cut(listing, "\n")
	if !modaddr.IsFullCommit(changeset) || strings.Trim(changeset, "0") == "" {
		return "", fmt.Errorf("%w: the repository is empty, or has no revision %q", provider.ErrNotFound, a.rev)
	}
	if err := checkSizes(strings.Fields(sizes)); err != nil {
		return "", err
	}
	_, err = r.run(ctx, "update", "--repository", dir, "--clean", "--rev", "id("+changeset+")")
	return changeset, err
}

// checkSizes refuses a changeset past the limits, before its files are written.
func checkSizes(sizes []string) error {
	if len(sizes) > limits.Entries {
		return limits.TooMany("files in the package", limits.Entries)
	}
	var total int64
	for _, field := range sizes {
		size, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return fmt.Errorf("hg gave %.100q as the size of a file; use Mercurial 5.3 or later", field)
		}
		if size > limits.Unpacked-total {
			return limits.TooLarge("the package", limits.Unpacked)
		}
		total += size
	}
	return nil
}

// removeHistory removes the folder .hg of the repository and of each subrepository. Its
// bytes differ from one clone to the next, and it records the address.
func removeHistory(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != ".hg" {
			return err
		}
		if err := fsx.RemoveAll(path); err != nil {
			return err
		}
		return fs.SkipDir
	})
}
