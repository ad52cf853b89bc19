package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
)

// writers is how many packages Write works on at once.
const writers = 8

// A Want asks [Write] for one package.
type Want struct {
	Ref provider.Ref
	// Locked, unless empty, are the lock file's hashes for this version. The
	// package is checked against them as by [install.FetchOptions].
	Locked hashes.Set
}

// Written is the outcome of [Write].
type Written struct {
	// Packages has one member for each Want, in the same order.
	Packages []WrittenPackage `json:"packages"`
	// Warnings are about other zips in the folder.
	Warnings []string `json:"warnings,omitempty"`
}

// A WrittenPackage is the outcome of one [Want].
type WrittenPackage struct {
	Ref     provider.Ref     `json:"package"`
	Path    string           `json:"path,omitempty"`
	Origin  string           `json:"origin,omitempty"`
	Signer  provider.Signer  `json:"signer,omitzero"`
	Digests provider.Digests `json:"digests,omitzero"`
	// Downloaded is false if a sound archive was there already.
	Downloaded bool `json:"downloaded"`
	// Unverified says that the lock's hashes could not be compared with the package.
	Unverified bool     `json:"unverified,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	// Err is why the package was not written, and Error its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// Write puts packages in a mirror folder, which it creates if need be, with the
// evidence that vouches for them. A sound archive that is there is kept, and a
// damaged one replaced. Then it rebuilds every provider's indexes from the zips
// in the folder, whoever put them there; with no wants it does only that.
//
// It goes on past a package that fails. The result is never nil, and the error
// joins all failures. Any number of runs and handlers may share a folder.
func Write(ctx context.Context, dir string, installer *install.Installer, wants []Want) (*Written, error) {
	m := NewFilesystem(dir)
	if installer == nil && len(wants) > 0 {
		return &Written{}, errors.New("writing packages to a mirror needs an installer")
	}
	written := &Written{Packages: make([]WrittenPackage, len(wants))}
	var (
		group errgroup.Group
		first = map[string]int{} // many roots lock a package alike
		same  = make([]int, len(wants))
	)
	group.SetLimit(writers)
	for i, want := range wants {
		key := fmt.Sprint(want.Ref, want.Locked.With())
		if _, seen := first[key]; !seen {
			first[key] = i
			group.Go(func() error {
				written.Packages[i] = writePackage(ctx, folderOf(m.dir, want.Ref.Addr), installer, want)
				return nil
			})
		}
		same[i] = first[key]
	}
	_ = group.Wait() // the failures are in the results
	var errs []error
	for i, j := range same {
		if written.Packages[i] = written.Packages[j]; i == j {
			errs = append(errs, written.Packages[i].Err)
		}
	}
	if err := ctx.Err(); err != nil {
		return written, err
	}
	return written, errors.Join(append(errs, written.rebuildIndexes(ctx, m))...)
}

func (w *Written) rebuildIndexes(ctx context.Context, m *Filesystem) error {
	if err := os.MkdirAll(m.dir, 0o777); err != nil {
		return err
	}
	folders, err := m.folders(provider.Addr{})
	errs := []error{err}
	for _, f := range folders {
		errs = append(errs, f.change(ctx, func() error {
			warnings, err := f.rebuild(ctx)
			w.Warnings = append(w.Warnings, warnings...)
			return err
		}))
	}
	return errors.Join(errs...)
}

func writePackage(ctx context.Context, f folder, installer *install.Installer, want Want) WrittenPackage {
	pkg, _, err := f.put(ctx, installer, want)
	if err != nil {
		return WrittenPackage{Ref: want.Ref, Err: err, Error: err.Error()}
	}
	return WrittenPackage{
		Ref: want.Ref, Path: f.join(want.Ref.Filename()), Origin: pkg.Origin, Signer: pkg.Verdict.Signer,
		Digests: pkg.Digests, Downloaded: pkg.Downloaded, Unverified: pkg.Unverified, Warnings: pkg.Verdict.Warnings,
	}
}

// put leaves a checked archive in the folder, with its evidence and in its indexes.
func (f folder) put(ctx context.Context, installer *install.Installer, want Want) (pkg *install.Package, m measurement, err error) {
	if err := checkRef(want.Ref); err != nil {
		return nil, m, err
	}
	if pkg, err = installer.Describe(ctx, want.Ref); err != nil {
		return nil, m, err
	}
	defer func() {
		if err != nil {
			f.removeIfEmpty(context.WithoutCancel(ctx))
		}
	}()
	// Whoever waits here finds the archive afterwards, and downloads nothing.
	unlock, err := f.lock(ctx, fmt.Sprintf("%s-%s-%s", lockName, want.Ref.Version, want.Ref.Platform))
	if err != nil {
		return nil, m, err
	}
	defer unlock()
	if pkg.Evidence.Private { // before there is anything to give away
		if err := f.markPrivate(ctx); err != nil {
			return nil, m, err
		}
	}
	if pkg, m, err = f.obtain(ctx, installer, pkg, want); err != nil {
		return nil, m, err
	}
	return pkg, m, f.change(ctx, func() error { return f.commit(pkg, m) })
}

// checkRef keeps a Ref that was not made by parsing from naming a file elsewhere.
func checkRef(ref provider.Ref) error {
	addr, err := provider.ParseAddr(ref.Addr.String(), provider.Terraform)
	if parsed, ok := parseArchiveName(addr, ref.Filename()); err != nil || !ok || parsed != ref {
		return fmt.Errorf("%q cannot be put in a mirror: it needs a valid address, version and lower-case platform", ref)
	}
	return nil
}

func (f folder) obtain(ctx context.Context, installer *install.Installer, described *install.Package, want Want) (*install.Package, measurement, error) {
	path := f.join(want.Ref.Filename())

	// An archive that an earlier run fetched, that has not been touched since and
	// that its source and the lock both name, needs no inflating. It is still
	// hashed, since a failing disk changes no stamp.
	old, o := f.measurements()[want.Ref.Filename()], newOffer(described.Evidence, &described.Verdict)
	locked := len(want.Locked) == 0 || want.Locked.ContainsAny(old.Digests.Set()...)
	if locked && old.Digests.H1 != "" && o.vouches() && o.admits(old.Digests) && old.describes(path) {
		if m, err := measure(ctx, path, false, old.Digests); err == nil && m == old {
			kept := *described
			kept.Digests, kept.Downloaded = m.Digests, false
			return &kept, m, nil
		}
	}

	pkg, err := installer.Fetch(ctx, want.Ref, install.FetchOptions{Locked: want.Locked, Archive: path})
	if err != nil {
		return nil, measurement{}, err
	}
	m, err := measure(ctx, path, true, pkg.Digests)
	if err == nil && m.Digests.ZH != pkg.Digests.ZH {
		err = fmt.Errorf("another program changed %s as it was written; try again", path)
	}
	return pkg, m, err
}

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
	if old := r.Archives[ref.Platform]; old.ZH != m.Digests.ZH || old.Filename == "" || len(pkg.Evidence.Sums) > 0 {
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
