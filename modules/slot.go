package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// asideName is the folder for replaced content that may hold someone's work.
const asideName = ".tfdeps-replaced"

// scanSlot returns the slot's content if there is a lock to protect it, and
// otherwise nil. A slot that is a link has no content to lose.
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
	present, err := modstore.Scan(ctx, c.slot)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.source.Addr, "hg::") {
		// The real tools keep Mercurial's history, which is no more part of a package than .git is.
		present = present.Without(func(name string) bool { return strings.Contains("/"+name, "/.hg/") })
		present.Ignored = nil
	}
	return c.asInstalled(present), nil
}

// install settles where the module is read from, now that its package is at hand.
// The module is at subdir within p, and present is what scanSlot returned.
func (c *remote) install(ctx context.Context, p *fetch.Package, subdir string, present *modstore.Tree) error {
	c.warnOfPackage(p)
	if !c.detached && modaddr.HasSecretKey(c.source.Addr) {
		c.root.warn(c.key, "its address holds a secret key, which the real tools need in modules.json too. "+
			"Move the key to the environment or to an AWS profile")
	}
	found := c.describeContent(present, p)
	if judgeContent(found) == editedContent {
		var unpruned bool
		present, unpruned = c.asFetched(present, p)
		found = c.describeContent(present, p)
		found.unpruned = unpruned
	}
	action := planSlot(slotFacts{
		content:      judgeContent(found),
		firstLock:    c.root.opts.Record && c.oldEntry.Hash == "",
		detached:     c.detached,
		runsAsLocked: c.facts.lock == lockHolds && c.facts.current,
	})
	switch action {
	case keepSlot:
		c.useSlot(subdir, present)
	case refuseEditedSlot:
		return c.editedError(present, p)
	case warnOfEdits:
		c.root.warn(c.key, "%s differs from the package that was locked. "+
			"Save any changes, and delete the folder before the next install", c.slot)
		c.useJobsCopy(p, subdir)
	case readJobsCopy:
		c.useJobsCopy(p, subdir)
		if found.toolsCopy {
			c.sound = paths.Under(c.slot, subdir)
		}
	case replaceSlot, setSlotAside:
		if err := c.fillSlot(ctx, p, action); err != nil {
			return err
		}
		c.module.Fetched = true
		c.useSlot(subdir, p.Tree)
	}
	return nil
}

func (c *remote) describeContent(present *modstore.Tree, p *fetch.Package) contentFacts {
	if present == nil {
		return contentFacts{}
	}
	receipt := c.root.ledger.Receipt(c.key)
	wanted := c.entry.Hash
	if p.Tree != nil && p.Tree.Hash == present.Hash { // They may both have LFS pointers.
		wanted = present.Hash
	}
	return contentFacts{
		found:       present.Hash,
		empty:       present.Empty(),
		wanted:      wanted,
		additions:   len(present.Ignored) > 0,
		locked:      c.oldEntry.Hash,
		receipt:     receipt.Hash,
		toolsCopy:   p.Tree != nil && len(present.Differences(p.Tree)) == 0,
		current:     c.facts.current,
		otherRecord: c.oldRecord.Key != "" && receipt.For != c.oldRecord.Digest(),
	}
}

func (c *remote) editedError(present *modstore.Tree, p *fetch.Package) error {
	err := &ChecksumError{
		Key: c.key, Source: c.source.Redacted(), Dir: c.slot,
		Found: present.Hash, Expected: c.entry.Hash,
	}
	if receipt := c.root.ledger.Receipt(c.key); receipt.Hash != "" && receipt.Hash != c.entry.Hash {
		err.Expected = receipt.Hash // A list of differences from another release would mislead.
	} else if p.Tree != nil && (receipt.Hash != "" || c.slotIsRecorded() || c.root.linkAbove(c.slot) == "") {
		// Any other folder may be one outside the checkout, whose files are not to be named.
		err.Files = present.Differences(p.Tree)
	}
	return err
}

// fillSlot puts the package in the slot, by one rename.
func (c *remote) fillSlot(ctx context.Context, p *fetch.Package, action slotAction) error {
	if err := c.checkSlot(ctx, p); err != nil {
		return err
	}
	staged, err := c.stage(ctx, p)
	if err != nil {
		return err
	}
	recordsAnother := c.oldRecord.Key != "" && c.oldRecord.Digest() != c.record().Digest()
	if recordsAnother {
		if err := c.root.ledger.Withdraw(c.key); err != nil {
			return err
		}
	}
	if action == setSlotAside {
		if err := c.setAside(); err != nil {
			return err
		}
	}
	return fsx.Replace(staged, c.slot)
}

// stage puts the package beside the slot, ready to be renamed.
func (c *remote) stage(ctx context.Context, p *fetch.Package) (string, error) {
	staged, err := c.root.staging.NewPath()
	if err != nil {
		return "", err
	}
	tree := p.Tree
	if tree == nil {
		if err := os.Symlink(p.Folder, staged); err == nil || runtime.GOOS != "windows" {
			return staged, err
		}
		// Making a link needs a privilege on Windows. Without it, the folder is copied.
		if tree, err = modstore.Scan(ctx, p.Folder); err != nil {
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
	parent := filepath.Join(c.root.ledger.Dir, asideName)
	if checkout.IsLink(parent) {
		return fmt.Errorf("%s is a link, so %s cannot be moved there; remove the link", parent, c.slot)
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	dir, err := fsx.MkdirUnique(parent)
	if err != nil {
		return err
	}
	aside := filepath.Join(dir, c.key)
	if err := fsx.MoveAside(c.slot, aside); err != nil {
		return err
	}
	c.root.warn(c.key, "its old folder may hold edits or added files, and was moved to %s. "+
		"Delete it if you need none of them", aside)
	return nil
}

// useJobsCopy reads the module from the job's own copy of its package. Nothing is
// then written for this call or those below it.
func (c *remote) useJobsCopy(p *fetch.Package, subdir string) {
	c.detached = true
	c.dir = paths.Under(p.Dir(), subdir)
	c.module.Fetched = true
	if p.Tree != nil {
		c.packageDir = p.Tree.Dir
	}
}

// useSlot records that the module is in its slot, whose tree is given if known.
func (c *remote) useSlot(subdir string, tree *modstore.Tree) {
	c.dir = paths.Under(filepath.Join(c.root.modulesDir, c.key), subdir)
	if c.module.Remote {
		c.packageDir = c.slot
	}
	if tree != nil && len(tree.Ignored) > 0 && !c.module.Fetched {
		c.root.warn(c.key, "its folder has files that the locked package lacks: %s. "+
			"They are no configuration, and were left there", someOf(tree.Ignored))
	}
	if c.detached {
		return
	}
	rec := c.record()
	sameFolder := c.root.recordedDir(c.key) == fsx.From(c.root.dir, c.dir)
	if c.facts.current && !c.module.Fetched && sameFolder {
		rec.Dir = c.oldRecord.Dir // Keep the record's own spelling of the data directory.
	}
	c.root.ledger.Set(rec, c.replaced)
	if tree != nil {
		c.root.ledger.SetReceipt(rec, tree)
	}
}
