package layout

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

func TestFinderTakesAnySpellingAndSeesChanges(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	dir := filepath.Join(root, "Example.com", "ACME", "Widget")
	addr := provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"}
	version := provider.Version{Major: 1, Prerelease: "rc1"}
	finder := NewFinder()
	for _, step := range []struct {
		file string
		want int
	}{
		{"terraform-provider-widget_2.0.0_linux_amd64.zip", 0},
		{"Terraform-Provider-Widget_1.0-RC1_linux_amd64.ZIP", 1},
		{"1.0.0-rc1/linux_arm64/file", 2},
		{"1.0.0-rc1/darwin_arm64/file", 3}, // This leaves the stamp of the provider's folder as it is.
	} {
		path := filepath.Join(dir, step.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o666); err != nil {
			t.Fatal(err)
		}
		for range 2 { // Only the second listing is of a folder that is old enough to be remembered.
			folders, err := finder.Folders(t.Context(), root, addr)
			if err != nil || len(folders) != 1 || folders[0] != (Folder{dir, addr}) {
				t.Fatalf("the folders are %v: %v", folders, err)
			}
			entries, err := finder.Entries(t.Context(), folders[0], version)
			if err != nil || len(entries) != step.want {
				t.Fatalf("after %s, the packages are %v: %v", step.file, entries, err)
			}
			time.Sleep(clockTick)
		}
	}
}
