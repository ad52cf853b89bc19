package modstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func treeOf(t *testing.T, files map[string]string) *Tree {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	tree, err := Scan(t.Context(), dir)
	must(t, err)
	return tree
}

func TestHashIsH1(t *testing.T) {
	// Characters on either side of the slash test the order of names.
	files := rapid.MapOf(rapid.StringMatching(`([ab][ .0-]?/){0,2}[ab][-0é]x`), rapid.String())
	for seed := range 30 {
		tree := treeOf(t, files.Example(seed))
		if want, err := hashes.Dir(t.Context(), tree.Dir); tree.Hash != want {
			t.Errorf("seed %d: got %s, want %s, %v", seed, tree.Hash, want, err)
		}
	}
}

func TestScanSkipsGitAndRefusesDepth(t *testing.T) {
	withGit := treeOf(t, map[string]string{"a/x": "", ".git/HEAD": "", "a/.git": ""})
	if withGit.Hash != treeOf(t, map[string]string{"a/x": ""}).Hash {
		t.Error(".git counts toward the hash")
	}
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, strings.Repeat("a/", limits.PathDepth+1)), 0o777))
	if _, err := Scan(t.Context(), dir); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestDifferences(t *testing.T) {
	original := treeOf(t, map[string]string{
		"same": "", "changed": "a", "gone": "", ".dot": "", "a/.dir/x": "", ".changed": "a",
	})
	copied := treeOf(t, map[string]string{"same": "", "changed": "b", "added": "", ".changed": "b"})
	want := []string{".changed", "added", "changed", "gone"}
	if got := copied.Differences(original); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDamageIsFoundAndRepaired(t *testing.T) {
	tree := treeOf(t, map[string]string{"a": "b", "b": "content"})
	name := NewName("", "x")
	for what, damage := range map[string]func(file string) error{
		"changed":    func(file string) error { return os.WriteFile(file, []byte("c"), 0o666) },
		"added":      func(file string) error { return os.WriteFile(file+"2", nil, 0o666) },
		"removed":    os.Remove,
		"executable": func(file string) error { return os.Chmod(file, 0o755) },
		"linked": func(file string) error { // with the same h1
			return errors.Join(os.Remove(file), os.Symlink("b", file))
		},
	} {
		t.Run(what, func(t *testing.T) {
			s, out := Open(t.TempDir()), filepath.Join(t.TempDir(), "out")
			must(t, s.Put(t.Context(), "", tree, map[Name]Facts{name: {}}))
			items, err := s.List()
			must(t, err)
			must(t, damage(s.path("packages", items[0].ID, "files", "a")))
			if sound, err := s.Verify(t.Context(), items[0]); sound || err != nil {
				t.Errorf("Verify gave %t, %v", sound, err)
			}
			if _, _, err := s.Get(t.Context(), name, out); err == nil {
				t.Error("Get handed it out")
			}
			must(t, s.Put(t.Context(), "", tree, map[Name]Facts{name: {Commit: "c"}}))
			got, facts, err := s.Get(t.Context(), name, out)
			if err != nil || got.Hash != tree.Hash || facts.Commit != "c" {
				t.Errorf("after the repair: got %+v, %+v, %v", got, facts, err)
			}
		})
	}
}

func TestUpkeep(t *testing.T) {
	s := Open(filepath.Join(t.TempDir(), "absent"))
	if items, err := s.List(); len(items) != 0 || err != nil {
		t.Fatalf("an absent store lists %v, %v", items, err)
	}
	tree := treeOf(t, map[string]string{"a": "12", "b/c": "345"})
	for _, scope := range []string{"one", "two", "one"} {
		must(t, s.Put(t.Context(), scope, tree, map[Name]Facts{NewName(scope): {}}))
	}
	items, err := s.List()
	if err != nil || len(items) != 2 || items[0].Size != 5 {
		t.Fatalf("got %+v, %v", items, err)
	}
	old := time.Unix(1e9, 0)
	for _, item := range items {
		must(t, os.Chtimes(s.path("packages", item.ID, fingerprintFile), old, old))
	}
	_, _, err = s.Get(t.Context(), NewName("one"), filepath.Join(t.TempDir(), "out"))
	must(t, err)
	items, err = s.List()
	must(t, err)
	for _, item := range items {
		if item.LastUsed.Equal(old) {
			must(t, errors.Join(s.Remove(t.Context(), item), s.Remove(t.Context(), item)))
		} else if sound, err := s.Verify(t.Context(), item); !sound {
			t.Errorf("Verify gave %t, %v", sound, err)
		}
	}
	if !s.Has(NewName("one")) || s.Has(NewName("two")) {
		t.Error("the package that was not used should be the one to go")
	}
	if err := s.Remove(t.Context(), Item{ID: ".."}); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("removing a path that is no ID gave %v", err)
	}
}

func TestOpensFirstFormat(t *testing.T) {
	tree, facts, err := Open("testdata").Get(t.Context(), NewName("scope", "sample"), filepath.Join(t.TempDir(), "out"))
	must(t, err)
	want := treeOf(t, map[string]string{"main.tf": "# sample"})
	if tree.Hash != want.Hash || facts.Commit != "c" || facts.Subdir != "s" {
		t.Errorf("got %s, %+v", tree.Hash, facts)
	}
}

func TestOpensRecordWithNotes(t *testing.T) {
	_, facts, err := Open("testdata").Get(t.Context(), NewName("scope", "noted"), filepath.Join(t.TempDir(), "out"))
	must(t, err)
	want := []Note{{Name: "out", Kind: StrayLink, Text: "/a"}, {Name: "in", Kind: LinkAsFile}}
	if !facts.Whole || !slices.Equal(facts.Notes, want) {
		t.Errorf("got %+v", facts)
	}
}

func TestOpensFirstFormatOfAnswers(t *testing.T) {
	answer, ok := Open("testdata").Recall(NewName("scope", "sample"))
	if !ok || !answer.Pinned || !slices.Equal(answer.Locations, []string{"git::https://example.com/a.git//b?ref=v1"}) {
		t.Errorf("got %+v, %v", answer, ok)
	}
}

func TestOpensAnswerAboutOneModule(t *testing.T) {
	answer, ok := Open("testdata").Recall(NewName("scope", "chosen"))
	const commit, hash = "0123456789abcdef0123456789abcdef01234567", "h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
	if !ok || answer.Version != "1.4.0" || answer.Commit != commit || answer.Hash != hash {
		t.Errorf("got %+v, %v", answer, ok)
	}
}
