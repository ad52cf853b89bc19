//go:build unix

package stress

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func (w *world) checkPluginCache() {
	w.Helper()
	for _, r := range w.releases {
		w.checkPackage(r.Current().Ref.Slot(w.plugins), r)
	}
}

func TestTofuSharesThePluginCache(t *testing.T) {
	for _, first := range []string{"tofu", "tfdeps", "neither"} {
		t.Run(first+" first", func(t *testing.T) {
			tofu := realtools.Path(t, "tofu")
			w := newWorld(t)
			w.Dialect = provider.Tofu
			checkout := w.checkouts()
			w.plugins = e2e.Folder(w, w.Dir)
			programs := map[string]string{"tofu": tofu, "tfdeps": e2e.Tfdeps(t)}

			open := w.holdArchives()
			var crowd []*e2e.Process
			if first != "neither" {
				crowd = append(crowd, w.startProgram(checkout(), programs[first], "init"))
				crowd[0].Reaches(w.asked(registrytest.KindArchive, 1))
			}
			for range 3 {
				crowd = append(crowd, w.startProgram(checkout(), tofu, "init"), w.start(checkout(), "init"))
			}
			// Each tofu fetches the module itself, and then turns to the providers.
			crowd[len(crowd)-2].Reaches(w.asked(registrytest.KindModuleArchive, 4))
			held := w.Registry.Requests().Only(registrytest.KindArchive)
			open()
			w.finishAll(crowd)
			w.checkPluginCache()
			w.checkTidy()

			if repeated(held) {
				t.Errorf("two processes were downloading one package at once: %v", held)
			}
			archives := w.Registry.Requests().Only(registrytest.KindArchive)
			ours := slices.DeleteFunc(archives, func(r registrytest.Request) bool {
				return strings.Contains(r.Header.Get("User-Agent"), "OpenTofu")
			})
			if repeated(ours) {
				t.Errorf("tfdeps downloaded a package twice: %v", ours)
			}
			w.Registry.ResetRequests()
			w.startProgram(checkout(), tofu, "init").Succeeds()
			w.checkDownloads(0)
		})
	}
}

func repeated(log registrytest.Log) bool {
	paths := map[string]bool{}
	for _, r := range log {
		paths[r.Path] = true
	}
	return len(paths) < len(log)
}

// Terraform walks the whole plugin cache, and fails if a name vanishes meanwhile.
func TestNothingVanishesFromThePluginCache(t *testing.T) {
	for _, variant := range []string{"beside the store", "on another file system", "with no store"} {
		t.Run(variant, func(t *testing.T) {
			w := newWorld(t)
			w.plugins = e2e.Folder(w, w.Dir)
			switch variant {
			case "on another file system":
				w.plugins = w.otherFileSystem()
			case "with no store":
				w.dropHome()
			}
			seen := map[string]bool{}
			walk := func() {
				w.Must(filepath.Walk(w.plugins, func(path string, _ fs.FileInfo, err error) error {
					seen[path] = true
					return err
				}))
			}
			open := w.holdArchives()
			p := w.start(w.root(), "init")
			p.Reaches(w.asked(registrytest.KindArchive, len(names)))
			walk()
			open()
			for p.Running() {
				walk()
			}
			w.finishAll([]*e2e.Process{p})
			w.checkPluginCache()
			w.checkTidy()
			for path := range seen {
				if !fsx.Same(path, path) {
					t.Errorf("%s came and went", path)
				}
			}
		})
	}
}

func TestTerraformBesideUs(t *testing.T) {
	terraform := realtools.Path(t, "terraform")
	w := newWorld(t)
	w.plugins = e2e.Folder(w, w.Dir)
	w.Registry.MustPublish(release("other"))
	for range 2 {
		root := e2e.Folder(w, w.Dir)
		w.Write(filepath.Join(root, "main.tf"), requiring("other"))
		theirs := w.startProgram(root, terraform, "init")
		for theirs.Running() {
			w.install(w.root())
		}
		theirs.Succeeds()
	}
}
