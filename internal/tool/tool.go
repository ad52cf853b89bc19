// Package tool finds and runs the real terraform or tofu.
//
// tfdeps may itself be on the PATH under one of those names, and a version
// manager that it runs may search the PATH again and come back to it. So every
// child gets a marker in its environment, which lists the programs that were
// tried. A tfdeps that finds such a marker does no work of its own, and passes
// the call on to the next program on the PATH.
package tool

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// names matches a tool's name, alone or with a version as in "terraform1.9.0".
var names = lazyregexp.New(`(?i)^(terraform|tofu)([-_]?v?\d[\w.+-]*?)?(\.exe)?$`)

// ParseName returns the tool that a program's file is named after, if any.
func ParseName(path string) (provider.Dialect, bool) {
	name := filepath.Base(path)
	if name == "tfdeps" {
		return "", false // Nearly every run asks this, and need not compile the expression.
	}
	match := names.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return provider.Dialect(strings.ToLower(match[1])), true
}

// A Search says which real tool is wanted.
type Search struct {
	Dialect provider.Dialect
	// Program, if set, is an absolute path or a name on the PATH, and wins over the variable.
	Program string
	Env     env.List
}

// Variable returns the name of the variable in which a user names the real tool.
func Variable(d provider.Dialect) string { return "TFDEPS_" + strings.ToUpper(d.String()) }

// A Tool is a real tool's program.
type Tool struct {
	// Path is as the PATH gives it. Links are not resolved, since a version
	// manager's link works by its name.
	Path string
	// Dialect is the tool that was asked for. [Tool.Release] says what it really is.
	Dialect provider.Dialect
	// CameBack says that a tfdeps further up has started this very call, and has
	// done its part already.
	CameBack bool

	env    env.List
	marker marker
}

// Find returns the real tool for a call with these arguments in dir. It passes
// over this program, and over those that a call which came back has tried.
func (s Search) Find(dir string, args []string) (Tool, error) {
	m, cameBack := readMarker(s.Env, dir, args)
	candidates, err := s.candidates()
	if err != nil {
		return Tool{}, err
	}
	self, _ := os.Executable() // If this is not known, the marker still ends a loop.
	for _, path := range candidates {
		if !fsx.Same(path, self) && !slices.Contains(m.Tried, path) {
			m.Tried = append(m.Tried, path)
			return Tool{Path: path, Dialect: s.Dialect, CameBack: cameBack, env: s.Env, marker: m}, nil
		}
	}
	if _, isName := ParseName(s.Program); isName && !filepath.IsAbs(s.Program) {
		return Tool{}, fmt.Errorf("the real %s is not on the PATH; install it under that name: %w",
			text.Line(s.Program), exec.ErrNotFound)
	}
	return Tool{}, fmt.Errorf("the real %s is not on the PATH; install it, or set %s to its full path: %w",
		s.Dialect, Variable(s.Dialect), exec.ErrNotFound)
}

// candidates lists the program that the user named, and then those on the PATH,
// for which a wrapper may come back.
func (s Search) candidates() ([]string, error) {
	onPath := slices.Collect(s.Env.Programs(s.Dialect.String()))
	named, origin := s.Program, "the real tool"
	if named == "" {
		origin = Variable(s.Dialect)
		named = s.Env.Get(origin)
	}
	_, namedAsTool := ParseName(named)
	var found []string
	switch {
	case named == "":
		return onPath, nil
	case filepath.IsAbs(named):
		if path, err := exec.LookPath(named); err == nil {
			found = []string{path}
		}
	case filepath.Base(named) != named:
		// A relative path would start in whichever checkout is being worked on.
		return nil, fmt.Errorf("%s is the relative path %q; give a full path, or a name on the PATH", origin, named)
	case namedAsTool && s.Program != "":
		// A name such as terraform1.9.0 asks for one release. Another could upgrade the state.
		return slices.Collect(s.Env.Programs(named)), nil
	default:
		found = slices.Collect(s.Env.Programs(named))
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s is %q, which is not a program; give a full path, or a name on the PATH: %w",
			origin, named, exec.ErrNotFound)
	}
	return append(found, onPath...), nil
}
