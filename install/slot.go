package install

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// linkTries allows for a cache that is pruned between finding a package and linking it.
const linkTries = 5

// supply makes the slot out.Dir hold a package that the lock allows.
func (in *Installer) supply(ctx context.Context, to *target, out *outcome, n need) (err error) {
	leave, err := in.supplying.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ref := out.Ref(in.opts.Platform)
	n.files = true
	if kept, err := in.keepSlot(ctx, to, out, ref, n); kept || err != nil {
		return err
	}
	// The real tools drop hashes of unknown schemes whenever they install.
	out.hashes = n.locked

	for range linkTries {
		err = in.fillSlot(ctx, to, out, ref, n)
		if !errors.As(err, new(vanished)) {
			break
		}
		in.packages.Forget(n.key(ref))
	}
	return err
}

// A vanished error says that a package's files were gone when they were needed.
type vanished struct{ error }

func (v vanished) Unwrap() error { return v.error }

// keepSlot reports whether the slot can stay as it is. Then nothing is added to
// the lock, as with the real tools, unless platforms are declared: their lock
// must not depend on what each person had installed.
func (in *Installer) keepSlot(ctx context.Context, to *target, out *outcome, ref provider.Ref, n need) (bool, error) {
	if len(n.locked.Only(hashes.H1)) == 0 {
		return false, nil
	}
	exe, err := findExecutable(ref, out.Dir)
	if err != nil || !exe.runnable() {
		return false, nil
	}
	h1, err := in.hashFolder(ctx, out.Dir)
	if err != nil || !n.locked.ContainsAny(h1) {
		return false, ctx.Err()
	}
	pkg, add, err := in.vouchFor(ctx, ref, h1, n)
	if pkg == nil {
		return false, err
	}
	if err := in.relink(ctx, to, exe, ref, h1); err != nil {
		return false, fmt.Errorf("changing how %s is linked: %w", out.Dir, err)
	}
	out.add(&supplied{pkg: pkg, add: add, from: FromSlot})
	out.warnings = append(out.warnings, exe.warnings(ref)...)
	return true, nil
}

// vouchFor describes files with this h1 that are at hand already, and says what
// they add to the lock. It returns nil if they turn out not to be the package.
func (in *Installer) vouchFor(ctx context.Context, ref provider.Ref, h1 hashes.Hash, n need) (*Package, hashes.Set, error) {
	f := in.factsOf(n)
	f.atHand = true
	if decide(f) == useFilesAtHand {
		return &Package{Ref: ref, Digests: provider.Digests{H1: h1}}, hashes.NewSet(h1), nil
	}
	n.files = false
	pkg, err := in.obtain(ctx, ref, n)
	switch {
	case err != nil || pkg.Digests.H1 != h1:
		return nil, nil, err
	case f.lacksRelease():
		return pkg, in.lockHashes(pkg), nil
	}
	return pkg, hashes.NewSet(h1), nil
}

func (in *Installer) fillSlot(ctx context.Context, to *target, out *outcome, ref provider.Ref, n need) error {
	s, err := in.findFiles(ctx, ref, n)
	if err != nil {
		return err
	}
	if err := in.checkSlot(ctx, to, ref, out.Dir, s.dir); err != nil {
		return err
	}
	exe, err := findExecutable(ref, s.dir)
	if err == nil {
		err = in.fill(ctx, to, out.Dir, exe, s.foreign)
	}
	if err != nil {
		err = fmt.Errorf("installing %s from %s: %w", ref, s.dir, err)
		return markVanished(err)
	}
	out.add(s)
	out.warnings = append(out.warnings, exe.warnings(ref)...)
	return nil
}

func markVanished(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return vanished{err}
	}
	return err
}

// supplied is a package, what it adds to the lock, and any files for a slot.
type supplied struct {
	pkg     *Package
	add     hashes.Set
	from    Supply // empty if the package tells
	dir     string
	foreign bool
	warning string
}

// findFiles goes through the plugin cache, if there is one. Its lock is held
// during the download, so that tofu and tfdeps wait for each other.
func (in *Installer) findFiles(ctx context.Context, ref provider.Ref, n need) (*supplied, error) {
	var stage, warning string
	if in.opts.PluginCache != nil {
		if s, err := in.fromPluginCache(ctx, ref, n); s != nil || err != nil {
			return s, err
		}
	}
	if in.fillsPluginCache(ref.Addr) {
		dir, release, err := reserveIn(ctx, in.opts.PluginCache, in.key(ref))
		if err != nil {
			warning = fmt.Sprintf("The plugin cache cannot be written, so it is not filled: %v", err)
		} else {
			defer release()
			stage = dir
			if s, err := in.fromPluginCache(ctx, ref, n); s != nil || err != nil {
				return s, err
			}
		}
	}
	s, err := in.fromPipeline(ctx, ref, n)
	if err != nil {
		return nil, err
	}
	s.warning = warning
	if stage == "" {
		return s, nil
	}
	dir, err := in.toPluginCache(ctx, s.pkg, stage)
	if fsx.IsFull(err) {
		s.warning = fmt.Sprintf("There is no room to fill the plugin cache: %v", err)
		return s, nil
	}
	s.dir = dir
	s.foreign = true
	return s, markVanished(err)
}

// fillsPluginCache is false for a wrapped source. The plugin cache records no origin, so
// other programs would take a rerouted package there for the registry's own.
func (in *Installer) fillsPluginCache(addr provider.Addr) bool {
	isWrapped := func(source provider.Source) bool {
		_, ok := source.(trust.WrappedSource)
		return ok
	}
	return in.opts.PluginCache != nil && !slices.ContainsFunc(in.methods().For(addr), isWrapped)
}

func (in *Installer) fromPipeline(ctx context.Context, ref provider.Ref, n need) (*supplied, error) {
	pkg, err := in.obtain(ctx, ref, n)
	if err != nil {
		return nil, err
	}
	return &supplied{pkg: pkg, add: in.lockHashes(pkg), dir: pkg.dir, foreign: pkg.unpacked}, nil
}

func (in *Installer) fromPluginCache(ctx context.Context, ref provider.Ref, n need) (*supplied, error) {
	if len(n.locked) == 0 && !in.opts.TrustPluginCache {
		return nil, nil
	}
	e := in.get(ctx, in.opts.PluginCache, provider.CacheQuery{Key: in.key(ref), Hashes: n.locked, Files: true})
	if e == nil || len(in.methods().For(ref.Addr)) == 0 {
		return nil, nil
	}
	if _, err := findExecutable(ref, e.Dir); err != nil {
		return nil, nil // what an interrupted real tool left
	}
	pkg, add, err := in.vouchFor(ctx, ref, e.Digests.H1, n)
	if pkg == nil {
		return nil, err
	}
	return &supplied{pkg: pkg, add: add, from: FromPluginCache, dir: e.Dir, foreign: true}, nil
}

// toPluginCache leaves equal content alone. That also protects a folder that is
// both the plugin cache and the mirror that the package came from.
func (in *Installer) toPluginCache(ctx context.Context, pkg *Package, stage string) (dir string, err error) {
	q := provider.CacheQuery{Key: in.key(pkg.Ref), Hashes: hashes.NewSet(pkg.Digests.H1), Files: true}
	if e := in.get(ctx, in.opts.PluginCache, q); e != nil {
		return e.Dir, nil
	}
	dir = filepath.Join(stage, "package")
	if err := linkTree(ctx, pkg.dir, dir, fsx.CloneOrCopy, false); err != nil {
		return "", fmt.Errorf("copying %s to the plugin cache: %w", pkg.Ref, err)
	}
	return in.opts.PluginCache.Put(ctx, provider.CacheEntry{Key: q.Key, Origin: pkg.Origin, Digests: pkg.Digests, Dir: dir})
}
