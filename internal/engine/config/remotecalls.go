package config

import (
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A ModuleCall is a module block of a tree. Only the embedded part may be shown.
type ModuleCall struct {
	modules.Call
	// Addr is the parsed source, with its secrets.
	Addr modaddr.Source
	// Dir is the absolute folder that the module was read from.
	Dir string
}

// ModuleCalls returns every module block, those in tests and in fetched modules too,
// in the order of the tree.
func (t *Tree) ModuleCalls(dialect provider.Dialect) []ModuleCall {
	var calls []ModuleCall
	var add func(*requirements.Module)
	add = func(m *requirements.Module) {
		// The root module and test files have no source. Any other was parsed when it was loaded.
		if addr, err := modaddr.Parse(m.Source, dialect); err == nil {
			call := modules.Call{
				Key: m.Key, Source: addr.Redacted(), Constraint: m.Constraint, Version: m.Version,
				File: m.File, Line: m.Line,
			}
			calls = append(calls, ModuleCall{Call: call, Addr: addr, Dir: m.Dir})
		}
		for _, child := range m.Children {
			add(child)
		}
	}
	add(t.Root)
	return calls
}
