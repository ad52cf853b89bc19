package cache

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

const sampleH1 = "h1:hM3msU5X+MNfmmNnBnXcCcu0U4unx4dJNUaMk56bu1c="

// sampleEntry is what testdata/store records, with every field in use.
func sampleEntry(t *testing.T) provider.CacheEntry {
	const zh = "zh:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	key := keyOf(t, "tenant", "1.2.3")
	return provider.CacheEntry{
		Key: key, Origin: "https://example.com/v1/providers/",
		Digests: provider.Digests{H1: sampleH1, ZipH1: sampleH1, ZH: zh},
		Evidence: provider.Evidence{
			Authoritative: true, Private: true, Filename: key.Ref.Filename(), Checksum: zh,
			Sums: []byte("sums\n"), Signature: []byte{0x88, 0},
			Keys:   []provider.Key{{Armor: "armor", TrustSignature: "trust"}},
			Listed: hashes.Set{zh}, Reported: map[provider.Platform]hashes.Set{key.Ref.Platform: {sampleH1}},
		},
	}
}

// Users' stores look like testdata/store. Never regenerate it: a format that
// cannot read it needs a new version, and a sample of its own.
func TestTheCommittedSampleOpens(t *testing.T) {
	s, want := Open(t.TempDir()), sampleEntry(t)
	must(t, os.CopyFS(s.dir, os.DirFS("testdata/store")))

	query := provider.CacheQuery{Key: want.Key, Origin: want.Origin, Hashes: hashes.Set{want.Digests.ZH}, Files: true}
	got := get(t, s, query)
	if got == nil || hashOf(t, got.Dir) != sampleH1 {
		t.Fatalf("Get = %+v", got)
	}
	got.Dir = ""
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("the record is\n%+v, want\n%+v", *got, want)
	}
	target := filepath.Join(t.TempDir(), "m")
	_, facts, err := modstore.Open(s.dir).Get(t.Context(), modstore.NewName("tenant", "sample"), target)
	if err != nil || facts.Subdir != "sub" {
		t.Errorf("the module: %+v, %v", facts, err)
	}
	if result, err := s.Verify(t.Context()); err != nil || result.Checked != 2 || len(result.Damaged) > 0 {
		t.Errorf("Verify = %+v, %v", result, err)
	}
	_, err = s.Put(t.Context(), want)
	if info := infoOf(t, s); err != nil || info.Facts != 1 || info.FormatVersion != 1 {
		t.Errorf("after recording the same archive again: %+v, %v", info, err)
	}
}

func TestAnotherFormatIsLeftAlone(t *testing.T) {
	s := Open(t.TempDir())
	theirs := filepath.Join(s.dir, "v2", packagesDir, "a", "file")
	writeFile(t, theirs, "")
	put(t, s, keyOf(t, "", "1.0.0"), "one")
	_, err := s.Prune(t.Context(), PruneOptions{All: true})
	must(t, err)
	_, err = os.Stat(theirs)
	must(t, err)
}

func TestTheCommittedArchiveOpens(t *testing.T) {
	const zh = "zh:2aa44b3fa078a8c9b8a699ae1eced20e47cc4e4246554c17c6596ffb496ffce5"
	s := Open(t.TempDir())
	must(t, os.CopyFS(s.dir, os.DirFS("testdata/archives")))
	body, err := s.OpenArchive(t.Context(), keyOf(t, "tenant", "1.2.3"), zh)
	must(t, err)
	must(t, body.Close())
	if result, err := s.Verify(t.Context()); err != nil || result.Checked != 1 || len(result.Damaged) > 0 {
		t.Errorf("Verify = %+v, %v", result, err)
	}
	result, err := s.Prune(t.Context(), PruneOptions{All: true})
	if err != nil || result.Freed != 154 || len(infoOf(t, s).Items) > 0 {
		t.Errorf("Prune = %+v, %v", result, err)
	}
}
