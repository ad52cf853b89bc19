package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ulikunitz/xz"

	"github.com/tfdeps/tfdeps/internal/limits"
)

func compressXZ(t *testing.T, config xz.WriterConfig, content []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	config.DictCap = 1 << 16
	w, err := config.NewWriter(&b)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// askFor4GiB changes the header of the first block, which follows 12 bytes of the stream's.
func askFor4GiB(data []byte) []byte {
	data[16] = 40
	binary.LittleEndian.PutUint32(data[20:], crc32.ChecksumIEEE(data[12:20]))
	return data
}

func TestXZ(t *testing.T) {
	var content []byte
	for i := range 20_000 {
		content = fmt.Appendf(content, "line %d\n", i%7000)
	}
	half := compressXZ(t, xz.WriterConfig{}, content[:1000])
	samples := map[string][]byte{
		"crc32":   compressXZ(t, xz.WriterConfig{CheckSum: xz.CRC32}, content),
		"sha256":  compressXZ(t, xz.WriterConfig{CheckSum: xz.SHA256}, content),
		"none":    compressXZ(t, xz.WriterConfig{NoCheckSum: true}, content),
		"blocks":  compressXZ(t, xz.WriterConfig{BlockSize: 50_001}, content),
		"streams": slices.Concat(half, make([]byte, 8), compressXZ(t, xz.WriterConfig{}, content[1000:])),
	}
	if program, err := exec.LookPath("xz"); err == nil {
		cmd := exec.CommandContext(t.Context(), program, "-1", "-T2", "--block-size=70001")
		cmd.Stdin = bytes.NewReader(content)
		if samples["program"], err = cmd.Output(); err != nil {
			t.Fatal(err)
		}
	}
	for name, data := range samples {
		if got, err := io.ReadAll(newXZReader(bytes.NewReader(data))); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s: got %d bytes, %v", name, len(got), err)
		}
	}
	for i := range half {
		if _, err := io.ReadAll(newXZReader(bytes.NewReader(half[:i]))); err == nil {
			t.Errorf("the first %d bytes passed", i)
		}
		damaged := slices.Clone(half)
		damaged[i] ^= 0x10
		got, err := io.ReadAll(newXZReader(bytes.NewReader(damaged)))
		if err == nil && !bytes.Equal(got, content[:1000]) {
			t.Errorf("a change of byte %d passed", i)
		}
	}
}

func TestHeadersDoNotDecideAllocation(t *testing.T) {
	var tarball, zipped bytes.Buffer
	w := tar.NewWriter(&tarball)
	if err := errors.Join(w.WriteHeader(&tar.Header{Name: "main.tf"}), w.Close()); err != nil {
		t.Fatal(err)
	}
	tiny := askFor4GiB(compressXZ(t, xz.WriterConfig{}, tarball.Bytes()))
	chunksOf2MiB := bytes.Repeat([]byte("\x9f\xff\xff\x00\x00\x00"), 2000)

	// A tar header that announces 8 GiB of further header.
	extended := slices.Clone(tarball.Bytes()[:512])
	copy(extended[124:], "77777777777")
	copy(extended[148:], "        x")
	sum := 0
	for _, c := range extended {
		sum += int(c)
	}
	copy(extended[148:], fmt.Sprintf("%06o\x00", sum))
	gz := gzip.NewWriter(&zipped)
	_, _ = gz.Write(append(extended, make([]byte, 2<<20)...))
	_ = gz.Close()

	// The end of a zip64 that announces 2^40 entries.
	zip64 := "PK\x06\x06\x2c" + strings.Repeat("\x00", 19) + strings.Repeat("\x00\x00\x00\x00\x00\x01\x00\x00", 2) +
		strings.Repeat("\x00", 16) + "PK\x06\x07" + strings.Repeat("\x00", 12) + "\x01\x00\x00\x00" +
		"PK\x05\x06\x00\x00\x00\x00" + strings.Repeat("\xff", 12) + "\x00\x00"

	for _, c := range []struct {
		format string
		data   []byte
		want   string // in the error
	}{
		{"txz", tiny, ""},
		{"txz", slices.Concat(tiny[:24], chunksOf2MiB), limits.ErrExceeded.Error()},
		{"tgz", zipped.Bytes(), "too long"},
		{"tgz", []byte("\x1f\x8b\x08\x08\x00\x00\x00\x00\x00\x00" + strings.Repeat("n", 1<<20)), "header"},
		{"tbz2", []byte("BZh91AY&SY" + strings.Repeat("\x7f", 100)), "bzip2"},
		{"zip", []byte(zip64), "zip"},
	} {
		file := filepath.Join(t.TempDir(), "archive")
		if err := os.WriteFile(file, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Unpack(t.Context(), file, c.format, t.TempDir())
		runtime.ReadMemStats(&after)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.format, err, c.want)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
			t.Errorf("%s: allocated %d bytes", c.format, used)
		}
	}
}
