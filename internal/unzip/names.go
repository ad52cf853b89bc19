package unzip

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// Names checks the entry names of one archive. The zero value is ready.
type Names struct {
	// Scratch is a folder on the file system that the archive is unpacked on, if it is.
	Scratch string

	entries int
	isDir   map[string]bool   // by name
	first   map[string]string // the first name with each folded form
}

var (
	// escapes matches absolute paths and ".." parts, with either slash.
	escapes = lazyregexp.New(`^[/\\]|(^|[/\\])\.\.([/\\]|$)`)
	// notOnWindows matches a path with a character, an ending or a device's name that Windows refuses.
	notOnWindows = lazyregexp.New(
		`(?i)[<>:"|?*\\\x00-\x1f]|[. ](/|$)|(^|/)(con|prn|aux|nul|(com|lpt)[1-9]) *([./]|$)`)
)

const maxPath = 4096

// Add checks one more name and returns it cleaned, with forward slashes. The
// archive's own top folder is ".". A name may repeat, but no file may share its
// name with a folder, or with another that the file system takes for the same.
func (n *Names) Add(name string, isDir bool) (clean string, err error) {
	if n.entries++; n.entries > limits.Entries {
		return "", limits.TooMany("entries in the archive", limits.Entries)
	}
	if len(name) > maxPath {
		return "", limits.TooLarge("the name of an archive entry", maxPath)
	}
	if strings.HasPrefix(name, "/") { // The real tools read such a name as one within the package.
		name = "." + name
	}
	clean = path.Clean(filepath.ToSlash(name))
	switch {
	case escapes.MatchString(name) || !filepath.IsLocal(clean):
		return "", fmt.Errorf("the archive entry %q would be written outside the package's folder", name)
	case strings.ContainsAny(name, "\x00\n"), clean == "." && !isDir:
		return "", fmt.Errorf("the archive entry %q is not a usable file name", name)
	case strings.Count(clean, "/") > limits.PathDepth:
		return "", limits.TooMany("folders in the name of an archive entry", limits.PathDepth)
	}
	for p := clean; p != "."; p, isDir = path.Dir(p), true {
		if known, err := n.claim(p, isDir); err != nil {
			return "", err
		} else if known {
			break
		}
	}
	return clean, nil
}

func (n *Names) claim(name string, isDir bool) (known bool, err error) {
	wasDir, known := n.isDir[name]
	switch {
	case known && wasDir != isDir:
		return false, fmt.Errorf("the archive has %q both as a file and as a folder", name)
	case known:
		return true, nil
	case len(n.isDir) >= limits.Entries:
		return false, limits.TooMany("files and folders in the archive", limits.Entries)
	case n.isDir == nil:
		n.isDir, n.first = map[string]bool{}, map[string]string{}
	}
	n.isDir[name] = isDir
	key := fold(name)
	twin, hasTwin := n.first[key]
	if !hasTwin {
		n.first[key] = name
		return false, nil
	}
	if n.Scratch == "" || isDir && n.isDir[twin] { // Two folders can become one, and lose nothing.
		return false, nil
	}
	return false, checkApart(n.Scratch, twin, name)
}

// fold returns what a name has in common with all that some file system takes for it.
func fold(name string) string { return cases.Fold().String(norm.NFD.String(name)) }

// checkApart fails if the file system of dir takes two names of one folded form for the same.
func checkApart(dir, a, b string) error {
	probe, err := os.CreateTemp(dir, "*\u00e9a")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(probe.Name()) }()
	if err := probe.Close(); err != nil {
		return err
	}
	respelled := strings.TrimSuffix(probe.Name(), "a") + "A"
	if norm.NFD.String(a) == norm.NFD.String(b) {
		respelled = strings.TrimSuffix(probe.Name(), "\u00e9a") + "e\u0301a"
	}
	if _, err := os.Lstat(respelled); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return fmt.Errorf("the archive entries %q and %q differ only in letter case or in how an accent is written, so on "+
		"this file system one would overwrite the other; ask the package's author to rename one", a, b)
}

// Unportable returns those of a package's files and folders that macOS or Windows
// would merge or refuse. It takes the names of the files, with forward slashes.
func Unportable(files []string) []string {
	var names []string
	first := map[string]string{}
	for _, file := range files {
		if notOnWindows.MatchString(file) || !utf8.ValidString(file) {
			names = append(names, file)
		}
		for name := file; name != "."; name = path.Dir(name) {
			key := fold(name)
			twin, seen := first[key]
			if twin == name {
				break
			}
			if seen {
				names = append(names, twin, name)
			} else {
				first[key] = name
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
