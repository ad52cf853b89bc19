package hashes

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
	"pgregory.net/rapid"

	"github.com/tfdeps/tfdeps/internal/limits"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and wins
	m.Run()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type file struct{ name, content string }

func writeDir(dir string, files ...file) string {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(f.content), 0o644))
	}
	return dir
}

func zipBytes(files ...file) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, f := range files {
		must(io.WriteString(must(w.Create(f.name)), f.content))
	}
	check(w.Close())
	return b.Bytes()
}

func save(t testing.TB, data []byte) string {
	return filepath.Join(writeDir(t.TempDir(), file{"p.zip", string(data)}), "p.zip")
}

// byDefinition computes h1 from each file's name and hex SHA-256, with no library.
func byDefinition(digests []file) Hash {
	slices.SortFunc(digests, func(a, b file) int { return strings.Compare(a.name, b.name) })
	sum := sha256.New()
	for _, d := range digests {
		fmt.Fprintf(sum, "%s  %s\n", d.content, d.name)
	}
	return Hash("h1:" + base64.StdEncoding.EncodeToString(sum.Sum(nil)))
}

func expected(files ...file) Hash {
	var digests []file
	for _, f := range files {
		digests = append(digests, file{f.name, fmt.Sprintf("%x", sha256.Sum256([]byte(f.content)))})
	}
	return byDefinition(digests)
}

// The vector, of bpg/proxmox 0.116.0, gives digests and not contents. So it fixes
// byDefinition, and the other tests hold Dir and Zip to that.
func TestPublishedVector(t *testing.T) {
	got := byDefinition([]file{
		{"terraform-provider-proxmox_v0.116.0", "a2caac93b94271e2a45289e0411c6959877afe489341957e518c5c8e5b181e45"},
		{"README.md", "d557df85f7fbec9d61307290372dc9a3856309af7baa4d9de5ac33d0949bb255"},
		{"CHANGELOG.md", "680686c64ef98748c8eb69dc7e84c1a1719b42f70037e11407f993b60b1a7ad6"},
		{"LICENSE", "1f256ecad192880510e84ad60474eab7589218784b9a50bc7ceee34c2b91f1d5"},
	})
	if got != "h1:6E3NlPgUs+EPAeL/XcsjTRXqQH1kwTmaW8wI8kdv7LM=" {
		t.Errorf("got %s", got)
	}
}

func TestDirAndZipFollowTheDefinition(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var files []file
		// "d-x", "d.x" and "d/x" sort differently as whole paths than folder by folder.
		for _, name := range rapid.SliceOfNDistinct(rapid.StringMatching(`(d[-./]|\.|ß )?(e/)?[xyZ]`), 0, 6,
			rapid.ID).Draw(r, "names") {
			files = append(files, file{name, rapid.String().Draw(r, "content")})
		}
		want := expected(files...)
		dir, archive := must(Dir(t.Context(),
			writeDir(t.TempDir(), files...))), must(Zip(t.Context(), save(t, zipBytes(files...))))
		if dir != want || archive != want {
			r.Errorf("the folder has %s and the zip %s, want %s", dir, archive, want)
		}
	})
}

func TestZipCountsEntriesAsStored(t *testing.T) {
	for _, c := range []struct{ stored, counted []file }{
		{stored: []file{{"docs/", ""}, {"docs/a", "1"}}},
		{stored: []file{{"./a", "1"}, {"../b", "2"}}},
		{[]file{{"a", "1"}, {"a", "2"}}, []file{{"a", "2"}, {"a", "2"}}},
	} {
		if c.counted == nil {
			c.counted = c.stored
		}
		if got := must(Zip(t.Context(), save(t, zipBytes(c.stored...)))); got != expected(c.counted...) {
			t.Errorf("%v: got %s", c.stored, got)
		}
	}
}

func TestDirByAnyPath(t *testing.T) {
	top := writeDir(t.TempDir(), file{"p/.a", "1"}, file{"outside", "2"})
	t.Chdir(filepath.Join(top, "p"))
	check(os.Mkdir("empty", 0o755))
	check(os.Chmod(".a", 0o500))
	if err := errors.Join(os.Symlink("../outside", "b"), os.Symlink("p", "../link")); err != nil {
		t.Skip(err)
	}
	for _, dir := range []string{".", "./", "../p/", "../link", filepath.Join(top, "link")} {
		if got := must(Dir(t.Context(), dir)); got != expected(file{".a", "1"}, file{"b", "2"}) {
			t.Errorf("%s: got %s", dir, got)
		}
	}
	check(os.Symlink("empty", "folder"))
	if _, err := Dir(t.Context(), "."); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a link to a folder: got %v", err)
	}
}

func TestArchive(t *testing.T) {
	got := must(Archive(t.Context(), save(t, []byte("abc"))))
	if got != "zh:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("got %s", got)
	}
}

func TestFailures(t *testing.T) {
	archive := save(t, zipBytes(file{"a", "1"}))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var huge bytes.Buffer
	w := zip.NewWriter(&huge)
	must(w.CreateRaw(&zip.FileHeader{Name: "a", UncompressedSize64: limits.Unpacked + 1}))
	check(w.Close())
	for i, c := range []struct {
		ctx  context.Context
		hash func(context.Context, string) (Hash, error)
		path string
		want error // nil for any error
	}{
		{ended, Dir, filepath.Dir(archive), context.Canceled},
		{ended, Zip, archive, context.Canceled},
		{ended, Archive, archive, context.Canceled},
		{t.Context(), Dir, archive + "x", fs.ErrNotExist},
		{t.Context(), Zip, archive + "x", fs.ErrNotExist},
		{t.Context(), Archive, archive + "x", fs.ErrNotExist},
		{t.Context(), Dir, archive, nil},
		{t.Context(), Archive, filepath.Dir(archive), nil},
		{t.Context(), Zip, save(t, []byte("no zip")), zip.ErrFormat},
		{t.Context(), Zip, save(t, zipBytes(file{"a\nb", ""})), nil},
		{t.Context(), Zip, save(t, huge.Bytes()), limits.ErrExceeded},
	} {
		if h, err := c.hash(c.ctx, c.path); h != "" || err == nil || c.want != nil && !errors.Is(err, c.want) {
			t.Errorf("case %d: got %q, %v; want %v", i, h, err, c.want)
		}
	}
}

func TestSet(t *testing.T) {
	s := Set{"zh:b", "h1:z", "x:1", "zh:b", "h1:A"}
	before := slices.Clone(s)
	for want, got := range map[string]Set{
		"[h1:A h1:z x:1 zh:b]":      NewSet(append(Set{""}, s...)...),
		"[h1:A h1:a h1:z x:1 zh:b]": s.With("h1:a", "x:1"),
		"[h1:A x:1]":                s.Without("zh:b", "h1:z", "h1:other"),
		"[h1:A h1:z zh:b]":          s.Only(H1, ZH),
		"[]":                        s.Only(),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	if !s.ContainsAny("h1:no", "zh:b") || s.ContainsAny("h1:a") || s.ContainsAny() || (Set{""}).ContainsAny("") {
		t.Error("ContainsAny must match exactly, and never the empty hash")
	}
	if !slices.Equal(s, before) {
		t.Errorf("the receiver became %v", s)
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{"h1:abc=", "zh:", "x:y:z", ":a", "abc", ""} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		h, err := Parse(s)
		if valid := Hash(s).Scheme() != ""; valid != (err == nil) || valid && string(h.Scheme())+":"+h.Digest() != s {
			t.Errorf("got %q, %v", h, err)
		}
	})
}

func FuzzZip(f *testing.F) {
	f.Add(zipBytes(file{"a", strings.Repeat("text ", 50)}, file{"d/", ""}, file{"d/b", "2"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		path := save(t, data)
		got, err := Zip(t.Context(), path)
		if want, wantErr := dirhash.HashZip(path, dirhash.Hash1); err == nil && wantErr == nil && string(got) != want {
			t.Errorf("got %s, and dirhash %s", got, want)
		}
	})
}
