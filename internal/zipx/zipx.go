// Package zipx opens zip files within the bounds of package limits.
package zipx

import (
	"archive/zip"
	"errors"
	"io"
	"os"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// Open reads the index of a zip, which is its list of entries, and refuses one
// that declares too many entries or too much content. The reader of each entry
// holds it to the size that it declares. Entry names are not checked.
//
// Entries are inflated by the standard library, so that importing this package
// costs little. A caller that needs speed registers a faster decompressor.
func Open(f *os.File) (*zip.Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limits.Archive {
		return nil, limits.TooLarge("the archive", limits.Archive)
	}
	index := &indexReader{ReaderAt: f, left: limits.ZipIndex}
	z, err := zip.NewReader(index, info.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	index.done = true
	if len(z.File) > limits.Entries {
		return nil, limits.TooMany("entries in the archive", limits.Entries)
	}
	var total uint64
	for _, f := range z.File {
		if f.UncompressedSize64 > limits.Unpacked-total {
			return nil, limits.TooLarge("the unpacked archive", limits.Unpacked)
		}
		total += f.UncompressedSize64
	}
	return z, nil
}

// An indexReader stops archive/zip, which keeps every entry in memory, from
// reading an index without end.
type indexReader struct {
	io.ReaderAt
	left int64 // how many more bytes the index may have
	done bool  // the index has been read, so further reads are of content
}

func (r *indexReader) ReadAt(p []byte, offset int64) (int, error) {
	if !r.done {
		r.left -= int64(len(p))
		if r.left < 0 {
			return 0, limits.TooLarge("the archive's list of entries", limits.ZipIndex)
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}
