//go:build unix

package stress

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

// restart makes every stamp one of an earlier boot.
func (w *world) restart() {
	boot := regexp.MustCompile(`"boot":"[^"]+"`)
	for _, path := range w.glob(filepath.Join(w.store, "v1", "stamps", "*")) {
		w.Write(path, boot.ReplaceAllString(w.Read(path), `"boot":"earlier"`))
	}
}

// loseData turns a file into zeros from an offset on, as a power cut does with
// data that was never flushed. Its size, time and identity stay.
func (w *world) loseData(path string, from int64) {
	w.Helper()
	info, err := os.Stat(path)
	w.Must(err)
	w.Must(os.Truncate(path, from))
	w.Must(os.Truncate(path, info.Size()))
	w.Must(os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func TestPowerCut(t *testing.T) {
	for _, variant := range []string{"hardlink", "copy", "symlink", "plugin cache"} {
		t.Run(variant, func(t *testing.T) {
			w := newWorld(t)
			link := "-link=" + variant
			if variant == "plugin cache" {
				w.plugins, link = e2e.Folder(w, w.Dir), "-link=auto"
			}
			checkout := w.checkouts()
			root := w.install(w.install(checkout(), link), link) // the second run stamps copies
			w.Registry.ResetRequests()

			for i, from := range []int64{0, binarySize - 4096} {
				r := w.releases[i]
				w.loseData(w.stored(r), from)
				w.loseData(binaryIn(slot(root, r), r), from)
			}
			w.loseData(w.glob(filepath.Join(w.store, "v1", "modules", "packages", "*", "files", "main.tf"))[0], 0)
			w.restart()
			w.install(root, link)
			w.install(checkout(), link)
			w.checkDownloads(2) // the third package was only hashed
			w.run(w.Dir, "cache", "verify")
		})
	}
}

func TestPowerCutGarblesTheSmallFiles(t *testing.T) {
	w := newWorld(t)
	checkout := w.checkouts()
	root := w.install(checkout())
	for _, pattern := range []string{"stamps/*", "records/*/*", "modules/names/*", "modules/packages/*/fingerprint"} {
		for _, lose := range []func(string){func(p string) { w.Write(p, "") }, func(p string) { w.loseData(p, 10) }} {
			for _, path := range w.glob(filepath.Join(w.store, "v1", pattern)) {
				lose(path)
			}
			w.install(root)
			w.install(checkout())
			w.install(checkout(), "-offline")
		}
	}
}

func TestChangeThroughAWorkingDirectory(t *testing.T) {
	for name, change := range map[string]struct {
		do        func(w *world, binary string)
		downloads int
	}{
		"same size": {func(w *world, binary string) { w.Write(binary, strings.Repeat("x", binarySize)) }, 1},
		"truncated": {func(w *world, binary string) { w.Must(os.Truncate(binary, 100)) }, 1},
		"rewritten": {func(w *world, binary string) { w.Write(binary, w.Read(binary)) }, 0},
		"mode":      {func(w *world, binary string) { w.Must(os.Chmod(binary, 0o644)) }, 0},
	} {
		for _, mode := range []string{"hardlink", "symlink"} {
			t.Run(name+" by "+mode, func(t *testing.T) {
				w := newWorld(t)
				link, r := "-link="+mode, w.releases[0]
				checkout := w.checkouts()
				for _, freshFirst := range []bool{false, true} {
					changed, sibling := w.install(checkout(), link), w.install(checkout(), link)
					w.Registry.ResetRequests()
					change.do(w, binaryIn(slot(changed, r), r))
					if freshFirst {
						w.install(checkout(), link)
					}
					w.install(changed, link)
					w.install(sibling, link)
					w.checkDownloads(change.downloads)
					w.run(w.Dir, "cache", "verify")
					w.Must(os.Chmod(w.stored(r), 0o755))
				}
			})
		}
	}
}

func TestStrayAndMissingFilesInASlot(t *testing.T) {
	w := newWorld(t)
	root := w.install(w.root())
	w.Registry.ResetRequests()
	w.Write(filepath.Join(slot(root, w.releases[0]), "stray"), "x")
	w.Must(os.Remove(filepath.Join(slot(root, w.releases[1]), "LICENSE")))
	w.install(root, "-offline")
	w.checkTidy(root)
}

func TestVerifyFindsWhatStampsCannot(t *testing.T) {
	w := newWorld(t)
	root, r := w.install(w.root(), "-link=hardlink"), w.releases[0]
	w.Registry.ResetRequests()
	w.loseData(w.stored(r), 0)
	w.start(w.Dir, "cache", "verify").FailsWith(r.Addr.String())
	w.install(root)
	w.checkDownloads(1)
	w.run(w.Dir, "cache", "verify")
}
