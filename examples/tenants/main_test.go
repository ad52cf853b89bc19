package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const configuration = `terraform {
  required_providers {
    vault = { source = "tf.example.com/acme/vault" }
  }
}`

func TestPrivatePackagesStayPrivate(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{Token: "secret"})
	registry.MustPublish(registrytest.Release{Addr: "tf.example.com/acme/vault", Version: "1.0.0"})
	t.Setenv("TF_TOKEN_tf_example_com", "secret") // the service's own, which no tenant may use
	s := service{store: t.TempDir(), http: registry.Client()}

	first := job{Tenant: "acme", Dir: root(t, nil), Tokens: map[provider.Host]string{"tf.example.com": "secret"}}
	if err := s.install(t.Context(), first); err != nil {
		t.Fatal(err)
	}
	lock, err := os.ReadFile(filepath.Join(first.Dir, lockfile.Name))
	if err != nil {
		t.Fatal(err)
	}

	// The package is now in the store, and both have a copy of the lock.
	registry.ResetRequests()
	owner := job{Tenant: "acme", Dir: root(t, lock), Tokens: first.Tokens}
	stranger := job{Tenant: "other", Dir: root(t, lock)}
	errs := s.installAll(t.Context(), []job{owner, stranger})
	if errs[0] != nil || !errors.Is(errs[1], provider.ErrUnauthorized) {
		t.Errorf("the owner got %v, and the stranger %v", errs[0], errs[1])
	}
	if n := registry.Requests().Count(registrytest.KindArchive); n != 0 {
		t.Errorf("%d downloads, though the owner's package was stored", n)
	}
	for dir, want := range map[string]int{owner.Dir: 1, stranger.Dir: 0} {
		if files, _ := filepath.Glob(filepath.Join(dir, ".terraform/providers/*/*/*/*/*/*")); len(files) != want {
			t.Errorf("got %q, want %d files", files, want)
		}
	}
}

func root(t *testing.T, lock []byte) string {
	t.Helper()
	dir := t.TempDir()
	err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(configuration), 0o644)
	if err == nil && lock != nil {
		err = os.WriteFile(filepath.Join(dir, lockfile.Name), lock, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
