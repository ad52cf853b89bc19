package registrytest

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// An Archive gives the content of a zip. Set at most one of Files, Zip and Path.
type Archive struct {
	// Files are packed in name order, so equal files give equal bytes. A name
	// that ends in "/" is a directory entry. Files whose base name begins with
	// "terraform-provider-" are executable.
	Files map[string]string
	// Zip is served as it is, and need not be a sound archive.
	Zip []byte
	// Path is a file that is served from disk and never held in memory. It must
	// not change while it is published.
	Path string
	// H1, if set, is taken as the h1 hash, which saves inflating a large archive.
	H1 hashes.Hash
}

func (a Archive) forms() int { return countTrue(a.Files != nil, a.Zip != nil, a.Path != "") }

// A blob is a file that the registry serves, from path if that is set.
type blob struct {
	data []byte
	path string
	size int64
	zh   hashes.Hash
}

func newBlob(data []byte) blob {
	return blob{data: data, size: int64(len(data)), zh: hashes.FromSHA256(sha256.Sum256(data))}
}

func (a Archive) blob() (blob, error) {
	switch {
	case a.forms() > 1:
		return blob{}, errors.New("an Archive takes only one of Files, Zip and Path")
	case a.Zip != nil:
		return newBlob(bytes.Clone(a.Zip)), nil
	case a.Path == "":
		data, err := pack(a.Files)
		return newBlob(data), err
	}
	b := blob{path: a.Path}
	sum := sha256.New()
	err := b.read(func(content content) (err error) {
		b.size, err = io.Copy(sum, content)
		return err
	})
	b.zh = hashes.FromSHA256([sha256.Size]byte(sum.Sum(nil)))
	return b, err
}

type content interface {
	io.ReadSeeker
	io.ReaderAt
}

func (b blob) read(use func(content) error) error {
	if b.path == "" {
		return use(bytes.NewReader(b.data))
	}
	f, err := os.Open(b.path)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}

// ServeHTTP serves the blob with an ETag and ranges.
func (b blob) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	err := b.read(func(content content) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", `"`+b.zh.Digest()+`"`)
		http.ServeContent(w, req, "", time.Time{}, content)
		return nil
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// h1 returns the hash of the folder that the blob unpacks to.
func (b blob) h1() (h1 hashes.Hash, err error) {
	err = b.read(func(content content) error {
		z, err := zip.NewReader(content, b.size)
		if err != nil {
			return err
		}
		files := map[string]*zip.File{}
		room := uint64(limits.Unpacked)
		for _, f := range z.File {
			if f.UncompressedSize64 > room {
				return limits.ErrExceeded
			}
			room -= f.UncompressedSize64
			if !strings.HasSuffix(f.Name, "/") {
				files[path.Clean(f.Name)] = f
			}
		}
		open := func(name string) (io.ReadCloser, error) { return files[name].Open() }
		sum, err := dirhash.Hash1(slices.Collect(maps.Keys(files)), open)
		h1 = hashes.Hash(sum)
		return err
	})
	return h1, err
}

// pack stores files without compression, whose output may vary between releases of Go.
func pack(files map[string]string) ([]byte, error) {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Modified: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(modeOf(name))
		w, err := z.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := io.WriteString(w, files[name]); err != nil {
			return nil, err
		}
	}
	err := z.Close()
	return b.Bytes(), err
}

func modeOf(name string) os.FileMode {
	switch {
	case strings.HasSuffix(name, "/"):
		return os.ModeDir | 0o755
	case strings.HasPrefix(path.Base(name), "terraform-provider-"):
		return 0o755
	}
	return 0o644
}
