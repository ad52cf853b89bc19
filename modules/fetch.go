package modules

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
)

// fetch returns the package at t, which is not a pointer.
func (in *Installer) fetch(ctx context.Context, t target) (*pkg, error) {
	if in.isFolder(t) {
		return localFolder(t.parsed())
	}
	if t.pinned() {
		if p := in.fromStore(ctx, t.name(in.opts.Scope)); p != nil {
			return p, nil
		}
	}
	fetcher, err := in.fetcher(t)
	if err != nil {
		return nil, err
	}
	if in.opts.Offline && t.parsed().Scheme != "file" {
		if t.commit != "" {
			return nil, errNotStored("commit " + text.Line(t.commit))
		}
		return nil, errNotStored("the package")
	}
	p, err := in.byCurrentCommit(ctx, t)
	if p == nil && err == nil {
		p, err = in.download(ctx, fetcher, t)
	}
	if failure, ok := errors.AsType[*gitError](err); ok && in.opts.Offline && failure.says(refusedTransport) {
		return nil, errNotStored("a submodule, or what git's configuration rewrites the URL to,")
	}
	if err != nil {
		return nil, scrubError(err, t.parsed())
	}
	return p, nil
}

func (in *Installer) builtIn(t target, getters ...string) bool {
	return slices.Contains(getters, t.getter) && in.opts.Fetchers[t.getter] == nil
}

func (in *Installer) isFolder(t target) bool { return in.builtIn(t, "file") && t.format == "" }

func (in *Installer) isPointer(t target) bool {
	return in.builtIn(t, "http", "https") && t.format == ""
}

func (in *Installer) fetcher(t target) (Fetcher, error) {
	switch {
	case in.builtIn(t, "git"):
		return in.git, nil
	case in.builtIn(t, "http", "https"):
		return httpFetcher{in.http, t.tokenHost}, nil
	case in.builtIn(t, "file"):
		return FetcherFunc(copyArchive), nil
	case in.opts.Fetchers[t.getter] != nil:
		return in.opts.Fetchers[t.getter], nil
	}
	return nil, fmt.Errorf(`%w for %q addresses: install the module with "%s get", and it is then used as it is, or supply a fetcher`,
		ErrNoFetcher, t.getter, in.opts.Dialect)
}

// byCurrentCommit spends one request on finding what a git ref points to, if
// the store has anything from that repository. It returns nil on a miss.
func (in *Installer) byCurrentCommit(ctx context.Context, t target) (*pkg, error) {
	if t.pinned() || !in.builtIn(t, "git") || in.store == nil || !in.store.Has(t.name(in.opts.Scope)) {
		return nil, nil
	}
	dir, err := in.scratch.newPath()
	if err != nil {
		return nil, err
	}
	commit, err := in.git.resolve(ctx, t.parsed(), dir)
	if commit == "" {
		return nil, err
	}
	return in.fromStore(ctx, t.at(commit).name(in.opts.Scope)), nil
}

// download has a fetcher fill a new folder, and checks what arrived.
func (in *Installer) download(ctx context.Context, fetcher Fetcher, t target) (*pkg, error) {
	dir, err := in.scratch.newPath()
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return nil, err
	}
	in.announce(t.String())
	result, err := fill(ctx, fetcher, t, dir)
	p := &pkg{Facts: modstore.Facts{Commit: result.Commit}}
	if err == nil {
		p.tree, err = scanPackage(ctx, dir)
	}
	if err != nil {
		_ = fsx.RemoveAll(dir)
		return nil, err
	}
	// What is stored under a commit is what the fetcher says that it got, which a
	// lock cannot choose.
	t.commit = ""
	p.names = append(p.names, t.name(in.opts.Scope))
	if p.Commit != "" {
		p.names = append(p.names, t.at(p.Commit).name(in.opts.Scope))
	}
	return p, nil
}

func fill(ctx context.Context, fetcher Fetcher, t target, dir string) (FetchResult, error) {
	req := FetchRequest{URL: t.parsed(), Dir: dir, Commit: t.commit}
	if t.format != "" {
		req.Dir, req.File = "", dir+".archive"
		defer func() { _ = os.Remove(req.File) }()
	}
	result, err := fetcher.Fetch(ctx, req)
	switch {
	case err != nil:
	case result.Commit != "" && !commitSyntax.MatchString(result.Commit):
		err = fmt.Errorf("the %q fetcher gave the commit %q, which the module lock cannot hold", t.getter, result.Commit)
	case req.File != "":
		if err = t.sum.verify(req.File); err == nil {
			err = unpack(ctx, req.File, t.format, dir)
		}
	}
	return result, err
}

func localPath(u *url.URL) (string, error) {
	name := u.Path
	if u.Fragment != "" {
		name += "#" + u.Fragment
	}
	if runtime.GOOS == "windows" {
		name = strings.TrimPrefix(u.Host+name, "/")
	} else if u.Host != "" && u.Host != "localhost" {
		name = ""
	}
	if u.Scheme != "file" || !filepath.IsAbs(name) {
		return "", errors.New(`a file address needs an absolute path, as in "file:///modules/vpc"; start a relative one with "./" and no scheme`)
	}
	return filepath.Clean(name), nil
}

func localFolder(u *url.URL) (*pkg, error) {
	dir, err := localPath(u)
	if err != nil {
		return nil, err
	}
	if err := requireFolder(dir); err != nil {
		return nil, err
	}
	return &pkg{folder: dir}, nil
}

func copyArchive(ctx context.Context, req FetchRequest) (FetchResult, error) {
	from, err := localPath(req.URL)
	if err != nil {
		return FetchResult{}, err
	}
	if info, err := os.Stat(from); err == nil && info.Size() > limits.Archive {
		return FetchResult{}, limits.TooLarge(from, limits.Archive)
	}
	return FetchResult{}, fsx.CloneOrCopy(ctx, from, req.File)
}
