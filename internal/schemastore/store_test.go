package schemastore

import (
	"os"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

const sampleAnswer = `{"format_version":"1.0","provider_schemas":{"example.com/acme/widget":{"provider":{"version":0}}}}` + "\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func version(t *testing.T, s string) provider.Version {
	t.Helper()
	v, err := provider.ParseVersion(s)
	check(t, err)
	return v
}

// openSample returns a copy of testdata/store, and the key of its one entry.
func openSample(t *testing.T) (*Store, Key) {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/store")))
	return Open(dir), Key{
		Scope: "tenant",
		Ref: provider.Ref{
			Addr:     provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"},
			Version:  version(t, "1.2.3"),
			Platform: provider.Platform{OS: "linux", Arch: "amd64"},
		},
		H1:          "h1:hM3msU5X+MNfmmNnBnXcCcu0U4unx4dJNUaMk56bu1c=",
		Tool:        provider.Tofu,
		ToolVersion: version(t, "1.11.5"),
	}
}

// Users' stores look like testdata/store. Never regenerate it: a format that
// cannot read it needs a new version, and a sample of its own.
func TestTheCommittedSampleOpens(t *testing.T) {
	s, key := openSample(t)
	if got := s.Get(key); string(got) != sampleAnswer {
		t.Errorf("Get = %q", got)
	}
	check(t, s.Put(key, []byte(sampleAnswer)))
	items, err := s.List()
	if err != nil || len(items) != 1 || items[0].Ref != key.Ref || items[0].Tool != "tofu 1.11.5" {
		t.Errorf("List = %+v, %v", items, err)
	}
}

func TestAnAnswerServesOnlyItsOwnKey(t *testing.T) {
	s, sample := openSample(t)
	entry, err := os.ReadFile(s.Path(sample.id()))
	check(t, err)
	for part, change := range map[string]func(*Key){
		"scope":        func(k *Key) { k.Scope = "" },
		"address":      func(k *Key) { k.Ref.Addr.Namespace = "other" },
		"platform":     func(k *Key) { k.Ref.Platform.Arch = "arm64" },
		"h1":           func(k *Key) { k.H1 += "x" },
		"tool":         func(k *Key) { k.Tool = provider.Terraform },
		"tool version": func(k *Key) { k.ToolVersion = version(t, "1.11.6") },
	} {
		key := sample
		change(&key)
		// Even a file that was copied to the other key's name is refused.
		check(t, os.WriteFile(s.Path(key.id()), entry, 0o644))
		if s.Get(key) != nil {
			t.Errorf("the answer was given for another %s", part)
		}
	}
}

func TestAnyDamageIsAMiss(t *testing.T) {
	s, key := openSample(t)
	entry, err := os.ReadFile(s.Path(key.id()))
	check(t, err)
	for i := range entry {
		flipped := slices.Clone(entry)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{entry[:i], flipped} {
			check(t, os.WriteFile(s.Path(key.id()), damaged, 0o644))
			sound, err := s.Verify(key.id())
			items, listErr := s.List()
			if s.Get(key) != nil || sound || err != nil || len(items) != 1 || listErr != nil {
				t.Fatalf("for %q: Verify = %t, %v; List = %v, %v", damaged, sound, err, items, listErr)
			}
		}
	}
}
