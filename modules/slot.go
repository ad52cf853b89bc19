package modules

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modstore"
)

// asideName is the folder for replaced content that may hold someone's work.
const asideName = ".tfdeps-replaced"

// install leaves the right package in the call's slot, or fails and leaves the
// slot as it was.
func (c *remote) install(ctx context.Context) error {
	if c.usable() && !c.locking {
		c.useSlot(c.subdir, nil)
		return nil
	}
	present, err := c.scanSlot(ctx)
	if err != nil {
		return err
	}
	if c.usable() && c.locked && present != nil && present.Hash == c.old.Hash {
		c.entry, c.module.Commit = c.old, c.old.Commit
		c.useSlot(c.subdir, present)
		return nil
	}
	if c.usable() && c.locked && present != nil {
		if p := c.root.borrow(ctx, c.old.Hash); p != nil {
			c.entry, c.module.Commit = c.old, c.old.Commit
			return c.replace(ctx, p, c.subdir, present)
		}
	}
	p, subdir, err := c.obtain(ctx)
	if errors.Is(err, ErrNoFetcher) && c.makeDo() {
		return nil
	}
	if err != nil {
		return err
	}
	if present != nil && present.Hash == c.entry.Hash {
		c.useSlot(subdir, present)
		return nil
	}
	return c.replace(ctx, p, subdir, present)
}

// makeDo uses what another tool installed for an address that nothing here can
// fetch, unless the lock has a hash to hold it to.
func (c *remote) makeDo() bool {
	if c.subdir == "" || c.installed.Version != c.module.Version || c.locking && c.change == "" {
		return false
	}
	c.root.warn(c.key, "there is no fetcher for its address, so it is used as it is installed, and is neither upgraded nor locked")
	c.replaced = false
	c.useSlot(c.subdir, nil)
	return true
}

// scanSlot returns the slot's content if there is a lock to protect it. A link
// has none to lose.
func (c *remote) scanSlot(ctx context.Context) (*modstore.Tree, error) {
	if !c.root.locking() {
		return nil, nil
	}
	if info, err := os.Lstat(c.slot); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	if err := c.root.in.copying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.root.in.copying.Release(1)
	return modstore.Scan(ctx, c.slot)
}

// A verdict says what may be done with a slot that lacks the wanted package.
type verdict int

const (
	disposable verdict = iota // it holds nothing but some package as it was fetched
	edited                    // it is not what it should be
	unknown                   // another tool installed another release, which may have been edited
)

func (c *remote) judge(present *modstore.Tree, p *pkg) verdict {
	if present == nil || present.Empty() {
		return disposable
	}
	receipt := c.root.ledger.receipt(c.key)
	found, recorded := c.root.ledger.found[c.key]
	switch {
	case present.Hash == receipt.Hash, present.Hash == c.old.Hash, p.tree != nil && len(present.Differences(p.tree)) == 0:
		return disposable
	case c.current, receipt.Hash != "" && (!recorded || receipt.For == found.digest()):
		return edited
	}
	return unknown
}

func (c *remote) replace(ctx context.Context, p *pkg, subdir string, present *modstore.Tree) error {
	verdict := c.judge(present, p)
	switch {
	case verdict == edited && c.root.opts.Record && c.old.Hash == "":
		c.root.warn(c.key, "%s differs from the package that was locked. Save any changes, and delete the folder before the next install", c.slot)
		c.detached = true
	case verdict == edited && (!c.detached || c.current && c.locked):
		return c.editedError(present, p)
	}
	if c.detached {
		c.dir, c.module.Fetched = under(p.dir(), subdir), true
		if p.tree != nil {
			c.packageDir = p.tree.Dir
		}
		if present != nil && p.tree != nil && len(present.Differences(p.tree)) == 0 {
			c.sound = under(c.slot, subdir)
		}
		return nil
	}
	staged, err := c.stage(ctx, p)
	if err != nil {
		return err
	}
	if found, ok := c.root.ledger.found[c.key]; ok && found.digest() != c.record().digest() {
		if err := c.root.ledger.withdraw(c.key); err != nil {
			return err
		}
	}
	if verdict == unknown {
		if err := c.setAside(); err != nil {
			return err
		}
	}
	if err := fsx.Replace(staged, c.slot); err != nil {
		return err
	}
	c.module.Fetched = true
	c.useSlot(subdir, p.tree)
	return nil
}

func (c *remote) editedError(present *modstore.Tree, p *pkg) error {
	err := &ChecksumError{Key: c.key, Source: c.source.Redacted(), Dir: c.slot, Found: present.Hash, Expected: c.entry.Hash}
	if receipt := c.root.ledger.receipt(c.key); receipt.Hash != "" && receipt.Hash != c.entry.Hash {
		err.Expected = receipt.Hash // A list of differences from another release would mislead.
	} else if p.tree != nil {
		err.Files = present.Differences(p.tree)
	}
	return err
}

// stage puts the package beside the slot, ready to be renamed.
func (c *remote) stage(ctx context.Context, p *pkg) (staged string, err error) {
	if staged, err = c.root.staging.newPath(); err != nil {
		return "", err
	}
	tree := p.tree
	if tree == nil {
		if err := os.Symlink(p.folder, staged); err == nil || runtime.GOOS != "windows" {
			return staged, err
		}
		if tree, err = modstore.Scan(ctx, p.folder); err != nil { // Links need a privilege there.
			return "", err
		}
	}
	if err := c.root.in.copying.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer c.root.in.copying.Release(1)
	return staged, tree.CopyTo(ctx, staged)
}

func (c *remote) setAside() error {
	parent := filepath.Join(c.root.ledger.dir, asideName)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	aside := filepath.Join(dir, c.key)
	if err := fsx.Rename(c.slot, aside); err != nil {
		return err
	}
	c.root.warn(c.key, "what another tool had installed could not be checked for edits, and was moved to %s. Delete it if it has none", aside)
	return nil
}

// useSlot records that the module is in its slot, whose content is given if known.
func (c *remote) useSlot(subdir string, content *modstore.Tree) {
	c.dir = under(filepath.Join(c.root.modulesDir, c.key), subdir)
	if c.module.Remote {
		c.packageDir = c.slot
	}
	if c.detached {
		return
	}
	rec := c.record()
	if c.current && !c.module.Fetched && from(c.root.dir, filepath.FromSlash(c.installed.Dir)) == from(c.root.dir, c.dir) {
		rec.Dir = c.installed.Dir // however the data directory was spelled then
	}
	c.root.ledger.set(rec, c.replaced)
	if content != nil {
		c.root.ledger.setReceipt(rec, content.Hash)
	}
}
