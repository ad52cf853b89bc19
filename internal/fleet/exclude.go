package fleet

import (
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// An Exclusion has the fields of tfdeps.ExcludedRoot, which describes them.
type Exclusion struct {
	Dir     string
	Pattern string
	File    string
}

// Excludes reports whether a pattern leaves a root module out, and which. The
// repository's own patterns do not apply to a folder that the user named.
func (c Chooser) Excludes(candidate Candidate) (Exclusion, bool) {
	dir := c.abs(candidate.Dir)
	for _, g := range c.Exclude {
		if g.Covers(c.Dir, dir) || g.Covers(fsx.Resolve(c.Dir), fsx.Resolve(dir)) {
			return Exclusion{Dir: candidate.Dir, Pattern: g.String()}, true
		}
	}
	if candidate.Named {
		return Exclusion{}, false
	}
	pattern, file := c.Roots.Exclusion(candidate.Place)
	if pattern == "" {
		return Exclusion{}, false
	}
	file = filepath.Join(c.spell(filepath.Dir(file), candidate.Dir), filepath.Base(file))
	return Exclusion{Dir: candidate.Dir, Pattern: pattern, File: file}, true
}

// spell writes a folder that has no symbolic links in the way that the user wrote
// like: relative to the starting folder if like is, and if such a path leads there.
func (c Chooser) spell(dir, like string) string {
	rel, err := filepath.Rel(fsx.Resolve(c.Roots.StartDir), dir)
	if err != nil || filepath.IsAbs(like) || !fsx.Same(c.abs(rel), dir) {
		return dir
	}
	return rel
}
