package mirror

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
)

// put leaves a checked archive in the folder, with its evidence and in its indexes.
// Unless locked is empty, the package is checked against those hashes of a lock file.
func (f folder) put(
	ctx context.Context, installer *install.Installer, ref provider.Ref, locked hashes.Set,
) (pkg *install.Package, m measurement, err error) {
	if err := checkRef(ref); err != nil {
		return nil, m, err
	}
	if pkg, err = installer.Describe(ctx, ref); err != nil {
		return nil, m, err
	}
	defer func() {
		if err != nil {
			f.removeIfEmpty(context.WithoutCancel(ctx))
		}
	}()
	// Whoever waits here finds the archive afterwards, and downloads nothing.
	unlock, err := f.lock(ctx, fmt.Sprintf("%s-%s-%s", lockName, ref.Version, ref.Platform))
	if err != nil {
		return nil, m, err
	}
	defer unlock()
	if pkg.Evidence.Private { // before there is anything to give away
		if err := f.markPrivate(ctx); err != nil {
			return nil, m, err
		}
	}
	if pkg, m, err = f.obtain(ctx, installer, pkg, ref, locked); err != nil {
		return nil, m, err
	}
	return pkg, m, f.change(ctx, func() error { return f.commit(pkg, m) })
}

// checkRef keeps a Ref that was not made by parsing from naming a file elsewhere.
func checkRef(ref provider.Ref) error {
	addr, err := provider.ParseAddr(ref.Addr.String(), provider.Terraform)
	parsed, ok := parseArchiveName(addr, ref.Filename())
	if err != nil || !ok || parsed != ref {
		return fmt.Errorf("%q cannot be put in a mirror: it needs a valid address, version and lower-case platform", ref)
	}
	return nil
}

// obtain keeps the archive that is there if it is sound, and else fetches it.
func (f folder) obtain(
	ctx context.Context, installer *install.Installer,
	described *install.Package, ref provider.Ref, locked hashes.Set,
) (*install.Package, measurement, error) {
	path := f.join(ref.Filename())

	// An archive that an earlier run fetched, that has not been touched since and
	// that its source and the lock both name, needs no inflating. It is still
	// hashed, since a failing disk changes no stamp.
	old := f.measurements()[ref.Filename()]
	o := newOffer(described.Evidence, &described.Verdict)
	lockAgrees := len(locked) == 0 || locked.ContainsAny(old.Digests.Set()...)
	sourceAgrees := o.vouches() && o.admits(old.Digests)
	wasUnpacked := old.Digests.H1 != ""
	if lockAgrees && sourceAgrees && wasUnpacked && old.describes(path) {
		if m, err := measure(ctx, path, false, old.Digests); err == nil && m == old {
			kept := *described
			kept.Digests = m.Digests
			kept.Downloaded = false
			return &kept, m, nil
		}
	}

	pkg, err := installer.Fetch(ctx, ref, install.FetchOptions{Locked: locked, Archive: path})
	if err != nil {
		return nil, measurement{}, err
	}
	m, err := measure(ctx, path, true, pkg.Digests)
	if err == nil && m.Digests.ZH != pkg.Digests.ZH {
		err = fmt.Errorf("another program changed %s as it was written; try again", path)
	}
	return pkg, m, err
}

// commit records an archive that is in place: its evidence, its measurement and
// its place in the indexes. The caller holds the folder's lock.
func (f folder) commit(pkg *install.Package, m measurement) error {
	ref := pkg.Ref
	if !f.has(ref.Filename()) {
		return fmt.Errorf("another program removed %s as it was written; try again", f.join(ref.Filename()))
	}
	r, err := f.record(ref.Version) // a damaged one is replaced
	if errors.Is(err, errNewerFormat) {
		return err
	}
	// The same bytes from a source with no signature do not undo one that is kept.
	old := r.Archives[ref.Platform]
	keepsSignature := old.ZH == m.Digests.ZH && old.Filename != "" && len(pkg.Evidence.Sums) == 0
	if !keepsSignature {
		vouched := newOffer(pkg.Evidence, &pkg.Verdict).shown
		shown := hashes.NewSet(m.Digests.ZipH1)
		if vouched.ContainsAny(m.Digests.ZH) {
			shown = shown.With(m.Digests.ZH)
		}
		r.set(ref.Platform, receipt{ZH: m.Digests.ZH, Hashes: shown}, pkg.Evidence)
	}
	if err := f.write(recordName(ref.Version), append(encode(r), '\n')); err != nil {
		return err
	}
	measured := f.measurements()
	measured[ref.Filename()] = m
	if err := f.saveMeasurements(measured); err != nil {
		return err
	}
	return f.list(ref, m.Digests.ZipH1)
}
