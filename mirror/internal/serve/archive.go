package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/write"
	"github.com/tfdeps/tfdeps/provider"
)

// A hashing is one piece of work on a zip in the folder.
type hashing struct {
	ref     provider.Ref
	inflate bool
}

func (h *Handler) pathOf(ref provider.Ref) string {
	return layout.FolderOf(h.opts.Dir, ref.Addr).Join(ref.Filename())
}

func (h *Handler) serveArchive(w *countingWriter, r *http.Request, ref provider.Ref) error {
	defer h.pin(itemName(ref))()
	file, seen := h.openCleared(ref)
	// Another instance may replace the file between its check and its opening.
	for tries := 0; file == nil; tries++ {
		if tries == 3 {
			return fmt.Errorf("%s keeps changing", h.pathOf(ref))
		}
		fetched, err := h.clear(r.Context(), ref)
		if err != nil {
			return err
		}
		w.fetched = w.fetched || fetched
		file, seen = h.openCleared(ref)
	}
	defer file.Close()
	if err := h.guardPrivate(r.Context(), ref.Addr, false); err != nil {
		return err
	}
	h.markUsed(itemName(ref))
	sendZip(w, r, file, seen)
	return nil
}

func sendZip(w http.ResponseWriter, r *http.Request, file *os.File, m layout.Measurement) {
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("ETag", `"`+m.Digests.ZH.Digest()+`"`)
	http.ServeContent(w, r, "", time.Time{}, file)
}

// openCleared opens the zip if it is the very file that passed the checks, and
// clients have not been told of another since.
func (h *Handler) openCleared(ref provider.Ref) (*os.File, layout.Measurement) {
	seen, isCleared := h.cleared.get(ref)
	latest, _ := h.releases.answers.get(layout.ReleaseOf(ref))
	if !isCleared || !latest.value[ref.Platform].claims.Admits(seen.Digests) {
		return nil, seen
	}
	file, err := limits.Open(h.pathOf(ref))
	if err != nil {
		return nil, seen
	}
	if info, err := file.Stat(); err != nil || fileid.StampOf(info) != seen.Stamp {
		_ = file.Close()
		return nil, seen
	}
	return file, seen
}

// clear checks the folder's zip, or fetches one in its place.
func (h *Handler) clear(ctx context.Context, ref provider.Ref) (fetched bool, err error) {
	held, heldErr := h.held(ctx, layout.ReleaseOf(ref))
	own, isHeld := held[ref.Platform]
	offered, sourceErr := h.consult(ctx, layout.ReleaseOf(ref), isHeld)
	if errors.Is(sourceErr, errPrivate) {
		return false, sourceErr
	}
	remote, isOffered := offered[ref.Platform]
	if isHeld {
		err := h.check(ctx, ref, own, remote)
		if err == nil || !isOffered || ctx.Err() != nil {
			return false, err
		}
		h.opts.Logger.WarnContext(ctx, "replacing an archive", "package", ref.String(), "error", err.Error())
	}
	if !isOffered {
		return false, whyNothing(sourceErr, heldErr)
	}
	_, err = h.downloads.do(ctx, ref, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, h.download(ctx, ref, remote)
	})
	return true, err
}

// whyNothing picks the error that says most.
func whyNothing(sourceErr, heldErr error) error {
	if sourceErr == nil || errors.Is(sourceErr, provider.ErrNotFound) {
		return cmp.Or(heldErr, sourceErr, provider.ErrNotFound)
	}
	if heldErr != nil {
		return fmt.Errorf("%w; and the folder's copy is not served: %s", sourceErr, heldErr.Error())
	}
	return sourceErr
}

// check clears the folder's zip if both offers admit it.
func (h *Handler) check(ctx context.Context, ref provider.Ref, own, remote offer) error {
	// Inflating is slow, and is needed only where an h1 is all that vouches.
	onlyH1 := func(o offer) bool { return len(o.listed()) > 0 && len(o.listed().Only(hashes.ZH)) == 0 }
	m, err := h.inspect(ctx, ref, onlyH1(own) || onlyH1(remote))
	if err != nil {
		return err
	}
	for _, o := range []offer{own, remote} {
		// A listed h1 may match where no listed zh does.
		if !o.claims.Admits(m.Digests) && len(o.listed()) > 0 {
			m, err = h.inspect(ctx, ref, true)
			if err != nil {
				return err
			}
		}
		if !o.claims.Admits(m.Digests) {
			return &provider.ChecksumError{
				Ref: ref, Origin: h.opts.Dir, Cause: provider.MismatchSource,
				Found: m.Digests.Set(), Expected: o.listed().With(o.zh),
			}
		}
	}
	h.cleared.put(ref, m, 0)
	return nil
}

// inspect hashes the zip, unless this process has done so since it last changed.
func (h *Handler) inspect(ctx context.Context, ref provider.Ref, inflate bool) (layout.Measurement, error) {
	return h.hashings.do(ctx, hashing{ref, inflate}, func(ctx context.Context) (layout.Measurement, error) {
		seen, _ := h.inspections.get(ref)
		if seen.Describes(h.pathOf(ref)) && (!inflate || seen.Digests.ZipH1 != "") {
			return seen, nil
		}
		m, err := layout.Measure(ctx, h.pathOf(ref), inflate, seen.Digests)
		if err == nil {
			h.inspections.put(ref, m, 0)
		}
		return m, err
	})
}

func (h *Handler) download(ctx context.Context, ref provider.Ref, promised offer) error {
	if file, _ := h.openCleared(ref); file != nil { // another flight has just landed
		return file.Close()
	}
	installer, err := h.installer(ref.Addr)
	if err != nil {
		return err
	}
	defer installer.Close()
	began := time.Now()
	pkg, m, err := write.Put(ctx, layout.FolderOf(h.opts.Dir, ref.Addr), installer, ref, nil)
	if err != nil || pkg.Downloaded { // Otherwise another replica has fetched it.
		h.observeDownload(providerSubject, began, m.Stamp.Size, err)
	}
	// In either case, what was remembered of the release may be out of date.
	failed := err != nil && !errors.Is(err, provider.ErrUntrusted)
	differs := err == nil && !promised.claims.Admits(m.Digests)
	if failed || differs {
		h.releases.answers.forget(layout.ReleaseOf(ref))
	}
	if err != nil {
		h.sourceFailed(ctx, "cannot fetch an archive", layout.ReleaseOf(ref), err)
		return err
	}
	h.inspections.put(ref, m, 0)
	h.cleared.put(ref, m, 0)
	h.opts.Logger.InfoContext(ctx, "stored an archive", "package", ref.String(), "origin", pkg.Origin,
		"signer", pkg.Verdict.Signer.String(), "downloaded", pkg.Downloaded)
	h.makeRoom(ctx)
	return nil
}
