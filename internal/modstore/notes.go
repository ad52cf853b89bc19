package modstore

// A Note says how one path of a package differs from what its source holds.
type Note struct {
	Name string   `json:"name"`
	Kind NoteKind `json:"kind"`
	// Text is what the real tools write in place of a zip's [StrayLink].
	Text string `json:"text,omitempty"`
}

// A NoteKind says what became of a path. Stores hold these values, so they cannot change.
type NoteKind string

// The kinds of [Note].
const (
	// StrayLink is a link that was left out, as it does not lead to a place in the package.
	StrayLink NoteKind = "stray_link"
	// Unusable is a pipe, a device or a name with a line break, which was left out.
	Unusable NoteKind = "unusable"
	// LinkAsFile is a link in an archive, which became a file.
	LinkAsFile NoteKind = "link_as_file"
	// UnwantedSubmodule was fetched, although the user's settings of git turn it off.
	UnwantedSubmodule NoteKind = "unwanted_submodule"
	// MissingSubmodule is turned off by those settings, and could not be fetched.
	MissingSubmodule NoteKind = "missing_submodule"
	// LFSPointer is a file that names content in Git LFS, and stands in its place.
	LFSPointer NoteKind = "lfs_pointer"
)

// Noted returns the paths that have a note of this kind.
func (f Facts) Noted(kind NoteKind) []string {
	var names []string
	for _, note := range f.Notes {
		if note.Kind == kind {
			names = append(names, note.Name)
		}
	}
	return names
}
