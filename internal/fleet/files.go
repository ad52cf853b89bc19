package fleet

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/requirements"
)

// usersOf returns the root modules that use one of the files.
func (c Chooser) usersOf(ctx context.Context, files []string) ([]Candidate, error) {
	byTop := map[string][]string{}
	for _, file := range files {
		dir := fsx.Resolve(filepath.Dir(c.abs(file)))
		top := c.spell(c.topFor(dir), file)
		byTop[top] = append(byTop[top], filepath.Join(dir, filepath.Base(file)))
	}
	var all []Candidate
	for _, top := range slices.Sorted(maps.Keys(byTop)) {
		users, err := c.usersBelow(ctx, top, byTop[top])
		if err != nil {
			return nil, err
		}
		for _, user := range users {
			user.Dir = c.spell(fsx.Resolve(c.abs(user.Dir)), top)
			all = append(all, user)
		}
	}
	return all, nil
}

// topFor returns the folder in which to look for the users of a file in dir.
func (c Chooser) topFor(dir string) string {
	if top := c.Roots.RepositoryTop(dir); top != "" {
		return top
	}
	if base := fsx.Resolve(c.Dir); fsx.Within(base, dir) {
		return base
	}
	return dir
}

// usersBelow returns the root modules in and below top that use one of the files. A search
// skips hidden folders, so one that holds files which no other root uses is searched too.
func (c Chooser) usersBelow(ctx context.Context, top string, files []string) ([]Candidate, error) {
	found, err := c.search(ctx, top)
	if err != nil {
		return nil, err
	}
	users, err := c.keepUsers(ctx, found, files)
	if err != nil {
		return nil, err
	}
	byHidden := map[string][]string{}
	for _, file := range files {
		if hidden := hiddenFolder(fsx.Resolve(c.abs(top)), file); hidden != "" {
			byHidden[hidden] = append(byHidden[hidden], file)
		}
	}
	for _, hidden := range slices.Sorted(maps.Keys(byHidden)) {
		if IsGenerated(c.Roots.DataDir(), filepath.Base(hidden)) {
			continue
		}
		// Most hidden folders hold no root, and that is quicker to learn than who else uses them.
		inside, insideErr := c.usersBelow(ctx, hidden, byHidden[hidden])
		if insideErr == nil && len(inside) == 0 {
			continue
		}
		outside, err := c.keepUsers(ctx, found, byHidden[hidden])
		if err != nil {
			return nil, err
		}
		if len(outside) > 0 {
			continue
		}
		if insideErr != nil {
			return nil, insideErr
		}
		users = append(users, inside...)
	}
	return users, nil
}

// hiddenFolder returns the first folder on the way from top to a file whose name begins with a dot, or "".
func hiddenFolder(top, file string) string {
	hidden := ""
	for dir := filepath.Dir(file); len(dir) > len(top); dir = filepath.Dir(dir) {
		if strings.HasPrefix(filepath.Base(dir), ".") {
			hidden = dir
		}
	}
	return hidden
}

// IsGenerated reports whether a relative path, with slashes, goes through a folder that a tool fills.
func IsGenerated(dataDir, rel string) bool {
	dataDir = filepath.ToSlash(filepath.Clean(dataDir))
	return slices.ContainsFunc([]string{dataDir, ".terraform", ".terragrunt-cache", ".git"}, func(dir string) bool {
		return dir != "." && strings.Contains("/"+rel+"/", "/"+dir+"/")
	})
}

// keepChanged returns the candidates that use a file which changed since the merge
// base. It asks each repository that one of the paths is in.
func (c Chooser) keepChanged(ctx context.Context, paths []string, candidates []Candidate) ([]Candidate, error) {
	revision := strings.TrimSuffix(c.Changed, git.MergeBaseSuffix) + git.MergeBaseSuffix
	asked := map[string]bool{}
	var changed []string
	for _, path := range paths {
		dir, _ := SearchTop(path)
		if c.IsFile(dir) {
			dir = filepath.Dir(dir)
		}
		dir = fsx.Resolve(c.abs(dir))
		top := cmp.Or(c.Roots.RepositoryTop(dir), dir) // Outside a repository, git says what is wrong.
		if asked[top] {
			continue
		}
		asked[top] = true
		repo := git.Reader{Dir: top, Env: c.Roots.Env, Offline: c.Offline, Timeout: c.Roots.GitTimeout(ctx)}
		base, err := repo.Commit(ctx, revision)
		if err != nil {
			return nil, err
		}
		files, err := repo.Changed(ctx, base)
		if err != nil {
			return nil, err
		}
		changed = append(changed, files...)
	}
	return c.keepUsers(ctx, candidates, changed)
}

// keepUsers returns the candidates that use one of the files, whose folders have no symbolic links.
func (c Chooser) keepUsers(ctx context.Context, candidates []Candidate, files []string) ([]Candidate, error) {
	dirs := lists.Map(candidates, func(candidate Candidate) string { return c.abs(candidate.Dir) })
	users, err := requirements.RootsUsing(ctx, dirs, files, c.Reading)
	if err != nil {
		return nil, err
	}
	isUser := lists.Set(users)
	heirs := inheritance{files: lists.Set(files), known: map[string]bool{}}
	var kept []Candidate
	for i, candidate := range candidates {
		if isUser[dirs[i]] || heirs.reaches(fsx.Resolve(dirs[i])) {
			kept = append(kept, candidate)
		}
	}
	return kept, nil
}

// An inheritance finds the folders that get settings from one of some files.
type inheritance struct {
	files map[string]bool
	known map[string]bool // These are the answers so far, by folder.
}

func (h inheritance) reaches(dir string) bool {
	if answer, ok := h.known[dir]; ok {
		return answer
	}
	answer := slices.ContainsFunc(project.InheritedFiles(), func(name string) bool {
		path := filepath.Join(dir, name)
		return h.files[path] || h.files[fsx.Resolve(path)]
	})
	if parent := filepath.Dir(dir); !answer && parent != dir {
		answer = h.reaches(parent)
	}
	h.known[dir] = answer
	return answer
}
