package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// UnpackOptions adjust [Installer.Unpack].
type UnpackOptions struct {
	// Locked, unless empty, are hashes of which the package must have one.
	Locked hashes.Set
	// Dir, if set, is a folder to put the package in, at its [provider.Ref.Slot].
	// Otherwise the files stay where the Cache or an unpacked mirror has them.
	Dir string
}

// Unpack returns one checked package, and the path of its executable, which outlasts the Installer.
func (in *Installer) Unpack(
	ctx context.Context, ref provider.Ref, opts UnpackOptions,
) (pkg *Package, executable string, err error) {
	n := need{purpose: toInstallReadOnly, locked: trust.Checkable(opts.Locked), files: true}
	if len(n.locked) == 0 && len(opts.Locked) > 0 {
		return nil, "", fmt.Errorf("none of the hashes given for %s can be checked; give an h1 or a zh hash", ref)
	}
	for range linkTries {
		pkg, err = in.obtain(ctx, ref, n)
		if err != nil {
			return nil, "", err
		}
		executable, err = in.place(ctx, pkg, opts.Dir)
		if err == nil {
			return pkg, executable, nil
		}
		if !errors.As(markVanished(err), new(vanished)) {
			break
		}
		in.packages.Forget(n.key(ref))
	}
	return nil, "", fmt.Errorf("unpacking %s: %w", ref, err)
}

// place returns a lasting path of the package's executable, which is below dir if that is set.
func (in *Installer) place(ctx context.Context, pkg *Package, dir string) (string, error) {
	exe, err := findExecutable(pkg.Ref, pkg.dir)
	if err != nil {
		return "", err
	}
	if dir == "" {
		if in.scratch.holds(exe.dir) || in.nearby.holds(exe.dir) {
			return "", errors.New("there is no store that can keep it; name a folder for it in the option Dir")
		}
		if !exe.runnable() {
			return "", fmt.Errorf("%s may not be run; name a folder for a copy in the option Dir", exe.path())
		}
		return exe.path(), nil
	}

	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	slot := pkg.Ref.Slot(dir)
	// A sound copy is left alone, since someone may be running it.
	if there, err := findExecutable(pkg.Ref, slot); err == nil && there.runnable() {
		if h1, _ := in.hashFolder(ctx, slot); h1 == pkg.Digests.H1 {
			return there.path(), nil
		}
	}
	to := &target{dir: dir}
	defer to.close()
	if err := in.fill(ctx, to, slot, exe, pkg.unpacked); err != nil {
		return "", err
	}
	exe.dir = slot
	return exe.path(), nil
}
