package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
	"github.com/tfdeps/tfdeps/modules/internal/records"
)

// A remote is a call whose source is not a local path. Its own fields are set by
// newRemote and never change. What comes of the call is written to its node.
type remote struct {
	*node
	root    *Root
	request request
	facts   callFacts
	// oldEntry and oldRecord are what the lock and modules.json had for the call's key.
	oldEntry  lockfile.Module
	oldRecord records.Record
	// installedSubdir is the module's folder within the slot, if facts.installed is set.
	installedSubdir string
}

// resolveRemote leaves the right package in the call's slot, or fails and leaves
// the slot as it was.
func (r *Root) resolveRemote(ctx context.Context, n *node, version string) error {
	if err := records.CheckKey(n.key); err != nil {
		return err
	}
	if err := r.judgeAddress(ctx, n); err != nil {
		return err
	}
	if err := r.claim(ctx); err != nil {
		return err
	}
	c, err := r.newRemote(n, version)
	if err != nil {
		return err
	}
	if err := c.judgeCall(ctx); err != nil {
		return err
	}
	if err := c.confirmInstalled(ctx); err != nil {
		return err
	}
	if err := c.carryOut(ctx, planCall(c.facts)); err != nil {
		return err
	}
	if r.opts.NoWrite {
		c.compareRemoteRecord()
	}
	return nil
}

// newRemote gathers the facts about a call from its address, the lock and
// modules.json, and notes on n what follows from them alone.
func (r *Root) newRemote(n *node, version string) (*remote, error) {
	constraint, err := modaddr.ParseConstraint(version, r.in.dialect)
	if err != nil {
		return nil, err
	}
	n.slot = filepath.Join(r.ledger.Dir, n.key)
	c := &remote{node: n, root: r, request: request{n.source, constraint}, oldRecord: r.ledger.Found[n.key]}
	isFolder, pinned := r.classify(c.request)

	lock := noLock
	if r.locking() && !isFolder {
		if c.oldEntry, err = r.lockEntry(n.key); err != nil {
			return nil, err
		}
		lock = judgeEntry(c.request, c.oldEntry, r.opts.Upgrade)
	}

	lockExcludesRecord := lock == lockHolds && c.oldRecord.Version != c.oldEntry.Version
	suits := c.recordSuits() && !lockExcludesRecord
	if suits {
		c.installedSubdir = c.recordedSubdir()
	}
	c.facts = callFacts{
		lock:      lock,
		readOnly:  r.opts.ReadOnly,
		installed: c.installedSubdir != "",
		current:   suits && !r.opts.Upgrade && !r.replaced(n.parent),
		mirroring: r.opts.MirrorTo != "" && !isFolder,
	}

	n.module.Remote = !isFolder
	n.module.Pinned = pinned || isFolder || lock == lockHolds || lock == lockUpgraded
	n.replaced = !c.facts.current
	return c, nil
}

// classify reports whether a call names a local folder by its absolute path, and
// whether the call alone rules out any other release.
func (r *Root) classify(req request) (isFolder, pinned bool) {
	if req.source.Kind != modaddr.Package {
		return false, req.constraint.Exact
	}
	t, err := modaddr.ParseTarget(req.source.Addr)
	if err != nil { // An address that cannot be fetched may be installed already.
		return false, false
	}
	return r.in.packages.IsFolder(t), t.Pinned()
}

// lockEntry returns the lock's entry for a key, or the zero entry.
func (r *Root) lockEntry(key string) (lockfile.Module, error) {
	if r.opts.Lock == nil {
		return lockfile.Module{}, nil
	}
	entry, listed := r.opts.Lock.Calls[key]
	if listed && entry.Hash == "" {
		return entry, fmt.Errorf("the module lock has no hash for %q; remove the entry", key)
	}
	return entry, nil
}

// recordSuits reports whether an install of the call could have written its record.
// The real tools follow some other records too: see compareRemoteRecord.
func (c *remote) recordSuits() bool {
	return c.oldRecord.Source == c.source.String() && c.request.fits(c.oldRecord.Version)
}

// recordedSubdir returns "" unless the record names a folder that is there, in
// the slot, and that the call could mean.
func (c *remote) recordedSubdir() string {
	recorded, inSlot := paths.Within(c.slot, c.root.recordedDir(c.key))
	if !inSlot {
		return ""
	}
	meant, glob := c.source.Subdir, true
	// A registry may have put a subdirectory of its own before the call's.
	own := path.Clean("/" + meant)
	endsInOwn := own == "/" || strings.HasSuffix("/"+recorded, own)
	if c.source.Kind == modaddr.Registry && endsInOwn {
		meant, glob = recorded, false
	}
	if subdir, err := paths.FindSubdir(c.slot, meant, glob); err != nil || subdir != recorded {
		return ""
	}
	return recorded
}

func (c *remote) carryOut(ctx context.Context, action callAction) (err error) {
	switch action {
	case refuseLockChange:
		return c.lockChangeError()
	case useInstalled:
		c.module.Version = c.oldRecord.Version
		c.useSlot(c.installedSubdir, nil)
		return c.judgeLocations(ctx)
	case checkInstalled, getLocked:
		c.module.Version = c.oldEntry.Version
	case getInstalledVersion:
		if err := c.admitInstalled(ctx); err != nil {
			return err
		}
		c.module.Version = c.oldRecord.Version
	case getNewest:
		if c.module.Version, err = c.newestVersion(ctx); err != nil {
			return err
		}
	}

	if err := c.judgeLocations(ctx); err != nil {
		return err
	}

	present, err := c.scanSlot(ctx)
	if err != nil {
		return err
	}
	if action == checkInstalled && present != nil {
		c.entry, c.module.Commit = c.oldEntry, c.oldEntry.Commit
		if present.Hash == c.oldEntry.Hash {
			c.useSlot(c.installedSubdir, present)
			return nil
		}
		if p := c.root.borrow(ctx, c.oldEntry.Hash); p != nil {
			return c.install(ctx, p, c.installedSubdir, present)
		}
	}

	p, subdir, err := c.obtain(ctx)
	sameVersion := c.oldRecord.Version == c.module.Version
	if errors.Is(err, ErrNoFetcher) && sameVersion && mayUseWithoutFetcher(c.facts) {
		if err := c.judgeUnlocked("there is no fetcher for its address, so it cannot be locked; supply one"); err != nil {
			return err
		}
		c.root.warn(c.key, "there is no fetcher for its address, so it is used as it is installed, "+
			"and is neither upgraded nor locked")
		c.replaced = false
		c.useSlot(c.installedSubdir, nil)
		return nil
	}
	if err != nil {
		return err
	}
	return c.install(ctx, p, subdir, present)
}

// lockChangeError returns nil unless the call needs a new entry in a read-only lock.
func (c *remote) lockChangeError() error {
	if !c.facts.readOnly || !c.facts.lock.needsEntry() {
		return nil
	}
	reason := map[lockState]string{
		lockLacksCall:    "this call is not in it",
		lockOtherSource:  "it has another source for this call",
		lockOtherVersion: fmt.Sprintf("its version %q does not meet the call's constraint", c.oldEntry.Version),
	}[c.facts.lock]
	return fmt.Errorf("%w, and %s. Update the lock and commit it", ErrReadOnly, reason)
}

// newestVersion returns "" for a source that has no versions.
func (c *remote) newestVersion(ctx context.Context) (string, error) {
	if c.source.Kind != modaddr.Registry {
		return "", nil
	}
	listed, err := c.root.in.packages.Versions(ctx, c.source.Module)
	if err != nil {
		return "", err
	}
	version, invalid, err := c.request.constraint.Newest(listed)
	if len(invalid) > 0 {
		c.root.warn(c.key, "skipped %d of the registry's versions, such as %.40q, which are not valid",
			len(invalid), invalid[0])
	}
	if packages := c.root.in.packages; err != nil && packages.HasMirror() {
		has := someOf(listed)
		return "", packages.NotInMirror("a version that meets the call's constraint, and has only " + has)
	}
	var conflict *modaddr.Conflict
	if errors.As(err, &conflict) {
		return "", &ConflictError{
			Key: c.key, Source: c.source.Redacted(), Constraint: conflict.Constraint, Available: conflict.Available,
		}
	}
	if err != nil {
		return "", err
	}
	return c.firstAdmitted(ctx, version, listed)
}

// want describes the call's package, at the version that has been chosen.
func (c *remote) want() fetch.Want {
	want := fetch.Want{Source: c.source, Version: c.module.Version, From: c.root.dir}
	if c.facts.lock == lockHolds {
		want.Commit, want.Hash = c.oldEntry.Commit, c.oldEntry.Hash
	}
	return want
}

// obtain returns the call's package, checked against the lock, and the
// module's folder within it.
func (c *remote) obtain(ctx context.Context) (p *fetch.Package, subdir string, err error) {
	want := c.want()
	p, err = c.getPackage(ctx, want)
	if !errors.Is(err, ErrNoFetcher) { // The call does need an entry, which planCall could not know.
		err = cmp.Or(c.lockChangeError(), err)
	}
	if err != nil {
		return nil, "", err
	}
	c.module.Commit = p.Commit
	if c.facts.lock != noLock {
		if c.entry, err = c.newEntry(ctx, p); err != nil {
			return nil, "", err
		}
	}
	mayBePattern := c.source.Kind == modaddr.Package
	subdir, err = paths.FindSubdir(p.Dir(), path.Join(p.Subdir, c.source.Subdir), mayBePattern)
	if err != nil {
		return nil, "", err
	}
	return p, subdir, c.copyToMirror(ctx, want, p)
}

// newEntry returns the call's entry in the new lock, or refuses the package.
func (c *remote) newEntry(ctx context.Context, p *fetch.Package) (lockfile.Module, error) {
	hash, err := p.Hash(ctx)
	if err != nil {
		return lockfile.Module{}, err
	}
	entry := lockfile.Module{Source: c.source.Redacted(), Version: c.module.Version, Commit: p.Commit, Hash: hash}
	switch {
	case c.facts.lock == lockHolds && hash != c.oldEntry.Hash:
		return entry, &ChecksumError{Key: c.key, Source: entry.Source, Found: hash, Expected: c.oldEntry.Hash}
	case c.facts.lock == lockHolds:
		return c.oldEntry, nil
	case c.facts.readOnly && entry != c.oldEntry:
		return entry, fmt.Errorf("%w, and an upgrade would change this call's entry", ErrReadOnly)
	}
	return entry, nil
}
