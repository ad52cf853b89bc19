package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const configuration = `terraform {
  required_providers {
    anvil  = { source = "acme/anvil", version = "1.0.0" }
    gadget = { source = "acme/gadget" }
    widget = { source = "acme/widget" }
  }
}`

func TestUpgradesOneProvider(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	registry, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	publish := func(version string) {
		for _, addr := range []string{"acme/anvil", "acme/gadget", "acme/widget"} {
			registry.MustPublish(registrytest.Release{Addr: addr, Version: version})
		}
	}
	env := []string{"PATH=" + os.Getenv("PATH")}
	client, err := tfdeps.New(tfdeps.Options{Dir: dir, Env: env, HTTPClient: registry.Client(), CacheDir: t.TempDir()})
	must(t, err)
	publish("1.0.0")
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(configuration), 0o644))
	_, err = client.Lock(t.Context(), ".", tfdeps.LockOptions{})
	must(t, err)
	for _, args := range []string{"init", "add .", "-c user.name=bot -c user.email=bot@example.com commit -m lock"} {
		git := exec.CommandContext(t.Context(), "git", strings.Fields(args)...)
		git.Dir, git.Env = dir, env
		must(t, git.Run())
	}
	publish("1.1.0")

	comment, err := update(t.Context(), client, ".")
	must(t, err)
	namesTheUpgrade := strings.Contains(comment, "acme/gadget") && strings.Contains(comment, "1.1.0")
	if !namesTheUpgrade || strings.Count(comment, "\n- ") != 1 {
		t.Errorf("want gadget's upgrade alone, got:\n%s", comment)
	}
	lock, err := os.ReadFile(filepath.Join(dir, lockfile.Name))
	must(t, err)
	if n := strings.Count(string(lock), `"h1:`); n != 2+len(platforms) {
		t.Errorf("got %d h1 hashes in:\n%s", n, lock)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
