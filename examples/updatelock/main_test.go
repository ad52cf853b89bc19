package main

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestUpdate(t *testing.T) {
	registry := registrytest.Start(t, registrytest.Options{})
	release := registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "2.0.0"})
	opts := tfdeps.Options{
		HTTPClient: registry.Client(), // It reaches the test's registry under every host name.
		Env:        []string{},        // None of your own variables, mirrors or credentials apply.
		Dir:        t.TempDir(),       // Nor does a .tfdeps.hcl in your repository.
		CacheDir:   t.TempDir(),
	}

	lock, err := update(t.Context(), opts, []byte("# ours\n"), "acme/widget", "~> 2.0")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"# ours", string(release.Packages["darwin_arm64"].H1)} {
		if !strings.Contains(string(lock), want) {
			t.Errorf("the lock lacks %s:\n%s", want, lock)
		}
	}

	registry.Inject(registrytest.Fault{Kind: registrytest.KindVersions, Status: 403})
	_, err = update(t.Context(), opts, lock, "acme/widget", "~> 2.0")
	if code := tfdeps.ErrorCode(err); code != "unauthorized" {
		t.Errorf("got the code %q for %v", code, err)
	}
}
