package lockfile

import (
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// Name is the name of the provider lock file in a root module's folder.
const Name = ".terraform.lock.hcl"

// An Entry is what a lock file records about one provider.
type Entry struct {
	Version provider.Version `json:"version"`
	// Constraints are a note for people. They play no part in choosing a version.
	Constraints provider.Constraints `json:"constraints,omitzero"`
	// Hashes are read in the file's order, and written sorted and without
	// repeats. A package is accepted if it has any one of them.
	Hashes hashes.Set `json:"hashes,omitempty"`
}

// A File is a provider lock. A nil *File reads as an empty one.
type File struct {
	// Dialect is the tool that the header names, or "" if there is no header.
	// It chooses the header that is written.
	Dialect provider.Dialect `json:"dialect,omitempty"`
	// Providers is never nil in a File that this package returns.
	Providers map[provider.Addr]Entry `json:"providers"`
	// Warnings name what was read and ignored.
	Warnings []string `json:"warnings,omitempty"`
}

// Addrs returns the locked providers in the order in which they are written.
func (f *File) Addrs() []provider.Addr {
	return slices.SortedFunc(maps.Keys(f.entries()), provider.Addr.Compare)
}

// Clone returns a copy that can be changed without changing f.
func (f *File) Clone() *File {
	clone := &File{Providers: make(map[provider.Addr]Entry, len(f.entries()))}
	if f != nil {
		clone.Dialect, clone.Warnings = f.Dialect, slices.Clone(f.Warnings)
	}
	for addr, e := range f.entries() {
		e.Hashes = slices.Clone(e.Hashes)
		clone.Providers[addr] = e
	}
	return clone
}

// SameSelections reports whether f and g have the same providers, versions and
// lists of hashes. That is when the real tools' init does not write the file:
// constraints do not count, but the order of hashes and their repeats do.
func (f *File) SameSelections(g *File) bool {
	return maps.EqualFunc(f.entries(), g.entries(), func(a, b Entry) bool {
		return a.Version == b.Version && slices.Equal(a.Hashes, b.Hashes)
	})
}

func (f *File) entries() map[provider.Addr]Entry {
	if f == nil {
		return nil
	}
	return f.Providers
}
