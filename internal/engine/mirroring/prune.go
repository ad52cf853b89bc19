package mirroring

import (
	"context"
	"fmt"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
)

// Needs are what a mirror must keep for some root modules.
type Needs struct {
	Releases []mirror.Release
	Modules  []modules.MirroredPackage
	// ModulesErr says why Modules may lack some.
	ModulesErr error
	Warnings   []string

	lacksLock bool
}

// Needs returns those of one root. If [Engine.ModulesTo] is set, it must be the job's
// module mirror too, so that nothing is fetched or written.
func (e Engine) Needs(ctx context.Context, r root.Root) (*Needs, error) {
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	needs := &Needs{Releases: lockedReleases(r), lacksLock: r.Lock == nil}
	if e.ModulesTo != "" {
		needs.Modules, needs.ModulesErr = e.neededModules(ctx, r)
	}
	return needs, ctx.Err()
}

// Add takes in the needs of the root module in dir, which may be nil.
func (n *Needs) Add(dir string, more *Needs) {
	if more == nil {
		return
	}
	n.Releases = append(n.Releases, more.Releases...)
	n.Modules = append(n.Modules, more.Modules...)
	if more.ModulesErr != nil && n.ModulesErr == nil {
		n.ModulesErr = fmt.Errorf("%s: %w", text.Line(dir), more.ModulesErr)
	}
	if more.lacksLock {
		kept := "nothing is"
		if len(more.Modules) > 0 {
			kept = "no provider is"
		}
		n.Warnings = append(n.Warnings, fmt.Sprintf("%s has no %s, so %s kept for it.", dir, lockfile.Name, kept))
	}
}

// neededModules returns the packages that a root would take from the mirror.
func (e Engine) neededModules(ctx context.Context, r root.Root) ([]modules.MirroredPackage, error) {
	tree, needed, err := e.load(ctx, r, false)
	if err != nil || tree.OldModuleLock != nil {
		return needed, err
	}
	if r.Partial {
		return nil, fmt.Errorf("it has configuration that tfdeps does not read, and no %s to list its modules; "+
			"lock them first", lockfile.ModulesName)
	}
	// Without a lock, this checkout keeps the versions that it has installed, and a new one takes the newest.
	_, newest, err := e.load(ctx, r, true)
	return append(needed, newest...), err
}

// PruneModules removes the listed packages of a mirror that are not needed. With an error
// it still returns what it removed.
func PruneModules(
	ctx context.Context, folder modmirror.Folder, listed []modmirror.Listed,
	needed []modules.MirroredPackage, dryRun bool,
) ([]modules.MirroredPackage, error) {
	describe := func(h modmirror.Held) modules.MirroredPackage {
		return modules.MirroredPackage{
			Source: h.Source, Version: h.Version, Ref: h.Ref, Commit: h.Commit, Hash: h.Hash,
			Path: folder.Path(modmirror.ArchivePath(h.Source, h.Entry)), Size: h.Size,
		}
	}
	keep := map[modules.MirroredPackage]bool{}
	for _, m := range needed {
		keep[m] = true
	}
	pruned, err := folder.Prune(ctx, listed, func(h modmirror.Held) bool { return keep[describe(h)] }, dryRun)
	var removed []modules.MirroredPackage
	for _, h := range pruned {
		removed = append(removed, describe(h))
	}
	return removed, err
}
