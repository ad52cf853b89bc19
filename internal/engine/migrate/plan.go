package migrate

import (
	"fmt"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// plan returns the entries to move, and those that must also stay because the
// configuration or the state names their host, or because an unread part of it may.
func (m *mover) plan() (moves []*move, kept []provider.Addr, err error) {
	lock := m.to.Lock
	isNeeded := lists.Set(m.needs.Addrs())
	var targets []provider.Addr
	for _, addr := range lock.Addrs() {
		if addr.Host != m.from.Dialect.DefaultHost() {
			continue
		}
		target := addr
		target.Host = m.to.Dialect.DefaultHost()
		if isNeeded[addr] {
			kept = append(kept, addr)
			if _, targetLocked := lock.Providers[target]; targetLocked || !isNeeded[target] {
				continue
			}
		} else if m.to.Partial {
			kept = append(kept, addr)
		}
		mv, err := m.planMove(addr, target)
		if err != nil {
			return nil, nil, err
		}
		moves = append(moves, mv)
		targets = append(targets, target)
	}
	return moves, kept, m.to.CheckPolicy(targets)
}

func (m *mover) planMove(addr, target provider.Addr) (*move, error) {
	old := m.to.Lock.Providers[addr]
	there, targetLocked := m.to.Lock.Providers[target]
	if targetLocked && there.Version != old.Version {
		return nil, fmt.Errorf("%s has both %s %s and %s %s; delete the entry whose version you do not want",
			lockfile.Name, addr, old.Version, target, there.Version)
	}
	if err := m.to.CheckDenied(target, old.Version); err != nil {
		return nil, err
	}
	asked := m.asked[target]
	if !versions.MayStay(target, old.Version, asked) {
		conflict := &provider.ConflictError{Addr: addr, Requirements: asked, Locked: old.Version}
		return nil, fmt.Errorf("migrating keeps every version, so the lock must fit the configuration first: %w", conflict)
	}
	entry := lockfile.Entry{Version: old.Version, Constraints: old.Constraints, Hashes: there.Hashes}
	if len(asked) > 0 && !m.to.Partial {
		entry.Constraints = asked.Constraints(target)
	}
	migration := Migration{From: addr, To: target, Version: old.Version, Platforms: []provider.Platform{}}
	return &move{Migration: migration, old: old, entry: entry}, nil
}

// warnOfLeftovers names what else must change before the new tool is content.
func (m *mover) warnOfLeftovers(result *Result) {
	r := m.to
	covered := result.Lock.Addrs()
	for _, migration := range result.Migrations {
		covered = append(covered, migration.To)
	}
	if unlocked := lists.Without(m.needs.Addrs(), covered); len(unlocked) > 0 {
		r.Warnings.Addf("The lock has no entry for %s, which %s needs. Lock again after migrating.",
			text.Join(unlocked), result.To)
	}
	for _, addr := range result.Lock.Addrs() {
		if result.To == provider.Tofu && tofuWouldMove(result.Lock, addr) {
			r.Warnings.Addf("tofu tries to move the entry of %s on every init, even where its source names that host. "+
				"It installs it, but fails if the lock is read-only.", addr)
		}
	}
	if r.Partial && len(result.Kept) > 0 {
		r.Warnings.Addf("The old entries stay, until an init that sees the whole configuration drops them. %s", root.PartialNotice)
	}
	if m.tree.OldModuleLock != nil && m.tree.ModuleLockChanged() {
		r.Warnings.Addf("%s is left as it is, and does not fit the modules that %s would use. "+
			"Lock again after migrating, and review their versions.", lockfile.ModulesName, result.To)
	}
	if r.Team.Dialect != "" && r.Team.Dialect != result.To {
		r.Warnings.Addf("%s still sets the dialect %s. Change it to %s.", r.Team.DialectFile, r.Team.Dialect, result.To)
	}
}

// tofuWouldMove reports whether an entry is one of HashiCorp's, at terraform's
// registry, with no twin at tofu's.
func tofuWouldMove(lock *lockfile.File, addr provider.Addr) bool {
	twin := addr
	twin.Host = provider.Tofu.DefaultHost()
	_, hasTwin := lock.Providers[twin]
	return !hasTwin && addr.Host == provider.Terraform.DefaultHost() && addr.Namespace == "hashicorp"
}
