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
	errToken = errors.New("this mirror needs its token, " +
		"or for an archive a URL from a version document that has not expired")
	errPrivate = errors.New("this provider was fetched with credentials, and this mirror has no token to protect it")
)

// mac is keyed by the token alone, so instances that share it accept each other's URLs.
func (h *Handler) mac(message string) string {
	m := hmac.New(sha256.New, []byte(h.opts.Token))
	m.Write([]byte(message))
	return hex.EncodeToString(m.Sum(nil))
}

func (h *Handler) signature(ref provider.Ref, expires string) string {
	return h.mac(fmt.Sprintf("tfdeps archive 1\n%s\n%s\n%s", ref.Addr, ref.Filename(), expires))
}

// archiveURL is relative to the version document, so it holds under any prefix.
func (h *Handler) archiveURL(ref provider.Ref) string {
	if h.opts.Token == "" {
		return ref.Filename()
	}
	expires := strconv.FormatInt(time.Now().Add(h.opts.URLLifetime+time.Second).Unix(), 10)
	return ref.Filename() + "?expires=" + expires + "&signature=" + h.signature(ref, expires)
}

// authorised accepts the token for anything, and a signed URL for its own archive.
func (h *Handler) authorised(r *http.Request, to route) bool {
	if h.opts.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(token))
	wanted := sha256.Sum256([]byte(h.opts.Token))
	if strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:]) {
		return true
	}
	query := r.URL.Query()
	expires, err := strconv.ParseInt(query.Get("expires"), 10, 64)
	if to.kind != archiveRoute || err != nil || time.Now().Unix() >= expires {
		return false
	}
	signature := h.signature(to.ref, query.Get("expires"))
	return hmac.Equal([]byte(query.Get("signature")), []byte(signature))
}

// guardPrivate refuses a private provider where anyone could fetch it. If the
// source has just shown it to be private, the folder is made to remember that.
func (h *Handler) guardPrivate(ctx context.Context, addr provider.Addr, private bool) error {
	open := h.opts.Token == "" && !h.opts.Loopback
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
