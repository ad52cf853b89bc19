package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestSecondRootNeedsNoDownload(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{})
	p := registry.MustPublish(registrytest.Release{Addr: "widget", Version: "1.0.0"}).Current()
	roots := []string{t.TempDir(), t.TempDir()}
	for _, dir := range roots {
		if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "widget" {}`), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := run(t.Context(), tfdeps.Options{Env: []string{}, HTTPClient: registry.Client()}, roots); err != nil {
		t.Fatal(err)
	}
	if n := registry.Requests().Count(registrytest.KindArchive); n != 1 {
		t.Errorf("got %d downloads, want 1", n)
	}
	for _, dir := range roots {
		if got, err := hashes.Dir(t.Context(), p.Ref.Slot(filepath.Join(dir, ".terraform", "providers"))); got != p.H1 {
			t.Errorf("got %q, %v; want %s", got, err, p.H1)
		}
	}
}
