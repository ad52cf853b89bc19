package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

// A disk is a small file system in memory.
type disk struct {
	w   *world
	dir string
}

const roomy = "size=64m,nr_inodes=10000"

func (w *world) mount() disk {
	d := disk{w, e2e.Folder(w, w.Dir)}
	if err := syscall.Mount("tmpfs", d.dir, "tmpfs", 0, roomy); err != nil {
		w.Skipf("cannot mount a file system: %v", err)
	}
	w.Cleanup(func() { w.Must(syscall.Unmount(d.dir, syscall.MNT_DETACH)) })
	return d
}

func (d disk) remount(flags uintptr, options string) {
	d.w.Helper()
	d.w.Must(syscall.Mount("", d.dir, "", syscall.MS_REMOUNT|flags, options))
}

// leave shrinks the disk to what it holds and that much more.
func (d disk) leave(bytes, files uint64) {
	var st syscall.Statfs_t
	d.w.Must(syscall.Statfs(d.dir, &st))
	used := (st.Blocks - st.Bfree) * uint64(st.Bsize)
	d.remount(0, fmt.Sprintf("size=%d,nr_inodes=%d", max(used+bytes, 1), st.Files-st.Ffree+files))
}

func TestFullDisk(t *testing.T) {
	const plenty = 1 << 30
	for _, place := range []string{"store", "root", "plugin cache"} {
		t.Run(place, func(t *testing.T) {
			w := newWorld(t)
			d := w.mount()
			parent := w.Dir
			failures := 0
			switch place {
			case "store":
				w.store = filepath.Join(d.dir, "store")
			case "root":
				parent = d.dir
			default:
				w.plugins = filepath.Join(d.dir, "plugins")
			}
			for _, room := range [][2]uint64{
				{0, plenty}, {16 << 10, plenty},
				{binarySize / 2, plenty}, {binarySize * 3 / 2, plenty}, {binarySize * 5 / 2, plenty},
				{plenty, 0}, {plenty, 3}, {plenty, 7}, {plenty, 12}, {plenty, 18}, {plenty, 25}, {plenty, 33},
			} {
				w.forget()
				root := w.rootIn(parent)
				d.leave(room[0], room[1])
				// With no room, a run does without the store or the cache.
				if p := w.start(root, "init"); p.Wait() == 0 {
					w.checkRoot(root)
				} else {
					p.FailsWith("no space left")
					failures++
				}
				w.checkTidy(root)
				d.remount(0, roomy)
				w.checkRecovery(root)
				w.Must(os.RemoveAll(root))
			}
			if (failures > 0) != (place == "root") {
				t.Errorf("%d runs failed; only a full disk under the root should fail any", failures)
			}
		})
	}
}

func TestFullHome(t *testing.T) {
	w := newWorld(t)
	d := w.mount()
	w.store, w.temp = filepath.Join(d.dir, "store"), d.dir
	d.leave(binarySize/2, 1000)
	root := w.root()
	p := w.start(root, "init")
	p.Succeeds()
	if strings.Count(p.Output(), "without the store") == 0 {
		t.Errorf("no warning in %s", p.Output())
	}
	w.checkRoot(root)
	w.checkTidy(root)
}

func TestPruneOnAFullDisk(t *testing.T) {
	w := newWorld(t)
	d := w.mount()
	w.store = d.dir
	checkout := w.checkouts()
	w.install(checkout())
	d.leave(0, 0)
	w.install(checkout(), "-offline")
	w.run(w.Dir, "cache", "prune", "-all")
	if info := w.run(w.Dir, "cache", "info"); !strings.Contains(info, "0 packages") {
		t.Errorf("after pruning: %s", info)
	}
}

func TestStoreMountedReadOnly(t *testing.T) {
	w := newWorld(t)
	d := w.mount()
	w.store = d.dir
	checkout := w.checkouts()
	w.install(checkout())
	w.restart()
	d.remount(syscall.MS_RDONLY, roomy)
	w.checkTidy(w.install(checkout(), "-offline"), w.install(w.root()))
	w.checkDownloads(len(names))
	w.run(w.Dir, "cache", "verify")
	w.start(w.Dir, "cache", "prune", "-all").FailsWith("read-only")
}
