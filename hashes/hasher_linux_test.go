package hashes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
)

func bytesRead(t *testing.T) (n int) {
	t.Helper()
	data, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip(err)
	}
	if _, err := fmt.Sscanf(string(data), "rchar: %d", &n); err != nil {
		t.Fatal(err)
	}
	return n
}

// The count is the whole process's, so this test must not be parallel.
func TestAHasherReadsALinkedFileOnce(t *testing.T) {
	const size = 1 << 20
	file := filepath.Join(t.TempDir(), "provider")
	if err := os.WriteFile(file, make([]byte, size), 0o644); err != nil {
		t.Fatal(err)
	}
	dirs := []string{t.TempDir(), t.TempDir(), t.TempDir()}
	for _, dir := range dirs {
		if err := os.Link(file, filepath.Join(dir, "provider")); err != nil {
			t.Fatal(err)
		}
	}
	var hasher hashes.Hasher
	for _, length := range []int{size, size + 1} {
		if err := os.Truncate(file, int64(length)); err != nil {
			t.Fatal(err)
		}
		want, _ := hashes.Dir(t.Context(), filepath.Dir(file))
		before := bytesRead(t)
		for _, dir := range dirs {
			if got, err := hasher.Dir(t.Context(), dir); err != nil || got != want {
				t.Errorf("got %s (%v), want %s", got, err, want)
			}
		}
		if n := bytesRead(t) - before; n < size || n >= 2*size {
			t.Errorf("%d bytes were read for a file of %d", n, length)
		}
	}
}
