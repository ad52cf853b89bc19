package inventory

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/why"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// keepNamed leaves in a reading only what a name stands for.
func (e *Engine) keepNamed(reading *Reading, s *survey, name why.Name) {
	isType := name.Addr.Type != "" && !strings.Contains(e.Name, "/")
	isOtherProvider := func(addr provider.Addr) bool {
		if isType {
			return addr.Type != name.Addr.Type
		}
		return addr != name.Addr
	}
	isOtherModule := func(source string) bool {
		addr, err := modaddr.Parse(source, s.Dialect)
		return err != nil || !name.IsSource() || !why.Matches(config.ModuleCall{Addr: addr}, name.Source, s.Dir)
	}
	r := &reading.Root
	reading.Providers = slices.DeleteFunc(reading.Providers, func(p Provider) bool { return isOtherProvider(p.Addr) })
	reading.Modules = slices.DeleteFunc(reading.Modules, func(m Module) bool { return isOtherModule(m.Source) })
	r.Requirements = slices.DeleteFunc(r.Requirements, func(req provider.Requirement) bool {
		return isOtherProvider(req.Addr)
	})
	r.Calls = slices.DeleteFunc(r.Calls, func(c modules.Call) bool { return isOtherModule(c.Source) })
	if name.Source.Kind == modaddr.Local {
		e.addLocal(reading, s, name.Source)
	}

	// The graph names nothing that was left out.
	isKept := lists.Set(slices.Concat(
		lists.Map(reading.Providers, func(p Provider) string { return p.ID }),
		lists.Map(reading.Modules, func(m Module) string { return m.ID }),
	))
	isLeftOut := func(id string) bool { return !isKept[id] }
	r.DependsOn = slices.DeleteFunc(r.DependsOn, isLeftOut)
	for i, m := range reading.Modules {
		reading.Modules[i].DependsOn = slices.DeleteFunc(m.DependsOn, isLeftOut)
	}
}

// addLocal adds the calls of a local module, whose path may start at the engine's folder too.
func (e *Engine) addLocal(reading *Reading, s *survey, wanted modaddr.Source) {
	for _, key := range slices.Sorted(maps.Keys(s.calls)) {
		c := s.calls[key]
		isWanted := why.Matches(c.ModuleCall, wanted, s.Dir) || why.Matches(c.ModuleCall, wanted, e.Dir)
		if c.Addr.Kind != modaddr.Local || !isWanted {
			continue
		}
		m := Module{Dirs: []string{s.Place.Dir}}
		reading.Modules = append(reading.Modules, m.named(e.localName(c, s)))
		reading.Root.Calls = append(reading.Root.Calls, c.Call)
	}
}

// localName returns a module's folder as seen from the engine's, so that all roots name it alike.
// One in a fetched package keeps the name that it was called by.
func (e *Engine) localName(c call, s *survey) string {
	for key := c.Key; key != ""; key = parentKey(key) {
		if above, ok := s.calls[key]; ok && above.Addr.Kind != modaddr.Local {
			return c.Source
		}
	}
	rel, err := filepath.Rel(fsx.Resolve(e.Dir), c.Dir)
	if err != nil {
		return c.Source
	}
	if filepath.IsLocal(rel) {
		return "./" + filepath.ToSlash(rel)
	}
	return filepath.ToSlash(rel)
}
