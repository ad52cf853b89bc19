package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const configuration = `terraform {
  required_providers {
    anvil = { source = "acme/anvil", version = "1.0.0" }
  }
}`

func TestTakesTheNewestMinorRelease(t *testing.T) {
	registry, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		registry.MustPublish(registrytest.Release{Addr: "acme/anvil", Version: version})
	}
	opts := tfdeps.Options{Dir: dir, Env: []string{}, HTTPClient: registry.Client(), CacheDir: t.TempDir()}
	client, err := tfdeps.New(opts)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(configuration), 0o644))
	_, err = client.Lock(t.Context(), ".", tfdeps.LockOptions{})
	must(t, err)

	description, err := update(t.Context(), client)
	must(t, err)
	if !strings.Contains(description, "`acme/anvil` `1.0.0` → `1.1.0` (minor)") {
		t.Errorf("want anvil's upgrade, got:\n%s", description)
	}
	description, err = update(t.Context(), client)
	must(t, err)
	if description != "" {
		t.Errorf("a second run said:\n%s", description)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
