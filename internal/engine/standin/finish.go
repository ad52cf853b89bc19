package standin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// finishLock looks at what the backend step has made of the lock. The step reads
// the state, so it may have added entries that only the state needs, and dropped
// those that nothing needs. Refreshed is the lock that tfdeps worked out.
func (r *run) finishLock(ctx context.Context, refreshed *lockfile.File) error {
	done := r.result.Init
	lock, err := r.readLock()
	if err != nil || lock == nil {
		return err
	}
	if !lock.SameSelections(done.Lock) {
		done.Removed = append(done.Removed, lists.Without(done.Lock.Addrs(), lock.Addrs())...)
		done.LockChanged = true
		// A plain init renews the noted constraints whenever it writes the lock. The
		// step leaves those of the providers that it was told to pass over.
		renewConstraints(lock, refreshed)
		if err := errors.Join(lock.Write(r.root.LockPath()), r.keepHiddenEntries()); err != nil {
			return err
		}
	}
	ours := lists.Map(done.Providers, func(p install.Provider) provider.Addr { return p.Addr })
	if err := r.checkTheirs(ctx, lock, lists.Without(lock.Addrs(), ours)); err != nil {
		return err
	}
	done.Lock, err = r.readLock()
	done.Removed = lists.Without(done.Removed, done.Lock.Addrs())
	done.Kept = lists.Without(done.Kept, done.Removed)
	return err
}

func (r *run) readLock() (*lockfile.File, error) {
	lock, err := lockfile.Read(r.root.LockPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return lock, err
}

func renewConstraints(lock, refreshed *lockfile.File) {
	for _, addr := range refreshed.Addrs() {
		entry, ok := lock.Providers[addr]
		if renewed := refreshed.Providers[addr]; ok && renewed.Version == entry.Version {
			entry.Constraints = renewed.Constraints
			lock.Providers[addr] = entry
		}
	}
}

// keepHiddenEntries puts back what the real tool has dropped from the lock of a
// folder that holds only a part of its configuration.
func (r *run) keepHiddenEntries() error {
	if !r.root.Partial {
		return nil
	}
	lock, err := r.readLock()
	if err != nil || lock == nil {
		return err
	}
	dropped := lists.Without(r.root.Lock.Addrs(), lock.Addrs())
	if len(dropped) == 0 {
		return nil
	}
	lock = lock.Clone()
	for _, addr := range dropped {
		lock.Providers[addr] = r.root.Lock.Providers[addr]
	}
	return lock.Write(r.root.LockPath())
}

// checkTheirs holds the providers that the backend step has installed to the
// rules of the others: the policies, and the platforms that the team declares.
// The step runs no provider, so one that is refused is removed before any harm.
func (r *run) checkTheirs(ctx context.Context, lock *lockfile.File, theirs []provider.Addr) error {
	err := r.root.CheckPolicy(lock.Addrs())
	if err == nil {
		err = r.replaceRefused(ctx, lock, theirs)
	}
	hasRules := len(r.root.Policies) > 0 || len(r.root.Team.Platforms) > 0 || r.Restriction != ""
	if err == nil && hasRules && len(theirs) > 0 {
		again := r.initEngine()
		again.Upgrade = false
		again.SkipModules = true
		again.StateElsewhere = true
		withStep := r.root
		withStep.Lock = lock
		_, err = again.Run(ctx, withStep)
	}
	if err == nil {
		return nil
	}
	for _, addr := range theirs {
		ref := provider.Ref{Addr: addr, Version: lock.Providers[addr].Version, Platform: r.root.Platform}
		err = errors.Join(err, r.removeSlot(ctx, ref, lock.Providers[addr].Hashes))
	}
	if len(theirs) > 0 {
		return fmt.Errorf("the state needs %s: %w", text.Join(theirs), err)
	}
	return err
}

// removeSlot removes a provider that the backend step has installed. Behind a link the
// step may have unpacked it among other files, so there only the locked package is removed.
func (r *run) removeSlot(ctx context.Context, ref provider.Ref, locked hashes.Set) error {
	slot := ref.Slot(r.root.DataPath("providers"))
	link := checkout.LinkAbove(filepath.Dir(r.root.DataPath()), slot)
	if link == "" || checkout.IsLink(slot) {
		return fsx.RemoveAll(slot)
	}
	h1, err := hashes.Dir(ctx, slot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !locked.ContainsAny(h1) {
		return checkout.Foreign(slot, link)
	}
	return fsx.RemoveAll(slot)
}
