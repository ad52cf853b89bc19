package cache

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/fsx"
)

func booted(dir, boot string) *Store {
	s := Open(dir)
	s.boot = boot
	return s
}

func surveyOf(t *testing.T, dir string) survey {
	t.Helper()
	v, err := surveyFolder(dir)
	must(t, err)
	return v
}

func hashVia(t *testing.T, s *Store, dir string) hashes.Hash {
	t.Helper()
	h1, err := s.HashFolder(t.Context(), dir)
	must(t, err)
	return h1
}

// These tests tell that a stamp was used from its missing what rot did.

func TestHardLinksShareTheStoresStamp(t *testing.T) {
	s, slot := booted(t.TempDir(), "first"), t.TempDir()
	e := put(t, s, keyOf(t, "", "1.0.0"), "one")
	must(t, os.Link(filepath.Join(e.Dir, program), filepath.Join(slot, program)))
	rot(t, filepath.Join(slot, program))
	if hashVia(t, s, slot) != e.Digests.H1 || !hasFiles(t, s, e.Key) {
		t.Fatal("stamped files were read")
	}
	writeFile(t, filepath.Join(slot, program), "two")
	if hashVia(t, s, slot) != hashOf(t, slot) || hasFiles(t, s, e.Key) {
		t.Error("a write went unseen")
	}
}

func TestARestartEndsUnflushedStamps(t *testing.T) {
	dir := t.TempDir()
	e := put(t, booted(dir, "first"), keyOf(t, "", "1.0.0"), "one")
	rot(t, filepath.Join(e.Dir, program))
	for _, boot := range []string{"", "second"} {
		if s := booted(dir, boot); hasFiles(t, s, e.Key) || hashVia(t, s, e.Dir) == e.Digests.H1 {
			t.Errorf("in the boot %q, a stamp vouched for data that was never flushed", boot)
		}
	}
}

func TestFlushedStampsOutlastRestarts(t *testing.T) {
	cases := map[string][2]string{"hashed after a restart": {"first", "second"}, "restarts cannot be told": {"", ""}}
	for name, boots := range cases {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			e := put(t, booted(dir, boots[0]), keyOf(t, "", "1.0.0"), "one")
			if !surveyOf(t, e.Dir).born {
				t.Skip("the file system has no birth times")
			}
			hashVia(t, booted(dir, boots[1]), e.Dir)
			rot(t, filepath.Join(e.Dir, program))
			if !hasFiles(t, booted(dir, "third"), e.Key) {
				t.Error("flushed files were read again")
			}
		})
	}
}

func TestNoLastingStampWithoutBirthTimes(t *testing.T) {
	s := booted(t.TempDir(), "first")
	e := put(t, s, keyOf(t, "", "1.0.0"), "one")
	v := surveyOf(t, e.Dir)
	v.born = false
	s.writeStamp(v, e.Digests.H1, true)
	if st, found := s.readStamp(v); !found || st.Flushed {
		t.Errorf("stamp = %+v", st)
	}
}

func TestAReusedInodeInheritsNoStamp(t *testing.T) {
	s, slot := booted(t.TempDir(), "first"), t.TempDir()
	path := filepath.Join(slot, program)
	one, two := put(t, s, keyOf(t, "", "1.0.0"), "one"), put(t, s, keyOf(t, "", "2.0.0"), "two")
	must(t, fsx.Copy(t.Context(), filepath.Join(one.Dir, program), path))
	hashVia(t, s, slot)

	// Another package of the same size, in what is certain to be the same inode.
	writeFile(t, path, "two")
	must(t, os.Chtimes(path, time.Time{}, sealTime(two.Digests.H1)))
	if got := hashVia(t, s, slot); got != two.Digests.H1 {
		t.Errorf("got %s, the hash of the earlier package", got)
	}

	// The same package again, whose data a power cut then loses. Some file systems
	// give it the same inode.
	if runtime.GOOS != "linux" || !surveyOf(t, slot).born {
		return
	}
	hashVia(t, booted(s.dir, "second"), slot)
	first, err := fileid.Of(path)
	must(t, err)
	for again := first; again.Born.Equal(first.Born); {
		must(t, os.Remove(path))
		must(t, fsx.Copy(t.Context(), filepath.Join(two.Dir, program), path))
		again, err = fileid.Of(path)
		must(t, err)
	}
	rot(t, path)
	if hashVia(t, booted(s.dir, "third"), slot) == two.Digests.H1 {
		t.Error("a deleted file's stamp vouched for a new one")
	}
}

func TestUnsealedFolders(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no change time")
	}
	// An archive may give a file any time, even one that could be a seal.
	for _, when := range []time.Time{time.Unix(sealEpoch+1000, 0), time.Unix(1.6e9, 0)} {
		s, dir := booted(t.TempDir(), "first"), t.TempDir()
		path := filepath.Join(dir, program)
		writeFile(t, path, "one")
		must(t, os.Chtimes(path, when, when))
		v := surveyOf(t, dir)
		v.settled = false
		s.writeStamp(v, "h1:stamped", false)
		if hashVia(t, s, dir) != hashOf(t, dir) {
			t.Fatal("a file that may still be changing was stamped")
		}
		v.settled = true
		s.writeStamp(v, "h1:stamped", false)
		if hashVia(t, s, dir) != "h1:stamped" {
			t.Fatal("the stamp was not used")
		}
		for surveyOf(t, dir).changed == v.changed { // until the clock has ticked
			rot(t, path)
		}
		if hashVia(t, s, dir) != hashOf(t, dir) {
			t.Errorf("a write that restored the time %s went unseen", when)
		}
	}
}

func TestAFileFromTheFutureIsNotSettled(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, program), "one")
	must(t, os.Chtimes(filepath.Join(dir, program), time.Time{}, time.Now().Add(time.Hour)))
	if surveyOf(t, dir).settled {
		t.Error("it is taken for settled")
	}
}

// A store that comes back from a CI cache has new inodes, and times in whole seconds.
func TestARestoredStoreIsHashedOnce(t *testing.T) {
	s := booted(t.TempDir(), "first")
	e := put(t, s, keyOf(t, "", "1.0.0"), "one")
	path := filepath.Join(e.Dir, program)
	must(t, os.RemoveAll(s.path(stampsDir)))
	must(t, os.Chtimes(path, time.Time{}, sealTime(e.Digests.H1).Truncate(time.Second)))
	if !hasFiles(t, s, e.Key) {
		t.Fatal("a sound package is a miss")
	}
	if st, found := s.readStamp(surveyOf(t, e.Dir)); !found || st.Flushed || st.Changed != "" {
		t.Errorf("stamp = %+v, want a sealed one that cost no flush", st)
	}
}
