package unzip

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// Names checks the entry names of one archive. The zero value is ready.
type Names struct {
	entries int
	seen    map[string]seenName // by folded name
}

type seenName struct {
	name  string
	isDir bool
}

var (
	// escapes matches absolute paths and ".." parts, with either slash.
	escapes = regexp.MustCompile(`^[/\\]|(^|[/\\])\.\.([/\\]|$)`)
	drive   = regexp.MustCompile(`^[A-Za-z]:`)
)

const maxPath = 4096

// Add checks one more name and returns it cleaned, with forward slashes. The
// archive's own top folder is ".". A name may repeat, but no file may share its
// name with a folder, or with another file where letter case does not count.
func (n *Names) Add(name string, isDir bool) (clean string, err error) {
	if n.entries++; n.entries > limits.Entries {
		return "", limits.TooMany("entries in the archive", limits.Entries)
	}
	if len(name) > maxPath {
		return "", limits.TooLarge("the name of an archive entry", maxPath)
	}
	clean = path.Clean(filepath.ToSlash(name))
	switch {
	case isDir && name == "/": // as some zip programs name the top folder
		return ".", nil
	case drive.MatchString(name):
		return "", fmt.Errorf("the archive entry %q starts as a Windows drive does, "+
			"so there it would be written outside the package's folder", name)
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
	key := cases.Fold().String(norm.NFD.String(name))
	other, known := n.seen[key]
	switch {
	case !known && len(n.seen) >= limits.Entries:
		return false, limits.TooMany("files and folders in the archive", limits.Entries)
	case !known:
		if n.seen == nil {
			n.seen = map[string]seenName{}
		}
		n.seen[key] = seenName{name, isDir}
	case other.isDir != isDir:
		return false, fmt.Errorf("the archive has %q both as a file and as a folder", name)
	case !isDir && other.name != name:
		return false, fmt.Errorf("the archive entries %q and %q differ only in letter case, "+
			"so one would overwrite the other on some systems", other.name, name)
	}
	return known, nil
}
