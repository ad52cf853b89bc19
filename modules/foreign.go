package modules

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// This file is about a modules folder that is reached through a link. The link may
// be the user's, to another disk, or a checkout's, to any folder at all. So what
// lies behind it is replaced only if an install can be shown to have put it there.

// linkAbove returns the link through which something in the modules folder is reached, or "".
func (r *Root) linkAbove(path string) string {
	base := r.dir
	if !fsx.Within(base, path) { // The user chose all that is above the data directory.
		base = filepath.Dir(filepath.Dir(r.ledger.Dir))
	}
	return checkout.LinkAbove(base, path)
}

// checkManifest refuses to overwrite a modules.json that is some other program's.
// That of an install has at least the root module's record.
func (r *Root) checkManifest() error {
	if len(r.ledger.Found) > 0 {
		return nil
	}
	path := filepath.Join(r.ledger.Dir, "modules.json")
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil
	}
	if link := r.linkAbove(path); link != "" {
		return checkout.Foreign(path, link)
	}
	return nil
}

// checkSlot fails if the slot is behind a link, and has content that is neither
// recorded as installed, nor as tfdeps left it, nor the same as p.
func (c *remote) checkSlot(ctx context.Context, p *fetch.Package) error {
	info, err := os.Lstat(c.slot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	link := c.root.linkAbove(c.slot)
	if link == "" || c.slotIsRecorded() {
		return nil
	}
	if !info.IsDir() {
		if p.Tree == nil && fsx.Same(c.slot, p.Folder) {
			return nil
		}
		return checkout.Foreign(c.slot, link)
	}
	present, err := modstore.Scan(ctx, c.slot)
	if err != nil { // The error may name the files there.
		return cmp.Or(ctx.Err(), checkout.Foreign(c.slot, link))
	}
	isPackage := p.Tree != nil && len(present.Differences(p.Tree)) == 0
	if isPackage || present.Hash == c.root.ledger.Receipt(c.key).Hash || isEmptyFolder(c.slot) {
		return nil
	}
	return checkout.Foreign(c.slot, link)
}

// slotIsRecorded reports whether modules.json says that a package was installed in
// the slot. The record of a local call does not, whichever folder it names.
func (c *remote) slotIsRecorded() bool {
	source, err := modaddr.Parse(c.oldRecord.Source, c.root.in.dialect)
	if err != nil || source.Kind == modaddr.Local {
		return false
	}
	recorded := c.root.recordedDir(c.key)
	_, spelledAlike := paths.Within(c.slot, recorded)
	return spelledAlike || checkout.Holds(realPath(c.slot), recorded)
}

func isEmptyFolder(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}
