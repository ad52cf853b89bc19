package root

import "github.com/tfdeps/tfdeps/internal/fsx"

// Exclusion returns the pattern by which a .tfdeps.hcl excludes a place, and the
// path of that file, or "" for both.
func (rd *Reader) Exclusion(place Place) (pattern, file string) {
	dir := fsx.From(rd.StartDir, place.Dir)
	r := Root{Place: place}
	r.Folders = Folders{Dir: dir, TeamDir: dir}
	return rd.teams.Exclusion(dir, rd.searchEnd(r))
}

// RepositoryTop returns the top of the repository that dir is in, or "". The
// folder is absolute, and has no symbolic links.
func (rd *Reader) RepositoryTop(dir string) string { return rd.teams.RepositoryTop(dir) }
