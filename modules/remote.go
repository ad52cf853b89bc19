package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/lockfile"
)

// A remote is the work on one call whose source is not a local path.
type remote struct {
	*node
	root       *Root
	constraint constraint
	// slot is the absolute folder that the call's package is installed in.
	slot string
	// locking says that the call belongs in a module lock.
	locking bool
	// old is the lock's entry for this key, and locked says that it still applies.
	old    lockfile.Module
	locked bool
	// change says why the lock needs a new entry, if it does.
	change string
	// installed is the call's record. If that suits the call and its folder is
	// there, subdir is that folder's name within the slot.
	installed record
	subdir    string
	// current says that the real tools would keep the record, and that it has the
	// locked version.
	current bool
}

func (r *Root) resolveRemote(ctx context.Context, n *node, version string) (err error) {
	if err := checkKey(n.key); err != nil {
		return err
	}
	if err := r.claim(ctx); err != nil {
		return err
	}
	c := &remote{node: n, root: r, slot: filepath.Join(r.ledger.dir, n.key)}
	if c.constraint, err = parseConstraint(version, r.in.opts.Dialect); err != nil {
		return err
	}
	c.classify()
	if err := c.consultLock(); err != nil {
		return err
	}
	c.consultRecord()
	// One that is installed may yet turn out to have no fetcher, and to need no entry.
	if err := c.mayChangeLock(); err != nil && c.subdir == "" {
		return err
	}
	if c.module.Version, err = c.chooseVersion(ctx); err != nil {
		return err
	}
	if err := c.install(ctx); err != nil {
		return err
	}
	if n.held = c.locked; r.opts.NoWrite {
		r.compareRecord(n, c.recordSuits())
	}
	return nil
}

// recordSuits reports whether the real tools would follow the call's record.
func (c *remote) recordSuits() bool {
	return c.installed.Source == c.source.String() && c.fits(c.installed.Version)
}

func (c *remote) classify() {
	c.module.Remote, c.module.Pinned = true, c.constraint.exact
	if c.source.kind == PackageSource {
		// An address that cannot be fetched may be installed already.
		if t, err := parseTarget(c.source.addr); err == nil {
			c.module.Remote = !c.root.in.isFolder(t)
			c.module.Pinned = t.pinned() || !c.module.Remote
		}
	}
	c.locking = c.module.Remote && c.root.locking()
}

// fits reports whether a recorded version suits the call.
func (c *remote) fits(version string) bool {
	if c.source.kind == RegistrySource {
		return c.constraint.keeps(version)
	}
	return version == ""
}

func (c *remote) consultLock() error {
	if !c.locking {
		return nil
	}
	opts := c.root.opts
	var listed bool
	if opts.Lock != nil {
		c.old, listed = opts.Lock.Calls[c.key]
	}
	switch {
	case !listed:
		c.change = "this call is not in it"
	case c.old.Hash == "":
		return fmt.Errorf("the module lock has no hash for %q; remove the entry", c.key)
	case c.old.Source != c.source.Redacted():
		c.change = "it has another source for this call"
	case !c.fits(c.old.Version):
		c.change = fmt.Sprintf("its version %q does not meet the call's constraint", c.old.Version)
	default:
		c.locked, c.module.Pinned = !opts.Upgrade, true
	}
	return nil
}

// mayChangeLock fails if the call needs a new entry in a read-only lock.
func (c *remote) mayChangeLock() error {
	if c.change != "" && c.root.opts.ReadOnly {
		return fmt.Errorf("%w, and %s. Update the lock and commit it", ErrReadOnly, c.change)
	}
	return nil
}

func (c *remote) consultRecord() {
	c.installed = c.root.ledger.found[c.key]
	suits := c.recordSuits() && (!c.locked || c.installed.Version == c.old.Version)
	if suits {
		c.subdir = c.recordedSubdir()
	}
	c.current = suits && !c.root.opts.Upgrade && !c.root.replaced(c.parent)
	c.replaced = !c.current
}

// usable reports whether the real tools would use the slot as it is.
func (c *remote) usable() bool { return c.current && c.subdir != "" }

// recordedSubdir returns "" unless the record names a folder that is there, in
// the slot, and that the call could mean.
func (c *remote) recordedSubdir() string {
	recorded, ok := within(c.slot, from(c.root.dir, filepath.FromSlash(c.installed.Dir)))
	if !ok {
		return ""
	}
	meant, glob := c.source.subdir, true
	// A registry may have put a subdirectory of its own before the call's.
	if own := path.Clean("/" + meant); c.source.kind == RegistrySource && (own == "/" || strings.HasSuffix("/"+recorded, own)) {
		meant, glob = recorded, false
	}
	if subdir, err := findSubdir(c.slot, meant, glob); err != nil || subdir != recorded {
		return ""
	}
	return recorded
}

func (c *remote) chooseVersion(ctx context.Context) (string, error) {
	if c.source.kind != RegistrySource {
		return "", nil
	}
	if c.locked {
		return c.old.Version, nil
	}
	if c.usable() {
		return c.installed.Version, nil
	}
	listed, err := c.root.in.listVersions(ctx, c.source.module)
	if err != nil {
		return "", err
	}
	version, invalid, err := c.constraint.newest(listed)
	if len(invalid) > 0 {
		c.root.warn(c.key, "skipped %d of the registry's versions, such as %.40q, which are not valid", len(invalid), invalid[0])
	}
	return version, err
}

// obtain returns the call's package, checked against the lock, and the
// module's folder within it.
func (c *remote) obtain(ctx context.Context) (p *pkg, subdir string, err error) {
	w := want{source: c.source, version: c.module.Version}
	if c.locked {
		w.commit, w.hash = c.old.Commit, c.old.Hash
	}
	p, err = c.root.in.obtain(ctx, w)
	if !errors.Is(err, ErrNoFetcher) {
		err = cmp.Or(c.mayChangeLock(), err)
	}
	if err != nil {
		return nil, "", err
	}
	c.module.Commit = p.Commit
	if c.locking {
		if err := c.lock(ctx, p); err != nil {
			return nil, "", err
		}
	}
	subdir, err = findSubdir(p.dir(), path.Join(p.Subdir, c.source.subdir), c.source.kind == PackageSource)
	return p, subdir, err
}

// lock works out the call's entry from its package.
func (c *remote) lock(ctx context.Context, p *pkg) error {
	hash, err := p.hash(ctx)
	if err != nil {
		return err
	}
	c.entry = lockfile.Module{Source: c.source.Redacted(), Version: c.module.Version, Commit: p.Commit, Hash: hash}
	switch {
	case c.locked && hash != c.old.Hash:
		return &ChecksumError{Key: c.key, Source: c.entry.Source, Found: hash, Expected: c.old.Hash}
	case c.locked:
		c.entry = c.old
	case c.root.opts.ReadOnly && c.entry != c.old:
		return fmt.Errorf("%w, and an upgrade would change this call's entry", ErrReadOnly)
	}
	return nil
}
