package read

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// Filesystem is a [provider.Source] over a folder of packed and unpacked
// packages, as a filesystem_mirror block names. It reads only the folders of
// the providers that it is asked about, and sees changes to them.
type Filesystem struct {
	dir    string
	finder *layout.Finder
}

// NewFilesystem returns the mirror in dir. It is an error at each use, and not
// [provider.ErrNotFound], if dir does not exist.
func NewFilesystem(dir string) Filesystem {
	return Filesystem{layout.Absolute(dir), layout.NewFinder()}
}

// Origin returns the absolute path of the mirror.
func (m *Filesystem) Origin(provider.Addr) string { return m.dir }

// Addrs lists the providers that have a package in the mirror, in order.
func (m *Filesystem) Addrs() ([]provider.Addr, error) {
	all, err := layout.Folders(m.dir)
	if err != nil {
		return nil, err
	}
	var addrs []provider.Addr
	for _, f := range all {
		entries, err := f.Entries()
		if err != nil {
			return nil, err
		}
		if len(entries) > 0 {
			addrs = append(addrs, f.Addr)
		}
	}
	slices.SortFunc(addrs, provider.Addr.Compare)
	return slices.Compact(addrs), nil
}

// Versions lists the versions that are there for any platform, with their platforms.
func (m *Filesystem) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	found, err := m.search(ctx, addr, layout.Folder.Entries)
	if err != nil {
		return nil, err
	}
	list := &provider.VersionList{Platforms: map[provider.Version][]provider.Platform{}}
	for _, p := range found {
		for _, v := range p.versions() {
			list.Platforms[v] = append(list.Platforms[v], p.Ref.Platform)
		}
	}
	for v, platforms := range list.Platforms {
		slices.SortFunc(platforms, provider.Platform.Compare)
		list.Versions = append(list.Versions, v)
		list.Platforms[v] = slices.Compact(platforms)
	}
	slices.SortFunc(list.Versions, provider.Version.Compare)
	list.Private = found[0].folder.IsPrivate()
	return list, nil
}

// Package returns the unpacked package if there is one, and else the zip with
// the signed sums that the mirror carries for it.
func (m *Filesystem) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	found, err := m.search(ctx, ref.Addr, func(f layout.Folder) ([]layout.Entry, error) {
		return m.finder.Entries(ctx, f, ref.Version)
	})
	if errors.Is(err, provider.ErrNotFound) && m.holdsAny(ctx, ref.Addr) {
		return nil, notInMirror(ref, m.dir, nil)
	}
	if err != nil {
		return nil, err
	}
	var platforms []provider.Platform
	for _, p := range found {
		if !slices.Contains(p.versions(), ref.Version) {
			continue
		}
		if p.Ref.Platform == ref.Platform {
			return p.describe(ref)
		}
		platforms = append(platforms, p.Ref.Platform)
	}
	return nil, notInMirror(ref, m.dir, platforms)
}

// holdsAny reports whether the mirror has a folder for the provider.
func (m *Filesystem) holdsAny(ctx context.Context, addr provider.Addr) bool {
	folders, _ := m.finder.Folders(ctx, m.dir, addr) // The search before it has reported any error.
	return len(folders) > 0
}

func notInMirror(ref provider.Ref, origin string, others []provider.Platform) error {
	hint := ""
	if len(others) > 0 {
		slices.SortFunc(others, provider.Platform.Compare)
		hint = ", which has that version only for " + text.Join(slices.Compact(others))
	}
	return fmt.Errorf("%s: %w in the mirror %s%s", ref, provider.ErrNotFound, origin, hint)
}

// A located is a package and the folder that it is in.
type located struct {
	layout.Entry
	folder layout.Folder
}

// versions returns the versions that the package answers to.
func (p located) versions() []provider.Version {
	if p.Unpacked {
		return []provider.Version{p.Ref.Version}
	}
	return []provider.Version{p.Ref.Version, layout.Lower(p.Ref.Version)}
}

func (p located) describe(ref provider.Ref) (*provider.Package, error) {
	pkg := &provider.Package{Ref: ref}
	if p.Unpacked {
		pkg.Dir = p.folder.Join(p.Name)
	} else {
		pkg.File = p.folder.Join(p.Name)
	}
	// Sums vouch only for a zip, and only under the spelling that was signed.
	if !p.Unpacked && p.Ref == ref {
		r, err := p.folder.Record(ref.Version)
		if err != nil {
			return nil, err
		}
		pkg.Evidence = r.Evidence(ref)
	}
	pkg.Evidence.Private = p.folder.IsPrivate()
	return pkg, nil
}

// search returns at least one of the packages that list finds, or an error.
func (m *Filesystem) search(
	ctx context.Context, addr provider.Addr, list func(layout.Folder) ([]layout.Entry, error),
) ([]located, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	all, err := m.finder.Folders(ctx, m.dir, addr)
	if err != nil {
		return nil, err
	}
	var found []located
	for _, f := range all {
		entries, err := list(f)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !e.Ref.Version.IsZero() {
				found = append(found, located{e, f})
			}
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	hint := ""
	if link := linkOnWay(m.dir, addr); link != "" {
		hint = fmt.Sprintf("; %s is a link, and only a mirror's root, zips and platform folders may be", link)
	}
	return nil, fmt.Errorf("provider %s: %w in the mirror %s%s", addr, provider.ErrNotFound, m.dir, hint)
}

// linkOnWay returns the first link between root and the packages of addr, or "".
func linkOnWay(root string, addr provider.Addr) string {
	for _, part := range []string{string(addr.Host), addr.Namespace, addr.Type} {
		root = filepath.Join(root, part)
		if info, err := os.Lstat(root); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return root
		}
	}
	return ""
}
