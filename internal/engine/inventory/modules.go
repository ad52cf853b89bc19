package inventory

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// addModules adds the remote modules that are called or locked.
func (g *graph) addModules() {
	commits := map[string]string{}
	if g.tree != nil {
		for _, m := range g.tree.Modules.Modules {
			commits[m.Key] = m.Commit
		}
	}
	// In this order, a module comes before those that it calls.
	keys := sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(g.calls)), maps.Keys(g.locked)))
	for _, key := range keys {
		c, isCalled := g.calls[key]
		entry, isLocked := g.locked[key]
		isRemote := isCalled && c.Addr.Kind != modaddr.Local
		switch {
		case isRemote && isLocked && c.isHeldBy(entry, g.Dialect):
			g.addCalled(c, g.lockedModule(key, entry), true)
			continue
		case isRemote:
			g.addCalled(c, c.unlockedModule(commits[key], g.Dialect), false)
		case !isCalled && g.mayBeCalled(key):
			m := g.lockedModule(key, entry)
			m.Incomplete = true
			g.add(key, m)
			continue
		}
		if isLocked {
			g.addStale(g.lockedModule(key, entry))
		}
	}
}

// mayBeCalled reports whether a call that was not seen could be in files that were not read.
func (g *graph) mayBeCalled(key string) bool {
	if i, isModule := g.index[g.ownerOf(key)]; isModule {
		return g.modules[i].Incomplete
	}
	return !g.seesAll()
}

func (g *graph) add(key string, m Module) {
	g.link(g.ownerOf(key), m.ID)
	g.index[key] = len(g.modules)
	g.modules = append(g.modules, m)
}

// addStale adds an entry of the lock that no call uses.
func (g *graph) addStale(m Module) {
	m.LockOnly = g.here
	m.Incomplete = true
	g.link("", m.ID)
	g.modules = append(g.modules, m)
}

func (g *graph) addCalled(c call, m Module, isLocked bool) {
	m.Dirs = g.here
	m.Incomplete = c.unread != nil || g.tree == nil
	g.add(c.Key, m)
	c.Version = m.Version
	if g.tree != nil || g.ownerOf(c.Key) == "" {
		g.remoteCalls = append(g.remoteCalls, c.Call)
	}
	g.hasUnread = g.hasUnread || c.unread != nil

	switch isAbsent := errors.Is(c.unread, provider.ErrOffline); {
	case isAbsent && isLocked:
		// The locks have all that it leads to. Only which of the providers it needs is unknown.
	case isAbsent:
		g.Warnings.Addf("Module %s (%s) is neither locked nor installed, so what it needs may be missing. "+
			"Lock, install or fetch the modules.", c.Key, c.Source)
	case c.unread != nil:
		g.Warnings.Addf("Module %s was not read, so what it needs may be missing: %s",
			c.Key, firstLine(c.unread))
	}
}

// isHeldBy reports whether an entry of the module lock decides the call.
func (c call) isHeldBy(entry lockfile.Module, dialect provider.Dialect) bool {
	if c.Addr.Kind != modaddr.Registry {
		return entry.Source == c.Source && entry.Version == ""
	}
	constraint, err := modaddr.ParseConstraint(c.Constraint, dialect)
	return err == nil && entry.Source == c.Source && constraint.Keeps(entry.Version)
}

// lockedModule describes an entry. The lock may have been edited, so its source is redacted again.
func (g *graph) lockedModule(key string, entry lockfile.Module) Module {
	m := Module{Version: entry.Version, Commit: entry.Commit, Hashes: hashes.NewSet(entry.Hash), Dirs: g.here}
	addr, err := modaddr.Parse(entry.Source, g.Dialect)
	if err != nil {
		g.Warnings.Addf("The source of module %s in %s is not shown: %s", key, lockfile.ModulesName, firstLine(err))
		return m.named("(invalid source)")
	}
	m.Ref = addr.Ref()
	return m.named(addr.Redacted())
}

// unlockedModule describes a call by what is installed or was fetched, or else by its own words.
func (c call) unlockedModule(commit string, dialect provider.Dialect) Module {
	m := Module{Version: c.Version, Commit: commit}
	m.Ref = c.Addr.Ref()
	if m.Commit == "" && modaddr.IsFullCommit(m.Ref) {
		m.Commit = strings.ToLower(m.Ref)
	}
	constraint, err := modaddr.ParseConstraint(c.Constraint, dialect)
	if err == nil && m.Version == "" && constraint.Exact {
		m.Version, _, _ = constraint.Newest([]string{strings.Trim(c.Constraint, "= ")})
	}
	if m.Version == "" {
		m.Constraint = c.Constraint
	}
	return m.named(c.Source)
}

// named returns m with its source and its ID.
func (m Module) named(source string) Module {
	m.Source = source
	m.ID = "module:" + source
	if m.Version != "" {
		m.ID += "@" + m.Version
	}
	if m.Constraint != "" {
		m.ID += " " + m.Constraint
	}
	if m.Commit != "" {
		m.ID += "#" + m.Commit
	}
	return m
}
