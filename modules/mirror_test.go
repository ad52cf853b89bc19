package modules_test

import (
	"archive/zip"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/requirements"
)

// resolveOnce resolves one call in a job of its own, and returns the module's main.tf.
func resolveOnce(t *testing.T, opts modules.Options, mirrorTo, source string) (string, *modules.Result) {
	t.Helper()
	in := modules.New(opts)
	defer in.Close()
	root, err := in.Open(t.TempDir(), modules.RootOptions{NoWrite: true, Record: true, MirrorTo: mirrorTo})
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := root.Resolve(t.Context(), requirements.Call{Key: "a", Source: source})
	if err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(resolved.Dir, "main.tf"))
	if err != nil {
		t.Fatal(err)
	}
	result, err := root.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return string(content), result
}

func TestAMirrorStandsInForAFetcher(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	fetcher := modules.FetcherFunc(func(_ context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
		err := os.WriteFile(filepath.Join(req.Dir, "main.tf"), []byte("# a"), 0o644)
		return modules.FetchResult{Commit: digest}, err
	})
	dir := t.TempDir()
	withFetcher := modules.Options{Fetchers: map[string]modules.Fetcher{"oci": fetcher}}
	_, origin := resolveOnce(t, withFetcher, dir, "oci://registry.invalid/net?tag=v1")
	for _, query := range []string{"tag=v1", "digest=" + digest} {
		content, result := resolveOnce(t, modules.Options{Mirror: dir}, "", "oci://registry.invalid/net?"+query)
		got := result.Lock.Calls["a"]
		if content != "# a" || got.Hash != origin.Lock.Calls["a"].Hash || got.Commit != digest {
			t.Errorf("%s gave %q with the entry %+v", query, content, got)
		}
	}
}

func TestAMirroredArchiveIsDownloadedOnlyIfItHasChanged(t *testing.T) {
	var current atomic.Value
	var downloads atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, _ := current.Load().(string)
		etag := `"` + content + `"`
		w.Header().Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		downloads.Add(1)
		z := zip.NewWriter(w)
		file, _ := z.Create("main.tf")
		fmt.Fprint(file, content)
		_ = z.Close()
	}))
	defer server.Close()
	dir, source := t.TempDir(), server.URL+"/net.zip"
	for _, step := range []struct {
		content string
		changed bool
	}{{"#1", true}, {"#1", false}, {"#2", true}, {"#1", true}} {
		current.Store(step.content)
		_, result := resolveOnce(t, modules.Options{}, dir, source)
		got, _ := resolveOnce(t, modules.Options{Mirror: dir}, "", source)
		if downloaded := downloads.Swap(0) > 0; got != step.content || downloaded != step.changed {
			t.Errorf("%+v: the mirror gives %q, and downloaded is %t", step, got, downloaded)
		}
		if result.Mirrored[0].Added != step.changed {
			t.Errorf("%+v: got %+v", step, result.Mirrored)
		}
	}
}

// Some registries sign the path of an archive's URL, and not its query.
func TestASignedPathDoesNotReachTheMirror(t *testing.T) {
	signature := strings.Repeat("signed", 20)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		z := zip.NewWriter(w)
		_, _ = z.Create("main.tf")
		_ = z.Close()
	}))
	defer server.Close()
	in := modules.New(modules.Options{Registry: oneLocation(server.URL + "/object/" + signature + "?archive=zip")})
	defer in.Close()
	addr := registry.ModuleAddr{Host: "registry.invalid", Namespace: "acme", Name: "net", System: "any"}
	mirrored, err := in.MirrorRelease(t.Context(), t.TempDir(), addr, "1.0.0")
	if err != nil {
		t.Fatal(err)
	}
	index, err := os.ReadFile(filepath.Join(filepath.Dir(mirrored.Path), "index.json"))
	if err != nil || !strings.Contains(string(index), "/object/") || strings.Contains(string(index), "signed") {
		t.Errorf("the index is %s, %v", index, err)
	}
}

// A oneLocation is a registry that has every release at one address.
type oneLocation string

func (oneLocation) ModuleVersions(context.Context, registry.ModuleAddr) ([]string, error) {
	return []string{"1.0.0"}, nil
}

func (l oneLocation) ModuleLocation(context.Context, registry.ModuleAddr, string) (registry.ModuleLocation, error) {
	return registry.ModuleLocation{Source: string(l)}, nil
}
