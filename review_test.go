package tfdeps_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// The commands' own tests, with the real tools, are in internal/e2e/review.

func ExampleClient_Audit() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()
	release := reg.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
	dir, _ := os.MkdirTemp("", "example")
	defer func() { _ = os.RemoveAll(dir) }()
	_ = lockOf(release, "zh:planted").Write(filepath.Join(dir, lockfile.Name))

	client, _ := tfdeps.New(tfdeps.Options{Env: []string{}, HTTPClient: reg.Client()})
	result, err := client.Audit(context.Background(), dir, tfdeps.AuditOptions{})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, f := range result.Findings {
		fmt.Println(f.Code, f.Addr, f.Hashes)
	}
	fmt.Println(len(result.Unchecked), "unchecked")
	// Output:
	// unsigned_hash registry.terraform.io/acme/widget [zh:planted]
	// 0 unchecked
}

func TestReviewingAsAnEmbedder(t *testing.T) {
	reg, dir, ctx := registrytest.Start(t, registrytest.Options{}), t.TempDir(), t.Context()
	release := reg.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
	err := errors.Join(
		lockOf(release).Write(filepath.Join(dir, "old")),
		lockOf(release, "zh:planted").Write(filepath.Join(dir, lockfile.Name)),
	)
	if err != nil {
		t.Fatal(err)
	}
	source := registry.New(registry.Options{HTTPClient: reg.Client()})
	client, err := tfdeps.New(tfdeps.Options{Env: []string{}, Dir: dir, Source: source})
	if err != nil {
		t.Fatal(err)
	}

	diff, err := client.Diff(ctx, "old", ".", tfdeps.DiffOptions{Verify: true})
	if err != nil || diff.Roots[0].Changes[0].Verified || diff.Roots[0].Audit.Findings[0].Code != audit.UnsignedHash {
		t.Errorf("Diff: %+v, %v", diff, err)
	}
	if _, err := client.DiffGit(ctx, "HEAD", ".", tfdeps.DiffOptions{}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("DiffGit with no PATH: %v", err)
	}
	if _, err := client.Why(ctx, ".", tfdeps.WhyOptions{Provider: "acme/other"}); !errors.Is(err, install.ErrNotRequired) {
		t.Errorf("Why: %v", err)
	}
	if _, err := client.Migrate(ctx, ".", tfdeps.MigrateOptions{To: "pulumi"}); err == nil {
		t.Error("Migrate accepted an unknown tool")
	}
	moved, err := client.Migrate(ctx, ".", tfdeps.MigrateOptions{})
	if err != nil || moved.To != provider.Tofu || moved.Complete || moved.Written {
		t.Errorf("Migrate: %+v, %v", moved, err)
	}
	fixed, err := client.Audit(ctx, ".", tfdeps.AuditOptions{Fix: true})
	if err != nil || len(fixed.Fixed) != 1 || len(fixed.Findings) != 0 {
		t.Errorf("Audit: %+v, %v", fixed, err)
	}
	if diff, err := client.Diff(ctx, "old", ".", tfdeps.DiffOptions{}); err != nil || len(diff.Roots) != 0 {
		t.Errorf("after the fix: %+v, %v", diff, err)
	}
}

func lockOf(release *registrytest.Published, more ...hashes.Hash) *lockfile.File {
	entry := lockfile.Entry{Version: release.Version, Hashes: release.ZH.With(more...)}
	return &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{release.Addr: entry}}
}

func TestOutcomesAsJSON(t *testing.T) {
	data, err := json.Marshal([]tfdeps.Outcome[int]{{Dir: "a", Result: new(1)}, {Dir: "b", Err: errors.New("no")}})
	if want := `[{"dir":"a","result":1},{"dir":"b","error":"no"}]`; err != nil || string(data) != want {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestAJobOnNoRootsIsNoPass(t *testing.T) {
	client, err := tfdeps.New(tfdeps.Options{Env: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.AuditAll(t.Context(), nil, tfdeps.AuditOptions{}); err == nil {
		t.Error("an audit of nothing passed")
	}
}
