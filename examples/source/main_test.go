package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestConformance(t *testing.T) {
	registrytest.TestSource(t, func(_ *testing.T, fixture *registrytest.Fixture) provider.Source {
		files := fstest.MapFS{}
		for _, p := range fixture.Packages {
			files[key(p.Ref)] = &fstest.MapFile{Data: p.Zip}
		}
		return bucket{name: "test", files: files}
	})
}

func TestInstalls(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{})
	p := registry.MustPublish(registrytest.Release{Addr: "widget", Version: "1.0.0"}).Current()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "widget" {}`), 0o644); err != nil {
		t.Fatal(err)
	}
	source := bucket{"test", fstest.MapFS{key(p.Ref): {Data: p.Zip}}}
	client, err := tfdeps.New(tfdeps.Options{Env: []string{}, Source: source})
	if err != nil {
		t.Fatal(err)
	}
	result, err := client.Init(t.Context(), dir, tfdeps.InitOptions{})
	if err != nil || result.Providers[0].Platforms[0].H1 != p.H1 {
		t.Errorf("got %+v, %v; want %s", result, err, p.H1)
	}
}
