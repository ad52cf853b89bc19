package provider

import (
	"fmt"
	"slices"
	"strings"
)

// A Requirement is one place that asks for a provider.
type Requirement struct {
	Addr        Addr        `json:"address"`
	Constraints Constraints `json:"constraints,omitzero"`

	// Module says who asks: "" for the root module, "module.a.module.b" for a
	// called one, "test.tests.x.run.r" for a test's, and "state" for the state.
	Module string `json:"module"`
	// ModuleSource and ModuleVersion name the remote module that asks, or that holds
	// the one which does. The address has no secrets.
	ModuleSource  string `json:"module_source,omitempty"`
	ModuleVersion string `json:"module_version,omitempty"`
	// File is relative to the root module, with forward slashes, where it can be.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String says who asks for which versions, and where.
func (r Requirement) String() string {
	if r.ModuleSource == "" {
		return r.demand()
	}
	return r.demand() + ", from " + strings.TrimSpace(r.ModuleSource+" "+r.ModuleVersion)
}

func (r Requirement) demand() string {
	who, what := r.Module, r.Constraints.String()
	if who == "" {
		who = "root module"
	}
	if what == "" {
		what = "any version"
	}
	switch {
	case r.Line > 0:
		return fmt.Sprintf("%s requires %s (%s:%d)", who, what, r.File, r.Line)
	case r.File != "":
		return fmt.Sprintf("%s requires %s (%s)", who, what, r.File)
	}
	return who + " requires " + what
}

// Requirements are all the places that ask for providers.
type Requirements []Requirement

// Addrs returns each provider once, in order, without the built-in one.
func (rs Requirements) Addrs() []Addr {
	var addrs []Addr
	seen := map[Addr]bool{}
	for _, r := range rs {
		if !seen[r.Addr] && !r.Addr.IsBuiltin() {
			seen[r.Addr] = true
			addrs = append(addrs, r.Addr)
		}
	}
	slices.SortFunc(addrs, Addr.Compare)
	return addrs
}

// For returns the requirements on one provider.
func (rs Requirements) For(addr Addr) Requirements {
	var found Requirements
	for _, r := range rs {
		if r.Addr == addr {
			found = append(found, r)
		}
	}
	return found
}

// Constraints pools the terms of all requirements on one provider.
func (rs Requirements) Constraints(addr Addr) Constraints {
	var terms []term
	for _, r := range rs {
		if r.Addr == addr {
			terms = append(terms, r.Constraints.terms...)
		}
	}
	return normalise(terms)
}
