// Package paths finds the folders of modules, within packages and root modules.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// Under joins a folder and a relative name with forward slashes.
func Under(dir, name string) string { return filepath.Join(dir, filepath.FromSlash(name)) }

// Within returns the name of target below dir, with forward slashes, and whether
// it is below dir at all.
func Within(dir, target string) (string, bool) {
	rel, err := filepath.Rel(dir, target)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// RequireFolder fails unless dir is a folder, or a link to one.
func RequireFolder(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	return err
}

// EvalLinks is [filepath.EvalSymlinks] as it would be with base, which has no
// links itself, as the working directory: a relative name stays relative until
// a link with an absolute target is met.
func EvalLinks(base, name string) (string, error) {
	const separator = string(filepath.Separator)
	done := "."
	for links := 0; name != ""; {
		if filepath.IsAbs(name) {
			return filepath.EvalSymlinks(name)
		}
		var part string
		part, name, _ = strings.Cut(name, separator)
		name = strings.TrimLeft(name, separator)
		next := filepath.Join(done, part)
		info, err := os.Lstat(filepath.Join(base, next))
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			done = next
			continue
		}
		links++
		if links > 255 {
			return "", fmt.Errorf("%s is one of a circle of links", next)
		}
		target, err := os.Readlink(filepath.Join(base, next))
		if err != nil {
			return "", err
		}
		name = target + separator + name
	}
	return done, nil
}

// FindSubdir returns the folder that subdir names in a package. If glob is set,
// it may be a pattern that matches one path.
func FindSubdir(dir, subdir string, glob bool) (string, error) {
	subdir = path.Clean("./" + subdir)
	matches := []string{subdir}
	if glob && strings.ContainsAny(subdir, "*?[") {
		var err error
		if matches, err = fs.Glob(os.DirFS(dir), subdir); err != nil {
			return "", fmt.Errorf("the subdirectory %q is not a valid pattern: %w", subdir, err)
		}
	}
	matches = slices.DeleteFunc(matches, func(name string) bool {
		return slices.Contains(strings.Split(name, "/"), ".git")
	})
	if len(matches) > 1 {
		return "", fmt.Errorf("the subdirectory %q matches %d paths of the package, "+
			"such as %q and %q; it must match one", subdir, len(matches), matches[0], matches[1])
	}
	if len(matches) == 1 && filepath.IsLocal(filepath.FromSlash(matches[0])) {
		if err := RequireFolder(Under(dir, matches[0])); err == nil || errors.Is(err, fs.ErrPermission) {
			return matches[0], err
		}
	}
	return "", fmt.Errorf("%w: the package has no folder %q; correct what follows \"//\" in the address",
		provider.ErrNotFound, subdir)
}
