package decode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A merger builds a module. It keeps the first fault and goes on.
type merger struct {
	*Module
	override bool // the current file is an override file

	requiredAt *place.Place
	required   map[string]requiredEntry
	providers  map[providerKey]providerBlock
	resources  map[resourceKey]use
	callsNamed map[string]*Call
}

type providerKey struct{ name, alias string }

type resourceKey struct{ mode, address string }

// A use is a resource and its place.
type use struct {
	resource
	at place.Place
}

func mergeFiles(files []*file, d provider.Dialect, values bool) *Module {
	m := merger{
		Module:     &Module{dialect: d, Empty: len(files) == 0, HasValues: values},
		required:   map[string]requiredEntry{},
		providers:  map[providerKey]providerBlock{},
		resources:  map[resourceKey]use{},
		callsNamed: map[string]*Call{},
	}
	if values {
		m.Locals = map[string]*Expression{}
		m.Variables = map[string]*Variable{}
	}
	for _, f := range files {
		m.check(f.err) // first, since what a broken file lacks causes other faults
	}
	// Override files apply after all the ordinary ones.
	for _, override := range []bool{false, true} {
		m.override = override
		for _, f := range files {
			if isOverride(f.name) == m.override {
				m.add(f)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.callsNamed)) {
		m.Calls = append(m.Calls, m.callsNamed[name])
	}
	m.findNeeds(files)
	return m.Module
}

func (m *merger) check(err error) { m.Err = cmp.Or(m.Err, err) }

func duplicate(at place.Place, what string, first place.Place) error {
	return at.Errorf("%s is already declared at %s; remove or rename one of them", text.Line(what), first)
}

// declare checks that something is new in an ordinary file, and is not new in an
// override file. If it exists, first is its place.
func (m *merger) declare(at place.Place, what string, exists bool, first place.Place) {
	switch {
	case m.Err != nil:
	case exists && !m.override:
		m.Err = duplicate(at, what, first)
	case !exists && m.override:
		m.Err = at.Errorf("there is no %s to override; declare it in an ordinary file", text.Line(what))
	}
}

func (m *merger) add(f *file) {
	m.HasConst = m.HasConst || f.hasConst
	m.Warnings = append(m.Warnings, f.warnings...)
	for _, block := range f.fixed {
		at := place.At(f.name, block.line)
		m.check(at.Errorf("an override file cannot hold %s blocks; move this one to an ordinary file", block.kind))
	}
	for _, block := range f.required {
		m.addRequired(block)
	}
	for _, p := range f.providers {
		m.addProvider(p)
	}
	for _, r := range f.resources {
		m.addResource(use{r, place.At(f.name, r.line)})
	}
	for _, c := range f.calls {
		m.addCall(*c)
	}
	for _, b := range f.backends {
		if m.Backend != nil && !m.override {
			m.check(b.Errorf("the module already has a backend or cloud block at %s; keep one", m.Backend.Place))
		}
		m.Backend = b
	}
	for _, v := range f.variables {
		m.addVariable(*v)
	}
	for _, name := range slices.Sorted(maps.Keys(f.locals)) {
		old, exists := m.Locals[name]
		m.Locals[name] = f.locals[name]
		m.declare(f.locals[name].Place, "local."+name, exists, cmp.Or(old, f.locals[name]).Place)
	}
}

func (m *merger) addRequired(block requiredBlock) {
	if m.requiredAt != nil && !m.override {
		m.check(block.Errorf("the module already has a required_providers block at %s; merge the two", m.requiredAt))
	}
	m.requiredAt = &block.Place
	for _, entry := range block.entries {
		m.required[entry.name] = entry
	}
}

func (m *merger) addProvider(p providerBlock) {
	key := providerKey{p.name, p.alias}
	old, exists := m.providers[key]
	if exists || p.alias != "" {
		m.declare(p.Place, strings.TrimSuffix("provider "+p.name+"."+p.alias, "."), exists, old.Place)
	}
	if !exists || !p.constraints.IsZero() {
		m.providers[key] = p
	}
}

func (m *merger) addResource(u use) {
	if m.dialect == provider.Tofu && u.mode == "action" {
		m.Warnings = append(m.Warnings, u.at.Warnf(`ignoring "action", which is not a known block type`))
		return
	}
	if m.dialect == provider.Terraform && u.mode == "ephemeral" && m.override {
		return
	}
	key := resourceKey{u.mode, u.address}
	old, exists := m.resources[key]
	m.declare(u.at, u.mode+" "+u.address, exists, old.at)
	if !exists || u.provider != "" {
		m.resources[key] = u
	}
}

func (m *merger) addCall(c Call) {
	old, exists := m.callsNamed[c.Name]
	m.declare(c.Place, "module."+c.Name, exists, cmp.Or(old, &c).Place)
	if exists {
		c.Place = old.Place
		c.Source = cmp.Or(c.Source, old.Source)
		c.Version = cmp.Or(c.Version, old.Version)
		c.SourceAt = cmp.Or(c.SourceAt, old.SourceAt)
		c.VersionAt = cmp.Or(c.VersionAt, old.VersionAt)
		if c.providers == nil {
			c.providers = old.providers
		}
		arguments := map[string]*Expression{}
		maps.Copy(arguments, old.Arguments)
		maps.Copy(arguments, c.Arguments)
		c.Arguments = arguments
	}
	m.callsNamed[c.Name] = &c
}

func (m *merger) addVariable(v Variable) {
	old, exists := m.Variables[v.Name]
	m.declare(v.Place, "var."+v.Name, exists, cmp.Or(old, &v).Place)
	if exists {
		v.Place = old.Place
		v.Type = cmp.Or(v.Type, old.Type)
		v.Default = cmp.Or(v.Default, old.Default)
		v.constant = cmp.Or(v.constant, old.constant)
		v.nullable = cmp.Or(v.nullable, old.nullable)
		v.sensitive = cmp.Or(v.sensitive, old.sensitive)
		v.ephemeral = cmp.Or(v.ephemeral, old.ephemeral)
	}
	if m.dialect == provider.Terraform && v.IsConst() && v.IsSecret() {
		m.check(v.Errorf("variable %q cannot be const and also sensitive or ephemeral", v.Name))
	}
	m.Variables[v.Name] = &v
}
