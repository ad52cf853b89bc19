package mirror

import (
	"context"

	"github.com/tfdeps/tfdeps/mirror/internal/read"
	"github.com/tfdeps/tfdeps/provider"
)

// Filesystem is a [provider.Source] over a folder of packed and unpacked
// packages, as a filesystem_mirror block names. It reads only the folders of
// the providers that it is asked about, and sees changes to them.
type Filesystem struct {
	source read.Filesystem
}

// NewFilesystem returns the mirror in dir. It is an error at each use, and not
// [provider.ErrNotFound], if dir does not exist.
func NewFilesystem(dir string) *Filesystem {
	return &Filesystem{read.NewFilesystem(dir)}
}

// Origin returns the absolute path of the mirror.
func (m *Filesystem) Origin(addr provider.Addr) string {
	return m.source.Origin(addr)
}

// Addrs lists the providers that have a package in the mirror, in order.
func (m *Filesystem) Addrs() ([]provider.Addr, error) {
	return m.source.Addrs()
}

// Versions lists the versions that are there for any platform, with their platforms.
func (m *Filesystem) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return m.source.Versions(ctx, addr)
}

// Package returns the unpacked package if there is one, and else the zip with
// the signed sums that the mirror carries for it.
func (m *Filesystem) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	return m.source.Package(ctx, ref)
}
