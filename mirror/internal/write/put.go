package write

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// Put leaves a checked archive in the folder, with its evidence and in its document.
// Unless locked is empty, the package is checked against those hashes of a lock file.
func (b *Batch) Put(
	ctx context.Context, installer *install.Installer, ref provider.Ref, locked hashes.Set,
) (pkg *install.Package, m layout.Measurement, err error) {
	f := b.Folder
	if err := checkRef(ref); err != nil {
		return nil, m, err
	}
	if pkg, err = installer.Describe(ctx, ref); err != nil {
		return nil, m, err
	}
	defer func() {
		if err != nil {
			f.RemoveIfEmpty(context.WithoutCancel(ctx))
		}
	}()
	// Whoever waits here finds the archive afterwards, and downloads nothing.
	unlock, err := f.Lock(ctx, layout.ArchiveLockName(ref))
	if err != nil {
		return nil, m, err
	}
	defer unlock()
	if pkg.Evidence.Private { // before there is anything to give away
		if err := f.MarkPrivate(ctx); err != nil {
			return nil, m, err
		}
	}
	if pkg, m, err = b.obtain(ctx, installer, pkg, ref, locked); err != nil {
		return nil, m, err
	}
	if err := f.Change(ctx, func() error { return commit(f, pkg, m) }); err != nil {
		return nil, m, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.added[ref.Filename()] = m
	return pkg, m, nil
}

// checkRef keeps a Ref that was not made by parsing from naming a file elsewhere.
func checkRef(ref provider.Ref) error {
	addr, err := provider.ParseAddr(ref.Addr.String(), provider.Terraform)
	parsed, ok := layout.ParseArchiveName(addr, ref.Filename())
	if err != nil || !ok || parsed != ref {
		return fmt.Errorf("%q cannot be put in a mirror: "+
			"it needs a valid address, version and lower-case platform", ref)
	}
	return nil
}

// obtain keeps the archive that is there if it is sound, and else fetches it.
func (b *Batch) obtain(
	ctx context.Context, installer *install.Installer,
	described *install.Package, ref provider.Ref, locked hashes.Set,
) (*install.Package, layout.Measurement, error) {
	path := b.Folder.Join(ref.Filename())

	// An archive that an earlier run fetched, that has not been touched since and
	// that its source and the lock both name, needs no inflating. It is still
	// hashed, since a failing disk changes no stamp.
	old := b.saved()[ref.Filename()]
	claims := trust.ClaimsOf(described.Evidence, described.Verdict)
	lockAgrees := len(locked) == 0 || locked.ContainsAny(old.Digests.Set()...)
	sourceAgrees := len(claims.Hashes()) > 0 && claims.Admits(old.Digests)
	wasUnpacked := old.Digests.H1 != ""
	if lockAgrees && sourceAgrees && wasUnpacked && old.Describes(path) {
		if m, err := layout.Measure(ctx, path, false, old.Digests); err == nil && m == old {
			kept := *described
			kept.Digests = m.Digests
			kept.Downloaded = false
			return &kept, m, nil
		}
	}

	pkg, err := installer.Fetch(ctx, ref, install.FetchOptions{Locked: locked, Archive: path})
	if err != nil {
		return nil, layout.Measurement{}, err
	}
	m, err := layout.Measure(ctx, path, true, pkg.Digests)
	if err == nil && m.Digests.ZH != pkg.Digests.ZH {
		err = fmt.Errorf("another program changed %s as it was written; try again", path)
	}
	return pkg, m, err
}

// commit records an archive that is in place: its evidence, and its place in its
// version's document. The caller holds the folder's lock.
func commit(f layout.Folder, pkg *install.Package, m layout.Measurement) error {
	ref := pkg.Ref
	if !f.Has(ref.Filename()) {
		return fmt.Errorf("another program removed %s as it was written; try again", f.Join(ref.Filename()))
	}
	r, err := f.Record(ref.Version) // a damaged one is replaced
	if errors.Is(err, layout.ErrNewerFormat) {
		return err
	}
	// The same bytes from a source with no signature do not undo one that is kept.
	old := r.Archives[ref.Platform]
	keepsSignature := old.ZH == m.Digests.ZH && old.Filename != "" && len(pkg.Evidence.Sums) == 0
	if !keepsSignature {
		vouched := trust.ClaimsOf(pkg.Evidence, pkg.Verdict).Hashes()
		shown := hashes.NewSet(m.Digests.ZipH1)
		if vouched.ContainsAny(m.Digests.ZH) {
			shown = shown.With(m.Digests.ZH)
		}
		r.Set(ref.Platform, layout.Receipt{ZH: m.Digests.ZH, Hashes: shown}, pkg.Evidence)
	}
	if err := f.Write(layout.RecordName(ref.Version), append(layout.Encode(r), '\n')); err != nil {
		return err
	}
	return addToDocument(f, ref, m.Digests.ZipH1)
}
