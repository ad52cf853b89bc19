package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestInstallsThroughTheMountedMirror(t *testing.T) {
	origin := registrytest.Start(t, registrytest.Options{})
	release := origin.MustPublish(registrytest.Release{Addr: "widget", Version: "1.0.0"})
	upstream, err := tfdeps.New(tfdeps.Options{Env: []string{}, HTTPClient: origin.Client(), CacheDir: t.TempDir()})
	must(t, err)
	providers, err := upstream.MirrorHandler(t.Context(), mirror.HandlerOptions{})
	must(t, err)
	defer providers.Close()
	server := httptest.NewTLSServer(routes(providers))
	defer server.Close()

	for range 2 {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "widget" {}`), 0o644))
		source, err := mirror.NewNetwork(server.URL+"/providers/", mirror.NetworkOptions{HTTPClient: server.Client()})
		must(t, err)
		runner, err := tfdeps.New(tfdeps.Options{Env: []string{}, Source: source})
		must(t, err)
		result, err := runner.Init(t.Context(), dir, tfdeps.InitOptions{})
		must(t, err)
		if got := result.Providers[0].Platforms[0].H1; got != release.Current().H1 {
			t.Errorf("got %s, want %s", got, release.Current().H1)
		}
	}
	if n := origin.Requests().Count(registrytest.KindArchive); n != 1 {
		t.Errorf("got %d downloads from the origin, want 1", n)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
