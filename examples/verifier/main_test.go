package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestRefusesWhatIsAlreadyInstalled(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{})
	dir := t.TempDir()
	store := t.TempDir()
	release := registry.MustPublish(registrytest.Release{Addr: "widget", Version: "1.0.0"})
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "widget" {}`), 0o644); err != nil {
		t.Fatal(err)
	}
	install := func(recalled ...string) error {
		client, err := tfdeps.New(tfdeps.Options{
			Env:          []string{},
			HTTPClient:   registry.Client(),
			CacheDir:     store,
			WrapVerifier: refuse(recalled),
		})
		if err == nil {
			_, err = client.Init(t.Context(), dir, tfdeps.InitOptions{})
		}
		return err
	}
	if err := install("zh:another"); err != nil {
		t.Fatal(err)
	}
	if err := install(string(release.Current().ZH)); !errors.Is(err, provider.ErrUntrusted) {
		t.Errorf("after the recall: %v", err)
	}
}

func TestFollowsTheRootsDialectAndTheEnvironment(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{})
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		registry.MustPublish(registrytest.Release{Addr: host + "/hashicorp/widget", Version: "1.0.0", Unsigned: true})
	}
	install := func(file string, env ...string) error {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, file), []byte(`provider "widget" {}`), 0o644); err != nil {
			t.Fatal(err)
		}
		client, err := tfdeps.New(tfdeps.Options{
			Env:          append([]string{}, env...),
			HTTPClient:   registry.Client(),
			WrapVerifier: refuse([]string{"zh:another"}),
		})
		if err == nil {
			_, err = client.Init(t.Context(), dir, tfdeps.InitOptions{})
		}
		return err
	}
	if err := install("main.tofu"); err != nil {
		t.Errorf("tofu accepts an unsigned provider from its registry, but got %v", err)
	}
	if err := install("main.tofu", "OPENTOFU_ENFORCE_GPG_VALIDATION=true"); !errors.Is(err, provider.ErrUntrusted) {
		t.Errorf("with signatures enforced: %v", err)
	}
	if err := install("main.tf"); !errors.Is(err, provider.ErrUntrusted) {
		t.Errorf("as terraform: %v", err)
	}
}
