package fetch

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/gitfetch"
	"github.com/tfdeps/tfdeps/modules/internal/httpfetch"
)

// A Source knows how to reach the packages of one getter, such as "git". Only
// Download is required. Subdirectories, unpacking, checksums, hashing and the
// store are handled for every source alike.
type Source struct {
	// Download gets a package. If t is an archive, it creates the file at path.
	// Otherwise it fills the empty folder at path. The commit that it returns stands
	// for this content for ever, and may be "". From is as in [Want].
	Download func(ctx context.Context, t modaddr.Target, from, path string) (modstore.Facts, error)

	// CurrentCommit cheaply finds the commit that Download would return, so that the
	// store can serve it. It may create the folder dir, and returns "" if it cannot tell.
	CurrentCommit func(ctx context.Context, t modaddr.Target, from, dir string) (string, error)

	// Tags is set if the source has tags, and returns the commit of each. It may create the folder dir.
	Tags func(ctx context.Context, t modaddr.Target, from, dir string) (map[string]string, error)

	// DownloadIfChanged is like Download, for an archive whose Facts had this ETag before.
	// It returns [httpx.ErrUnchanged] if the archive has it still.
	DownloadIfChanged func(ctx context.Context, t modaddr.Target, etag, file string) (modstore.Facts, error)

	// ReadPointer is set if an address that is not an archive is a pointer, which
	// gives the address of the package.
	ReadPointer func(ctx context.Context, t modaddr.Target) (next modaddr.Target, subdir string, err error)

	// Folder is set if an address that is not an archive names a local folder, which
	// is linked and not fetched.
	Folder func(t modaddr.Target) (string, error)
}

// BuiltIn returns the sources that need no Fetcher from the embedder, by getter.
// Add a module source to this table. If its addresses have a spelling of their own,
// internal/modaddr/target.go must learn that too.
func BuiltIn(runner *git.Fetcher, client *httpx.Client) map[string]Source {
	ifChanged := func(ctx context.Context, t modaddr.Target, known, file string) (modstore.Facts, error) {
		etag, err := httpfetch.Download(ctx, client, t, known, file)
		return modstore.Facts{ETag: etag}, err
	}
	overHTTP := Source{
		Download: func(ctx context.Context, t modaddr.Target, _, file string) (modstore.Facts, error) {
			return ifChanged(ctx, t, "", file)
		},
		DownloadIfChanged: ifChanged,
		ReadPointer: func(ctx context.Context, t modaddr.Target) (modaddr.Target, string, error) {
			return httpfetch.ReadPointer(ctx, client, t)
		},
	}
	return map[string]Source{
		"file": {Download: copyArchive, Folder: localFolder},
		"git": {
			Download: func(ctx context.Context, t modaddr.Target, from, dir string) (modstore.Facts, error) {
				return gitfetch.Fetch(ctx, runner, t, from, dir)
			},
			CurrentCommit: func(ctx context.Context, t modaddr.Target, from, dir string) (string, error) {
				return gitfetch.CurrentCommit(ctx, runner, t, from, dir)
			},
			Tags: func(ctx context.Context, t modaddr.Target, from, dir string) (map[string]string, error) {
				return gitfetch.Tags(ctx, runner, t, from, dir)
			},
		},
		"http":  overHTTP,
		"https": overHTTP,
	}
}
