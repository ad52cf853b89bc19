package modules

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/registry"
)

// A MirroredPackage is a module package in a mirror's folder.
type MirroredPackage struct {
	// Source is where the module is published, in one spelling and without secrets, such as
	// "registry.terraform.io/acme/net/aws" or "git::example.com/acme/net".
	Source string `json:"source"`
	// Version is set for a registry module, and Ref for an address with a tag, a branch or a commit.
	Version string `json:"version,omitempty"`
	Ref     string `json:"ref,omitempty"`
	// Commit is set if the package has one.
	Commit string      `json:"commit,omitempty"`
	Hash   hashes.Hash `json:"hash"`
	// Path and Size are those of its zip.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Added says that this job put it there.
	Added bool `json:"added,omitempty"`
}

// String describes the package on one line, which may hold control characters from its names.
func (m MirroredPackage) String() string {
	key := modmirror.Key{Source: m.Source, Selector: modmirror.Selector{Version: m.Version, Ref: m.Ref}}
	if m.Commit == "" || m.Version != "" || m.Commit == m.Ref {
		return key.String()
	}
	return fmt.Sprintf("%s (%.12s)", key, m.Commit)
}

// MirrorRelease puts one release of a registry module in the mirror in the folder dir, as
// [RootOptions.MirrorTo] does, but not the modules that it calls. The version is in normal
// form. If the release is there and sound, nothing is asked for and nothing is written.
func (in *Installer) MirrorRelease(
	ctx context.Context, dir string, addr registry.ModuleAddr, version string,
) (MirroredPackage, error) {
	source, err := modaddr.Parse(addr.String(), in.dialect)
	if err != nil || source.Kind != modaddr.Registry || !modaddr.SameVersion(version, version) {
		return MirroredPackage{}, fmt.Errorf("%q %q is not a release of a registry module; "+
			`give its address, and a version such as "1.2.0"`, addr, version)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return MirroredPackage{}, err
	}
	want := fetch.Want{Source: source, Version: version}
	p, err := in.packages.ObtainFor(ctx, want, modmirror.Folder(dir))
	if err != nil {
		return MirroredPackage{}, fmt.Errorf("%s: %w", source, err)
	}
	return in.copyTo(ctx, want, p, modmirror.Folder(dir))
}

func (in *Installer) copyTo(
	ctx context.Context, want fetch.Want, p *fetch.Package, folder modmirror.Folder,
) (MirroredPackage, error) {
	c, err := in.packages.CopyTo(ctx, want, p, folder)
	if err != nil {
		return MirroredPackage{}, err
	}
	return MirroredPackage{
		Source: c.Source, Version: c.Version, Ref: c.Ref, Commit: c.Commit, Hash: c.Hash,
		Path: folder.Path(modmirror.ArchivePath(c.Source, c.Entry)), Size: c.Size, Added: c.Added,
	}, nil
}

// mirrorFolder returns the folder to copy the call's package to, or "" if there is none.
func (c *remote) mirrorFolder() modmirror.Folder {
	if !c.module.Remote {
		return ""
	}
	return modmirror.Folder(c.root.opts.MirrorTo)
}

// getPackage returns the call's package, not yet checked against the lock.
func (c *remote) getPackage(ctx context.Context, want fetch.Want) (*fetch.Package, error) {
	if folder := c.mirrorFolder(); folder != "" {
		return c.root.in.packages.ObtainFor(ctx, want, folder)
	}
	return c.root.in.packages.Obtain(ctx, want)
}

// copyToMirror does what [RootOptions.MirrorTo] asks, for a package that the lock has admitted.
func (c *remote) copyToMirror(ctx context.Context, want fetch.Want, p *fetch.Package) error {
	folder := c.mirrorFolder()
	if folder == "" {
		return nil
	}
	mirrored, err := c.root.in.copyTo(ctx, want, p, folder)
	if err != nil {
		return err
	}
	c.mirrored = mirrored
	return nil
}
