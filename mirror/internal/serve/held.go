package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// heldZips returns, by version, those of the zips that list finds which a request
// can name. It leaves out whatever lies behind a link that leaves the mirror.
func (h *Handler) heldZips(
	addr provider.Addr, list func(layout.Folder) ([]layout.Entry, error),
) (map[provider.Version][]provider.Ref, error) {
	root, err := os.OpenRoot(h.opts.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	inRoot := layout.FolderOf("", addr)
	if _, err := root.Stat(inRoot.Path); err != nil {
		return nil, nil
	}
	entries, err := list(layout.FolderOf(h.opts.Dir, addr))
	zips := map[provider.Version][]provider.Ref{}
	for _, e := range entries {
		if e.Name != e.Ref.Filename() {
			continue
		}
		if _, err := root.Stat(filepath.Join(inRoot.Path, e.Name)); err == nil {
			zips[e.Ref.Version] = append(zips[e.Ref.Version], e.Ref)
		}
	}
	return zips, err
}

// held returns what the folder offers of a release. An error says why it offers
// less than it holds.
func (h *Handler) held(ctx context.Context, rel layout.Release) (offers, error) {
	zips, err := h.heldZips(rel.Addr, func(f layout.Folder) ([]layout.Entry, error) {
		return h.finder.Entries(ctx, f, rel.Version)
	})
	if err != nil {
		return nil, err
	}
	return h.judgeHeld(ctx, rel, zips[rel.Version])
}

func (h *Handler) judgeHeld(ctx context.Context, rel layout.Release, zips []provider.Ref) (offers, error) {
	if len(zips) == 0 {
		return nil, nil
	}
	f := layout.FolderOf(h.opts.Dir, rel.Addr)
	r, err := f.Record(rel.Version)
	if err != nil {
		return nil, err
	}
	doc, _ := f.Document(rel.Version) // A damaged one vouches for nothing.
	held := offers{}
	var refusal error
	for _, ref := range zips {
		if o, err := h.judgeZip(ctx, ref, r, doc); err != nil {
			refusal = err
		} else {
			held[ref.Platform] = o
		}
	}
	return held, refusal
}

func (h *Handler) verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	return trust.RequireVerdict(h.opts.Verifier.Verify(ctx, ref, e))
}

// judgeZip finds what a zip in the folder must be: the one that was signed, else
// the one that was checked and put there, else the one that its index lists.
func (h *Handler) judgeZip(
	ctx context.Context, ref provider.Ref, r layout.Record, doc layout.Document,
) (offer, error) {
	evidence := r.Evidence(ref)
	written := r.Archives[ref.Platform]
	if written.ZH == "" && len(evidence.Sums) == 0 {
		evidence.Listed = doc.Archives[ref.Platform.String()].Hashes
	}
	verdict, err := h.verify(ctx, ref, evidence)
	if err != nil {
		// A policy may want a key that came from the registry, not from a folder.
		// The cache knows if it did.
		if e := h.fact(ctx, ref, written.ZH); e != nil && e.Evidence.Authoritative {
			evidence = e.Evidence
			verdict, err = h.verify(ctx, ref, evidence)
		}
	}
	if err != nil {
		return offer{}, err
	}
	o := newOffer(evidence, verdict).withReceipt(written)
	if !o.vouches() {
		return offer{}, fmt.Errorf("%s: %w: the folder has its zip, but no evidence and no index to check it by; "+
			"write the mirror again", ref, provider.ErrUntrusted)
	}
	return o, nil
}
