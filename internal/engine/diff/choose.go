package diff

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/lockfile"
)

// An Excluded is a root module that was not compared. tfdeps.ExcludedDiff describes the fields.
type Excluded struct {
	fleet.Exclusion
	Changed bool
}

// choose returns the keys of the roots to compare, and the roots that are excluded.
func (e Engine) choose(old, current *side, only *scope) (keys []string, excluded []Excluded, err error) {
	either := maps.Clone(old.roots)
	maps.Copy(either, current.roots)
	if len(either) == 0 && only == nil {
		return nil, nil, fmt.Errorf("neither %s nor %s has a lock file; "+
			"name the folder of a root module, or search the folders below too", old.name, current.name)
	}
	var dirs []string
	for _, key := range slices.Sorted(maps.Keys(either)) {
		candidate := fleet.Candidate{Place: current.place(key), Named: !e.Recursive}
		if only != nil {
			dir := e.abs(candidate.Dir)
			if !only.has(dir) {
				continue
			}
			dirs = append(dirs, dir)
			candidate.Named = only.named[dir] != ""
		}
		if exclusion, isExcluded := e.Chooser.Excludes(candidate); isExcluded {
			excluded = append(excluded, Excluded{exclusion, differ(old.roots[key], current.roots[key])})
		} else {
			keys = append(keys, key)
		}
	}
	if only != nil {
		err = checkScope(only, dirs)
	}
	return keys, excluded, err
}

// differ reports whether there would have been anything to say about two sides of a root.
func differ(old, current locks) bool {
	if len(current.calls.changes) > 0 {
		return true
	}
	if old.err != nil || current.err != nil {
		return !slices.Equal(old.sources, current.sources)
	}
	changes := lockfile.Diff(old.providers, current.providers)
	return len(changes) > 0 || len(lockfile.DiffModules(old.modules, current.modules)) > 0
}

// A scope is the folders that a diff is limited to. All are absolute. Unlike other
// jobs, a diff goes by names and not by what it finds, since a root may be gone.
type scope struct {
	named    map[string]string // The values are the paths as they were given.
	searched map[string]bool
	users    map[string]bool // These use a file that was given.
}

// newScope works out what paths stand for.
func (e Engine) newScope(ctx context.Context, paths []string) (*scope, error) {
	s := &scope{named: map[string]string{}, searched: map[string]bool{}, users: map[string]bool{}}
	var files []string
	for _, path := range paths {
		top, isSearch := fleet.SearchTop(path)
		switch {
		case isSearch:
			s.searched[e.abs(top)] = true
		case e.Chooser.IsFile(path):
			files = append(files, path)
		default:
			s.named[e.abs(path)] = path
		}
	}
	if len(files) == 0 {
		return s, nil
	}
	users, err := e.Chooser.Candidates(ctx, files)
	for _, user := range users {
		s.users[e.abs(user.Dir)] = true
	}
	return s, err
}

func (e Engine) abs(path string) string { return fsx.From(e.Roots.StartDir, path) }

// folders returns every folder that the scope mentions.
func (s *scope) folders() []string {
	all := slices.Collect(maps.Keys(s.searched))
	for dir := range s.named {
		all = append(all, dir)
	}
	for dir := range s.users {
		all = append(all, dir)
	}
	slices.Sort(all)
	return all
}

func (s *scope) has(dir string) bool {
	top := dir
	for !s.searched[top] && top != filepath.Dir(top) {
		top = filepath.Dir(top)
	}
	return s.named[dir] != "" || s.users[dir] || s.searched[top]
}

// widen returns dir, or else the nearest folder above it that holds the whole scope.
func (e Engine) widen(dir string, s *scope) string {
	for _, folder := range s.folders() {
		for !fsx.Within(e.abs(dir), folder) && e.abs(dir) != filepath.Dir(e.abs(dir)) {
			dir = filepath.Join(dir, "..")
		}
	}
	return dir
}

// checkScope refuses a named folder that has no lock on either side, and a searched
// one that is on neither side. Dirs are the absolute folders of all locks.
func checkScope(s *scope, dirs []string) error {
	hasLock := lists.Set(dirs)
	for _, folder := range s.folders() {
		if s.named[folder] != "" && !hasLock[folder] {
			return fmt.Errorf("%s has no lock file on either side; "+
				"name the folder of a root module, or search the folders below too", s.named[folder])
		}
		_, err := os.Stat(folder)
		if err != nil && !slices.ContainsFunc(dirs, func(dir string) bool { return fsx.Within(folder, dir) }) {
			return fmt.Errorf("%w; name a folder or a file", err)
		}
	}
	return nil
}
