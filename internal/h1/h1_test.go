package h1

import (
	"crypto/sha256"
	"io"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"
)

func TestAgreesWithDirhash(t *testing.T) {
	// Each file holds its own name.
	open := func(name string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(name)), nil }
	for _, names := range [][]string{nil, {"a"}, {"b", "a/b", "a.b", "B", "é", "a b"}, {"twice", "dir/", "twice"}} {
		var files []File
		for _, name := range names {
			files = append(files, File{Name: name, Sum: sha256.Sum256([]byte(name))})
		}
		want, err := dirhash.Hash1(names, open)
		if got := Of(files); err != nil || got != want {
			t.Errorf("%q: got %s, want %s (%v)", names, got, want, err)
		}
	}
}
