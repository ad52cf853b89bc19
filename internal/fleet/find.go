// Package fleet chooses the root modules of a job, and works on many at once.
//
// A [Chooser] works in three steps. It turns folders and files into root modules,
// keeps those that changed if it was given a revision, and sets the excluded aside.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/requirements"
)

// A Chooser chooses the root modules of one job. tfdeps.Selection describes the rules.
type Chooser struct {
	Roots *root.Reader
	// Reading says how to read configurations. Its cache keeps the parsed files for the job.
	Reading requirements.Options
	// Dir is absolute. The patterns of Exclude start there.
	Dir     string
	Exclude []project.Glob
	Changed string
	// Offline keeps git from fetching what a partial clone lacks.
	Offline bool
}

// A Choice is the root modules that were chosen, and those that were excluded.
type Choice struct {
	Places   []root.Place
	Excluded []Exclusion
}

// A Candidate is a root module that may yet be left out.
type Candidate struct {
	root.Place
	// Named says that the user gave its very folder.
	Named bool
}

// Choose returns the root modules that paths stand for, each once.
func (c Chooser) Choose(ctx context.Context, paths []string) (Choice, error) {
	candidates, err := c.Candidates(ctx, paths)
	if err != nil {
		return Choice{}, err
	}
	if c.Changed != "" {
		candidates, err = c.keepChanged(ctx, paths, candidates)
		if err != nil {
			return Choice{}, err
		}
	}
	var choice Choice
	for _, candidate := range candidates {
		if exclusion, excluded := c.Excludes(candidate); excluded {
			choice.Excluded = append(choice.Excluded, exclusion)
		} else {
			choice.Places = append(choice.Places, candidate.Place)
		}
	}
	return choice, nil
}

// Candidates returns the root modules that paths stand for, whether or not they
// changed or are excluded. Those that only a file stands for come last.
func (c Chooser) Candidates(ctx context.Context, paths []string) ([]Candidate, error) {
	if len(paths) == 0 {
		return nil, errors.New(`name at least one root module, such as "." or "./..."`)
	}
	var all []Candidate
	var files []string
	for _, path := range paths {
		top, isSearch := SearchTop(path)
		switch {
		case isSearch:
			found, err := c.search(ctx, top)
			if err != nil {
				return nil, err
			}
			if len(found) == 0 && c.Changed == "" {
				return nil, fmt.Errorf("there is no root module in or below %s", c.abs(top))
			}
			all = append(all, found...)
		case c.IsFile(path):
			files = append(files, path)
		default:
			all = append(all, Candidate{Place: c.place(path, path), Named: true})
		}
	}
	users, err := c.usersOf(ctx, files)
	return c.withoutRepeats(append(all, users...)), err
}

// SearchTop returns DIR for a path of the form "DIR/...", which stands for the root
// modules in and below DIR. It returns any other path as it is.
func SearchTop(path string) (top string, isSearch bool) {
	if filepath.Base(path) != "..." {
		return path, false
	}
	return filepath.Dir(path), true
}

// IsFile reports whether something other than a folder is at path.
func (c Chooser) IsFile(path string) bool {
	if info, err := os.Stat(c.abs(path)); err == nil {
		return !info.IsDir()
	}
	_, err := os.Lstat(c.abs(path))
	return err == nil // It is a link that leads nowhere.
}

func (c Chooser) abs(path string) string { return fsx.From(c.Roots.StartDir, path) }

// search returns the root modules in and below top.
func (c Chooser) search(ctx context.Context, top string) ([]Candidate, error) {
	absTop := c.abs(top)
	found, err := requirements.FindRoots(ctx, absTop, requirements.Options{Env: c.Reading.Env, Cache: c.Reading.Cache})
	candidates := make([]Candidate, len(found))
	for i, abs := range found {
		candidates[i].Place = c.place(filepath.Join(top, strings.TrimPrefix(abs, absTop)), top)
	}
	return candidates, err
}

// place lets the settings in Dir apply to all that is below it, as those of the starting folder do.
func (c Chooser) place(dir, top string) root.Place {
	if fsx.Within(c.Dir, c.abs(top)) {
		top = c.Dir
	}
	return root.Place{Dir: dir, Top: top}
}

func (c Chooser) withoutRepeats(all []Candidate) []Candidate {
	var unique []Candidate
	index := map[string]int{}
	for _, candidate := range all {
		abs := c.abs(candidate.Dir)
		if i, seen := index[abs]; seen {
			unique[i].Named = unique[i].Named || candidate.Named
			continue
		}
		index[abs] = len(unique)
		unique = append(unique, candidate)
	}
	return unique
}

// CheckDataDir fails if several root modules would install into one folder.
func CheckDataDir(opts root.Options, places []root.Place) error {
	if dataDir := opts.DataDir(); len(places) > 1 && filepath.IsAbs(dataDir) {
		return fmt.Errorf("TF_DATA_DIR is the absolute path %s, which several root modules cannot share; "+
			"make it relative, or unset it", dataDir)
	}
	return nil
}
