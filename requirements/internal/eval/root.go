// Package eval computes the few expressions that dependencies hang on, such as a
// module's source, from variables, locals, path values and functions.
//
// Start at [NewRoot]. A [Scope] stands for one module as one call sees it. It
// computes a value only when an expression needs it, and only once.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// Settings say how to read a configuration. Except for Lenient, they are the
// options of package requirements with their defaults filled in.
type Settings struct {
	Dialect provider.Dialect
	Env     env.List
	DataDir string
	TestDir string
	Vars    []Var
	Cache   *decode.Cache

	Checkout string
	Confined bool
	// Lenient lets any variable be used, whatever the dialect, and goes on past
	// faults in a module. It is for guessing what a folder calls.
	Lenient bool
}

// A Var is a -var argument or, if File is set, a -var-file argument.
type Var struct{ Name, Value, File string }

// A Root holds what the scopes of one configuration share. It and they are safe
// for concurrent use, once opened.
type Root struct {
	Settings
	Disk disk.Disk // It is the Cache's.
	Dir  string    // of the root module; absolute, with no symbolic links

	bounds bounds

	// Fetched packages may be replaced at any time, so no other Root shares them.
	fetched decode.Modules
	links   memo.Map[string, string] // folders without their symbolic links

	evaluating sync.Mutex // guards the values of every scope, inputs and budget
	inputs     map[string]input
	budget     hclx.Budget // It pays for the work of every scope.
}

// NewRoot returns the Root for the root module in dir. It reads no file yet.
func NewRoot(dir string, settings Settings) (*Root, error) {
	physical, err := settings.Cache.Disk.Physical(dir)
	if err != nil {
		return nil, unreadableFolder(dir, err)
	}
	budget := hclx.NewBudget(limits.Configuration)
	r := &Root{Settings: settings, Disk: settings.Cache.Disk, Dir: physical, budget: budget}
	r.findBounds()
	return r, nil
}

func unreadableFolder(dir string, err error) error {
	return fmt.Errorf("cannot read the folder %s: %w", text.Line(dir), disk.WithoutPath(err))
}

func (r *Root) isTofu() bool { return r.Dialect == provider.Tofu }

// Relative returns a path as seen from the root module, where it can be.
func (r *Root) Relative(path string) string {
	if rel, err := filepath.Rel(r.Dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// LocalDir returns the folder that a local source names, without symbolic links.
// The call is in the folder from.
func (r *Root) LocalDir(ctx context.Context, from, source string) (string, error) {
	dir := decode.LocalDir(from, source)
	return r.links.Do(ctx, dir, func() (string, error) { return r.Disk.FollowLinks(dir) })
}

// DefaultWorkspace is the workspace that is current if none has been chosen.
const DefaultWorkspace = "default"

// Workspace returns the name of the current workspace.
func (r *Root) Workspace() (string, error) {
	name := r.Env.Get("TF_WORKSPACE")
	origin := place.Whole("TF_WORKSPACE")
	isOutside := false
	if name == "" {
		path := filepath.Join(disk.Absolute(r.Dir, r.DataDir), "environment")
		origin = place.Whole(r.Relative(path))
		isOutside = !r.Holds(path)
		// The data folder itself may be on another disk, but no tool makes this file a link.
		if isOutside && r.Disk.IsLink(path) {
			if err := r.leave("the link"); err != nil {
				return "", origin.Errorf("%w", err)
			}
		}
		data, err := r.Disk.ReadRegular(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", origin.Errorf("cannot read the name of the workspace: %w", err)
		}
		name = strings.TrimSpace(text.TrimBOM(string(data)))
	}
	if name != url.PathEscape(name) || name == "." || name == ".." {
		const remedy = "use only characters that need no escaping in a URL's path"
		if isOutside {
			return "", fmt.Errorf("invalid workspace name in %s, which leads out of the checkout: %s", origin, remedy)
		}
		return "", fmt.Errorf("invalid workspace name %q in %s: %s", name, origin, remedy)
	}
	return cmp.Or(name, DefaultWorkspace), nil
}
