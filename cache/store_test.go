package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/provider"
)

func TestAnAbsentStoreIsEmptyAndStaysAbsent(t *testing.T) {
	parent := t.TempDir()
	s := Open(filepath.Join(parent, "store"))
	info, infoErr := s.Info(t.Context())
	_, verifyErr := s.Verify(t.Context())
	_, pruneErr := s.Prune(t.Context(), PruneOptions{All: true})
	must(t, errors.Join(infoErr, verifyErr, pruneErr))
	if hasFiles(t, s, keyOf(t, "", "1.0.0")) || len(info.Items) > 0 || len(list(parent)) > 0 {
		t.Errorf("info = %+v; created %v", info, list(parent))
	}
}

func TestQueries(t *testing.T) {
	s, key := Open(t.TempDir()), keyOf(t, "tenant", "1.0.0")
	e := put(t, s, key, "one")
	platform, host := key, key
	platform.Ref.Platform.Arch, host.Ref.Addr.Host = "arm64", "example.org"
	for name, c := range map[string]struct {
		q   provider.CacheQuery
		hit bool
	}{
		"facts":            {provider.CacheQuery{Key: key}, true},
		"files":            {provider.CacheQuery{Key: key, Files: true}, true},
		"by h1":            {provider.CacheQuery{Key: key, Hashes: hashes.Set{"zh:00", e.Digests.H1}}, true},
		"by zh and origin": {provider.CacheQuery{Key: key, Origin: "registry", Hashes: hashes.Set{e.Digests.ZH}}, true},
		"other hash":       {provider.CacheQuery{Key: key, Hashes: hashes.Set{"zh:00"}}, false},
		"other origin":     {provider.CacheQuery{Key: key, Origin: "mirror"}, false},
		"other scope": {
			provider.CacheQuery{Key: keyOf(t, "Tenant", "1.0.0"), Hashes: e.Digests.Set(), Files: true}, false,
		},
		"no scope":       {provider.CacheQuery{Key: keyOf(t, "", "1.0.0"), Hashes: e.Digests.Set()}, false},
		"other version":  {provider.CacheQuery{Key: keyOf(t, "tenant", "1.0.1"), Hashes: e.Digests.Set()}, false},
		"other platform": {provider.CacheQuery{Key: platform, Hashes: e.Digests.Set()}, false},
		"other host":     {provider.CacheQuery{Key: host, Hashes: e.Digests.Set()}, false},
	} {
		got := get(t, s, c.q)
		if (got != nil) != c.hit || c.hit && (got.Digests != e.Digests || (got.Dir == e.Dir) != c.q.Files) {
			t.Errorf("%s: Get = %+v", name, got)
		}
	}
}

func TestScopesShareContentThatEachHasFetched(t *testing.T) {
	s := Open(t.TempDir())
	a := put(t, s, keyOf(t, "../a", "1.0.0"), "same")
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Link(filepath.Join(a.Dir, program), link))
	b := put(t, s, keyOf(t, "b/\x00", "1.0.0"), "same")
	if !fsx.Same(link, filepath.Join(b.Dir, program)) || !hasFiles(t, s, a.Key) || !hasFiles(t, s, b.Key) {
		t.Errorf("the copies are %s and %s", a.Dir, b.Dir)
	}
}

func TestFactsAlone(t *testing.T) {
	s, e := Open(t.TempDir()), put(t, Open(t.TempDir()), keyOf(t, "", "1.0.0"), "one")
	e.Dir = ""
	if dir, err := s.Put(t.Context(), e); dir != "" || err != nil {
		t.Fatalf("Put = %q, %v", dir, err)
	}
	if get(t, s, provider.CacheQuery{Key: e.Key}) == nil || hasFiles(t, s, e.Key) {
		t.Error("want facts and no files")
	}
	for _, e.Digests.H1 = range []hashes.Hash{"", "h1:../../x", "h1:AAAA", e.Digests.ZH} {
		if _, err := s.Put(t.Context(), e); err == nil {
			t.Errorf("%q was taken for an h1", e.Digests.H1)
		}
	}
}

func TestTheLatestBuildOfAReplacedReleaseComesFirst(t *testing.T) {
	s, key := Open(t.TempDir()), keyOf(t, "", "1.0.0")
	for i := range 6 {
		for _, f := range list(s.recordDir(key)) {
			must(t, os.Chtimes(filepath.Join(s.recordDir(key), f.Name()), time.Time{}, modTime(f).Add(-time.Hour)))
		}
		if e := put(t, s, key, strconv.Itoa(i)); get(t, s, provider.CacheQuery{Key: key}).Digests != e.Digests {
			t.Errorf("build %d was not returned", i)
		}
	}
}

func TestDamageIsAMissUntilPutRepairsIt(t *testing.T) {
	for name, damage := range map[string]func(t *testing.T, dir, record string){
		"edited":  func(t *testing.T, dir, _ string) { writeFile(t, filepath.Join(dir, program), "two") },
		"added":   func(t *testing.T, dir, _ string) { writeFile(t, filepath.Join(dir, "docs", "stray"), "") },
		"emptied": func(t *testing.T, dir, _ string) { must(t, os.Remove(filepath.Join(dir, program))) },
		"renamed": func(t *testing.T, dir, _ string) {
			must(t, os.Rename(filepath.Join(dir, program), filepath.Join(dir, "x")))
		},
		"a file":        func(t *testing.T, dir, _ string) { must(t, os.RemoveAll(dir)); writeFile(t, dir, "") },
		"zeroed record": func(t *testing.T, _, record string) { rot(t, record) },
		"empty record":  func(t *testing.T, _, record string) { writeFile(t, record, "{}") },
	} {
		t.Run(name, func(t *testing.T) {
			s, key := Open(t.TempDir()), keyOf(t, "", "1.0.0")
			e := put(t, s, key, "one")
			damage(t, e.Dir, filepath.Join(s.recordDir(key), list(s.recordDir(key))[0].Name()))
			if hasFiles(t, s, key) {
				t.Fatal("the damage went unseen")
			}
			put(t, s, key, "one")
			if !hasFiles(t, s, key) || hashOf(t, e.Dir) != e.Digests.H1 {
				t.Error("the package was not repaired")
			}
		})
	}
}

func TestReserve(t *testing.T) {
	s := Open(t.TempDir())
	for name, c := range map[string]provider.Cache{"store": s, "plugin cache": NewPluginCache(t.TempDir(), s)} {
		t.Run(name, func(t *testing.T) {
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			dir, release, err := c.Reserve(t.Context(), keyOf(t, "", "1.0.0"))
			must(t, err)
			writeFile(t, filepath.Join(dir, "half"), "")
			if _, _, err := c.Reserve(ended, keyOf(t, "", "1.0.0")); !errors.Is(err, context.Canceled) {
				t.Errorf("a second Reserve = %v", err)
			}
			put(t, c, keyOf(t, "", "2.0.0"), "another package does not wait")
			release()
			put(t, c, keyOf(t, "", "1.0.0"), "nor does this one now")
			if left := append(list(s.path(stagingDir)), list(s.path(locksDir))...); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestRacingPutsOfOneContent(t *testing.T) {
	s := Open(t.TempDir())
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				if e := put(t, s, keyOf(t, strconv.Itoa(i), "1.0.0"), "same"); hashOf(t, e.Dir) != e.Digests.H1 {
					t.Error("the package is not whole")
				}
			})
		})
	}
	wg.Wait()
}

func TestPluginCache(t *testing.T) {
	for name, store := range map[string]*Store{"with a store": Open(t.TempDir()), "alone": nil} {
		t.Run(name, func(t *testing.T) {
			dir, key := filepath.Join(t.TempDir(), "plugins"), keyOf(t, "", "1.0.0")
			c := NewPluginCache(dir, store)
			if hasFiles(t, c, key) || len(list(dir)) > 0 {
				t.Fatal("an absent cache is not empty")
			}
			slot := filepath.Join(dir, "example.com", "acme", "widget", "1.0.0", "linux_amd64")
			writeFile(t, filepath.Join(slot, "stray"), "")
			e := put(t, c, key, "one")
			locked := provider.CacheQuery{Key: key, Hashes: e.Digests.Set(), Files: true}
			if got := get(t, c, locked); got == nil || got.Dir != slot || e.Dir != slot {
				t.Fatalf("Get = %+v, want %s", got, slot)
			}
			if beside := list(filepath.Dir(slot)); len(beside) != 2 || beside[1].Name() != "linux_amd64.lock" {
				t.Errorf("the version's folder holds %v", beside)
			}

			// Whoever holds the lock may be half way through writing the slot.
			other := NewPluginCache(dir, store)
			_, release, err := other.Reserve(t.Context(), key)
			must(t, err)
			if hasFiles(t, c, key) || !hasFiles(t, other, key) || get(t, c, locked) == nil {
				t.Error("a locked slot must be a miss for others, unless they know its hash")
			}
			release()

			writeFile(t, filepath.Join(slot, program), "two")
			got := get(t, c, provider.CacheQuery{Key: key})
			if get(t, c, locked) != nil || got == nil || got.Digests.H1 != hashOf(t, slot) {
				t.Errorf("after a rewrite, Get = %+v", got)
			}
		})
	}
}

func TestPluginCacheStagesInItsTempDir(t *testing.T) {
	c := NewPluginCache(t.TempDir(), nil)
	c.TempDir = t.TempDir()
	stage, release, err := c.Reserve(t.Context(), keyOf(t, "", "1.0.0"))
	must(t, err)
	defer release()
	if rel, err := filepath.Rel(c.TempDir, stage); err != nil || !filepath.IsLocal(rel) {
		t.Errorf("staged in %s, which is not below %s", stage, c.TempDir)
	}
}
