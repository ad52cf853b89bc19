package sarif

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
)

// files reads and names the files around one root module.
type files struct {
	// top is the folder that paths start at, without links. topSpellings are the ways in which a message may name it.
	top          string
	topSpellings []string

	contents map[string][]byte
	lines    map[string][]string
}

// newFiles takes for the top the working folder's repository if the root is in that, and else the root's own.
// Outside a repository it takes the working folder, or else the root.
func newFiles(workDir, rootDir string) *files {
	f := &files{contents: map[string][]byte{}, lines: map[string][]string{}}
	resolved := fsx.Resolve(rootDir)
	tops := []string{checkout.Top(workDir), checkout.Top(rootDir), fsx.Resolve(workDir), resolved}
	f.top = tops[slices.IndexFunc(tops, func(top string) bool { return top != "" && fsx.Within(top, resolved) })]
	if f.top == filepath.Dir(f.top) {
		return f
	}
	for dir := rootDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if dir != f.top && fsx.Same(dir, f.top) {
			f.topSpellings = append(f.topSpellings, dir)
		}
	}
	f.topSpellings = append(f.topSpellings, f.top)
	slices.SortFunc(f.topSpellings, func(a, b string) int { return len(b) - len(a) }) // One may end in another.
	return f
}

// read returns nil for a file that cannot be read, or is a link out of its repository.
func (f *files) read(path string) []byte {
	content, known := f.contents[path]
	if !known {
		if checkout.CheckLink(path) == nil {
			content, _ = limits.ReadFile(path, limits.ConfigFile)
		}
		f.contents[path] = content
	}
	return content
}

// uri returns a file's path from the top, as a relative URI. A link is followed unless it leads out of the top.
func (f *files) uri(path string) string {
	resolved := fsx.Resolve(path)
	if !fsx.Within(f.top, resolved) {
		resolved = filepath.Join(fsx.Resolve(filepath.Dir(path)), filepath.Base(path))
	}
	rel, err := filepath.Rel(f.top, resolved)
	if err != nil { // It is on another drive.
		rel = filepath.Base(path)
	}
	segments := lists.Map(strings.Split(filepath.ToSlash(rel), "/"), url.PathEscape)
	// A colon could be taken for the end of a scheme.
	return strings.ReplaceAll(strings.Join(segments, "/"), ":", "%3A")
}

// lineAt returns the text that a place means, and its region.
func (f *files) lineAt(at place) (string, region) {
	if f.lines[at.file] == nil {
		f.lines[at.file] = strings.Split(string(text.TrimBOM(f.read(at.file))), "\n")
	}
	lines := f.lines[at.file]
	number := max(1, min(at.line, len(lines)))
	line := lines[number-1]
	part := at.part
	if part == "" || !strings.Contains(line, part) {
		part = strings.TrimSpace(line)
	}
	before, _, _ := strings.Cut(line, part)
	start := 1 + width(before)
	return part, region{StartLine: number, StartColumn: start, EndLine: number, EndColumn: start + width(part)}
}

// width counts columns as SARIF does, in UTF-16 code units.
func width(s string) int { return len(utf16.Encode([]rune(s))) }
