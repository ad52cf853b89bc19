package modules

import (
	"context"
	"net/url"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/archive"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
)

// A Fetcher gets the packages of one getter, such as "s3" or "oci". It must be
// safe for concurrent use. The installer does the rest: subdirectories,
// archives, checksums, hashing, the lock and the store.
type Fetcher interface {
	Fetch(ctx context.Context, req FetchRequest) (FetchResult, error)
}

// A TagLister is a [Fetcher] whose repositories have tags. A policy that requires pinned
// modules needs it to tell a tag from a branch.
type TagLister interface {
	// Tags returns the commit of each tag of the repository at req.URL. It may use req.Dir,
	// which is an empty folder. It leaves out a tag whose name Fetch would take for something else.
	Tags(ctx context.Context, req FetchRequest) (map[string]string, error)
}

// A FetchRequest asks a [Fetcher] for one package.
type FetchRequest struct {
	// URL is the address without the getter's prefix, the subdirectory, and the
	// arguments "archive" and "checksum". It may hold secrets.
	URL *url.URL
	// Dir is an empty folder in which to put the package's files.
	Dir string
	// File is set, in place of Dir, if the address names an archive. The fetcher
	// creates this file with the archive's bytes. It is never set for the
	// getters "git", "hg" and "oci".
	File string
	// KeepZip is set with Dir. A fetcher that fills Dir from a zip, and makes files of
	// its links, should leave the zip at this path. The installer then treats those
	// links as it does any zip's, and removes the file.
	KeepZip string
	// Commit, if set, is what [FetchResult.Commit] was when the package was locked.
	// The fetcher should get that, wherever a tag or a branch points by now. It
	// comes from a file that others can edit, so check its form.
	Commit string
	// Offline says that the fetcher may make no request. It is then asked only for file:// URLs.
	Offline bool
	// Retries, Timeout and DownloadRetries are those of the installer's [Options].
	Retries         int
	Timeout         time.Duration
	DownloadRetries int
}

// A FetchResult is what a [Fetcher] knows about the package that it fetched.
type FetchResult struct {
	// Commit names the content for ever, as a commit ID or an OCI digest does. It
	// is optional, starts with a letter or a digit, and has only those and ":._+=-".
	Commit string
}

// FetcherFunc makes a [Fetcher] of a function.
type FetcherFunc func(ctx context.Context, req FetchRequest) (FetchResult, error)

// Fetch calls f.
func (f FetcherFunc) Fetch(ctx context.Context, req FetchRequest) (FetchResult, error) {
	return f(ctx, req)
}

// sourceOf lets an embedder's Fetcher stand beside the built-in sources.
func sourceOf(fetcher Fetcher, opts Options) fetch.Source {
	var source fetch.Source
	source.Download = func(ctx context.Context, t modaddr.Target, _, path string) (modstore.Facts, error) {
		req := newFetchRequest(t, opts)
		if t.IsArchive() {
			req.File = path
		} else {
			req.Dir, req.KeepZip = path, path+".zip"
			defer func() { _ = os.Remove(req.KeepZip) }()
		}
		result, err := fetcher.Fetch(ctx, req)
		facts := modstore.Facts{Commit: result.Commit}
		if _, noZip := os.Stat(req.KeepZip); err == nil && noZip == nil {
			facts.Notes, err = archive.SettleZipLinks(req.KeepZip, req.Dir)
		}
		return facts, err
	}
	if lister, ok := fetcher.(TagLister); ok {
		source.Tags = func(ctx context.Context, t modaddr.Target, _, dir string) (map[string]string, error) {
			if err := os.Mkdir(dir, 0o777); err != nil {
				return nil, err
			}
			req := newFetchRequest(t, opts)
			req.Dir = dir
			return lister.Tags(ctx, req)
		}
	}
	return source
}

func newFetchRequest(t modaddr.Target, opts Options) FetchRequest {
	return FetchRequest{
		URL: t.URL(), Commit: t.Commit, Offline: opts.Offline,
		Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries,
	}
}
