package fetch

import (
	"context"
	"fmt"
	"path"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// A Want is a package as the configuration names it and the lock narrows it.
type Want struct {
	Source modaddr.Source
	// Version is set for a registry module.
	Version string
	// Commit and Hash are from the module lock, if it holds the call.
	Commit string
	Hash   hashes.Hash
	// From is the folder of the root module that asks, without links. Git runs there.
	From string
}

// A release is one version of a registry module.
type release struct {
	module  modaddr.Module
	version string
}

func (r release) String() string {
	return path.Join(string(r.module.Host), r.module.Namespace, r.module.Name, r.module.System) + " " + r.version
}

// Obtain returns a package from the store or else from its source. The caller
// must compare its hash with the lock.
func (j *Job) Obtain(ctx context.Context, w Want) (*Package, error) {
	w.Source.Subdir = "" // Calls of different subdirectories share the package.
	shared := w
	shared.From = ""
	return once(ctx, &j.obtained, shared, w.From, func() (*Package, error) {
		// The semaphore comes before the store's lock, so whoever holds that lock never waits for it.
		if err := j.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer j.fetching.Release(1)
		if p := j.lockedInStore(ctx, w); p != nil {
			return p, nil
		}
		turn, leave, err := j.enterFlight(ctx, w)
		if err != nil {
			return nil, err
		}
		defer leave()
		if j.store != nil {
			unlock := j.store.Lock(ctx, modstore.NewName(j.opts.Scope, w.Source.Addr, w.Version))
			defer unlock()
		}
		// Another process may have stored the package while this one waited.
		if p := j.lockedInStore(ctx, w); p != nil {
			return p, nil
		}
		p, err := j.fromFlight(ctx, w, turn)
		if err != nil {
			return nil, err
		}
		p, err = j.withLinksAsLocked(ctx, p.asLocked(w.Hash), w.Hash)
		if err != nil {
			return nil, err
		}
		j.keep(ctx, w, p)
		return p, nil
	})
}

// IsStored reports whether the store has a locked package.
func (j *Job) IsStored(w Want) bool { return j.isStored(j.lockedName(w)) }

// Subdir returns the folder that a registry picks within a release's package. It
// asks the store or else the registry, and downloads nothing.
func (j *Job) Subdir(ctx context.Context, w Want) (string, error) {
	if j.IsStored(w) {
		p, err := j.Obtain(ctx, w)
		if err != nil {
			return "", err
		}
		return p.Subdir, nil
	}
	if err := j.fetching.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer j.fetching.Release(1)
	if j.HasMirror() {
		held, err := j.findInMirror(ctx, w)
		return held.Subdir, err
	}
	_, subdir, err := j.locate(ctx, release{w.Source.Module, w.Version})
	return subdir, err
}

func (j *Job) fromSource(ctx context.Context, w Want) (*Package, error) {
	if j.isMirrored(w) {
		return j.fromMirror(ctx, w)
	}
	if w.Source.Kind == modaddr.Package {
		t, err := modaddr.ParseTarget(w.Source.Addr)
		if err != nil {
			return nil, err
		}
		if t.Commit == "" { // A commit in the configuration outranks the lock's.
			t.Commit = w.Commit
		}
		p, err := j.follow(ctx, t, release{}, w.From)
		if j.isPointer(t) && httpx.MayHaveExpired(err) {
			return j.follow(ctx, t, release{}, w.From) // The pointer may give a newly signed URL.
		}
		return p, err
	}
	r := release{w.Source.Module, w.Version}
	t, subdir, err := j.locate(ctx, r)
	if err != nil {
		return nil, err
	}
	p, err := j.follow(ctx, t.At(w.Commit), r, w.From)
	if httpx.MayHaveExpired(err) {
		t, subdir, err = j.relocate(ctx, r, t)
		if err != nil {
			return nil, err
		}
		p, err = j.follow(ctx, t.At(w.Commit), r, w.From)
	}
	if err != nil {
		return nil, fmt.Errorf("version %s is at %s: %w", w.Version, t, err)
	}
	located := *p
	located.Subdir = subdir
	return &located, nil
}

// relocate asks the registry once more where a release is, since signed URLs expire.
func (j *Job) relocate(ctx context.Context, r release, old modaddr.Target) (modaddr.Target, string, error) {
	j.locations.Forget(r)
	t, subdir, err := j.locate(ctx, r)
	if err == nil && t.Checksum.String() != old.Checksum.String() {
		err = fmt.Errorf("%w: the registry now gives another checksum for version %s; "+
			"find out from the publisher why it was replaced", provider.ErrUntrusted, r.version)
	}
	return t, subdir, err
}

// locate asks the registry where a release is.
func (j *Job) locate(ctx context.Context, r release) (t modaddr.Target, subdir string, err error) {
	if j.opts.Offline {
		return modaddr.Target{}, "", errNotStored("version " + r.version)
	}
	location, err := j.locations.Do(ctx, r, func() (registry.ModuleLocation, error) {
		return j.opts.Registry.ModuleLocation(ctx, registry.ModuleAddr(r.module), r.version)
	})
	if err != nil {
		return modaddr.Target{}, "", err
	}
	if location.Direct {
		t = modaddr.Target{Getter: "https", RawURL: location.Source, Format: modaddr.AnyFormat}
		if location.UseCredentials {
			t.TokenHost = r.module.Host
		}
		return t, "", nil
	}
	if t, subdir, err = modaddr.ParseLocation(location.Source); err != nil {
		return modaddr.Target{}, "", fmt.Errorf("the registry's location for version %s: %w", r.version, err)
	}
	return t, subdir, nil
}

// Versions returns a registry's list of a module's versions.
func (j *Job) Versions(ctx context.Context, module modaddr.Module) ([]string, error) {
	if j.HasMirror() {
		ix, err := j.index(ctx, modmirror.RegistryKey(module, "").Source)
		return ix.Versions(), err
	}
	if j.opts.Offline {
		return nil, errNotStored("its list of versions")
	}
	return j.versions.Do(ctx, module, func() ([]string, error) {
		if err := j.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer j.fetching.Release(1)
		return j.opts.Registry.ModuleVersions(ctx, registry.ModuleAddr(module))
	})
}
