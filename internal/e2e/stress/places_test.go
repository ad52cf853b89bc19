//go:build unix

package stress

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
)

// otherFileSystem returns a folder that no hard link or rename from w.Dir can reach.
func (w *world) otherFileSystem() string {
	w.Helper()
	const memory = "/dev/shm"
	var here, there syscall.Stat_t
	if syscall.Stat(w.Dir, &here) != nil || syscall.Stat(memory, &there) != nil || here.Dev == there.Dev {
		w.Skipf("%s is not another file system", memory)
	}
	return e2e.Folder(w, memory)
}

func (w *world) dropHome() {
	w.store = ""
	w.Unset("HOME")
}

// freezeStore makes the store read-only for later processes. Modes do not stop
// root, so its processes run as nobody.
func (w *world) freezeStore() {
	w.Must(filepath.Walk(w.store, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, info.Mode().Perm()&^0o222)
	}))
	if os.Geteuid() == 0 {
		w.user = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
}

func (w *world) listStore() (listing []string) {
	w.Must(filepath.Walk(w.store, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			listing = append(listing, fmt.Sprint(path, info.Size(), info.Mode()))
		}
		return err
	}))
	return listing
}

func TestReadOnlyStore(t *testing.T) {
	for name, downloads := range map[string]int{"warm": 0, "restarted": 0, "damaged": 1, "empty": len(names)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			checkout := w.checkouts()
			w.Must(os.Mkdir(w.store, 0o755))
			if name != "empty" {
				w.install(checkout())
			}
			switch name {
			case "restarted":
				w.restart()
			case "damaged":
				w.Write(w.stored(w.releases[0]), "damaged")
			}
			w.freezeStore()
			before := w.listStore()
			w.Registry.ResetRequests()

			for _, root := range []string{checkout(), w.root()} {
				w.install(root)
				w.checkDownloads(downloads)
				w.install(root, "-offline")
				w.checkTidy(root)
			}
			w.run(w.Dir, "cache", "info")
			if name != "empty" {
				w.start(w.Dir, "cache", "prune", "-all").FailsWith("read-only")
			}
			if after := w.listStore(); !slices.Equal(after, before) {
				t.Errorf("the store changed from\n%q\nto\n%q", before, after)
			}
		})
	}
}

func TestStoreOnAnotherFileSystem(t *testing.T) {
	w := newWorld(t)
	w.store = w.otherFileSystem()
	checkout := w.checkouts()
	w.checkTidy(w.install(checkout()), w.install(checkout(), "-offline"), w.install(w.root()))
	w.checkDownloads(len(names))

	root := checkout()
	w.start(root, "init", "-link=hardlink").FailsWith("auto or copy")
	w.checkRecovery(root)
}

func TestNoHome(t *testing.T) {
	t.Run("unset", func(t *testing.T) {
		w := newWorld(t)
		w.dropHome()
		for _, mode := range []string{"auto", "symlink"} {
			root := w.install(w.root(), "-link="+mode)
			w.checkDownloads(len(names))
			w.checkTidy(w.install(root, "-offline"))
		}
		w.start(w.Dir, "cache", "info").FailsWith("TFDEPS_CACHE_DIR")
	})
	t.Run("not a folder", func(t *testing.T) {
		w := newWorld(t)
		w.dropHome()
		w.Export("HOME", os.DevNull)
		w.checkTidy(w.install(w.root()))
	})
}

func TestLinkModesAndAPrunedStore(t *testing.T) {
	for _, mode := range []string{"auto", "clone", "hardlink", "copy", "symlink"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			root, r := w.root(), w.releases[0]
			clones := fsx.Clone(filepath.Join(root, "main.tf"), filepath.Join(w.Dir, "clone")) == nil
			if mode == "clone" && !clones {
				w.start(root, "init", "-link=clone").FailsWith("auto or copy")
				w.checkRecovery(root)
				return
			}
			w.install(root, "-link="+mode)
			info, err := os.Lstat(slot(root, r))
			w.Must(err)
			if info.IsDir() == (mode == "symlink") {
				t.Errorf("the slot has the mode %s", info.Mode())
			}
			shared := mode == "hardlink" || mode == "symlink" || mode == "auto" && !clones
			if got := fsx.Same(w.stored(r), binaryIn(slot(root, r), r)); got != shared {
				t.Errorf("the slot shares its files with the store: %t, want %t", got, shared)
			}

			w.Registry.ResetRequests()
			w.run(w.Dir, "cache", "prune", "-all")
			if mode == "symlink" {
				w.install(root, "-link=symlink")
				w.checkDownloads(len(names))
				return
			}
			w.checkRoot(root)
			w.install(root, "-offline")
			w.run(w.root(), "lock") // the facts are still there
			w.checkDownloads(0)
		})
	}
}

// A limit on the size of files stands in for a full disk where none can be mounted.
func TestFileSizeLimit(t *testing.T) {
	withAndWithoutPluginCache(t, func(w *world) {
		// Shells count the limit in blocks of 512 or 1,024 bytes.
		for _, blocks := range []string{"0", "1", "400"} {
			for _, warm := range []bool{false, true} {
				if !warm {
					w.forget()
				}
				root := w.root()
				script := "ulimit -f " + blocks + " && exec tfdeps init -link=copy"
				w.startProgram(root, "sh", "-c", script).FailsWith("file too large")
				w.checkTidy(root)
				w.checkRecovery(root)
			}
		}
	})
}
