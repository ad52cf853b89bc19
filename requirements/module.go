package requirements

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A module is the files of one folder, merged as one dialect does. It does not
// change once made.
type module struct {
	dialect  provider.Dialect
	empty    bool
	names    map[string]provider.Addr // from required_providers
	needs    []need
	calls    []*call // in order of name
	backend  *backend
	hasConst bool
	warnings []warning
	err      error

	hasValues bool
	locals    map[string]*expression
	variables map[string]*variable
}

func (m *module) call(name string) *call {
	i, found := slices.BinarySearchFunc(m.calls, name, func(c *call, name string) int { return strings.Compare(c.name, name) })
	if !found {
		return nil
	}
	return m.calls[i]
}

// A merger builds a module. It keeps the first fault and goes on.
type merger struct {
	*module
	override bool // the current file is an override file

	requiredAt *place
	required   map[string]requiredEntry
	providers  map[[2]string]providerBlock // by name and alias
	resources  map[[2]string]use           // by mode and address
	callsNamed map[string]*call
}

// A use is a resource and its place.
type use struct {
	resource
	at place
}

func mergeFiles(files []*file, d provider.Dialect, values bool) *module {
	m := merger{
		module:     &module{dialect: d, empty: len(files) == 0, hasValues: values},
		required:   map[string]requiredEntry{},
		providers:  map[[2]string]providerBlock{},
		resources:  map[[2]string]use{},
		callsNamed: map[string]*call{},
	}
	if values {
		m.locals, m.variables = map[string]*expression{}, map[string]*variable{}
	}
	for _, f := range files {
		m.check(f.err) // first, since what a broken file lacks causes other faults
	}
	for _, m.override = range []bool{false, true} {
		for _, f := range files {
			if isOverride(f.name) == m.override {
				m.add(f)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.callsNamed)) {
		m.calls = append(m.calls, m.callsNamed[name])
	}
	m.findNeeds(files)
	return m.module
}

func (m *merger) check(err error) { m.err = cmp.Or(m.err, err) }

func duplicate(at place, what string, first place) error {
	return at.errorf("%s is already declared at %s; remove or rename one of them", text.Line(what), first)
}

// declare checks that something is new in an ordinary file, and is not new in an
// override file. If it exists, first is its place.
func (m *merger) declare(at place, what string, exists bool, first place) {
	switch {
	case m.err != nil:
	case exists && !m.override:
		m.err = duplicate(at, what, first)
	case !exists && m.override:
		m.err = at.errorf("there is no %s to override; declare it in an ordinary file", text.Line(what))
	}
}

func (m *merger) add(f *file) {
	m.hasConst = m.hasConst || f.hasConst
	m.warnings = append(m.warnings, f.warnings...)
	for _, block := range f.fixed {
		m.check(place{f.name, block.line}.errorf("an override file cannot hold %s blocks; move this one to an ordinary file", block.kind))
	}
	for _, block := range f.required {
		m.addRequired(block)
	}
	for _, p := range f.providers {
		m.addProvider(p)
	}
	for _, r := range f.resources {
		m.addResource(use{r, place{f.name, r.line}})
	}
	for _, c := range f.calls {
		m.addCall(*c)
	}
	for _, b := range f.backends {
		if m.backend != nil && !m.override {
			m.check(b.errorf("the module already has a backend or cloud block at %s; keep one", m.backend.place))
		}
		m.backend = b
	}
	for _, v := range f.variables {
		m.addVariable(*v)
	}
	for _, name := range slices.Sorted(maps.Keys(f.locals)) {
		old, exists := m.locals[name]
		m.locals[name] = f.locals[name]
		m.declare(f.locals[name].place, "local."+name, exists, cmp.Or(old, f.locals[name]).place)
	}
}

func (m *merger) addRequired(block requiredBlock) {
	if m.requiredAt != nil && !m.override {
		m.check(block.errorf("the module already has a required_providers block at %s; merge the two", m.requiredAt))
	}
	m.requiredAt = &block.place
	for _, entry := range block.entries {
		m.required[entry.name] = entry
	}
}

func (m *merger) addProvider(p providerBlock) {
	key := [2]string{p.name, p.alias}
	old, exists := m.providers[key]
	if exists || p.alias != "" {
		m.declare(p.place, strings.TrimSuffix("provider "+p.name+"."+p.alias, "."), exists, old.place)
	}
	if !exists || !p.constraints.IsZero() {
		m.providers[key] = p
	}
}

func (m *merger) addResource(u use) {
	if m.dialect == provider.Tofu && u.mode == "action" {
		m.warnings = append(m.warnings, warning{u.at, `ignoring "action", which is not a known block type`})
		return
	}
	if m.dialect == provider.Terraform && u.mode == "ephemeral" && m.override {
		return
	}
	key := [2]string{u.mode, u.address}
	old, exists := m.resources[key]
	m.declare(u.at, u.mode+" "+u.address, exists, old.at)
	if !exists || u.provider != "" {
		m.resources[key] = u
	}
}

func (m *merger) addCall(c call) {
	old, exists := m.callsNamed[c.name]
	m.declare(c.place, "module."+c.name, exists, cmp.Or(old, &c).place)
	if exists {
		c.place, c.source, c.version = old.place, cmp.Or(c.source, old.source), cmp.Or(c.version, old.version)
		if c.providers == nil {
			c.providers = old.providers
		}
		arguments := map[string]*expression{}
		maps.Copy(arguments, old.arguments)
		maps.Copy(arguments, c.arguments)
		c.arguments = arguments
	}
	m.callsNamed[c.name] = &c
}

func (m *merger) addVariable(v variable) {
	old, exists := m.variables[v.name]
	m.declare(v.place, "var."+v.name, exists, cmp.Or(old, &v).place)
	if exists {
		v.place, v.typ, v.fallback = old.place, cmp.Or(v.typ, old.typ), cmp.Or(v.fallback, old.fallback)
		v.constant, v.nullable = cmp.Or(v.constant, old.constant), cmp.Or(v.nullable, old.nullable)
		v.sensitive, v.ephemeral = cmp.Or(v.sensitive, old.sensitive), cmp.Or(v.ephemeral, old.ephemeral)
	}
	if m.dialect == provider.Terraform && isTrue(v.constant) && v.isSecret() {
		m.check(v.errorf("variable %q cannot be const and also sensitive or ephemeral", v.name))
	}
	m.variables[v.name] = &v
}

func (v *variable) isSecret() bool { return isTrue(v.sensitive) || isTrue(v.ephemeral) }
