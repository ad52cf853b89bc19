package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

const day = 24 * time.Hour

// aged returns a store whose items are told apart by size: a provider of 100
// bytes last used 30 days ago, a module of 20 (20 days), a provider of 3 (10 days).
func aged(t *testing.T) (s *Store, old, recent provider.CacheEntry) {
	s = Open(t.TempDir())
	old, recent = put(t, s, keyOf(t, "", "1.0.0"), strings.Repeat("x", 100)), put(t, s, keyOf(t, "", "2.0.0"), "new")
	module := t.TempDir()
	writeFile(t, filepath.Join(module, "main.tf"), strings.Repeat("#", 20))
	tree, err := modstore.Scan(t.Context(), module)
	must(t, err)
	must(t, modstore.Open(s.dir).Put(t.Context(), "", tree, nil))
	for path, age := range map[string]time.Duration{
		old.Dir: 30 * day, inModule(s, "fingerprint"): 20 * day, recent.Dir: 10 * day,
	} {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	return s, old, recent
}

func inModule(s *Store, name string) string {
	packages := s.path(modulesDir, packagesDir)
	return filepath.Join(packages, list(packages)[0].Name(), name)
}

func sizes(items []Item) (sizes []int64) {
	for _, item := range items {
		sizes = append(sizes, item.Size)
	}
	return sizes
}

func infoOf(t *testing.T, s *Store) *Info {
	t.Helper()
	info, err := s.Info(t.Context())
	must(t, err)
	return info
}

func TestInfoOrdersByLastUse(t *testing.T) {
	s, old, recent := aged(t)
	info := infoOf(t, s)
	if !slices.Equal(sizes(info.Items), []int64{100, 20, 3}) || info.Size != 123 || info.Facts != 2 ||
		info.Items[1].Kind != ModuleItem || !slices.Equal(info.Items[0].Packages, []provider.Ref{old.Key.Ref}) {
		t.Fatalf("Info = %+v", info)
	}
	hasFiles(t, s, old.Key)
	if got := sizes(infoOf(t, s).Items); !slices.Equal(got, []int64{20, 3, 100}) {
		t.Errorf("after a hit the order is %v", got)
	}
	slot := t.TempDir()
	writeFile(t, filepath.Join(slot, program), "new")
	if hashVia(t, s, slot) != recent.Digests.H1 || infoOf(t, s).Items[0].Kind != ModuleItem {
		t.Error("checking a slot is not a use of its package")
	}
	if used := infoOf(t, s).Items[1].LastUsed; time.Since(used) > day {
		t.Errorf("a package was last used at %s", used)
	}
}

func TestPrune(t *testing.T) {
	all := []int64{100, 20, 3}
	for name, c := range map[string]struct {
		opts    PruneOptions
		removed int
	}{
		"nothing":        {PruneOptions{}, 0},
		"none so old":    {PruneOptions{UnusedFor: 31 * day}, 0},
		"by age":         {PruneOptions{UnusedFor: 25 * day}, 1},
		"module by age":  {PruneOptions{UnusedFor: 15 * day}, 2},
		"fits exactly":   {PruneOptions{MaxSize: 123}, 0},
		"by size":        {PruneOptions{MaxSize: 122}, 1},
		"module by size": {PruneOptions{MaxSize: 22}, 2},
		"age over size":  {PruneOptions{UnusedFor: 15 * day, MaxSize: 1000}, 2},
		"size over age":  {PruneOptions{UnusedFor: 99 * day, MaxSize: 1}, 3},
		"all":            {PruneOptions{All: true}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s, old, _ := aged(t)
			for _, c.opts.DryRun = range []bool{true, false} {
				got, err := s.Prune(t.Context(), c.opts)
				must(t, err)
				info, left := infoOf(t, s), all[c.removed:]
				if c.opts.DryRun {
					left = all
				} else if got.Kept != info.Size {
					t.Errorf("Kept = %d, and the store holds %d", got.Kept, info.Size)
				}
				if !slices.Equal(sizes(got.Removed), all[:c.removed]) || got.Freed+got.Kept != 123 ||
					!slices.Equal(sizes(info.Items), left) {
					t.Errorf("Prune = %+v, leaving %v", got, sizes(info.Items))
				}
			}
			if get(t, s, provider.CacheQuery{Key: old.Key}) == nil || hasFiles(t, s, old.Key) != (c.removed == 0) {
				t.Error("the facts must stay, and the files go")
			}
		})
	}
}

func TestLeftoversAreCleaned(t *testing.T) {
	for name, use := range map[string]func(t *testing.T, s *Store){
		"Get":        func(t *testing.T, s *Store) { hasFiles(t, s, keyOf(t, "", "9.0.0")) },
		"HashFolder": func(t *testing.T, s *Store) { hashVia(t, s, t.TempDir()) },
		"Prune":      func(t *testing.T, s *Store) { _, err := s.Prune(t.Context(), PruneOptions{}); must(t, err) },
	} {
		t.Run(name, func(t *testing.T) {
			s := Open(t.TempDir())
			live, release, err := s.Reserve(t.Context(), keyOf(t, "", "1.0.0"))
			must(t, err)
			defer release()
			dead := []string{
				"tmp/.tfdeps-tmp-d1/work/zip", "tmp/.tfdeps-tmp-f1", "locks/a",
				"modules/tmp/.tfdeps-tmp-d1/lock", "modules/locks/a",
			}
			for _, name := range dead {
				writeFile(t, s.path(name), "")
			}
			remaining := func() (n int) {
				for _, name := range dead {
					if _, err := os.Stat(s.path(name)); err == nil {
						n++
					}
				}
				return n
			}
			if _, err := s.Prune(t.Context(), PruneOptions{DryRun: true}); err != nil || remaining() != len(dead) {
				t.Fatalf("a dry run changed the store (%v)", err)
			}
			use(t, s)
			if _, err := os.Stat(live); err != nil || remaining() > 0 || len(list(s.path(locksDir))) != 1 {
				t.Errorf("%d leftovers remain; the live folder: %v", remaining(), err)
			}
		})
	}
}

func TestPruneDropsOldStampsOfOtherFolders(t *testing.T) {
	s, _, _ := aged(t)
	writeFile(t, s.path(stampsDir, "old"), "{}")
	for _, st := range list(s.path(stampsDir)) {
		must(t, os.Chtimes(s.path(stampsDir, st.Name()), time.Time{}, time.Now().Add(-stampLife-day)))
	}
	writeFile(t, s.path(stampsDir, "recent"), "{}")
	_, err := s.Prune(t.Context(), PruneOptions{})
	must(t, err)
	if left := list(s.path(stampsDir)); len(left) != 3 || left[2].Name() != "recent" {
		t.Errorf("the stamps are %v, want the two packages' and the recent one", left)
	}
}

func TestVerifyTrustsNoStamp(t *testing.T) {
	s, old, recent := aged(t)
	slot := t.TempDir()
	must(t, os.Link(filepath.Join(old.Dir, program), filepath.Join(slot, program)))
	rot(t, filepath.Join(slot, program))
	rot(t, inModule(s, "files/main.tf"))

	got, err := s.Verify(t.Context())
	if err != nil || got.Checked != 3 || !slices.Equal(sizes(got.Damaged), []int64{100, 20}) {
		t.Fatalf("Verify = %+v, %v", got, err)
	}
	if hasFiles(t, s, old.Key) || !hasFiles(t, s, recent.Key) || hashVia(t, s, slot) == old.Digests.H1 {
		t.Error("the damaged package or its stamp is still in use, or the sound one is not")
	}
	if got, err := s.Verify(t.Context()); err != nil || got.Checked != 1 || len(got.Damaged) > 0 {
		t.Errorf("a second Verify = %+v, %v", got, err)
	}
}

func TestWhatIsPrunedDuringVerifyIsNotDamaged(t *testing.T) {
	s, _, _ := aged(t)
	pruned, err := s.Prune(t.Context(), PruneOptions{All: true})
	must(t, err)
	for _, item := range pruned.Removed {
		if sound, err := s.isSound(t.Context(), item); !sound || err != nil {
			t.Errorf("%s: isSound = %t, %v", item.Kind, sound, err)
		}
	}
}

func TestCancelledUpkeepRemovesNothing(t *testing.T) {
	s, _, _ := aged(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, verifyErr := s.Verify(ctx)
	_, pruneErr := s.Prune(ctx, PruneOptions{All: true})
	if !errors.Is(verifyErr, context.Canceled) || !errors.Is(pruneErr, context.Canceled) ||
		len(infoOf(t, s).Items) != 3 {
		t.Errorf("Verify: %v; Prune: %v", verifyErr, pruneErr)
	}
}
