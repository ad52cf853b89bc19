package modules

import (
	"context"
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
	// installed is the call's record, and current says that the real tools would
	// keep it, and that it has the locked version.
	installed record
	current   bool
}

func (r *Root) resolveRemote(ctx context.Context, n *node, version string) (err error) {
	if err := checkKey(n.key); err != nil {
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
	if c.module.Version, err = c.chooseVersion(ctx); err != nil {
		return err
	}
	if err := c.checkCycle(c.module.Version); err != nil {
		return err
	}
	return c.install(ctx)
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
	var change string
	switch {
	case !listed:
		change = "this call is not in it"
	case c.old.Hash == "":
		return fmt.Errorf("the module lock has no hash for %q; remove the entry", c.key)
	case c.old.Source != c.source.Redacted():
		change = "it has another source for this call"
	case !c.fits(c.old.Version):
		change = fmt.Sprintf("its version %q does not meet the call's constraint", c.old.Version)
	default:
		c.locked, c.module.Pinned = !opts.Upgrade, true
		return nil
	}
	if opts.ReadOnly {
		return fmt.Errorf("%w, and %s. Update the lock and commit it", ErrReadOnly, change)
	}
	return nil
}

func (c *remote) consultRecord() {
	var ok bool
	c.installed, ok = c.root.ledger.get(c.key)
	c.current = ok && !c.root.opts.Upgrade && !c.parent.replaced &&
		c.installed.Source == c.source.String() && c.fits(c.installed.Version) &&
		(!c.locked || c.installed.Version == c.old.Version)
	c.replaced = !c.current
}

// installedSubdir returns the module's folder within the slot, if the record
// names one that is there and that the call could mean.
func (c *remote) installedSubdir() (string, bool) {
	if !c.current {
		return "", false
	}
	recorded, ok := within(c.slot, from(c.root.dir, filepath.FromSlash(c.installed.Dir)))
	if !ok {
		return "", false
	}
	if c.source.kind == PackageSource {
		subdir, err := findSubdir(c.slot, c.source.subdir, true)
		return subdir, err == nil && subdir == recorded
	}
	// The registry may have put a subdirectory of its own before the call's.
	subdir, err := findSubdir(c.slot, recorded, false)
	own := path.Clean("/" + c.source.subdir)
	return subdir, err == nil && (own == "/" || strings.HasSuffix("/"+subdir, own))
}

func (c *remote) chooseVersion(ctx context.Context) (string, error) {
	if c.source.kind != RegistrySource {
		return "", nil
	}
	if c.locked {
		return c.old.Version, nil
	}
	if _, ok := c.installedSubdir(); ok {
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
	if p, err = c.root.in.obtain(ctx, w); err != nil {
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
