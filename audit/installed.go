package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// This file checks the providers that are unpacked on disk. A slot is the folder of
// one package, HOST/NAMESPACE/TYPE/VERSION/OS_ARCH. No stamp is ever relied on.

// A versionFolder holds the slots of one release.
type versionFolder struct {
	version provider.Version
	dir     string
}

// unpacked are the version folders below some roots, by provider.
type unpacked map[provider.Addr][]versionFolder

// findUnpacked goes by what names mean, as the real tools do, so it also finds
// "Acme/widget/1.0" for acme/widget 1.0.0. Like them, it follows no link on the way.
func findUnpacked(roots ...string) unpacked {
	found := unpacked{}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		// A folder that cannot be listed hides its content from the real tools too.
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			parts := strings.Split(name, "/")
			if err != nil || !entry.IsDir() || len(parts) < 4 {
				return nil //nolint:nilerr // See above.
			}
			addr, addrErr := provider.ParseAddr(strings.Join(parts[:3], "/"), provider.Terraform)
			version, versionErr := provider.ParseVersion(parts[3])
			if addrErr == nil && versionErr == nil {
				found[addr] = append(found[addr], versionFolder{version, filepath.Join(root, name)})
			}
			return fs.SkipDir
		})
	}
	return found
}

// checkInstalled hashes what is installed of the entry's provider below root.
func (e *entry) checkInstalled(ctx context.Context, root string, folders []versionFolder) {
	usual := provider.Ref{Addr: e.addr, Version: e.version}.Slot(root)
	e.checkSlots(ctx, usual) // This one is checked even if it lies behind a link.
	for _, folder := range folders {
		switch {
		case folder.dir == usual:
		case folder.version == e.version:
			e.checkSlots(ctx, folder.dir)
		default:
			e.checkOtherVersion(ctx, folder)
		}
	}
}

// checkVendored hashes the entry's packages in local mirrors if the entry has no h1.
// The real tools then install an unpacked package with no check.
func (e *entry) checkVendored(ctx context.Context, folders []versionFolder) {
	if len(e.locked.Only(hashes.H1)) > 0 {
		return
	}
	for _, folder := range folders {
		if withoutMetadata(folder.version) == withoutMetadata(e.version) {
			e.checkSlots(ctx, folder.dir)
		}
	}
}

func withoutMetadata(v provider.Version) string {
	rest, _, _ := strings.Cut(v.String(), "+")
	return rest
}

// A hashedSlot is a slot and the h1 of its files.
type hashedSlot struct {
	dir      string
	platform provider.Platform
	h1       hashes.Hash
}

// hashSlots hashes the slots in a version folder, and reports those that it cannot read.
func (e *entry) hashSlots(ctx context.Context, parent string) []hashedSlot {
	entries, err := os.ReadDir(parent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		e.unreadable(parent, err)
	}
	var slots []hashedSlot
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		p, err := provider.ParsePlatform(entry.Name())
		if err != nil {
			continue // It is not a slot.
		}
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			continue // It is a link into a cache that was emptied.
		}
		if h1, err := e.auditor.opts.Hasher.Dir(ctx, dir); err != nil {
			e.unreadable(dir, err)
		} else {
			slots = append(slots, hashedSlot{dir, p, h1})
		}
	}
	return slots
}

func (e *entry) checkSlots(ctx context.Context, parent string) {
	for _, slot := range e.hashSlots(ctx, parent) {
		e.checkSlot(ctx, slot.dir, slot.platform, slot.h1)
	}
}

// checkOtherVersion deals with a version that the real tools do not run under this
// lock. Every upgrade leaves one, so it only earns a warning, unless its files are
// known to differ from the release's.
func (e *entry) checkOtherVersion(ctx context.Context, folder versionFolder) {
	slots := e.hashSlots(ctx, folder.dir)
	if len(slots) == 0 {
		return
	}
	other := &release{}
	if len(e.release.packages) > 0 { // Otherwise the sources have failed, or may not be asked.
		other = e.auditor.find(ctx, e.trust, e.addr, folder.version)
	}
	for _, slot := range slots {
		other.fetch(ctx, slot.platform)
		if released := other.h1(slot.platform); released == "" || released == slot.h1 {
			e.report.warn("%s was not checked against the lock, which has %s. The real tools do not run it.", slot.dir, e)
			continue
		}
		f := Finding{
			Code: FolderNotLocked, Addr: e.addr, Version: folder.version, Platform: slot.platform, Path: slot.dir,
		}
		e.report.doubt(f.saying("%s was not checked against the lock, which has %s, "+
			"and it does not hold the files of the release %s", slot.dir, e, folder.version))
	}
}

// warnOfUnlocked names the folders of providers that the lock does not have.
func (r *Report) warnOfUnlocked(installed unpacked, locked []provider.Addr) {
	unlocked := maps.Clone(installed)
	for _, addr := range locked {
		delete(unlocked, addr)
	}
	for _, addr := range slices.SortedFunc(maps.Keys(unlocked), provider.Addr.Compare) {
		for _, folder := range unlocked[addr] {
			warning := fmt.Sprintf("%s was not checked, because %s is not locked. The real tools do not run it.",
				folder.dir, addr)
			r.Warnings = append(r.Warnings, oneLine(warning))
		}
	}
}

func (e *entry) unreadable(dir string, err error) {
	f := e.about(Unreadable)
	f.Path = dir
	e.report.doubt(f.saying("the installed files of %s cannot be hashed: %v", e, err))
}

func (e *entry) checkSlot(ctx context.Context, dir string, p provider.Platform, h1 hashes.Hash) {
	r := e.release
	f := e.about(InstalledMismatch, h1)
	f.Platform, f.Path = p, dir
	if e.status[h1] == StatusUnsigned {
		e.report.find(f.saying(
			"%s holds files that are not the publisher's, and that only the unsigned hash %s lets in", dir, h1))
		return
	}
	if e.locked.ContainsAny(h1) || len(trust.Checkable(e.locked)) == 0 {
		return
	}
	// The lock may know the package by its zh alone.
	r.fetch(ctx, p)
	switch {
	case r.h1(p) == h1 && e.locked.ContainsAny(r.packages[p].Digests.Set()...):
	case r.h1(p) == "" && len(e.locked.Only(hashes.H1)) == 0:
		f.Code = Unavailable
		e.report.doubt(f.saying(
			"%s cannot be compared with a lock that has only zh hashes, since its archive is not at hand", dir))
	default:
		e.report.find(f.saying("%s holds files with the hash %s, which the lock does not have for %s", dir, h1, e))
	}
}
