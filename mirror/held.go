package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/verdicts"
	"github.com/tfdeps/tfdeps/provider"
)

// heldZips lists the zips in a provider's folder that a request can name, by
// version. It leaves out whatever lies behind a link that leaves the mirror.
func (h *Handler) heldZips(addr provider.Addr) (map[provider.Version][]provider.Ref, error) {
	root, err := os.OpenRoot(h.opts.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	inRoot := folderOf("", addr)
	if _, err := root.Stat(inRoot.path); err != nil {
		return nil, nil
	}
	entries, err := folderOf(h.opts.Dir, addr).entries()
	zips := map[provider.Version][]provider.Ref{}
	for _, e := range entries {
		if e.name != e.ref.Filename() {
			continue
		}
		if _, err := root.Stat(filepath.Join(inRoot.path, e.name)); err == nil {
			zips[e.ref.Version] = append(zips[e.ref.Version], e.ref)
		}
	}
	return zips, err
}

// held returns what the folder offers of a release. An error says why it offers
// less than it holds.
func (h *Handler) held(ctx context.Context, rel Release) (offers, error) {
	zips, err := h.heldZips(rel.Addr)
	if err != nil {
		return nil, err
	}
	return h.judgeHeld(ctx, rel, zips[rel.Version])
}

func (h *Handler) judgeHeld(ctx context.Context, rel Release, zips []provider.Ref) (offers, error) {
	if len(zips) == 0 {
		return nil, nil
	}
	f := folderOf(h.opts.Dir, rel.Addr)
	r, err := f.record(rel.Version)
	if err != nil {
		return nil, err
	}
	doc, _ := readJSON[document](f.join(documentName(rel.Version))) // a damaged one vouches for nothing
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
	return verdicts.Require(h.opts.Verifier.Verify(ctx, ref, e))
}

// judgeZip finds what a zip in the folder must be: the one that was signed, else
// the one that was checked and put there, else the one that its index lists.
func (h *Handler) judgeZip(ctx context.Context, ref provider.Ref, r record, doc document) (offer, error) {
	evidence := r.evidence(ref)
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
	o := newOffer(evidence, verdict)
	o.zh = cmp.Or(o.zh, written.ZH)
	if o.zh == written.ZH {
		o.shown = o.shown.With(written.Hashes.Only(hashes.H1, hashes.ZH)...)
	}
	if !o.vouches() {
		return offer{}, fmt.Errorf("%s: %w: the folder has its zip, but no evidence and no index to check it by; "+
			"write the mirror again", ref, provider.ErrUntrusted)
	}
	return o, nil
}
