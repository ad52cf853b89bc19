package modules

import (
	"fmt"
	"strings"
)

// A Call is a module block, as reports show it.
type Call struct {
	// Key is the names of the calls from the root down, joined by dots.
	Key string `json:"key"`
	// Source is the normal form of the address, without secrets.
	Source string `json:"source"`
	// Constraint is the block's version argument, if it has one.
	Constraint string `json:"constraint,omitempty"`
	// Version is the one that a registry module is read at: the locked one, or else the
	// installed one, or else the newest allowed. A comparison of configurations has none.
	Version string `json:"version,omitempty"`
	// File and Line place the block. File is relative to the root module.
	File string `json:"file"`
	Line int    `json:"line"`
}

// String describes the call on one line, which may hold control characters from its names.
func (c Call) String() string {
	target := strings.TrimSpace(c.Source + " " + c.Constraint)
	return fmt.Sprintf("module %s calls %s (%s:%d)", c.Key, target, c.File, c.Line)
}
