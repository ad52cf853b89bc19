package serve

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/pull"
	"github.com/tfdeps/tfdeps/provider"
)

const privateModuleNote = "This module was fetched with credentials. While this file exists, tfdeps\n" +
	"serves it only to clients that have a token or are on the same machine.\n"

// ModulesPath returns the base path of a registry's modules. The real clients send the
// registry's token there and never the mirror's. So with a token the path holds a key, which
// opens that registry's modules and does not give the token away.
func ModulesPath(host provider.Host, token string) string {
	if token == "" {
		return modulesPrefix + host.ASCII() + "/"
	}
	return modulesPrefix + moduleKey(host, token) + "/" + host.ASCII() + "/"
}

func moduleKey(host provider.Host, token string) string {
	return keyPrefix + mac(token, "tfdeps modules 1\n"+string(host))
}

var keySyntax = lazyregexp.New(`(?i)` + keyPrefix + `[0-9a-f]{16,}`)

// withoutKey returns a path for the log. One that is no route may hold a key too.
func withoutKey(path string) string { return keySyntax.ReplaceAllString(path, keyPrefix+"hidden") }

// moduleResource names a release's archive in a signature.
func moduleResource(rel moduleRelease) string { return "module\n" + rel.path() }

// admitModule refuses a source that a policy refuses, or that may be private where anyone could fetch it.
func (h *Handler) admitModule(ctx context.Context, source string) error {
	if h.isOpen() && h.mayBePrivate(ctx, source) {
		return errPrivate
	}
	return h.modules.Check(source)
}

// mayBePrivate trusts only the public registries, whose packages are fetched with no login.
// Git does not tell whether it needed one for any other.
func (h *Handler) mayBePrivate(ctx context.Context, source string) bool {
	host, _, _ := strings.Cut(source, "/")
	if !pull.IsPublic(provider.Host(host)) || h.modules.UsesToken(ctx, provider.Host(host)) {
		return true
	}
	_, err := os.Lstat(filepath.Join(h.folderOfSource(source), layout.PrivateName))
	return !errors.Is(err, fs.ErrNotExist)
}
