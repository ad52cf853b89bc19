//go:build unix

package stress

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// restart makes every stamp one of an earlier boot.
func (w *world) restart() {
	boot := regexp.MustCompile(`"boot":"[^"]+"`)
	for _, path := range w.glob(filepath.Join(w.store, "v1", "stamps", "*")) {
		w.write(path, boot.ReplaceAllString(w.read(path), `"boot":"earlier"`))
	}
}

// loseData turns a file into zeros from an offset on, as a power cut does with
// data that was never flushed. Its size, time and identity stay.
func (w *world) loseData(path string, from int64) {
	w.Helper()
	info, err := os.Stat(path)
	w.must(err)
	w.must(os.Truncate(path, from))
	w.must(os.Truncate(path, info.Size()))
	w.must(os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func TestPowerCut(t *testing.T) {
	for _, variant := range []string{"hardlink", "copy", "symlink", "plugin cache"} {
		t.Run(variant, func(t *testing.T) {
			w := newWorld(t)
			link := "-link=" + variant
			if variant == "plugin cache" {
				w.plugins, link = w.folder(w.dir), "-link=auto"
			}
			checkout := w.checkouts()
			root := w.install(w.install(checkout(), link), link) // the second run stamps copies
			w.reg.ResetRequests()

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
			w.run(w.dir, "cache", "verify")
		})
	}
}

func TestPowerCutGarblesTheSmallFiles(t *testing.T) {
	w := newWorld(t)
	checkout := w.checkouts()
	root := w.install(checkout())
	for _, pattern := range []string{"stamps/*", "records/*/*", "modules/names/*", "modules/packages/*/fingerprint"} {
		for _, lose := range []func(string){func(p string) { w.write(p, "") }, func(p string) { w.loseData(p, 10) }} {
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
		"same size": {func(w *world, binary string) { w.write(binary, strings.Repeat("x", binarySize)) }, 1},
		"truncated": {func(w *world, binary string) { w.must(os.Truncate(binary, 100)) }, 1},
		"rewritten": {func(w *world, binary string) { w.write(binary, w.read(binary)) }, 0},
		"mode":      {func(w *world, binary string) { w.must(os.Chmod(binary, 0o644)) }, 0},
	} {
		for _, mode := range []string{"hardlink", "symlink"} {
			t.Run(name+" by "+mode, func(t *testing.T) {
				w := newWorld(t)
				link, r := "-link="+mode, w.releases[0]
				checkout := w.checkouts()
				for _, freshFirst := range []bool{false, true} {
					changed, sibling := w.install(checkout(), link), w.install(checkout(), link)
					w.reg.ResetRequests()
					change.do(w, binaryIn(slot(changed, r), r))
					if freshFirst {
						w.install(checkout(), link)
					}
					w.install(changed, link)
					w.install(sibling, link)
					w.checkDownloads(change.downloads)
					w.run(w.dir, "cache", "verify")
					w.must(os.Chmod(w.stored(r), 0o755))
				}
			})
		}
	}
}

func TestStrayAndMissingFilesInASlot(t *testing.T) {
	w := newWorld(t)
	root := w.install(w.root())
	w.reg.ResetRequests()
	w.write(filepath.Join(slot(root, w.releases[0]), "stray"), "x")
	w.must(os.Remove(filepath.Join(slot(root, w.releases[1]), "LICENSE")))
	w.install(root, "-offline")
	w.checkTidy(root)
}

func TestVerifyFindsWhatStampsCannot(t *testing.T) {
	w := newWorld(t)
	root, r := w.install(w.root(), "-link=hardlink"), w.releases[0]
	w.reg.ResetRequests()
	w.loseData(w.stored(r), 0)
	w.start(w.dir, "cache", "verify").failsWith(r.Addr.String())
	w.install(root)
	w.checkDownloads(1)
	w.run(w.dir, "cache", "verify")
}
