package fsx

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tree maps paths to contents. A path that ends in "/" is a folder.
type tree map[string]string

func (files tree) write(t *testing.T, dir string) string {
	t.Helper()
	for name, content := range files {
		folder, base := filepath.Split(name)
		must(t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
		if base != "" {
			must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		}
	}
	return dir
}

func (files tree) check(t *testing.T, dir string) {
	t.Helper()
	got := tree{}
	must(t, Walk(dir, func(rel string, d fs.DirEntry) error {
		if d.IsDir() {
			got[filepath.ToSlash(rel)+"/"] = ""
			return nil
		}
		data, err := os.ReadFile(filepath.Join(dir, rel))
		got[filepath.ToSlash(rel)] = string(data)
		return err
	}))
	if diff := cmp.Diff(files, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", dir, diff)
	}
}

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	if !exists(link) {
		t.Skip("the system reports success but makes no link, as Wine does")
	}
}

// race runs work in eight goroutines, each for that many rounds.
func race(t *testing.T, rounds int, work func(worker int) error) {
	var wg sync.WaitGroup
	for worker := range 8 {
		wg.Go(func() {
			for range rounds {
				if err := work(worker); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func cancelled(t *testing.T) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	return ctx
}

func TestWriteFile(t *testing.T) {
	dir := tree{"f": "old", tempFilePrefix + "1": "of a killed process"}.write(t, t.TempDir())
	path, link := filepath.Join(dir, "f"), filepath.Join(t.TempDir(), "link")
	must(t, os.Link(path, link))
	must(t, WriteFile(path, []byte("new"), 0o666))
	tree{"f": "new"}.check(t, dir)
	tree{"link": "old"}.check(t, filepath.Dir(link))
	if mode := stat(t, path).Mode(); mode != stat(t, dir).Mode()&0o666 {
		t.Errorf("mode = %s", mode)
	}

	temp := t.TempDir()
	must(t, WriteFileVia(temp, path, []byte("newer"), 0o644))
	tree{"f": "newer"}.check(t, dir)
	tree{}.check(t, temp)
}

func TestFailedWriteNamesItsFileAndLeavesNothing(t *testing.T) {
	before := tree{"folder/": "", "folder/f": "kept"}
	dir := before.write(t, t.TempDir())
	for _, path := range []string{filepath.Join(dir, "folder"), filepath.Join(dir, "missing", "f")} {
		err := WriteFile(path, nil, 0o644)
		e, ok := errors.AsType[*fs.PathError](err)
		if !ok || e.Path != path || strings.Contains(err.Error(), tempPrefix) {
			t.Errorf("WriteFile(%s) = %v", path, err)
		}
		before.check(t, dir)
	}
}

// Each write also sweeps, and so tries to take the others' temporary files.
func TestRacingWritesAreWhole(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	race(t, 100, func(worker int) error {
		if err := WriteFileUnflushed(path, []byte(strings.Repeat(fmt.Sprint(worker), 5000)), 0o644); err != nil {
			return err
		}
		data, err := os.ReadFile(path)
		if err == nil && (len(data) == 0 || strings.Count(string(data), string(data[:1])) != 5000) {
			return fmt.Errorf("read a mixture of %d bytes", len(data))
		}
		return nil
	})
	must(t, os.Remove(path))
	tree{}.check(t, dir)
}

func TestReplace(t *testing.T) {
	kinds := map[string]func(t *testing.T, path, content string){
		"nothing": func(*testing.T, string, string) {},
		"file":    func(t *testing.T, path, content string) { must(t, os.WriteFile(path, []byte(content), 0o644)) },
		"folder":  func(t *testing.T, path, content string) { tree{content: ""}.write(t, path) },
		"link": func(t *testing.T, path, content string) {
			files := tree{content: ""}
			target := files.write(t, t.TempDir())
			symlink(t, target, path)
			t.Cleanup(func() { files.check(t, target) })
		},
	}
	for oldKind, makeOld := range kinds {
		for newKind, makeNew := range kinds {
			t.Run(oldKind+" by "+newKind, func(t *testing.T) {
				staged, path := filepath.Join(t.TempDir(), "staged"), filepath.Join(t.TempDir(), "path")
				makeOld(t, path, "old")
				makeNew(t, staged, "new")
				old, _ := os.Lstat(path)
				want, _ := os.Lstat(staged)
				PinIdentity(want)
				err := Replace(staged, path)
				if newKind == "nothing" {
					want = old
					if err == nil {
						t.Error("no error for a missing source")
					}
				} else if err != nil || exists(staged) {
					t.Errorf("Replace = %v; the staged name exists: %t", err, exists(staged))
				}
				if got, _ := os.Lstat(path); (got != nil || want != nil) && !os.SameFile(got, want) {
					t.Errorf("path holds %v, want %v", got, want)
				}
			})
		}
	}
}

func TestReplaceWithoutExchange(t *testing.T) {
	none := func(_, _ string) error { return errors.ErrUnsupported }
	path := tree{"old": ""}.write(t, filepath.Join(t.TempDir(), "path"))
	staged := filepath.Join(t.TempDir(), "staged")
	if displace(staged, path, none, Rename) == nil {
		t.Error("no error for a missing source")
	}
	tree{"old": ""}.check(t, path)
	must(t, displace(tree{"new": ""}.write(t, staged), path, none, Rename))
	tree{"new": ""}.check(t, path)
}

func TestRacingReplacesLeaveNoGap(t *testing.T) {
	dir := t.TempDir()
	path := tree{"f": ""}.write(t, filepath.Join(dir, "path"))
	gapless := exchange(t.TempDir(), t.TempDir()) == nil
	race(t, 40, func(int) error {
		stage, release, err := Stage(dir)
		if err != nil {
			return err
		}
		defer release()
		if err := errors.Join(os.WriteFile(filepath.Join(stage, "f"), nil, 0o644), Replace(stage, path)); err != nil {
			return err
		}
		if gapless && !exists(path) {
			return errors.New("the path was missing")
		}
		return nil
	})
	tree{"path/": "", "path/f": ""}.check(t, dir)
}

func TestLockExcludes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var holders atomic.Int32
	race(t, 30, func(worker int) error {
		unlock, err := Lock(t.Context(), path)
		if err != nil {
			return err
		}
		if holders.Add(1) != 1 {
			err = errors.New("two hold the lock")
		}
		RemoveUnlocked(path)
		runtime.Gosched()
		holders.Add(-1)
		if worker%2 == 0 {
			unlock()
		} else {
			RemoveLock(path, unlock)
		}
		return err
	})
}

func TestHeldLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := Lock(t.Context(), path)
	must(t, err)
	if _, err := Lock(cancelled(t), path); !errors.Is(err, context.Canceled) {
		t.Errorf("Lock = %v", err)
	}
	RemoveUnlocked(path)
	if !exists(path) {
		t.Error("a held lock was removed")
	}
	unlock()
	RemoveUnlocked(path)
	if exists(path) {
		t.Error("a free lock was kept")
	}
}

func TestLockFollowsNoLink(t *testing.T) {
	if noFollow == 0 {
		t.Skip("the system has no such flag")
	}
	dir := t.TempDir()
	symlink(t, filepath.Join(dir, "target"), filepath.Join(dir, "lock"))
	if _, held, err := TryLock(filepath.Join(dir, "lock")); held || err == nil || exists(filepath.Join(dir, "target")) {
		t.Errorf("TryLock = %t, %v", held, err)
	}
}

func TestSweepTakesOnlyWhatIsDead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "parent")
	live, release, err := Stage(dir)
	must(t, err)
	tree{"f": "live"}.write(t, live)
	tree{
		stagePrefix + "1/lock": "", stagePrefix + "1/work/f": "", stagePrefix + "2/": "", stagePrefix + "3/work/f": "",
		tempFilePrefix + "4": "", "mine": "kept",
	}.write(t, dir)
	Sweep(dir)
	tree{"f": "live"}.check(t, live)
	if !IsTemp(filepath.Base(filepath.Dir(live))) || IsTemp("mine") {
		t.Error("IsTemp does not tell a staging folder from others")
	}
	release()
	tree{"mine": "kept"}.check(t, dir)
}

func TestRacingSweepsSpareLiveStages(t *testing.T) {
	dir := t.TempDir()
	race(t, 200, func(int) error {
		stage, release, err := Stage(dir)
		if err != nil {
			return err
		}
		defer release()
		path := filepath.Join(stage, "f")
		err = os.WriteFile(path, nil, 0o644)
		Sweep(dir)
		return errors.Join(err, os.Remove(path))
	})
	tree{}.check(t, dir)
}

func TestCopies(t *testing.T) {
	for name, duplicate := range map[string]func(context.Context, string, string) error{
		"Copy": Copy, "CloneOrCopy": CloneOrCopy,
	} {
		t.Run(name, func(t *testing.T) {
			dir := tree{"from": "content", "taken": "kept"}.write(t, t.TempDir())
			from, to := filepath.Join(dir, "from"), filepath.Join(dir, "to")
			must(t, os.Chmod(from, 0o751))
			must(t, os.Chtimes(from, time.Time{}, time.Unix(1e9, 0)))
			must(t, duplicate(t.Context(), from, to))
			a, b := stat(t, from), stat(t, to)
			if Same(from, to) || a.Mode() != b.Mode() || !a.ModTime().Equal(b.ModTime()) {
				t.Errorf("the copy is %s %s", b.Mode(), b.ModTime())
			}
			if duplicate(t.Context(), from, filepath.Join(dir, "taken")) == nil {
				t.Error("a file was overwritten")
			}
			if err := Copy(cancelled(t), from, filepath.Join(dir, "late")); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled copy returned %v", err)
			}
			if Copy(t.Context(), dir, filepath.Join(dir, "folder")) == nil {
				t.Error("a folder was copied as a file")
			}
			tree{"from": "content", "to": "content", "taken": "kept"}.check(t, dir)
		})
	}
}

func TestWalkFollowsOnlyTheTop(t *testing.T) {
	dir := tree{"b/z": "", "a": "", "c": ""}.write(t, t.TempDir())
	top := filepath.Join(t.TempDir(), "top")
	symlink(t, dir, top)
	symlink(t, dir, filepath.Join(dir, "b", "loop"))
	var got []string
	must(t, Walk(top, func(rel string, _ fs.DirEntry) error {
		got = append(got, filepath.ToSlash(rel))
		return nil
	}))
	if diff := cmp.Diff([]string{"a", "b", "b/loop", "b/z", "c"}, got); diff != "" {
		t.Error(diff)
	}
	if !Same(top, dir) || Same(top, filepath.Join(dir, "b")) || Same("missing", "missing") {
		t.Error("Same is wrong")
	}
}

func TestAPinnedIdentityTellsAFolderFromItsReplacement(t *testing.T) {
	path := tree{"old": ""}.write(t, filepath.Join(t.TempDir(), "path"))
	before := stat(t, path)
	PinIdentity(before)
	must(t, Replace(tree{"new": ""}.write(t, filepath.Join(t.TempDir(), "staged")), path))
	if os.SameFile(before, stat(t, path)) {
		t.Error("they are taken for one folder")
	}
}

func TestRemoveAllOfReadOnlyFolders(t *testing.T) {
	dir := tree{"a/b/f": ""}.write(t, t.TempDir())
	must(t, os.Chmod(filepath.Join(dir, "a", "b"), 0o500))
	must(t, os.Chmod(filepath.Join(dir, "a"), 0))
	must(t, RemoveAll(filepath.Join(dir, "a")))
	tree{}.check(t, dir)
}
