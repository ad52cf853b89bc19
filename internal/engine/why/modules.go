package why

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// explainModule finds the calls of a module.
func (e Engine) explainModule(r root.Root, tree *config.Tree, wanted modaddr.Source) (*Result, error) {
	var calls []modules.Call
	var others []string
	for _, c := range tree.ModuleCalls(r.Dialect) {
		if Matches(c, wanted, r.Dir) {
			calls = append(calls, c.Call)
		} else {
			others = append(others, c.Source)
		}
	}
	if len(calls) == 0 && !e.ManyRoots {
		slices.Sort(others)
		called := cmp.Or(strings.Join(slices.Compact(others), ", "), "none")
		return nil, &notCalledError{source: wanted.Redacted(), called: called}
	}
	return &Result{
		Dir:          r.Dir,
		Dialect:      r.Dialect,
		Requirements: provider.Requirements{},
		Module:       wanted.Redacted(),
		Calls:        lists.OrEmpty(calls),
		Warnings:     r.Warnings.List(),
	}, nil
}

// Matches reports whether a call is of the wanted module. A subdirectory or a ref counts only
// if it was asked for. A local path matches as it is written, or as seen from the root module.
func Matches(c config.ModuleCall, wanted modaddr.Source, rootDir string) bool {
	if wanted.Kind == modaddr.Local {
		return c.Addr == wanted || fsx.Same(c.Dir, filepath.Join(rootDir, wanted.Addr))
	}
	sameRef := wanted.Ref() == "" || wanted.Ref() == c.Addr.Ref()
	sameSubdir := wanted.Subdir == "" || wanted.Subdir == c.Addr.Subdir
	// Many hosts ignore letter case, and to miss a use is worse than to show one too many.
	return strings.EqualFold(c.Addr.Home(), wanted.Home()) && sameRef && sameSubdir
}

// A notCalledError is [install.ErrNotRequired] in words that suit a module.
type notCalledError struct{ source, called string }

func (e *notCalledError) Error() string {
	return text.Line(fmt.Sprintf("%s: the configuration does not call this module; it calls: %s", e.source, e.called))
}

func (e *notCalledError) Unwrap() error { return install.ErrNotRequired }
