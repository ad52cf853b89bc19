package modules

import (
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
)

// noteWarnings has the warning for each kind of note that needs one. It takes a list of paths.
var noteWarnings = map[modstore.NoteKind]string{
	modstore.StrayLink: "left out each link that does not lead to a place inside the package: %s. " +
		"If the module needs one, ask its author to put the file there",
	modstore.Unusable: "left out each pipe, device and name with a line break: %s",
	modstore.LinkAsFile: "each link in the archive became a file without its target's content, " +
		"as with the real tools: %s. If the module needs one, ask its author to pack the file itself",
	modstore.MissingSubmodule: "left empty each submodule that your git settings turn off " +
		"and that could not be fetched: %s",
	modstore.LFSPointer: "Git LFS did not run, so there are pointers in place of these files: %s. " +
		`Install Git LFS, run "git lfs install", delete the module's folder and install again`,
}

// warnOfPackage says how p differs from its source and, as it is locked, which of
// its names would not be the same on a colleague's machine.
func (c *remote) warnOfPackage(p *fetch.Package) {
	for kind, warning := range noteWarnings {
		if names := p.Noted(kind); len(names) > 0 {
			c.root.warn(c.key, warning, someOf(names))
		}
	}
	if p.Tree == nil || c.entry.Hash == "" || c.entry == c.oldEntry {
		return
	}
	if names := unzip.Unportable(p.Tree.Files()); len(names) > 0 {
		c.root.warn(c.key, "macOS or Windows would merge or refuse these names, so the locked package "+
			"may not install there: %s. Ask its author to rename them", someOf(names))
	}
}

// someOf quotes the first few names, and counts the others.
func someOf(names []string) string {
	const shown = 8
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	list := strings.Join(quoted, ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}
