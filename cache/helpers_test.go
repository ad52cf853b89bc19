package cache

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

const program = "terraform-provider-widget"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func keyOf(t *testing.T, scope, version string) provider.CacheKey {
	t.Helper()
	addr, err := provider.ParseAddr("example.com/acme/widget", provider.Terraform)
	must(t, err)
	v, err := provider.ParseVersion(version)
	must(t, err)
	ref := provider.Ref{Addr: addr, Version: v, Platform: provider.Platform{OS: "linux", Arch: "amd64"}}
	return provider.CacheKey{Scope: scope, Ref: ref}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

func hashOf(t *testing.T, dir string) hashes.Hash {
	t.Helper()
	h1, err := hashes.Dir(t.Context(), dir)
	must(t, err)
	return h1
}

// put keeps a package of one file, as the installer would.
func put(t *testing.T, c provider.Cache, key provider.CacheKey, content string) provider.CacheEntry {
	t.Helper()
	stage, release, err := c.Reserve(t.Context(), key)
	must(t, err)
	defer release()
	e := provider.CacheEntry{Key: key, Origin: "registry", Dir: filepath.Join(stage, "package")}
	writeFile(t, filepath.Join(e.Dir, program), content)
	e.Digests = provider.Digests{H1: hashOf(t, e.Dir), ZH: hashes.Hash("zh:" + digestName(content))}
	e.Dir, err = c.Put(t.Context(), e)
	must(t, err)
	return e
}

// get returns nil on a miss.
func get(t *testing.T, c provider.Cache, q provider.CacheQuery) *provider.CacheEntry {
	t.Helper()
	e, err := c.Get(t.Context(), q)
	if !errors.Is(err, provider.ErrNotFound) {
		must(t, err)
	}
	return e
}

func hasFiles(t *testing.T, c provider.Cache, key provider.CacheKey) bool {
	t.Helper()
	return get(t, c, provider.CacheQuery{Key: key, Files: true}) != nil
}

// rot changes a file's content and keeps its size, modification time and inode.
func rot(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	must(t, os.WriteFile(path, make([]byte, info.Size()), 0))
	must(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func list(dir string) []os.DirEntry {
	entries, _ := os.ReadDir(dir)
	return entries
}
