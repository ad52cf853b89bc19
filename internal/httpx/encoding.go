package httpx

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// sniffSize is enough of a gzip stream to reach its first bytes of content.
const sniffSize = 32 << 10

func isGzipEncoded(resp *http.Response) bool {
	encoding := strings.ToLower(resp.Header.Get("Content-Encoding"))
	return encoding == "gzip" || encoding == "x-gzip"
}

// decoded returns the file that a body with "Content-Encoding: gzip" stands for. Some
// servers give that header to a .tar.gz file as it is stored. So the encoding is undone
// only if what is inside is itself an archive.
func (d *download) decoded() (io.ReadCloser, int64, error) {
	raw := bufio.NewReaderSize(d, sniffSize)
	start, _ := raw.Peek(sniffSize) // A download repeats its error at the next Read.
	if !wrapsArchive(start) {
		return &decodedBody{Closer: d, content: raw, req: d.req, limit: d.limit}, d.size, nil
	}
	content, err := gzip.NewReader(raw)
	if err != nil {
		_ = d.Close()
		return nil, 0, d.req.failed(err)
	}
	return &decodedBody{Closer: d, content: content, req: d.req, limit: d.limit}, -1, nil
}

// wrapsArchive reports whether a gzip stream holds a zip, gzip, bzip2 or xz file.
func wrapsArchive(start []byte) bool {
	content, err := gzip.NewReader(bytes.NewReader(start))
	if err != nil {
		return false
	}
	first, _ := io.ReadAll(io.LimitReader(content, 8))
	for _, magic := range []string{"PK\x03\x04", "\x1f\x8b", "BZh", "\xfd7zXZ"} {
		if bytes.HasPrefix(first, []byte(magic)) {
			return true
		}
	}
	return false
}

// A decodedBody applies a download's limit to what it expands to.
type decodedBody struct {
	io.Closer
	content io.Reader
	req     Request
	limit   int64
	size    int64
}

func (b *decodedBody) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	b.size += int64(n)
	switch {
	case b.size > b.limit:
		return 0, b.req.failed(limits.TooLarge("the file", b.limit))
	case err == nil || err == io.EOF: // A wrapped EOF is a broken connection.
		return n, err
	}
	return n, fmt.Errorf("reading a gzip-encoded reply: %w", err)
}
