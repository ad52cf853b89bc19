package decode

import (
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A Module is the files of one folder, merged as one dialect does. It does not
// change once made.
type Module struct {
	// Links names those of its files that are symbolic links.
	Links []string

	dialect  provider.Dialect
	Empty    bool                     // the folder has no configuration files
	names    map[string]provider.Addr // from required_providers
	needs    []need
	Calls    []*Call // in order of name
	Backend  *Backend
	HasConst bool // some variable may be declared const
	Warnings []place.Warning
	Err      error // the first fault

	// Locals and Variables are set only if HasValues is. See [ModuleKey].
	HasValues bool
	Locals    map[string]*Expression
	Variables map[string]*Variable
}

// Call returns the module block of that name, or nil.
func (m *Module) Call(name string) *Call {
	i, found := slices.BinarySearchFunc(m.Calls, name, func(c *Call, name string) int {
		return strings.Compare(c.Name, name)
	})
	if !found {
		return nil
	}
	return m.Calls[i]
}
