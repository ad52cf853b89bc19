package unzip

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
)

type member struct {
	name, content string
	mode          fs.FileMode
	stored        bool
	sizesFirst    bool // in the local header, with no data descriptor
}

func pack(t testing.TB, members ...member) []byte {
	t.Helper()
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for _, m := range members {
		h := &zip.FileHeader{Name: m.name, Method: zip.Deflate}
		if m.stored {
			h.Method = zip.Store
		}
		if m.mode != 0 {
			h.SetMode(m.mode)
		}
		create, data := z.CreateHeader, []byte(m.content)
		if m.sizesFirst && !strings.HasSuffix(m.name, "/") {
			h.CRC32, h.UncompressedSize64 = crc32.ChecksumIEEE(data), uint64(len(data))
			if !m.stored {
				data = deflate(data)
			}
			create, h.CompressedSize64 = z.CreateRaw, uint64(len(data))
		}
		w, err := create(h)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func deflate(data []byte) []byte {
	var buf bytes.Buffer
	w, _ := flate.NewWriter(&buf, flate.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return buf.Bytes()
}

func accept(hashes.Hash) error { return nil }

// checkAgainstDirhash compares what was received with the definition of h1.
func checkAgainstDirhash(t *testing.T, got *Received) {
	t.Helper()
	ofDir, err := dirhash.HashDir(got.Dir, "", dirhash.Hash1)
	if err != nil {
		t.Fatal(err)
	}
	ofZip, err := dirhash.HashZip(got.Archive, dirhash.Hash1)
	if err != nil {
		t.Fatal(err)
	}
	zh, err := hashes.Archive(t.Context(), got.Archive)
	if err != nil {
		t.Fatal(err)
	}
	if d := got.Digests; string(d.H1) != ofDir || string(d.ZipH1) != ofZip || d.ZH != zh {
		t.Fatalf("got %+v, want %s, %s and %s", d, ofDir, ofZip, zh)
	}
}

func TestOnePassHashesEqualDirhash(t *testing.T) {
	names := []string{"a", "a-b", "a.b", "d/a", "d/e/f", "d-x", "./g", "d//h", "é", "with space", "d/", "d/e/", "empty/"}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 1))
		members := []member{{name: "z", content: "always one file"}}
		for range rng.IntN(8) {
			m := member{name: names[rng.IntN(len(names))], stored: rng.IntN(4) == 0, sizesFirst: rng.IntN(2) == 0}
			if !strings.HasSuffix(m.name, "/") {
				size := []int{0, 1, 500, chunkSize, 3*chunkSize + 7}[rng.IntN(5)]
				m.content = strings.Repeat(fmt.Sprint(rng.Uint64()), size/10+1)[:size]
			}
			members = append(members, m)
		}
		data := pack(t, members...)
		got, err := Receive(t.Context(), iotest.HalfReader(bytes.NewReader(data)), t.TempDir(), Unpack, accept)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		checkAgainstDirhash(t, got)

		stage := t.TempDir()
		hashed, err := Receive(t.Context(), bytes.NewReader(data), stage, Hash, accept)
		if err != nil || hashed.Digests != got.Digests {
			t.Fatalf("seed %d: hashing alone gave %+v, %v; want %+v", seed, hashed, err, got.Digests)
		}
		if written, _ := os.ReadDir(stage); len(written) != 1 {
			t.Fatalf("seed %d: hashing alone wrote %v", seed, written)
		}
	}
}

// The index of the finished file must find every guess, or the work is done twice.
func TestEachEntryIsInflatedOnce(t *testing.T) {
	data := pack(t,
		member{name: "a", content: "with a descriptor"},
		member{name: "b", content: "without", sizesFirst: true},
		member{name: "dir/"},
		member{name: "c", content: "stored", stored: true, sizesFirst: true},
		member{name: "d", content: strings.Repeat("last ", chunkSize)})
	f, err := os.Create(filepath.Join(t.TempDir(), "zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	s := newSpool(f)
	if _, err := s.fill(t.Context(), bytes.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	ahead := newReadAhead(s, newPump(), "")
	ahead.run(t.Context())
	entries, err := new(unpacker).readIndex(f)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		if offset, _ := e.DataOffset(); !ahead.guesses[offset].agrees(e.File) {
			t.Errorf("%s was not inflated ahead", e.Name)
		}
	}
}

func TestOnlyTheIndexSaysWhatIsInstalled(t *testing.T) {
	// The local entries at the front are not the ones that the index lists.
	decoy := pack(t, member{name: "a", content: "decoy"}, member{name: "extra", content: "x"})
	decoy, _, _ = bytes.Cut(decoy, []byte("PK\x01\x02"))
	data := slices.Concat(decoy, pack(t, member{name: "a", content: "real!"}))
	got, err := Receive(t.Context(), bytes.NewReader(data), t.TempDir(), Unpack, accept)
	if err != nil {
		t.Fatal(err)
	}
	checkAgainstDirhash(t, got)
	files, _ := os.ReadDir(got.Dir)
	if content, _ := os.ReadFile(filepath.Join(got.Dir, "a")); string(content) != "real!" || len(files) != 1 {
		t.Errorf("installed %q and %v", content, files)
	}
}

func TestDamageThatArchiveZipRefusesIsRefused(t *testing.T) {
	sound := pack(t, member{name: "a", content: strings.Repeat("content", 100)})
	index := bytes.Index(sound, []byte("PK\x01\x02"))
	for name, offset := range map[string]int{
		"the CRC in the index":      index + 16,
		"the size in the index":     index + 24,
		"the CRC in the descriptor": bytes.Index(sound, []byte(descriptorMagic)) + 4,
	} {
		data := bytes.Clone(sound)
		data[offset]++
		if _, err := Receive(t.Context(), bytes.NewReader(data), t.TempDir(), Unpack, accept); err == nil {
			t.Errorf("a change of %s was accepted", name)
		}
	}
}

func TestTheTopFolderMayBeNamedByASlash(t *testing.T) {
	got, err := Receive(t.Context(), bytes.NewReader(pack(t, member{name: "/"}, member{name: "x"})),
		t.TempDir(), Unpack, accept)
	if err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(got.Dir); err != nil || len(files) != 1 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestBadArchives(t *testing.T) {
	for want, members := range map[string][]member{
		`"../x" would be written outside`:      {{name: "../x"}},
		`"a/../../x" would be written outside`: {{name: "a/../../x"}},
		`"a/../b" would be written outside`:    {{name: "a/../b"}},
		`"..\\x" would be written outside`:     {{name: `..\x`}},
		`"\\\\host\\x" would be written`:       {{name: `\\host\x`}},
		`"a\nb" is not a usable`:               {{name: "a\nb"}},
		`"link" both as a file and as a folder`: {
			{name: "link", content: "..", mode: fs.ModeSymlink | 0o777}, {name: "link/x"},
		},
		"folders in the name": {{name: strings.Repeat("d/", limits.PathDepth+1) + "x"}},
		"is empty":            {},
	} {
		top := t.TempDir()
		stage := filepath.Join(top, "stage")
		if err := os.Mkdir(stage, 0o777); err != nil {
			t.Fatal(err)
		}
		_, err := Receive(t.Context(), bytes.NewReader(pack(t, members...)), stage, Unpack, accept)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if outside, _ := os.ReadDir(top); len(outside) != 1 {
			t.Errorf("%s: wrote %v", want, outside)
		}
	}
}

func TestModesLinksAndRepeats(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.zip")
	data := pack(t,
		member{name: "tool", content: "first", mode: 0o644},
		member{name: "tool", content: "last", mode: fs.ModeSetuid | 0o775},
		member{name: "link", content: "/etc/passwd", mode: fs.ModeSymlink | 0o777})
	if err := os.WriteFile(file, data, 0o644); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "out")
	if err := Extract(t.Context(), file, dir); err != nil {
		t.Fatal(err)
	}
	created, err := os.Stat(dir)
	if err != nil {
		t.Fatal(err)
	}
	allowed := created.Mode().Perm()
	for name, want := range map[string]member{
		"tool": {content: "last", mode: allowed}, "link": {content: "/etc/passwd", mode: allowed},
	} {
		content, _ := os.ReadFile(filepath.Join(dir, name))
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil || string(content) != want.content || runtime.GOOS != "windows" && info.Mode() != want.mode {
			t.Errorf("%s has %q and %v (%v)", name, content, info, err)
		}
	}
}

func TestLimits(t *testing.T) {
	declare := func(entries int, size uint64, comment string) []byte {
		var buf bytes.Buffer
		z := zip.NewWriter(&buf)
		for i := range entries {
			if _, err := z.CreateRaw(&zip.FileHeader{
				Name: fmt.Sprint(i), Method: zip.Deflate, UncompressedSize64: size, Comment: comment,
			}); err != nil {
				t.Fatal(err)
			}
		}
		if err := z.Close(); err != nil {
			t.Fatal(err)
		}
		return buf.Bytes()
	}
	for name, data := range map[string][]byte{
		"entries":            declare(limits.Entries+1, 0, ""),
		"one large entry":    declare(1, limits.Unpacked+1, ""),
		"sizes that wrap":    declare(2, 1<<63, ""),
		"many large entries": declare(9, 1<<30, ""),
		"a long index":       declare(500, 0, strings.Repeat("c", 60_000)),
	} {
		if _, err := Receive(t.Context(), bytes.NewReader(data), t.TempDir(), Hash,
			accept); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnEntryCannotOutgrowItsDeclaredSize(t *testing.T) {
	data := pack(t, member{name: "bomb", content: strings.Repeat("\x00", 4<<20)})
	binary.LittleEndian.PutUint32(data[bytes.Index(data, []byte("PK\x01\x02"))+24:], 10)
	if _, err := Receive(t.Context(), bytes.NewReader(data), t.TempDir(), Unpack, accept); !errors.Is(err, zip.ErrFormat) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsAndFailuresPlaceNothing(t *testing.T) {
	data, refused := pack(t, member{name: "a", content: "x"}), errors.New("refused")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx   context.Context
		r     io.Reader
		check func(hashes.Hash) error
		want  error
	}{
		{t.Context(), bytes.NewReader(data), func(hashes.Hash) error { return refused }, refused},
		{
			t.Context(),
			io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF)),
			accept,
			io.ErrUnexpectedEOF,
		},
		{cancelled, bytes.NewReader(data), accept, context.Canceled},
	} {
		stage := t.TempDir()
		_, err := Receive(c.ctx, c.r, stage, Unpack, c.check)
		if _, statErr := os.Stat(filepath.Join(stage, "package")); !errors.Is(err, c.want) || statErr == nil {
			t.Errorf("got %v, want %v and no package (%v)", err, c.want, statErr)
		}
	}
}

// Whatever is accepted must be what archive/zip reads from the same file.
func FuzzReceive(f *testing.F) {
	f.Add(pack(f, member{name: "a", content: "hello"}, member{name: "d/"}, member{
		name: "d/b", content: "x", sizesFirst: true,
	}))
	f.Add(pack(f, member{name: "./s", content: "stored", stored: true, sizesFirst: true}, member{name: "s", stored: true}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := Receive(t.Context(), bytes.NewReader(data), t.TempDir(), Unpack, accept); err == nil {
			checkAgainstDirhash(t, got)
		}
	})
}
