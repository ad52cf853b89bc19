package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// This file works out where modules.json leads the real tools. They follow a
// record if it has the call's source and, only if the call has a constraint, a
// version that meets it. They then run whatever its Dir names, for a local call too.

// confirmInstalled takes back the fact that a call is installed, if its record
// names the wrong folder in a way that the package's hash cannot show.
func (c *remote) confirmInstalled(ctx context.Context) error {
	confirm := c.root.opts.Confirm && c.root.opts.NoWrite
	if confirm && !c.module.Remote {
		c.facts.installed = false // The folder itself is then read, and compared with the record's.
	}
	if !c.facts.installed || c.facts.lock != lockHolds || c.source.Kind != modaddr.Registry {
		return nil
	}
	usual := c.installedSubdir == path.Clean(c.source.Subdir)
	want := fetch.Want{Source: c.source, Version: c.oldEntry.Version, Commit: c.oldEntry.Commit, Hash: c.oldEntry.Hash}
	want.From = c.root.dir
	if !confirm && (usual || !c.root.in.packages.IsStored(want)) {
		return nil // A module that is locked and installed costs an install no request.
	}
	picked, err := c.root.in.packages.Subdir(ctx, want)
	switch {
	case err == nil:
		c.facts.installed = c.installedSubdir == path.Join(".", picked, c.source.Subdir)
	case confirm && !usual:
		return fmt.Errorf("modules.json names the folder %q of the package, and the registry cannot confirm that: %w",
			c.installedSubdir, err)
	case confirm:
		c.root.warn(c.key, "whether its registry picks a folder within the package was not checked: %v", err)
	}
	return ctx.Err()
}

// plainSource matches the addresses whose normal form is known to be that of the
// real tools. They may escape or move other characters, such as "#".
var plainSource = lazyregexp.New(`^[\w.~/:@?=&+*-]+$`)

func (c *remote) compareRemoteRecord() {
	source := c.source.String()
	unsure := c.oldRecord.OddSource || c.oldRecord.Key != "" && !plainSource.MatchString(source)
	followed := (c.oldRecord.Source == source || unsure) && c.request.constraint.Tolerates(c.oldRecord.Version)
	c.root.compareRecord(c.node, recordFacts{
		suits:    c.recordSuits(),
		followed: followed,
		binding:  c.facts.lock == lockHolds || c.facts.lock == noLock && !c.parent.unreached,
	})
}

func (r *Root) compareLocalRecord(n *node) {
	record := r.ledger.Found[n.key]
	sameSource := record.Source == n.source.String()
	r.compareRecord(n, recordFacts{
		suits:    sameSource,
		followed: sameSource || record.OddSource,
		binding:  !n.parent.unreached,
	})
}

// recordFacts describe a call's record, apart from its Dir.
type recordFacts struct {
	// suits says that an install of the call could have written it.
	suits bool
	// followed says that the real tools follow it, or may.
	followed bool
	// binding says that the module that was read is the only one that may run.
	binding bool
}

// compareRecord notes whether the real tools would find the module that a job
// which writes nothing has read.
func (r *Root) compareRecord(n *node, f recordFacts) {
	n.unreached = n.parent.unreached
	switch {
	case f.followed && r.leadsToModule(n):
		n.module.NotInstalled = !f.suits
	case f.followed && r.awaitsPackage(n):
		// A real init would fetch the package, and keep the records below it.
		n.module.NotInstalled = true
	default:
		n.module.NotInstalled = true
		n.unreached = true
		if f.followed && f.binding {
			n.module.ExcludedDir = r.recordedDir(n.key)
		}
	}
}

// leadsToModule reports whether n's record names the folder that was read, or a
// sound copy of it.
func (r *Root) leadsToModule(n *node) bool {
	if r.climbsBack(n) {
		return false
	}
	depth := 0
	if subdir := r.subdirInPackage(n); subdir != "." {
		depth = 1 + strings.Count(subdir, "/")
	}
	recorded := r.recordedDir(n.key)
	return sameUpTo(depth, recorded, fsx.From(r.dir, n.dir)) || sameUpTo(depth, recorded, n.sound)
}

// sameUpTo reports whether two paths name one folder, and still do after each of
// depth steps up. A module reaches the rest of its package by "${path.module}/..",
// which the real tools shorten as text, without regard to links.
func sameUpTo(depth int, a, b string) bool {
	for range depth + 1 {
		if !fsx.Same(a, b) {
			return false
		}
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	return true
}

// climbsBack reports whether n's record has a ".." after a name. If that name is
// a link, the real tools list the files of one folder and read those of another.
func (r *Root) climbsBack(n *node) bool {
	named := false
	for part := range strings.SplitSeq(filepath.ToSlash(r.ledger.Found[n.key].Dir), "/") {
		if part == ".." && named {
			return true
		}
		named = named || part != "" && part != "." && part != ".."
	}
	return false
}

// awaitsPackage reports whether n's record names the folder that an install would
// make, and the package is not there. No other missing folder is harmless, since a
// path may lead somewhere for the real tools that it does not for this process.
func (r *Root) awaitsPackage(n *node) bool {
	if _, err := os.Lstat(n.slot); n.slot == "" || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	subdir := r.subdirInPackage(n)
	if n.packageDir == "" {
		subdir = n.source.Subdir
	}
	return !r.climbsBack(n) && r.recordedDir(n.key) == paths.Under(n.slot, subdir)
}

// subdirInPackage returns n's folder within its package, or "." if it is in none.
func (r *Root) subdirInPackage(n *node) string {
	dir := fsx.From(r.dir, n.dir)
	if subdir, inside := paths.Within(n.packageDir, dir); inside {
		return subdir
	}
	if subdir, inside := paths.Within(realPath(n.packageDir), dir); inside {
		return subdir
	}
	return "."
}
