package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/provider"
)

// keepArchive makes sure that the checked zip is at n.archive. Offline there may
// be a recalled package in place of an offer; then the zip must be there already,
// since the Cache lacks it.
func (in *Installer) keepArchive(ctx context.Context, recalled *Package, o *offer, n need) (*Package, error) {
	if recalled != nil {
		if zh, _ := hashes.Archive(ctx, n.archive); zh != recalled.Digests.ZH {
			return nil, fmt.Errorf("the archive of %s is missing or damaged, and %s cannot be asked: %w",
				recalled.Ref, recalled.Origin, provider.ErrOffline)
		}
		return recalled, in.admit(ctx, recalled, n)
	}
	if o.Dir != "" {
		return nil, fmt.Errorf("%s has %s only as a folder; mirror it from a source that has its archive", o.origin, o.Ref)
	}
	stage, release, err := in.lockAndStage(ctx, n.archive)
	if err != nil {
		return nil, err
	}
	defer release()
	pkg, staged, err := in.inspectOrDownload(ctx, o, stage, n)
	if err == nil {
		err = in.admit(ctx, pkg, n)
	}
	if err != nil {
		return nil, err
	}
	if staged == "" {
		return pkg, nil
	}
	return pkg, fsx.Replace(staged, n.archive)
}

// inspectOrDownload also returns the path of a new zip, unless the one at n.archive will do.
func (in *Installer) inspectOrDownload(
	ctx context.Context, o *offer, stage string, n need,
) (pkg *Package, staged string, err error) {
	leave, err := in.downloads.Enter(ctx)
	if err != nil {
		return nil, "", err
	}
	defer leave()
	if pkg := in.inspect(ctx, o, n.archive, stage); pkg != nil {
		return pkg, "", nil
	}
	return in.downloadTo(ctx, o, stage, n)
}

// lockAndStage keeps other processes from fetching to the same path meanwhile.
func (in *Installer) lockAndStage(ctx context.Context, path string) (stage string, release func(), err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", nil, err
	}
	lock := filepath.Join(dir, "."+filepath.Base(path)+".fetching")
	unlock, err := fsx.Lock(ctx, lock)
	if err != nil {
		return "", nil, err
	}
	if _, done := in.swept.LoadOrStore(dir, true); !done {
		fsx.Sweep(dir)
	}
	stage, unstage, err := fsx.StageUnswept(dir)
	if err != nil {
		unlock()
		return "", nil, err
	}
	return stage, func() {
		unstage()
		fsx.RemoveLock(lock, unlock)
	}, nil
}

// inspect returns the package if the file at path is the archive on offer.
func (in *Installer) inspect(ctx context.Context, o *offer, path, stage string) *Package {
	zh, err := hashes.Archive(ctx, path)
	if err != nil || o.checkVouched(provider.Digests{ZH: zh}) != nil {
		return nil
	}
	announced, err := o.announced(ctx)
	if err != nil || len(announced) == 0 {
		return nil
	}
	pkg := in.cached(ctx, o, hashes.NewSet(zh), false)
	if pkg == nil {
		local := *o
		local.File = path
		work, err := os.MkdirTemp(stage, "inspect")
		if err != nil {
			return nil
		}
		got, err := in.receive(ctx, &local, work, unzip.Hash)
		if err != nil {
			return nil
		}
		pkg = o.describe(got.Digests, "")
	}
	if !announced.ContainsAny(pkg.Digests.Set()...) {
		return nil
	}
	in.record(ctx, o, pkg.Digests)
	return pkg
}

// downloadTo downloads into stage. It holds the cache's reservation meanwhile,
// so that whoever wants only the facts waits for them.
func (in *Installer) downloadTo(
	ctx context.Context, o *offer, stage string, n need,
) (pkg *Package, archive string, err error) {
	// A full disk is then the one with stage, which no other cache would help.
	reserveErr := in.reserved(ctx, o, func(r reservation) error {
		r.dir = stage
		pkg, archive, err = in.saveArchive(ctx, o, r, n)
		return nil
	})
	return pkg, archive, cmp.Or(reserveErr, err)
}

func (in *Installer) saveArchive(ctx context.Context, o *offer, r reservation, n need) (*Package, string, error) {
	if zh := o.verdict.Archive; zh != "" {
		if pkg := in.cached(ctx, o, hashes.NewSet(zh), false); pkg != nil {
			// The very same bytes were inflated before.
			got, err := in.deliver(ctx, o, r, unzip.Save)
			if err != nil {
				return nil, "", err
			}
			pkg.Downloaded = got.downloaded
			in.keepForLater(ctx, o, got, n)
			return pkg, got.Archive, nil
		}
	}
	return in.download(ctx, o, r, n)
}
