package standin

import (
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// replaceRefused undoes each choice of the backend step that a policy denies or holds back for its
// age. It removes the package, and puts in the lock the version that tfdeps would have chosen.
func (r *run) replaceRefused(ctx context.Context, lock *lockfile.File, theirs []provider.Addr) error {
	via := wiring.Route{Configured: true, Only: wiring.FolderMirrors(r.root.Folders, r.flags.pluginDirs...)}
	for _, addr := range theirs {
		entry := lock.Providers[addr]
		if entry.Version == r.root.LockedVersion(addr) {
			continue
		}
		err := r.Pool.AdmitProvider(ctx, r.root.Settings, via, addr, entry.Version)
		if errors.As(err, new(*provider.AgeError)) || r.root.CheckDenied(addr, entry.Version) != nil {
			err = r.chooseAgain(ctx, via, lock, addr)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) chooseAgain(ctx context.Context, via wiring.Route, lock *lockfile.File, addr provider.Addr) error {
	installer, err := r.Pool.Installer(ctx, r.root.Settings, via, r.root.Warnings)
	if err != nil {
		return err
	}
	needs := provider.Requirements{{Addr: addr, Module: "state"}}
	selections, err := installer.Select(ctx, install.Request{Requirements: needs, Lock: r.root.Lock, Upgrade: true})
	if err != nil {
		return err
	}
	young := lock.Providers[addr]
	ref := provider.Ref{Addr: addr, Version: young.Version, Platform: r.root.Platform}
	if err := r.removeSlot(ctx, ref, young.Hashes); err != nil {
		return err
	}
	chosen := selections[0]
	lock.Providers[addr] = lockfile.Entry{Version: chosen.Version, Hashes: chosen.Locked}
	r.result.Warnings = append(r.result.Warnings, chosen.Warnings...)
	return lock.Write(r.root.LockPath())
}
