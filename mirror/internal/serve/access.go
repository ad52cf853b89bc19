package serve

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

var (
	errToken = errors.New("this mirror needs its token, or for modules the key in its host block, " +
		"or for an archive a URL that it gave and that has not expired")
	errPrivate = errors.New("this may have been fetched with credentials, and this mirror has no token to protect it")
)

// mac is keyed by the token alone, so instances that share it accept each other's URLs.
func mac(token, message string) string {
	m := hmac.New(sha256.New, []byte(token))
	m.Write([]byte(message))
	return hex.EncodeToString(m.Sum(nil))
}

// providerResource names a provider's archive in a signature.
func providerResource(ref provider.Ref) string { return ref.Addr.String() + "\n" + ref.Filename() }

func (h *Handler) signature(resource, expires string) string {
	return mac(h.opts.Token, fmt.Sprintf("tfdeps archive 1\n%s\n%s", resource, expires))
}

// signedQuery returns what ends the URL of an archive. Without a token that is nothing.
func (h *Handler) signedQuery(resource string) string {
	if h.opts.Token == "" {
		return ""
	}
	expires := strconv.FormatInt(time.Now().Add(h.opts.URLLifetime+time.Second).Unix(), 10)
	return "?expires=" + expires + "&signature=" + h.signature(resource, expires)
}

// archiveURL is relative to the version document, so it holds under any prefix.
func (h *Handler) archiveURL(ref provider.Ref) string {
	return ref.Filename() + h.signedQuery(providerResource(ref))
}

// authorised accepts the token for anything, a key for its registry's modules, and a
// signed URL for its own archive. This is the only use of a request's Authorization
// header, which for a module holds the token of the origin.
func (h *Handler) authorised(r *http.Request, to route) bool {
	if h.opts.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(token))
	wanted := sha256.Sum256([]byte(h.opts.Token))
	switch {
	case strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:]):
		return true
	case to.key != "":
		return hmac.Equal([]byte(to.key), []byte(moduleKey(to.module.Host, h.opts.Token)))
	case to.kind == archiveRoute:
		return h.isSigned(r, providerResource(to.ref))
	case to.kind == moduleArchiveRoute:
		return h.isSigned(r, moduleResource(to.module))
	}
	return false
}

func (h *Handler) isSigned(r *http.Request, resource string) bool {
	query := r.URL.Query()
	expires, err := strconv.ParseInt(query.Get("expires"), 10, 64)
	if err != nil || time.Now().Unix() >= expires {
		return false
	}
	return hmac.Equal([]byte(query.Get("signature")), []byte(h.signature(resource, query.Get("expires"))))
}

// isOpen reports whether anyone at all may ask.
func (h *Handler) isOpen() bool { return h.opts.Token == "" && !h.opts.Loopback }

// guardPrivate refuses a private provider where anyone could fetch it. If the
// source has just shown it to be private, the folder is made to remember that.
func (h *Handler) guardPrivate(ctx context.Context, addr provider.Addr, private bool) error {
	open := h.isOpen()
	if !private && !open {
		return nil
	}
	f := layout.FolderOf(h.opts.Dir, addr)
	marked := f.IsPrivate()
	if private && !marked && f.Has("") {
		if err := f.MarkPrivate(context.WithoutCancel(ctx)); err != nil {
			h.opts.Logger.WarnContext(ctx, "cannot mark a provider as private",
				"provider", addr.String(), "error", err.Error())
		}
	}
	if open && (private || marked) {
		return errPrivate
	}
	return nil
}
