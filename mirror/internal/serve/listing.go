package serve

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// need says what a request asks of the source, and limits its wait if the folder
// could answer.
func (h *Handler) need(ctx context.Context, optional bool) (context.Context, need, context.CancelFunc) {
	n := need{maxAge: h.opts.TTL, optional: optional}
	if !optional {
		return ctx, n, func() {}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.Patience, errSlow)
	return ctx, n, cancel
}

// consult returns the sources' offers, unless they must not be shown.
func (h *Handler) consult(ctx context.Context, rel layout.Release, optional bool) (offers, error) {
	limited, n, cancel := h.need(ctx, optional)
	defer cancel()
	offered, err := h.offered(limited, rel, n)
	if err := h.guardPrivate(ctx, rel.Addr, offered.private()); err != nil {
		return nil, err
	}
	return offered, err
}

// serveIndex lists the sources' versions and the folder's. While a source is
// down it lists only the folder's, so that clients choose what they can get.
func (h *Handler) serveIndex(w http.ResponseWriter, r *http.Request, addr provider.Addr) error {
	zips, heldErr := h.heldZips(addr, layout.Folder.Entries)
	ctx, n, cancel := h.need(r.Context(), len(zips) > 0)
	defer cancel()
	c, sourceErr := h.catalogue(ctx, addr, n)
	if err := h.guardPrivate(r.Context(), addr, c.private); err != nil {
		return err
	}
	ix := layout.Index{Versions: map[string]struct{}{}}
	for v := range c.versions {
		if err := h.opts.CheckVersion(addr, v); err != nil {
			heldErr = err
		} else {
			ix.Versions[v.String()] = struct{}{}
		}
	}
	for v, refs := range zips {
		if c.versions[v] != nil {
			continue
		}
		if held, err := h.judgeHeld(r.Context(), layout.Release{Addr: addr, Version: v}, refs); len(held) > 0 {
			ix.Versions[v.String()] = struct{}{}
		} else {
			heldErr = err
		}
	}
	if len(ix.Versions) == 0 {
		return whyNothing(sourceErr, heldErr)
	}
	serveJSON(w, r, layout.Encode(ix))
	return nil
}

// available returns the sources' offers, and the folder's for other platforms.
func (h *Handler) available(ctx context.Context, rel layout.Release) (offers, error) {
	held, heldErr := h.held(ctx, rel)
	offered, sourceErr := h.consult(ctx, rel, len(held) > 0)
	if errors.Is(sourceErr, errPrivate) {
		return nil, sourceErr
	}
	all := offers{}
	maps.Copy(all, held)
	for p, o := range offered {
		// The h1 of the folder's zip is shown too, unless the source names another zip.
		own, isHeld := held[p]
		sameZip := o.zh != "" && o.zh == own.zh
		if isHeld && (sameZip || !o.vouches()) {
			o.shown = o.shown.With(own.shown.Only(hashes.H1)...)
		}
		all[p] = o
	}
	if len(all) == 0 {
		return nil, whyNothing(sourceErr, heldErr)
	}
	return all, nil
}

func (h *Handler) serveDocument(w http.ResponseWriter, r *http.Request, rel layout.Release) error {
	all, err := h.available(r.Context(), rel)
	if err != nil {
		return err
	}
	doc := layout.Document{Archives: map[string]layout.Listing{}}
	for p, o := range all {
		ref := provider.Ref{Addr: rel.Addr, Version: rel.Version, Platform: p}
		doc.Archives[p.String()] = layout.Listing{Hashes: o.shown, URL: h.archiveURL(ref)}
	}
	serveJSON(w, r, layout.Encode(doc))
	return nil
}

func (h *Handler) serveEvidence(w http.ResponseWriter, r *http.Request, rel layout.Release) error {
	all, err := h.available(r.Context(), rel)
	if err != nil {
		return err
	}
	var rec layout.Record
	for p, o := range all {
		rec.Set(p, layout.Receipt{ZH: o.zh, Hashes: o.shown}, o.evidence)
	}
	serveJSON(w, r, layout.Encode(rec))
	return nil
}

func serveJSON(w http.ResponseWriter, r *http.Request, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
