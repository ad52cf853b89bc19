package archive

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"strings"
)

// A tar program that writes to a pipe may pad the compressed data with zeros. The
// readers here end with the last stream, once its checksum has held, whatever follows.

type gzipReader struct {
	in     *bufio.Reader
	stream *gzip.Reader
}

func newGzipReader(in *bufio.Reader) (io.Reader, error) {
	g := gzipReader{in: in, stream: new(gzip.Reader)}
	return g, g.startStream()
}

func (g gzipReader) startStream() error {
	err := g.stream.Reset(g.in)
	g.stream.Multistream(false)
	return err
}

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.stream.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if next, _ := g.in.Peek(2); string(next) != "\x1f\x8b" {
		return n, io.EOF
	}
	return n, g.startStream()
}

type bzip2Reader struct{ streams io.Reader }

// newBzip2Reader adds two zeros, so that padding of any length ends in the same way.
func newBzip2Reader(in io.Reader) io.Reader {
	return &bzip2Reader{bzip2.NewReader(io.MultiReader(in, strings.NewReader("\x00\x00")))}
}

func (b *bzip2Reader) Read(p []byte) (int, error) {
	n, err := b.streams.Read(p)
	if errors.Is(err, bzip2.StructuralError("bad magic value in continuation file")) {
		b.streams = strings.NewReader("")
		return n, io.EOF
	}
	return n, err
}
