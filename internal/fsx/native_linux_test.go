package fsx

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// elsewhere returns a folder on another file system than that of t.TempDir.
func elsewhere(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "fsx")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	if os.Rename(t.TempDir(), filepath.Join(dir, "probe")) == nil {
		t.Skip("/dev/shm is not another file system")
	}
	return dir
}

// watch returns a function that reports whether one of the events has happened in dir.
func watch(t *testing.T, dir string, events uint32) func() bool {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { must(t, unix.Close(fd)) })
	_, err = unix.InotifyAddWatch(fd, dir, events)
	must(t, err)
	return func() bool {
		first := make([]byte, 4096)
		_, _ = unix.Read(fd, first) // with no event it stays zero
		return binary.NativeEndian.Uint32(first[4:])&events != 0
	}
}

func TestMoveAcrossFileSystems(t *testing.T) {
	small := tree{"bin": "program", "docs/": "", "docs/a": "text", "empty/": ""}
	large := tree{"bin": "program"}
	for i := range maxUnnamed {
		large[fmt.Sprint(i)] = ""
	}
	for name, c := range map[string]struct {
		files, old tree
		quiet      bool
	}{"new": {small, nil, true}, "over another": {small, tree{"stray": ""}, false}, "many files": {large, nil, false}} {
		t.Run(name, func(t *testing.T) {
			staged, parent := c.files.write(t, t.TempDir()), elsewhere(t)
			path, when := c.old.write(t, filepath.Join(parent, "slot")), time.Unix(1e9, 5)
			must(t, os.Chmod(filepath.Join(staged, "bin"), 0o750))
			must(t, os.Chtimes(filepath.Join(staged, "bin"), when, when))
			vanished := watch(t, parent, unix.IN_DELETE|unix.IN_MOVED_FROM)

			must(t, Move(t.Context(), staged, path))
			if vanished() == c.quiet {
				t.Errorf("a name vanished: %t", c.quiet)
			}
			c.files.check(t, path)
			if info := stat(t, filepath.Join(path, "bin")); info.Mode() != 0o750 || !info.ModTime().Equal(when) {
				t.Errorf("the program is %s %s", info.Mode(), info.ModTime())
			}
			must(t, os.RemoveAll(path))
			tree{}.check(t, parent)

			if err := Move(cancelled(t), staged, path); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled move returned %v", err)
			}
			tree{}.check(t, parent)
		})
	}
}

func TestLockConflictsWithAClassicLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	f, err := os.Create(path)
	must(t, err)
	defer f.Close()
	classic := func() error { return unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}) }

	unlock, err := Lock(t.Context(), path)
	must(t, err)
	if classic() == nil {
		t.Error("tofu's kind of lock was granted beside ours")
	}
	unlock()
	must(t, classic())
	if _, held, err := TryLock(path); held || err != nil {
		t.Errorf("beside tofu's kind of lock, TryLock = %t, %v", held, err)
	}
}

// Otherwise an owner that has just made the folder could lock a second file of
// that name, and go on to work in a folder that the sweep is removing.
func TestSweepMakesNoLockInAnEmptyStage(t *testing.T) {
	dir := tree{stagePrefix + "1/": ""}.write(t, t.TempDir())
	created := watch(t, filepath.Join(dir, stagePrefix+"1"), unix.IN_CREATE)
	Sweep(dir)
	if created() {
		t.Error("the sweep made a file")
	}
	tree{}.check(t, dir)
}
