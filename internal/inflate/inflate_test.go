package inflate

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

// An outcome is what a decoder made of some input.
type outcome struct {
	output []byte
	err    error
	unread int
}

// outputCap keeps a fuzzed stream, which can grow a thousand times, from taking long.
const outputCap = 2 << 20

// slowInputCap is the largest input that is also given in small pieces, which is slow.
const slowInputCap = 40_000

func decode(t *testing.T, source *bufio.Reader, decoder io.Reader) outcome {
	t.Helper()
	output, err := io.ReadAll(io.LimitReader(decoder, outputCap))
	rest, restErr := io.ReadAll(source)
	check(t, restErr)
	return outcome{output, err, len(rest)}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compare holds our decoder to compress/flate, with the input arriving at once, in
// pieces, and a byte at a time. It returns what compress/flate made of it.
func compare(t *testing.T, input []byte) outcome {
	t.Helper()
	source := bufio.NewReader(bytes.NewReader(input))
	want := decode(t, source, flate.NewReader(source))
	// One Reader serves all three, so a Reset that leaves something behind shows.
	reader := NewReader(nil)
	for how, source := range map[string]*bufio.Reader{
		"at once":          bufio.NewReaderSize(bytes.NewReader(input), 64<<10),
		"in pieces":        bufio.NewReaderSize(iotest.DataErrReader(bytes.NewReader(input)), 53),
		"a byte at a time": bufio.NewReaderSize(iotest.OneByteReader(bytes.NewReader(input)), 16),
	} {
		if how != "at once" && len(input) > slowInputCap {
			continue
		}
		reader.Reset(source)
		got := decode(t, source, reader)
		shared := min(len(got.output), len(want.output))
		switch {
		case !bytes.Equal(got.output[:shared], want.output[:shared]):
			t.Fatalf("%s: the output differs", how)
		case len(got.output) == outputCap || len(want.output) == outputCap:
			// The stream was not read to its end.
		case (got.err == nil) != (want.err == nil):
			t.Fatalf("%s: got the error %v, but compress/flate gave %v", how, got.err, want.err)
		case got.err == nil && (len(got.output) != len(want.output) || got.unread != want.unread):
			t.Fatalf("%s: wrote %d bytes and left %d, want %d and %d",
				how, len(got.output), got.unread, len(want.output), want.unread)
		}
	}
	return want
}

// sample returns data with noise, text, runs of every short period, and far repeats.
func sample(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	data := []byte("terraform")
	for len(data) < size {
		count := 1 + random.IntN(600)
		switch random.IntN(4) {
		case 0:
			// Some bytes are rare, so their codes are long.
			for range count {
				data = append(data, byte(random.ExpFloat64()*12))
			}
		case 1:
			data = fmt.Appendf(data, "resource %x has %d parts\n", random.Uint32(), count)
		default:
			farthest := []int{20, maxDistance}[random.IntN(2)]
			distance := 1 + random.IntN(min(farthest, len(data)))
			for range count {
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:size]
}

func goDeflate(t testing.TB, data []byte, level int) []byte {
	var stream bytes.Buffer
	w, err := flate.NewWriter(&stream, level)
	check(t, err)
	_, err = w.Write(data[:len(data)/2])
	check(t, err)
	check(t, w.Flush())
	_, err = w.Write(data[len(data)/2:])
	check(t, err)
	check(t, w.Close())
	return stream.Bytes()
}

func runIn(t *testing.T, dir, program string, args ...string) string {
	cmd := exec.CommandContext(t.Context(), realtools.System(t, program), args...)
	cmd.Dir = dir
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	check(t, err)
	return strings.TrimSpace(string(out))
}

// zlibDeflate has git compress the file "data", since git stores objects with zlib.
func zlibDeflate(t *testing.T, dir string, level int) []byte {
	runIn(t, dir, "git", "init", "--quiet")
	id := runIn(t, dir, "git", "-c", fmt.Sprint("core.looseCompression=", level), "hash-object", "-w", "data")
	object, err := os.ReadFile(filepath.Join(dir, ".git", "objects", id[:2], id[2:]))
	check(t, err)
	const zlibHeader = 2
	return object[zlibHeader:]
}

func infoZipDeflate(t *testing.T, dir string, level int) []byte {
	runIn(t, dir, "zip", fmt.Sprint("-", level), "data.zip", "data")
	archive, err := zip.OpenReader(filepath.Join(dir, "data.zip"))
	check(t, err)
	defer archive.Close()
	raw, err := archive.File[0].OpenRaw()
	check(t, err)
	stream, err := io.ReadAll(raw)
	check(t, err)
	return stream
}

func TestEveryCompressorAtEveryLevel(t *testing.T) {
	data := sample(outputSize + 40_000)
	for _, compressor := range []struct {
		name    string
		lowest  int
		deflate func(t *testing.T, dir string, level int) []byte
	}{
		{"Go", flate.HuffmanOnly, func(t *testing.T, _ string, level int) []byte { return goDeflate(t, data, level) }},
		{"zlib", 0, zlibDeflate},
		{"Info-ZIP", 1, infoZipDeflate},
	} {
		for level := compressor.lowest; level <= 9; level++ {
			t.Run(fmt.Sprint(compressor.name, " ", level), func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				check(t, os.WriteFile(filepath.Join(dir, "data"), data, 0o600))
				got := compare(t, compressor.deflate(t, dir, level))
				// git puts a short header before the data.
				if got.err != nil || !bytes.HasSuffix(got.output, data) {
					t.Errorf("got %d bytes and %v", len(got.output), got.err)
				}
			})
		}
	}
}

func TestTruncationAtEveryByte(t *testing.T) {
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestCompression} {
		stream := goDeflate(t, sample(1500), level)
		reader := NewReader(nil)
		for end := range stream {
			reader.Reset(bufio.NewReader(bytes.NewReader(stream[:end])))
			if _, err := io.Copy(io.Discard, reader); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatalf("level %d, cut at %d of %d: got %v", level, end, len(stream), err)
			}
		}
	}
}

func TestDamageAtEveryByte(t *testing.T) {
	stream := goDeflate(t, sample(1500), flate.BestCompression)
	for i := range stream {
		damaged := slices.Clone(stream)
		damaged[i] ^= 1 << (i % 8)
		compare(t, damaged)
	}
}

func TestTheSourcesErrorIsPassedOn(t *testing.T) {
	broken := errors.New("the connection broke")
	stream := goDeflate(t, sample(5000), flate.BestSpeed)
	source := io.MultiReader(bytes.NewReader(stream[:len(stream)/2]), iotest.ErrReader(broken))
	if _, err := io.ReadAll(NewReader(bufio.NewReader(source))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestNothingIsAwaitedPastTheEnd(t *testing.T) {
	stream := goDeflate(t, sample(5000), flate.BestSpeed)
	source := io.MultiReader(bytes.NewReader(stream), iotest.ErrReader(errors.New("this read would have waited")))
	check(t, iotest.TestReader(NewReader(bufio.NewReader(source)), sample(5000)))
}

func FuzzAgainstTheStandardLibrary(f *testing.F) {
	for _, level := range []int{flate.HuffmanOnly, flate.NoCompression, flate.BestSpeed, flate.BestCompression} {
		f.Add(goDeflate(f, sample(60), level))
		f.Add(goDeflate(f, sample(3000), level))
	}
	f.Add(goDeflate(f, bytes.Repeat([]byte("abcde"), 60_000), flate.BestCompression))
	for _, c := range edgeCases() {
		f.Add(c.stream.padded())
	}
	f.Fuzz(func(t *testing.T, input []byte) { compare(t, input) })
}
