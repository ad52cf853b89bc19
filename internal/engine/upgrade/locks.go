package upgrade

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// An entryKey holds all that a new lock entry's hashes depend on.
type entryKey struct {
	installer *install.Installer
	addr      provider.Addr
	from, to  provider.Version
	hashes    memo.List[hashes.Hash]
	platforms memo.List[provider.Platform]
}

type newEntry struct {
	hashes       hashes.Set
	signerChange string
	warnings     []string
	err          error
}

type patchKey struct{ old, wanted string }

// checkDialect refuses a lock that has a provider only under the other tool's registry.
// The provider would pass for a new one, and go to any version, whatever the reach.
func (u *unit) checkDialect() error {
	other := provider.Tofu
	if u.Dialect == provider.Tofu {
		other = provider.Terraform
	}
	needed := u.needed(u.found)
	for _, addr := range needed {
		twin := addr
		twin.Host = other.DefaultHost()
		isUnlocked := addr.Host == u.Dialect.DefaultHost() && u.LockedVersion(addr).IsZero()
		if isUnlocked && !u.LockedVersion(twin).IsZero() && !slices.Contains(needed, twin) {
			return fmt.Errorf(`%s has %s, but not %s; upgrade with -dialect=%s, or run "tfdeps migrate" first`,
				lockfile.Name, twin, addr, other)
		}
	}
	return nil
}

// lock works out a root's new locks, and puts them among the plan's files.
func (p *plan) lock(ctx context.Context, u *unit) error {
	u.noteModuleMoves()
	installer, err := p.installer(ctx, u.Root)
	if err != nil {
		return err
	}
	lock := &lockfile.File{Dialect: u.Dialect, Providers: map[provider.Addr]lockfile.Entry{}}
	if u.Lock != nil {
		maps.Copy(lock.Providers, u.Lock.Providers)
	}
	constraints, needed := u.constraints(), u.needed(u.view)
	var moving []provider.Addr
	for _, addr := range needed {
		entry, isLocked := lock.Providers[addr]
		w := u.providers[addr]
		if w != nil && w.target() != entry.Version {
			moving = append(moving, addr)
		} else if isLocked && u.isChanged {
			entry.Constraints = constraints[addr]
			lock.Providers[addr] = entry
		}
	}
	entries := lists.MapAtOnce(moving, listsAtOnce, func(addr provider.Addr) newEntry {
		return p.entry(ctx, u, installer, addr)
	})
	for i, addr := range moving {
		w, made := u.providers[addr], entries[i]
		if made.err != nil {
			return made.err
		}
		lock.Providers[addr] = lockfile.Entry{Version: w.target(), Constraints: constraints[addr], Hashes: made.hashes}
		u.warnings = append(u.warnings, made.warnings...)
		u.moves = append(u.moves, Move{
			Kind: "provider", Name: w.name, From: shown(u.LockedVersion(addr)), To: w.target().String(),
			SignerChange: made.signerChange,
		})
	}
	for _, addr := range lists.Without(u.needed(u.found), needed) {
		delete(lock.Providers, addr)
		u.warnings = append(u.warnings, fmt.Sprintf("No module needs %s any longer, so it leaves the lock. "+
			"If the state still does, init puts it back.", addr.Short(u.Dialect)))
	}
	if len(moving) > 0 || len(lockfile.Diff(u.Lock, lock)) > 0 {
		if err := p.saveProviders(ctx, u, lock); err != nil {
			return err
		}
	}
	return p.saveModules(ctx, u)
}

// entry checks a provider's new release, for the platforms that the old entry covered.
func (p *plan) entry(ctx context.Context, u *unit, installer *install.Installer, addr provider.Addr) newEntry {
	req := install.Request{
		Lock:          &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{}},
		Upgrade:       true,
		Platforms:     slices.Concat(u.Team.Platforms, p.Platforms),
		KeepPlatforms: true,
	}
	from, to := u.LockedVersion(addr), u.providers[addr].target()
	if !from.IsZero() {
		req.Lock.Providers[addr] = u.Lock.Providers[addr]
	}
	key := entryKey{installer, addr, from, to, memo.ListOf(req.Lock.Providers[addr].Hashes), memo.ListOf(req.Platforms)}
	made, err := p.entries.Do(ctx, key, func() (newEntry, error) {
		exactly, err := provider.ParseConstraints(to.String())
		if err != nil {
			return newEntry{}, err
		}
		req.Requirements = provider.Requirements{{Addr: addr, Constraints: exactly}}
		// The new release is asked for while the old one's platforms are worked out. Lock reports any failure.
		var ahead sync.WaitGroup
		ahead.Go(func() { _, _ = installer.Describe(ctx, provider.Ref{Addr: addr, Version: to, Platform: u.Platform}) })
		done, err := installer.Lock(ctx, req)
		ahead.Wait()
		if err != nil {
			return newEntry{}, err
		}
		return newEntry{
			hashes:       done.Lock.Providers[addr].Hashes,
			signerChange: signerChange(ctx, installer, done.Providers[0]),
			warnings:     done.Warnings,
		}, nil
	})
	made.err = err
	return made
}

// signerChange returns "" if both releases have the same signer, or there was no old one.
func signerChange(ctx context.Context, installer *install.Installer, moved install.Provider) string {
	if moved.Previous.IsZero() {
		return ""
	}
	now := moved.Platforms[0].Signer
	for _, p := range moved.Platforms {
		old, err := installer.Describe(ctx, provider.Ref{Addr: moved.Addr, Version: moved.Previous, Platform: p.Platform})
		if err != nil {
			continue
		}
		if was := old.Verdict.Signer; was.Tier != now.Tier || was.Fingerprint != now.Fingerprint {
			return fmt.Sprintf("was %s, is now %s", was, now)
		}
		return ""
	}
	return fmt.Sprintf("could not be learnt for %s, is now %s", moved.Previous, now)
}

func (p *plan) saveProviders(ctx context.Context, u *unit, lock *lockfile.File) error {
	return p.save(ctx, u, u.LockPath(), func(old []byte) ([]byte, error) {
		wanted := lock.Format()
		if old == nil {
			return wanted, nil
		}
		return p.patches.Do(ctx, patchKey{string(old), string(wanted)}, func() ([]byte, error) {
			return lock.Updated(lockfile.Name, old)
		})
	})
}

func (p *plan) saveModules(ctx context.Context, u *unit) error {
	old, lock := u.found.OldModuleLock, u.Modules.Lock
	if old == nil || u.Empty || maps.Equal(old.Calls, lock.Calls) || !u.isChanged && len(u.calls) == 0 {
		return nil
	}
	return p.save(ctx, u, u.ModuleLockPath(), func(old []byte) ([]byte, error) {
		content := lock.Format()
		if bytes.Contains(old, []byte("\r\n")) {
			content = bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))
		}
		mark := old[:len(old)-len(text.TrimBOM(old))]
		return slices.Concat(mark, content), nil
	})
}

// save gives a lock new content. Roots that share one through links must agree on that.
func (p *plan) save(ctx context.Context, u *unit, link string, update func(old []byte) ([]byte, error)) error {
	path, err := p.lockPath(ctx, u, link)
	if err != nil {
		return err
	}
	old, err := p.files.Read(path)
	if err != nil {
		return err
	}
	content, err := update(old)
	if err != nil {
		return err
	}
	if first, _ := p.saved.Do(ctx, path, func() ([]byte, error) { return content, nil }); !bytes.Equal(first, content) {
		return errors.New("it shares a lock with a root that needs other content in it; give each a file of its own")
	}
	p.files.Set(path, content)
	return nil
}
