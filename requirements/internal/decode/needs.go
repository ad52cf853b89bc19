package decode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A need is a requirement of a module, wherever that is called from.
type need struct {
	place.Place
	addr        provider.Addr
	constraints provider.Constraints
	span        Span // of the constraints
}

// addrOf returns the provider that a local name means in m.
func (m *Module) addrOf(name string) (provider.Addr, error) {
	if addr, declared := m.names[name]; declared {
		return addr, nil
	}
	addr, err := provider.ParseAddr(name, m.dialect)
	switch {
	case err != nil || strings.Contains(name, "/"):
		return addr, fmt.Errorf("%q is not a valid provider name; "+
			"correct it, or name the provider in a provider argument", name)
	case addr.Type != name:
		return m.addrOf(addr.Type)
	case name == "terraform":
		return provider.Addr{Host: "terraform.io", Namespace: "builtin", Type: name}, nil
	}
	return addr, nil
}

func (n need) check() error {
	switch {
	case !n.addr.IsBuiltin():
		return nil
	case n.addr.Type != "terraform":
		return fmt.Errorf("there is no built-in provider %s; correct the source", n.addr)
	case !n.constraints.IsZero():
		return errors.New("the built-in provider cannot have a version constraint; remove it")
	}
	return nil
}

// findNeeds records each declared provider and each constraint, and the first use
// of each provider that is only implied.
func (m *merger) findNeeds(files []*file) {
	m.declareProviders()
	uses := m.uses(files)
	slices.SortFunc(uses, func(a, b providerBlock) int {
		return cmp.Or(a.Compare(b.Place), cmp.Compare(a.name, b.name), cmp.Compare(a.alias, b.alias))
	})
	seen := map[string]bool{}
	for _, u := range uses {
		_, declared := m.names[u.name]
		firstImplied := !declared && !seen[u.name]
		if firstImplied || !u.constraints.IsZero() {
			addr, err := m.addrOf(u.name)
			m.addNeed(need{u.Place, addr, u.constraints, u.span}, err)
		}
		seen[u.name] = true
	}
}

func (m *merger) addNeed(n need, err error) {
	err = cmp.Or(err, n.check())
	if err != nil {
		m.check(n.Errorf("%w", err))
		return
	}
	m.needs = append(m.needs, n)
}

func (m *merger) declareProviders() {
	names := make(map[string]provider.Addr, len(m.required))
	firstName := map[provider.Addr]string{}
	for _, name := range slices.Sorted(maps.Keys(m.required)) {
		entry := m.required[name]
		addr, err := m.addrOf(name)
		if entry.source != nil {
			addr, err = provider.ParseAddr(*entry.source, m.dialect)
		}
		m.addNeed(need{entry.Place, addr, entry.constraints, entry.span}, err)
		if first, repeated := firstName[addr]; repeated {
			m.Warnings = append(m.Warnings, entry.Warnf(
				"%q and %q both name %s, so the constraints of both apply", first, name, addr.Short(m.dialect)))
		}
		names[name] = addr
		firstName[addr] = cmp.Or(firstName[addr], name)
	}
	m.names = names
}

// uses returns every use of a local name, in the form of a provider block.
func (m *merger) uses(files []*file) []providerBlock {
	uses := slices.Collect(maps.Values(m.providers))
	for _, u := range m.resources {
		uses = append(uses, providerBlock{Place: u.at, name: u.localName()})
	}
	for _, f := range files {
		for _, target := range f.imports {
			_, declared := m.resources[resourceKey{target.mode, target.address}]
			if m.dialect == provider.Tofu || !declared && !target.inModule {
				uses = append(uses, providerBlock{Place: place.At(f.name, target.line), name: target.localName()})
			}
		}
	}
	return uses
}

// Requirements returns the providers that m needs, in order of address. The
// module is called by the given address, and its files are in dir.
func (m *Module) Requirements(address, dir string) provider.Requirements {
	return requirementsOf(m.needs, address, dir)
}

// requirementsOf returns needs as those of the named module, whose files are in dir.
func requirementsOf(needs []need, module, dir string) provider.Requirements {
	var rs provider.Requirements
	for _, n := range needs {
		at := n.In(dir)
		rs = append(rs, provider.Requirement{
			Addr: n.addr, Constraints: n.constraints, Module: module, File: at.File, Line: at.Line,
		})
	}
	slices.SortStableFunc(rs, func(a, b provider.Requirement) int { return a.Addr.Compare(b.Addr) })
	return rs
}

// Spans returns where the constraints of each of [Module.Requirements] are written.
func (m *Module) Spans() []Span { return spansOf(m.needs) }

func spansOf(needs []need) []Span {
	needs = slices.Clone(needs)
	slices.SortStableFunc(needs, func(a, b need) int { return a.addr.Compare(b.addr) })
	spans := make([]Span, len(needs))
	for i, n := range needs {
		spans[i] = n.span
	}
	return spans
}

// CheckPassed checks that a call hands its module the providers that it expects.
func CheckPassed(c *Call, parent, child *Module) error {
	for _, p := range c.providers {
		given, err1 := parent.addrOf(p.parent)
		wanted, err2 := child.addrOf(p.child)
		if err := cmp.Or(err1, err2); err != nil {
			return p.Errorf("%w", err)
		}
		if given != wanted {
			return p.Errorf("module %q is given %s as %q, but there that name means %s; "+
				"declare the same source in the required_providers of both modules",
				c.Name, given.Short(parent.dialect), p.child, wanted.Short(parent.dialect))
		}
	}
	return nil
}
