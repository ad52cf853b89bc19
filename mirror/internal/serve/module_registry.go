package serve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// moduleVersions are those that a source lists, in normal form.
type moduleVersions []string

func (v moduleVersions) size() int { return len(v) * (16 + maxVersion) }

// A subdir is the folder that a release has within its package.
type subdir string

func (s subdir) size() int { return len(s) }

func (r moduleRelease) key() modmirror.Key { return modmirror.RegistryKey(r.Module, r.version) }

func (h *Handler) moduleFolder() modmirror.Folder { return modmirror.Folder(h.opts.Dir) }

// listModule returns the source's versions. Every request for a module begins here.
func (h *Handler) listModule(ctx context.Context, module modaddr.Module, n need) (moduleVersions, error) {
	if h.opts.Offline || !h.modules.CanFetch() || !slices.Contains(h.opts.Hosts, module.Host) {
		return nil, fmt.Errorf("%w, and this mirror does not look up modules of %s", errNoZip, module.Host)
	}
	return h.moduleLists.get(ctx, module, n, func(ctx context.Context) (moduleVersions, error) {
		began := time.Now()
		listed, err := h.modules.Versions(ctx, module)
		h.observeLookup(moduleSubject, began, err)
		if err != nil && !errors.Is(err, provider.ErrNotFound) {
			h.opts.Logger.WarnContext(ctx, "cannot list versions", "error", err.Error())
		}
		var versions moduleVersions
		for _, written := range listed {
			if v := normalVersion(written); v != "" {
				versions = append(versions, v)
			}
		}
		return versions, err
	})
}

// locateModule asks the source about a release that it lists.
func (h *Handler) locateModule(ctx context.Context, rel moduleRelease, optional bool) (subdir, error) {
	ctx, n, cancel := h.need(ctx, optional)
	defer cancel()
	versions, err := h.listModule(ctx, rel.Module, n)
	if err == nil && !slices.Contains(versions, rel.version) && !optional {
		// The client may have had a newer list from another instance.
		versions, err = h.listModule(ctx, rel.Module, need{maxAge: min(pause, n.maxAge)})
	}
	if err != nil {
		return "", err
	}
	if !slices.Contains(versions, rel.version) {
		return "", fmt.Errorf("%s: %w", rel.key(), provider.ErrNotFound)
	}
	return h.moduleLocations.get(ctx, rel, n, func(ctx context.Context) (subdir, error) {
		began := time.Now()
		dir, err := h.modules.Locate(ctx, rel.Module, rel.version)
		h.observeLookup(moduleSubject, began, err)
		h.doubtList(rel.Module, err)
		return subdir(dir), err
	})
}

// doubtList drops a list of versions after a failure, since it may now promise what cannot be had.
func (h *Handler) doubtList(module modaddr.Module, err error) {
	if outcomeOf(err) == errorOutcome {
		h.moduleLists.answers.forget(module)
	}
}

// heldModule returns the folder's entry for a release. A damaged index has none, and a download replaces it.
func (h *Handler) heldModule(ctx context.Context, rel moduleRelease) (modmirror.Entry, bool) {
	ix, _ := h.moduleFolder().Index(ctx, rel.key().Source)
	return ix.Find(rel.key().Selector, modmirror.Pin{})
}

// judgeLocation refuses a release in the folder if a policy denies the place that it is
// published at: the one that its entry records, or the one that its source gives now.
func (h *Handler) judgeLocation(ctx context.Context, rel moduleRelease, entry modmirror.Entry) error {
	if !h.modules.JudgesLocations() {
		return nil
	}
	if err := h.modules.CheckEntry(entry); err != nil {
		return err
	}
	if _, err := h.locateModule(ctx, rel, true); isRefusal(err) {
		return err
	}
	return nil
}

// serveModuleVersions lists the source's versions and the folder's. While the source is
// down it lists only the folder's, so that clients choose what they can get.
func (h *Handler) serveModuleVersions(w http.ResponseWriter, r *http.Request, rel moduleRelease) error {
	ix, heldErr := h.moduleFolder().Index(r.Context(), rel.key().Source)
	ctx, n, cancel := h.need(r.Context(), len(ix.Entries) > 0)
	defer cancel()
	listed, sourceErr := h.listModule(ctx, rel.Module, n)
	all := slices.Concat([]string(listed), ix.Versions())
	if len(all) == 0 {
		return whyNothing(sourceErr, heldErr)
	}
	slices.Sort(all)
	var versions []map[string]string
	for _, v := range slices.Compact(all) {
		versions = append(versions, map[string]string{"version": v})
	}
	type module struct {
		Versions []map[string]string `json:"versions"`
	}
	serveJSON(w, r, layout.Encode(map[string][]module{"modules": {{versions}}}))
	return nil
}

// serveModuleLocation sends the client to this server's own copy. It does not wait for a
// download, since the clients give up on this request after ten seconds.
func (h *Handler) serveModuleLocation(w http.ResponseWriter, r *http.Request, to route) error {
	rel := to.module
	entry, isHeld := h.heldModule(r.Context(), rel)
	dir := subdir(entry.Subdir)
	var err error
	if isHeld {
		err = h.judgeLocation(r.Context(), rel, entry)
	} else {
		dir, err = h.locateModule(r.Context(), rel, false)
	}
	if err != nil {
		return err
	}

	// The URL is relative, so it holds under any prefix. It leaves out the key, since
	// clients print it when a download fails.
	location := "./"
	if to.key != "" {
		location = strings.Repeat("../", strings.Count(rel.path(), "/")+2) + rel.path() + "/"
	}
	location += moduleArchiveName
	if dir != "" {
		location += "//" + string(dir)
	}
	location += h.signedQuery(moduleResource(rel))
	// terraform reads only the header, and tofu prefers the body.
	w.Header().Set("X-Terraform-Get", location)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(layout.Encode(map[string]string{"location": location}))
	return nil
}
