package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules/internal/archive"
	"github.com/tfdeps/tfdeps/provider"
)

const maxPointers = 10

// commitSyntax is what a module lock can hold as a commit, from any source.
var commitSyntax = lazyregexp.New(`^[0-9A-Za-z][0-9A-Za-z:._+=-]*$`)

// IsFolder reports whether t names a local folder, which is linked and not fetched.
func (j *Job) IsFolder(t modaddr.Target) bool {
	return j.opts.Sources[t.Getter].Folder != nil && !t.IsArchive()
}

func (j *Job) isPointer(t modaddr.Target) bool {
	return j.opts.Sources[t.Getter].ReadPointer != nil && !t.IsArchive()
}

// follow fetches a target, or the one that its pointers lead to. The release is
// zero unless a registry gave t.
func (j *Job) follow(ctx context.Context, t modaddr.Target, of release, from string) (*Package, error) {
	var subdirs []string // one for each pointer, the last pointer's first
	for j.isPointer(t) {
		if len(subdirs) == maxPointers {
			return nil, fmt.Errorf("%w: more than %d HTTP pointers lead one to another", provider.ErrLimit, maxPointers)
		}
		if j.opts.Offline {
			return nil, errNotStored("the package")
		}
		next, subdir, err := j.opts.Sources[t.Getter].ReadPointer(ctx, t)
		if err != nil {
			return nil, err
		}
		t = next.At(t.Commit)
		subdirs = slices.Insert(subdirs, 0, subdir)
	}
	p, err := once(ctx, &j.fetched, t, from, func() (p *Package, err error) {
		err = j.withRoom(func() error {
			p, err = j.fetch(ctx, t, of, from)
			return err
		})
		return p, err
	})
	if httpx.MayHaveExpired(err) {
		j.fetched.Forget(attempt[modaddr.Target]{what: t}) // Asking for the URL again may make it valid again.
	}
	if err != nil || strings.Join(subdirs, "") == "" {
		return p, err
	}
	return j.narrow(ctx, p, path.Join(subdirs...))
}

// fetch returns the package at t, which is not a pointer.
func (j *Job) fetch(ctx context.Context, t modaddr.Target, of release, from string) (*Package, error) {
	source, known := j.opts.Sources[t.Getter]
	if j.IsFolder(t) {
		dir, err := source.Folder(t)
		return &Package{Folder: dir}, err
	}
	if t.Pinned() {
		if p := j.fetchedFromStore(ctx, t); p != nil {
			return p, nil
		}
	}
	if !known {
		return nil, fmt.Errorf(`%w for %q addresses: install the module with "%s get", `+
			`and it is then used as it is, or supply a fetcher`, ErrNoFetcher, t.Getter, j.opts.Dialect)
	}
	if j.opts.Offline && t.URL().Scheme != "file" {
		if t.Commit != "" {
			return nil, errNotStored("commit " + text.Line(t.Commit))
		}
		return nil, errNotStored("the package")
	}
	p, err := j.byCurrentCommit(ctx, source, t, from)
	if p == nil && err == nil {
		p, err = j.downloadIfChanged(ctx, source, t, j.taggedName(t, of), from)
	}
	if failure, ok := errors.AsType[*git.Error](err); ok && j.opts.Offline && failure.RefusedTransport() {
		return nil, errNotStored("a submodule, or what git's configuration rewrites the URL to,")
	}
	if err != nil {
		return nil, modaddr.ScrubError(err, t.URL())
	}
	return p, nil
}

// byCurrentCommit spends one request on finding what a tag or branch points to,
// if the store has anything from that repository. It returns nil on a miss.
func (j *Job) byCurrentCommit(ctx context.Context, source Source, t modaddr.Target, from string) (*Package, error) {
	if t.Pinned() || source.CurrentCommit == nil || !j.isStored(j.fetchedName(t)) {
		return nil, nil
	}
	dir, err := j.scratch.NewPath()
	if err != nil {
		return nil, err
	}
	commit, err := source.CurrentCommit(ctx, t, from, dir)
	if commit == "" {
		return nil, err
	}
	return j.fetchedFromStore(ctx, t.At(commit)), nil
}

// downloadIfChanged returns the stored package of that name if its server says that
// the archive is still the same. The one request brings the new archive otherwise.
func (j *Job) downloadIfChanged(
	ctx context.Context, source Source, t modaddr.Target, name modstore.Name, from string,
) (*Package, error) {
	_, isListed := t.Checksum.List() // The list may have changed, and only the archive can be compared with it.
	if source.DownloadIfChanged == nil || isListed {
		return j.download(ctx, source, t, from)
	}
	stored := j.fromStore(ctx, name)
	if stored != nil {
		source.Download = func(ctx context.Context, t modaddr.Target, _, file string) (modstore.Facts, error) {
			return source.DownloadIfChanged(ctx, t, stored.ETag, file)
		}
	}
	p, err := j.download(ctx, source, t, from)
	if errors.Is(err, httpx.ErrUnchanged) {
		return stored, nil
	}
	if err == nil && p.ETag != "" {
		p.names = append(p.names, name)
	}
	return p, err
}

// download has a source fill a new folder, and checks what arrived.
func (j *Job) download(ctx context.Context, source Source, t modaddr.Target, from string) (*Package, error) {
	dir, err := j.scratch.NewPath()
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return nil, err
	}
	j.announce(ctx, t.String())
	facts, err := j.fill(ctx, source, t, from, dir)
	var p *Package
	if err == nil {
		p, err = newPackage(ctx, dir, facts)
	}
	if err != nil {
		_ = fsx.RemoveAll(dir)
		return nil, err
	}
	// The package is stored under the commit that the source says it delivered. The
	// one that was asked for may have come from a lock, which anyone can edit.
	t.Commit = ""
	p.names = append(p.names, j.fetchedName(t))
	if p.Commit != "" {
		p.names = append(p.names, j.fetchedName(t.At(p.Commit)))
	}
	return p, nil
}

// fill puts the package's files in dir, unpacking them if they come as an archive.
func (j *Job) fill(ctx context.Context, source Source, t modaddr.Target, from, dir string) (modstore.Facts, error) {
	destination := dir
	if t.IsArchive() {
		destination = dir + ".archive"
		defer func() { _ = os.Remove(destination) }()
	}
	facts, err := source.Download(ctx, t, from, destination)
	if err != nil {
		return facts, err
	}
	if facts.Commit != "" && !commitSyntax.MatchString(facts.Commit) {
		return facts, fmt.Errorf("the %q fetcher gave the commit %q, which the module lock cannot hold",
			t.Getter, facts.Commit)
	}
	if !t.IsArchive() {
		return facts, nil
	}
	checksum, err := j.checksumOf(ctx, t, from, dir+".sums")
	if err != nil {
		return facts, err
	}
	if err := checksum.Verify(destination); err != nil {
		return facts, err
	}
	facts.Notes, err = archive.Unpack(ctx, destination, t.Format, dir)
	return facts, err
}

// checksumOf returns the checksum that an archive's address gives. If the address names
// a list of them, that passes through file.
func (j *Job) checksumOf(ctx context.Context, t modaddr.Target, from, file string) (modaddr.Checksum, error) {
	list, isListed := t.Checksum.List()
	if !isListed {
		return t.Checksum, nil
	}
	if j.opts.Offline {
		return modaddr.Checksum{}, errNotStored("the list of checksums")
	}
	defer func() { _ = os.Remove(file) }()
	if _, err := j.opts.Sources[list.Getter].Download(ctx, list, from, file); err != nil {
		return modaddr.Checksum{}, fmt.Errorf("fetching the list of checksums: %w", err)
	}
	data, err := limits.ReadFile(file, limits.Reply)
	if err != nil {
		return modaddr.Checksum{}, err
	}
	return t.ChecksumIn(string(data))
}
