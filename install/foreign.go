package install

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/provider"
)

// checkSlot fails if replacing a slot by the package in dir could delete what no
// install put there. That can happen only behind a link, which may be the user's,
// to another disk, or a checkout's, to any folder at all.
func (in *Installer) checkSlot(ctx context.Context, to *target, ref provider.Ref, slot, dir string) error {
	if info, err := os.Lstat(slot); err != nil || info.Mode()&os.ModeSymlink != 0 {
		return nil // There is no content to lose.
	}
	dataDir := filepath.Dir(to.dir)
	link := checkout.LinkAbove(filepath.Dir(dataDir), slot)
	if link == "" {
		return nil
	}
	if entries, err := os.ReadDir(slot); err == nil && len(entries) == 0 {
		return nil
	}
	if _, err := findExecutable(ref, slot); err == nil {
		// Only installs fill a data directory. A deeper link may lead to a mirror or a build.
		if link == dataDir || in.sameContent(ctx, slot, dir) {
			return nil
		}
	}
	return cmp.Or(ctx.Err(), checkout.Foreign(slot, link))
}

func (in *Installer) sameContent(ctx context.Context, a, b string) bool {
	hashA, errA := in.hashFolder(ctx, a)
	hashB, errB := in.hashFolder(ctx, b)
	return errA == nil && errB == nil && hashA == hashB
}
