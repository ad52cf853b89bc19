package layout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

// listingLife bounds how long a change goes unseen on a file system that does not
// keep a folder's times exactly.
const listingLife = time.Second

// A Finder looks up one provider or one release in a mirror. Names may have any
// spelling, so that takes a listing of the folder around them. A Finder uses a
// listing again while the folder's stamp is unchanged, so that a lookup costs no
// more in a large mirror than in a small one. It is safe for concurrent use.
type Finder struct {
	listings memo.Map[folderState, listing]
}

// A folderState is a folder while it has one stamp.
type folderState struct {
	path  string
	stamp fileid.Stamp
}

// A listing holds a folder's files, by the normal form of what their names stand for.
type listing map[string][]fs.DirEntry

// NewFinder returns a Finder that has seen nothing.
func NewFinder() *Finder {
	return &Finder{listings: memo.Map[folderState, listing]{TTL: listingLife}}
}

// list files the contents of dir by keyOf, which must be the same for each use of dir.
func (fd *Finder) list(ctx context.Context, dir string, keyOf func(fs.DirEntry) string) (listing, error) {
	read := func() (listing, error) {
		files, err := os.ReadDir(dir)
		return lists.GroupBy(files, keyOf), err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	stamp := fileid.StampOf(info)
	age := time.Since(time.Unix(0, max(stamp.Changed, stamp.Modified)))
	if age.Abs() < clockTick { // A further change might leave the stamp as it is.
		return read()
	}
	return fd.listings.Do(ctx, folderState{dir, stamp}, read)
}

// Folders is like the function [Folders], for one address.
func (fd *Finder) Folders(ctx context.Context, root string, addr provider.Addr) ([]Folder, error) {
	parts := []string{string(addr.Host), addr.Namespace, addr.Type}
	dirs := []string{root}
	for depth, part := range parts {
		var below []string
		for _, dir := range dirs {
			files, err := fd.list(ctx, dir, func(file fs.DirEntry) string { return normalPart(depth, file.Name()) })
			if err != nil && (depth == 0 || !errors.Is(err, fs.ErrNotExist)) {
				return nil, unreadableMirror(root, err)
			}
			for _, file := range files[part] {
				if file.IsDir() {
					below = append(below, filepath.Join(dir, file.Name()))
				}
			}
		}
		dirs = below
	}
	return lists.Map(dirs, func(dir string) Folder { return Folder{dir, addr} }), nil
}

// normalPart returns the normal form of a host, a namespace or a type, for a depth
// of 0, 1 or 2. It returns "" if the name is not valid as one.
func normalPart(depth int, name string) string {
	addr, ok := completeAddr(append(slices.Repeat([]string{"x"}, depth), name))
	if !ok {
		return ""
	}
	return []string{string(addr.Host), addr.Namespace, addr.Type}[depth]
}

// Entries is like [Folder.Entries], for one version in any letter case.
func (fd *Finder) Entries(ctx context.Context, f Folder, v provider.Version) ([]Entry, error) {
	files, err := fd.list(ctx, f.Path, f.versionOf)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return f.entriesAmong(files[Lower(v).String()])
}

// versionOf returns the version, in lower case, that a zip or a folder of unpacked
// packages is named for. For anything else it returns "".
func (f Folder) versionOf(file fs.DirEntry) string {
	if ref, ok := ParseArchiveName(f.Addr, file.Name()); ok {
		return Lower(ref.Version).String()
	}
	if !file.IsDir() {
		return ""
	}
	v, err := provider.ParseVersion(file.Name())
	if err != nil {
		return ""
	}
	return Lower(v).String()
}
