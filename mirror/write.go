package mirror

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/write"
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
	// Downloaded is false if a sound archive was there already. It is true
	// for one that was copied from the store.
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
	dir = layout.Absolute(dir)
	if installer == nil && len(wants) > 0 {
		return &Written{}, errors.New("writing packages to a mirror needs an installer")
	}
	written := &Written{Packages: make([]WrittenPackage, len(wants))}
	first := firstAlike(wants)
	batches := map[provider.Addr]*write.Batch{}
	var group errgroup.Group
	group.SetLimit(writers)
	for i, want := range wants {
		if first[i] != i {
			continue
		}
		addr := want.Ref.Addr
		if batches[addr] == nil {
			batches[addr] = write.NewBatch(layout.FolderOf(dir, addr))
		}
		batch := batches[addr]
		group.Go(func() error {
			written.Packages[i] = writePackage(ctx, batch, installer, want)
			return nil
		})
	}
	_ = group.Wait() // The failures are in the results.
	var errs []error
	for i := range wants {
		written.Packages[i] = written.Packages[first[i]]
		if first[i] == i {
			errs = append(errs, written.Packages[i].Err)
		}
	}
	for _, addr := range slices.SortedFunc(maps.Keys(batches), provider.Addr.Compare) {
		errs = append(errs, batches[addr].Finish(ctx))
	}
	if err := ctx.Err(); err != nil {
		return written, err
	}
	warnings, err := write.RebuildIndexes(ctx, dir)
	written.Warnings = warnings
	return written, errors.Join(append(errs, err)...)
}

// firstAlike returns, for each want, the position of the first one that asks for
// the same package with the same hashes. Many root modules lock a package alike.
func firstAlike(wants []Want) []int {
	first := make([]int, len(wants))
	type wantKey struct {
		ref    provider.Ref
		locked memo.List[hashes.Hash]
	}
	positions := map[wantKey]int{}
	for i, want := range wants {
		key := wantKey{want.Ref, memo.ListOf(hashes.NewSet(want.Locked...))}
		if _, seen := positions[key]; !seen {
			positions[key] = i
		}
		first[i] = positions[key]
	}
	return first
}

func writePackage(ctx context.Context, b *write.Batch, installer *install.Installer, want Want) WrittenPackage {
	path := b.Folder.Join(want.Ref.Filename())
	before, _ := os.Stat(path) // It is nil if there is no archive yet.
	fsx.PinIdentity(before)

	pkg, _, err := b.Put(ctx, installer, want.Ref, want.Locked)
	if err != nil {
		return WrittenPackage{Ref: want.Ref, Err: err, Error: err.Error()}
	}

	// An archive that came from the store is new to the folder too, though nothing was downloaded.
	after, _ := os.Stat(path)
	isNew := pkg.Downloaded || !os.SameFile(before, after)
	return WrittenPackage{
		Ref: want.Ref, Path: path, Origin: pkg.Origin, Signer: pkg.Verdict.Signer,
		Digests: pkg.Digests, Downloaded: isNew, Unverified: pkg.Unverified, Warnings: pkg.Verdict.Warnings,
	}
}
