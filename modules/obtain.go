package modules

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// A pkg is a package that is ready to be installed. It is shared, and never changed.
type pkg struct {
	// tree is the job's own checked copy. It is nil if folder is set.
	tree *modstore.Tree
	// folder is a local folder, which is linked rather than copied.
	folder string
	modstore.Facts
	// names are those under which the store may keep the package.
	names []modstore.Name
}

func (p *pkg) dir() string {
	if p.tree == nil {
		return p.folder
	}
	return p.tree.Dir
}

func (p *pkg) hash(ctx context.Context) (hashes.Hash, error) {
	if p.tree != nil {
		return p.tree.Hash, nil
	}
	tree, err := modstore.Scan(ctx, p.folder)
	if err != nil {
		return "", err
	}
	return tree.Hash, nil
}

// A want is a package as the configuration names it and the lock narrows it.
type want struct {
	source          Source // without its subdirectory
	version, commit string
	hash            hashes.Hash
}

type release struct {
	addr    registry.ModuleAddr
	version string
}

// name holds the whole address, so a hash copied into a lock opens no other package.
func (w want) name(scope string) modstore.Name {
	return modstore.NewName(scope, "locked", w.source.addr, w.version, w.commit, string(w.hash))
}

// obtain returns a package from the store or else from its source. The caller
// compares its hash with the lock.
func (in *Installer) obtain(ctx context.Context, w want) (*pkg, error) {
	w.source.subdir = ""
	return in.obtained.Do(ctx, w, func() (*pkg, error) {
		// A lock is taken only with a slot in hand, so its holder never waits for one.
		if err := in.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer in.fetching.Release(1)
		if p := in.lockedInStore(ctx, w); p != nil {
			return p, nil
		}
		if in.store != nil {
			defer in.store.Lock(ctx, modstore.NewName(in.opts.Scope, w.source.addr, w.version))()
		}
		if p := in.lockedInStore(ctx, w); p != nil {
			return p, nil
		}
		p, err := in.fetchSource(ctx, w)
		if err == nil {
			in.keep(ctx, w, p)
		}
		return p, err
	})
}

func (in *Installer) lockedInStore(ctx context.Context, w want) *pkg {
	if w.hash == "" {
		return nil
	}
	return in.fromStore(ctx, w.name(in.opts.Scope))
}

// fromStore returns nil for a package that is missing or damaged.
func (in *Installer) fromStore(ctx context.Context, name modstore.Name) *pkg {
	if in.store == nil || !in.store.Has(name) {
		return nil
	}
	p := &pkg{}
	dir, err := in.scratch.newPath()
	if err == nil {
		p.tree, p.Facts, err = in.store.Get(ctx, name, dir)
	}
	if err != nil {
		in.opts.Logger.Debug("passing over a stored module package", "error", err)
		return nil
	}
	return p
}

// keep stores a package unless the lock refuses it. Failing to is no reason to
// fail the install.
func (in *Installer) keep(ctx context.Context, w want, p *pkg) {
	if in.store == nil || p.tree == nil || w.hash != "" && w.hash != p.tree.Hash {
		return
	}
	if w.hash == "" {
		w.commit, w.hash = p.Commit, p.tree.Hash
	}
	names := map[modstore.Name]modstore.Facts{w.name(in.opts.Scope): p.Facts}
	for _, name := range p.names {
		names[name] = modstore.Facts{Commit: p.Commit} // The subdirectory is one registry's, not the package's.
	}
	if err := in.store.Put(ctx, in.opts.Scope, p.tree, names); err != nil {
		in.opts.Logger.Debug("not storing a module package", "source", w.source.Redacted(), "error", err)
	}
}

func (in *Installer) fetchSource(ctx context.Context, w want) (*pkg, error) {
	if w.source.kind == PackageSource {
		t, err := parseTarget(w.source.addr)
		if err != nil {
			return nil, err
		}
		if t.commit == "" { // A commit in the configuration outranks the lock's.
			t.commit = w.commit
		}
		return in.follow(ctx, t)
	}
	t, subdir, err := in.locate(ctx, release{w.source.module, w.version})
	if err != nil {
		return nil, err
	}
	p, err := in.follow(ctx, t.at(w.commit))
	if err != nil {
		return nil, fmt.Errorf("version %s is at %s: %w", w.version, t, err)
	}
	located := *p
	located.Subdir = subdir
	return &located, nil
}

// locate asks the registry where a release is.
func (in *Installer) locate(ctx context.Context, r release) (t target, subdir string, err error) {
	if in.opts.Offline {
		return target{}, "", errNotStored("version " + r.version)
	}
	location, err := in.locations.Do(ctx, r, func() (registry.ModuleLocation, error) {
		return in.opts.Registry.ModuleLocation(ctx, r.addr, r.version)
	})
	if err != nil {
		return target{}, "", err
	}
	if location.Direct {
		t = target{getter: "https", url: location.Source, format: sniffFormat}
		if location.UseCredentials {
			t.tokenHost = r.addr.Host
		}
		return t, "", nil
	}
	if t, subdir, err = parseLocation(location.Source); err != nil {
		return target{}, "", fmt.Errorf("the registry's location for version %s: %w", r.version, err)
	}
	return t, subdir, nil
}

// parseLocation parses an address that a server gave.
func parseLocation(s string) (t target, subdir string, err error) {
	src, err := ParseSource(s, "")
	if err != nil {
		return target{}, "", err
	}
	if src.kind != PackageSource {
		return target{}, "", fmt.Errorf("%q is not the address of a package; tell whoever runs the server", scrubAddress(s))
	}
	t, err = parseTarget(src.addr)
	return t, src.subdir, err
}

func (in *Installer) listVersions(ctx context.Context, addr registry.ModuleAddr) ([]string, error) {
	if in.opts.Offline {
		return nil, errNotStored("its list of versions")
	}
	return in.versions.Do(ctx, addr, func() ([]string, error) {
		if err := in.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer in.fetching.Release(1)
		return in.opts.Registry.ModuleVersions(ctx, addr)
	})
}

func errNotStored(what string) error {
	return fmt.Errorf("%w: %s would have to be fetched. Install it once while online; with a module lock, the store then serves every checkout", provider.ErrOffline, what)
}

const maxPointers = 10

// follow fetches a target, or the one that its pointers lead to.
func (in *Installer) follow(ctx context.Context, t target) (*pkg, error) {
	var subdirs []string
	for in.isPointer(t) {
		if len(subdirs) == maxPointers {
			return nil, fmt.Errorf("%w: more than %d HTTP pointers lead one to another", provider.ErrLimit, maxPointers)
		}
		next, subdir, err := in.readPointer(ctx, t)
		if err != nil {
			return nil, err
		}
		t, subdirs = next.at(t.commit), append([]string{subdir}, subdirs...)
	}
	p, err := in.fetched.Do(ctx, t, func() (*pkg, error) { return in.fetch(ctx, t) })
	if err != nil || strings.Join(subdirs, "") == "" {
		return p, err
	}
	return narrow(ctx, p, path.Join(subdirs...))
}

// narrow makes a package of one folder of another, as a pointer's subdirectory does.
func narrow(ctx context.Context, p *pkg, subdir string) (*pkg, error) {
	subdir, err := findSubdir(p.dir(), subdir, true)
	if err != nil {
		return nil, err
	}
	if p.tree == nil {
		return &pkg{folder: under(p.folder, subdir)}, nil
	}
	tree, err := scanPackage(ctx, under(p.tree.Dir, subdir))
	return &pkg{tree: tree, Facts: p.Facts}, err
}

func scanPackage(ctx context.Context, dir string) (*modstore.Tree, error) {
	tree, err := modstore.Scan(ctx, dir)
	if err != nil {
		return nil, err
	}
	return tree, tree.CheckLinks()
}
