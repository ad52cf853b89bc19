package inventory

import (
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A graph is one root's providers and remote modules while they are gathered.
//
// A local module is no node. What it needs counts for its owner: the nearest remote module above
// it, or else the root. Owners are known by their keys, and the root's key is "".
type graph struct {
	*survey
	// here names the root, as a list for the Dirs of what it uses.
	here []string

	providers []Provider
	modules   []Module
	// index has the place in modules of each key that is in use.
	index map[string]int
	// direct has the IDs of what the root itself depends on.
	direct []string
	// remoteCalls are the blocks that call remote modules, in order of key.
	remoteCalls []modules.Call
	// hasUnread says that the files of some module were not read.
	hasUnread bool
}

func newGraph(s *survey) *graph {
	return &graph{survey: s, here: []string{s.Place.Dir}, index: map[string]int{}}
}

// ownerOf returns the key of the nearest remote module above a key, among those added so far.
func (g *graph) ownerOf(key string) string {
	for {
		key = parentKey(key)
		if _, isRemote := g.index[key]; isRemote || key == "" {
			return key
		}
	}
}

// parentKey returns a key without its last name.
func parentKey(key string) string { return key[:max(0, strings.LastIndexByte(key, '.'))] }

// link notes that an owner depends on something.
func (g *graph) link(owner, id string) {
	if i, isModule := g.index[owner]; isModule {
		g.modules[i].DependsOn = append(g.modules[i].DependsOn, id)
	} else {
		g.direct = append(g.direct, id)
	}
}

// addProviders adds those that are locked or required. It follows addModules.
func (g *graph) addProviders() {
	needs := g.requirements()
	asked := versions.ByProvider(needs)
	owners := map[provider.Addr][]string{}
	if g.tree != nil {
		g.findOwners(g.tree.Root, "", owners)
	}
	var unlocked, ruledOut []provider.Addr
	for _, addr := range lists.Sorted(slices.Concat(g.Lock.Addrs(), needs.Addrs())) {
		p := Provider{Addr: addr, Version: g.LockedVersion(addr), Dirs: g.here}
		constraints := asked[addr].Constraints(addr)
		if p.Version.IsZero() {
			p.Constraints = constraints
			p.ID = strings.TrimSpace("provider:" + addr.String() + " " + constraints.String())
			unlocked = append(unlocked, addr)
		} else {
			p.Hashes = g.Lock.Providers[addr].Hashes
			p.ID = "provider:" + addr.String() + "@" + p.Version.String()
			if !constraints.IsZero() && !constraints.Allows(p.Version) {
				ruledOut = append(ruledOut, addr)
			}
		}
		if len(asked[addr]) == 0 {
			g.link("", p.ID) // Only the lock shows that the root has it.
			if g.seesAll() && !g.hasUnread {
				p.LockOnly = g.here
			}
		}
		for _, owner := range owners[addr] {
			g.link(owner, p.ID)
		}
		g.providers = append(g.providers, p)
	}
	if len(unlocked) > 0 {
		g.Warnings.Addf("No version of %s is locked, so none is known. Lock the providers.", text.Join(unlocked))
	}
	if len(ruledOut) > 0 {
		g.Warnings.Addf("The configuration rules out the locked version of %s, which is listed all the same.",
			text.Join(ruledOut))
	}
}

func (s *survey) requirements() provider.Requirements {
	if s.tree == nil {
		return nil
	}
	return slices.DeleteFunc(s.tree.ReadRequirements(), func(r provider.Requirement) bool { return r.Addr.IsBuiltin() })
}

// findOwners notes, for each provider, the owners that require it in and below m.
func (g *graph) findOwners(m *requirements.Module, owner string, owners map[provider.Addr][]string) {
	if _, isRemote := g.index[m.Key]; isRemote {
		owner = m.Key
	}
	for _, req := range m.Providers {
		owners[req.Addr] = append(owners[req.Addr], owner)
	}
	for _, child := range m.Children {
		g.findOwners(child, owner, owners)
	}
}

func (g *graph) reading() *Reading {
	return &Reading{
		Root: Root{
			Dialect:      g.Dialect,
			DependsOn:    sortedSet(g.direct),
			Requirements: g.requirements(),
			Calls:        g.remoteCalls,
			Incomplete:   !g.seesAll() || g.hasUnread,
		},
		Providers: g.providers,
		Modules:   g.modules,
	}
}

// sortedSet returns the items in order, each once. The result is never nil.
func sortedSet(items []string) []string {
	return lists.OrEmpty(slices.Compact(slices.Sorted(slices.Values(items))))
}
