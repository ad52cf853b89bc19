// Package terragrunt knows how Terragrunt lays out its folders. It does not
// evaluate terragrunt.hcl.
//
// A unit is a folder with a terragrunt.hcl. Terragrunt does not run the tool
// there. It downloads the unit's source to a working copy, adds the unit's
// visible files, and runs the tool in DOWNLOADS/A/B/SUBDIR. DOWNLOADS is
// UNIT/.terragrunt-cache, unless TG_DOWNLOAD_DIR names another folder. A is a
// digest of the unit's path, and B one of the source's address.
package terragrunt

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

const (
	defaultDownloads = ".terragrunt-cache"
	// sourceStamp is a file that Terragrunt writes in the folder B.
	sourceStamp = ".terragrunt-source-version"
)

// IsConfigName reports whether a file of that name makes its folder a unit, or a stack of units.
func IsConfigName(name string) bool {
	return slices.Contains([]string{"terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"}, name)
}

// A Copy is the working copy of a unit.
type Copy struct {
	// Downloads is the folder that holds the copies. All below it is downloaded.
	Downloads  string
	unitDigest string
}

var digestSyntax = lazyregexp.New(`^[\w-]{27}$`)

// CopyAround returns the working copy that an absolute folder lies in, if any.
// It takes the outermost, since a source could hold folders that look like one.
func CopyAround(dir string) (found Copy, ok bool) {
	for b := dir; b != filepath.Dir(b); b = filepath.Dir(b) {
		a := filepath.Dir(b)
		if !digestSyntax.MatchString(filepath.Base(b)) || !digestSyntax.MatchString(filepath.Base(a)) {
			continue
		}
		downloads := filepath.Dir(a)
		_, err := os.Lstat(filepath.Join(b, sourceStamp))
		if err == nil || filepath.Base(downloads) == defaultDownloads {
			found, ok = Copy{Downloads: downloads, unitDigest: filepath.Base(a)}, true
		}
	}
	return found, ok
}

// FindUnit returns the folder of the copy's unit, or "". No variable names it, so
// FindUnit tries the likely folders, and the digest tells which one is right.
func (c Copy) FindUnit(ctx context.Context, environ env.List) string {
	beside := filepath.Dir(c.Downloads)
	if c.isOf(beside) {
		return beside
	}
	for _, top := range searchTops(environ) {
		if unit := c.search(ctx, top); unit != "" {
			return unit
		}
	}
	// The unit was reached through a link, so its path has another digest here.
	if filepath.Base(c.Downloads) == defaultDownloads && environ.Get("TG_DOWNLOAD_DIR") == "" && isUnit(beside) {
		return beside
	}
	return ""
}

// startDirs returns Terragrunt's working folder, and that of the shell that started
// it. Terragrunt passes on that shell's variables.
func startDirs(environ env.List) (working, shell string) {
	shell = environ.Get("PWD")
	return fsx.From(shell, environ.Get("TG_WORKING_DIR")), shell
}

// StartDir returns the folder at or above a unit in which the user started
// Terragrunt. If it was started elsewhere, that is the unit's own folder.
func StartDir(environ env.List, unit string) string {
	working, shell := startDirs(environ)
	physicalUnit, _ := filepath.EvalSymlinks(unit)
	for _, dir := range []string{shell, working} {
		physical, _ := filepath.EvalSymlinks(dir)
		if rel, err := filepath.Rel(physical, physicalUnit); err == nil && filepath.IsLocal(rel) {
			return dir
		}
	}
	return unit
}

// searchTops returns the folders below which a unit may be, likeliest first. The
// last is the top of the repository, since a unit's dependencies lie beside it.
func searchTops(environ env.List) []string {
	working, shell := startDirs(environ)
	tops := []string{working, shell}
	for dir := working; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if checkout.IsTop(dir) {
			tops = append(tops, dir)
			break
		}
	}
	return slices.Compact(tops)
}

func (c Copy) isOf(unit string) bool {
	sum := sha1.Sum([]byte(filepath.ToSlash(unit)))
	return base64.RawURLEncoding.EncodeToString(sum[:]) == c.unitDigest
}

func isUnit(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return IsConfigName(e.Name()) })
}

// searchLimit is how many folders are tried, in case the search starts at a home folder.
const searchLimit = 50_000

// search looks for the unit in and below top, nearest first.
func (c Copy) search(ctx context.Context, top string) string {
	if !filepath.IsAbs(top) {
		return ""
	}
	queue := []string{top}
	for i := 0; i < min(len(queue), searchLimit) && ctx.Err() == nil; i++ {
		dir := queue[i]
		if physical, _ := filepath.EvalSymlinks(dir); c.isOf(dir) || c.isOf(physical) {
			return dir
		}
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			sub := filepath.Join(dir, e.Name())
			// A stack's units are generated in a hidden folder.
			hidden := strings.HasPrefix(e.Name(), ".") && e.Name() != ".terragrunt-stack"
			if e.IsDir() && !hidden && sub != c.Downloads {
				queue = append(queue, sub)
			}
		}
	}
	return ""
}
