package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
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
		verifier := recall{next: verify.New(verify.Options{}), archives: recalled}
		client, err := tfdeps.New(tfdeps.Options{
			Env:        []string{},
			HTTPClient: registry.Client(),
			CacheDir:   store,
			Verifier:   verifier,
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
