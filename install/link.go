package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
)

// A LinkMode says how a working directory's slot gets a package's files.
type LinkMode string

// The link modes. The zero value is LinkAuto.
const (
	// LinkAuto makes a real folder of clones where the file system has them, else
	// of hard links, else of copies. For a plugin cache or an unpacked mirror it
	// makes a symbolic link, as the real tools do.
	LinkAuto LinkMode = "auto"
	// LinkClone makes copy-on-write clones, and fails where there are none.
	LinkClone LinkMode = "clone"
	// LinkHard makes hard links, and fails across file systems.
	LinkHard LinkMode = "hardlink"
	// LinkCopy makes files that share nothing with the cache.
	LinkCopy LinkMode = "copy"
	// LinkSymlink makes the slot a symbolic link, which pruning the cache breaks.
	LinkSymlink LinkMode = "symlink"
)

// ParseLinkMode parses the name of a link mode.
func ParseLinkMode(s string) (LinkMode, error) {
	switch m := LinkMode(s); m {
	case LinkAuto, LinkClone, LinkHard, LinkCopy, LinkSymlink:
		return m, nil
	}
	return "", fmt.Errorf("unknown link mode %q: use auto, clone, hardlink, copy or symlink", s)
}

type fileLinker func(ctx context.Context, from, to string) error

func (m LinkMode) linker() fileLinker {
	switch m {
	case LinkClone:
		return func(_ context.Context, from, to string) error { return linkError(m, fsx.Clone(from, to)) }
	case LinkHard:
		return func(_ context.Context, from, to string) error { return linkError(m, os.Link(from, to)) }
	case LinkCopy:
		return fsx.Copy
	}
	return nil
}

func linkError(m LinkMode, err error) error {
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w; the link mode %q needs the cache and the working directory on one file system that "+
		"supports it, so choose auto or copy", err, m)
}

// autoLinker remembers for a job that clones are not to be had, since each
// attempt creates and removes a file.
func (in *Installer) autoLinker(ctx context.Context, from, to string) error {
	if !in.noClones.Load() {
		if fsx.Clone(from, to) == nil {
			return nil
		}
	}
	if os.Link(from, to) == nil {
		in.noClones.Store(true)
		return nil
	}
	return fsx.CloneOrCopy(ctx, from, to)
}

// A target is one working directory's providers folder. Its slots share a
// staging folder, since making one costs more than linking a package.
type target struct {
	dir string

	mu      sync.Mutex
	staging string
	release func()
	staged  int
}

// stage returns a new name on the target's file system.
func (t *target) stage() (path string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.staging == "" {
		if t.staging, t.release, err = fsx.Stage(t.dir); err != nil {
			return "", err
		}
	}
	t.staged++
	return filepath.Join(t.staging, strconv.Itoa(t.staged)), nil
}

// close removes what this run staged, or what killed runs did.
func (t *target) close() {
	if t.staging == "" {
		fsx.Sweep(t.dir)
	} else {
		t.release()
	}
}

// fill replaces slot whole by the package in dir. A foreign folder belongs to
// someone else, who may rewrite it and whose modes are not ours to change.
func (in *Installer) fill(ctx context.Context, to *target, slot string, exe executable, foreign bool) error {
	if fsx.Same(slot, exe.dir) && (exe.runnable() || !checkout.IsLink(slot)) {
		return nil
	}
	return in.refill(ctx, to, slot, exe, foreign)
}

// relink gives a slot that has the right package the link mode that was asked
// for. It fetches nothing, so a link is made only if the cache has the files.
func (in *Installer) relink(ctx context.Context, to *target, installed executable, ref provider.Ref, h1 hashes.Hash) error {
	mode, slot, stored := in.opts.Link, installed.dir, installed
	if mode == LinkAuto {
		return nil
	}
	e := in.get(ctx, in.opts.Cache, provider.CacheQuery{Key: in.key(ref), Hashes: hashes.NewSet(h1), Files: true})
	if e != nil {
		stored.dir = e.Dir
	}
	symbolic := checkout.IsLink(slot)
	hard := !symbolic && e != nil && fsx.Same(stored.path(), installed.path())
	switch {
	case mode == LinkSymlink && symbolic, mode == LinkHard && hard:
	case (mode == LinkSymlink || mode == LinkHard) && e != nil:
		return in.refill(ctx, to, slot, stored, false)
	case symbolic || hard:
		return in.refill(ctx, to, slot, installed, true)
	}
	return nil
}

// hiddenSlots warns of links among the folders above the slots.
func (t *target) hiddenSlots(outcomes []*outcome) (warnings []string) {
	for _, o := range outcomes {
		for dir := filepath.Dir(o.Dir); len(dir) > len(t.dir); dir = filepath.Dir(dir) {
			if checkout.IsLink(dir) {
				warnings = append(warnings, fmt.Sprintf("%s is a symbolic link, "+
					"and terraform does not look for providers behind one. Remove the link, and install again.", dir))
			}
		}
	}
	return lists.Distinct(warnings)
}

func (in *Installer) refill(ctx context.Context, to *target, slot string, exe executable, foreign bool) error {
	staged, err := to.stage()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(slot), 0o777)
	}
	if err != nil {
		return err
	}

	mode := in.opts.Link
	lasting := exe.runnable() && !in.scratch.holds(exe.dir) && !in.nearby.holds(exe.dir)
	if lasting && (mode == LinkSymlink || mode == LinkAuto && foreign) {
		if err = os.Symlink(exe.dir, staged); err == nil {
			return fsx.Replace(staged, slot)
		} else if mode == LinkSymlink {
			return err
		}
	}
	link := mode.linker()
	switch {
	case foreign && (link == nil || !exe.runnable()):
		link = fsx.CloneOrCopy
	case link == nil:
		link = in.autoLinker
	}
	if err := linkTree(ctx, exe.dir, staged, link, mode == LinkHard); err != nil {
		return err
	}
	exe.dir = staged
	if err := exe.makeRunnable(); err != nil {
		return err
	}
	return fsx.Replace(staged, slot)
}

// linkTree makes the folder to with the files of from. The error wraps
// [fs.ErrNotExist] if from was pruned or replaced meanwhile. The files follow the
// umask, unless they are hard links and mustShare is set.
func linkTree(ctx context.Context, from, to string, link fileLinker, mustShare bool) error {
	before, err := os.Stat(from)
	if err != nil {
		return err
	}
	fsx.PinIdentity(before)
	if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	umask, err := fsx.UmaskOf(to)
	if err != nil {
		return err
	}
	err = fsx.Walk(from, func(rel string, d fs.DirEntry) error {
		source, destination := filepath.Join(from, rel), filepath.Join(to, rel)
		if d.IsDir() {
			return os.Mkdir(destination, 0o777)
		}
		create := link
		if !d.Type().IsRegular() { // A link is read through, as it is for the hash.
			create = fsx.Copy
		}
		if err := create(ctx, source, destination); err != nil {
			return err
		}
		return followUmask(ctx, umask, source, destination, mustShare)
	})
	if after, statErr := os.Stat(from); statErr != nil || !os.SameFile(before, after) {
		return fmt.Errorf("%s was removed while it was being read: %w", from, fs.ErrNotExist)
	}
	return err
}

// followUmask makes the new file to like any other that is created in its folder.
// The file from may have been stored under another umask, and keeps its own mode.
func followUmask(ctx context.Context, umask fsx.Umask, from, to string, mustShare bool) error {
	info, err := os.Stat(to)
	if err != nil || umask.Fits(info) {
		return err
	}
	if fsx.Same(from, to) {
		if mustShare {
			return nil
		}
		if err := os.Remove(to); err != nil {
			return err
		}
		if err := fsx.CloneOrCopy(ctx, from, to); err != nil {
			return err
		}
	}
	return umask.Apply(to, info.Mode())
}
