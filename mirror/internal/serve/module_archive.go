package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// serveModuleArchive sends a release's package, which it fetches unless the folder has a sound one.
func (h *Handler) serveModuleArchive(w *countingWriter, r *http.Request, rel moduleRelease) error {
	ctx, source := r.Context(), rel.key().Source
	// The zip's name is not known before it is fetched, so all of the module is pinned until then.
	unpinAll := sync.OnceFunc(h.pin(source))
	defer unpinAll()
	// An eviction that had begun before the pin may take the zip away once.
	for range 3 {
		var heldErr error
		if entry, isHeld := h.heldModule(ctx, rel); isHeld {
			if err := h.judgeLocation(ctx, rel, entry); err != nil {
				return err
			}
			heldErr = h.sendModuleZip(w, r, modmirror.ArchivePath(source, entry), unpinAll)
			if heldErr == nil || ctx.Err() != nil {
				return heldErr
			}
		}
		if _, err := h.locateModule(ctx, rel, false); err != nil {
			return whyNothing(err, heldErr)
		}
		_, err := h.moduleDownloads.do(ctx, rel, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, h.downloadModule(ctx, rel)
		})
		if err != nil {
			return err
		}
		w.fetched = true
	}
	return fmt.Errorf("the archive of %s keeps changing", rel.key())
}

// sendModuleZip sends the zip at a path of the mirror, if it has the checksum that is its name.
// It calls opened before the first byte, and sends nothing if it fails.
func (h *Handler) sendModuleZip(w http.ResponseWriter, r *http.Request, name string, opened func()) error {
	defer h.pin(name)()
	place := h.moduleFolder().Path(name)
	file, err := limits.Open(place)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoZip
	}
	if err != nil {
		return err
	}
	defer file.Close()
	m, err := h.moduleHashings.do(r.Context(), name, func(ctx context.Context) (layout.Measurement, error) {
		if seen, _ := h.moduleInspections.get(name); seen.Describes(place) {
			return seen, nil
		}
		m, err := layout.Measure(ctx, place, false)
		if err == nil {
			h.moduleInspections.put(name, m, 0)
		}
		return m, err
	})
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil || fileid.StampOf(info) != m.Stamp || m.Digests.ZH.Digest()+".zip" != path.Base(name) {
		return fmt.Errorf("%s is not the archive that was put there", place)
	}
	opened()
	h.markUsed(name)
	sendZip(w, r, file, m)
	return nil
}

func (h *Handler) downloadModule(ctx context.Context, rel moduleRelease) error {
	// Whoever waits here finds the package afterwards, and downloads nothing.
	dir := h.folderOfSource(rel.key().Source)
	lock := filepath.Join(dir, layout.LockName+"-"+rel.version)
	unlock, err := fsx.MkdirAndLock(ctx, lock)
	if err != nil {
		return err
	}
	defer func() {
		fsx.RemoveLock(lock, unlock)
		_ = os.Remove(dir) // This fails unless it is empty.
	}()
	if h.modules.UsesToken(ctx, rel.Host) { // before there is anything to give away
		if err := fsx.WriteFile(filepath.Join(dir, layout.PrivateName), []byte(privateModuleNote), 0o666); err != nil {
			return err
		}
	}

	began := time.Now()
	stored, err := h.modules.Fetch(ctx, rel.Module, rel.version, h.opts.Dir)
	if err != nil || stored.Added {
		h.observeDownload(moduleSubject, began, stored.Size, err)
	}
	if err != nil {
		h.opts.Logger.WarnContext(ctx, "cannot fetch a module", "module", rel.key().String(), "error", err.Error())
		h.doubtList(rel.Module, err)
		return err
	}
	h.opts.Logger.InfoContext(ctx, "stored a module", "module", rel.key().String(), "downloaded", stored.Added)
	h.makeRoom(ctx)
	return nil
}

func (h *Handler) folderOfSource(source string) string {
	return filepath.Dir(h.moduleFolder().Path(modmirror.IndexPath(source)))
}

// serveModuleFile sends a file of the stored format, for clients with TFDEPS_MODULE_MIRROR.
// Its path does not say which module is meant, so nothing can be fetched for it.
func (h *Handler) serveModuleFile(w http.ResponseWriter, r *http.Request, name string) error {
	ix, err := h.indexBeside(r.Context(), name)
	if err != nil {
		return err
	}
	if err := h.admitModule(r.Context(), ix.Source); err != nil {
		return err
	}
	if name == modmirror.IndexPath(ix.Source) {
		serveJSON(w, r, layout.Encode(ix))
		return nil
	}
	i := slices.IndexFunc(ix.Entries, func(e modmirror.Entry) bool { return e.Archive == path.Base(name) })
	if i < 0 {
		return errNoZip
	}
	if err := h.judgeEntry(r.Context(), ix.Source, ix.Entries[i]); err != nil {
		return err
	}
	return h.sendModuleZip(w, r, name, func() {})
}

// judgeEntry is judgeLocation for a source of any kind.
func (h *Handler) judgeEntry(ctx context.Context, source string, entry modmirror.Entry) error {
	if parts := strings.Split(source, "/"); len(parts) == 4 {
		if module, ok := parseModule(parts); ok {
			return h.judgeLocation(ctx, moduleRelease{module, entry.Version}, entry)
		}
	}
	return h.modules.CheckEntry(entry)
}

// indexBeside reads the index in the folder of a file of the stored format.
func (h *Handler) indexBeside(ctx context.Context, name string) (modmirror.Index, error) {
	name = path.Join(path.Dir(name), path.Base(modmirror.IndexPath("")))
	data, err := limits.ReadFile(h.moduleFolder().Path(name), limits.Reply)
	if errors.Is(err, fs.ErrNotExist) {
		return modmirror.Index{}, errNoZip
	}
	if err != nil {
		return modmirror.Index{}, err
	}
	var head struct{ Source string }
	if json.Unmarshal(text.TrimBOM(data), &head) != nil || modmirror.IndexPath(head.Source) != name {
		return modmirror.Index{}, fmt.Errorf("%s is damaged; write the mirror again", h.moduleFolder().Path(name))
	}
	ix, err := h.moduleFolder().Index(ctx, head.Source)
	if err == nil && len(ix.Entries) == 0 {
		return ix, provider.ErrNotFound
	}
	return ix, err
}
