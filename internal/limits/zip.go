package limits

import (
	"archive/zip"
	"errors"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/flate"
)

// OpenZip reads the index of a zip, and refuses one that declares too many
// entries or too much content. The reader of each entry holds it to the size
// that it declares. Entry names are not checked.
func OpenZip(f *os.File) (*zip.Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > Archive {
		return nil, TooLarge("the archive", Archive)
	}
	index := &indexReader{f, ZipIndex}
	z, err := zip.NewReader(index, info.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	index.left = unlimited
	if len(z.File) > Entries {
		return nil, TooMany("entries in the archive", Entries)
	}
	var total uint64
	for _, f := range z.File {
		if f.UncompressedSize64 > Unpacked-total {
			return nil, TooLarge("the unpacked archive", Unpacked)
		}
		total += f.UncompressedSize64
	}
	z.RegisterDecompressor(zip.Deflate, flate.NewReader)
	return z, nil
}

const unlimited = math.MaxInt64

// An indexReader stops archive/zip, which keeps every entry in memory, from
// reading an index without end.
type indexReader struct {
	io.ReaderAt
	left int64
}

func (r *indexReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.left != unlimited {
		if r.left -= int64(len(p)); r.left < 0 {
			return 0, TooLarge("the archive's list of entries", ZipIndex)
		}
	}
	return r.ReaderAt.ReadAt(p, offset)
}
