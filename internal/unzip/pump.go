package unzip

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// The inflater may run this far ahead of hashing and writing.
const (
	chunkSize  = 256 << 10
	chunkCount = 4
)

// content is what one entry unpacked to.
type content struct {
	size uint64
	crc  uint32
	sum  [sha256.Size]byte
	file string // where it was written, if anywhere
}

// A pump moves entries, one at a time, from an inflater to their hashes and
// files. Inflating, hashing and writing overlap, each on a goroutine of its own.
type pump struct {
	free      chan []byte
	allocated int
}

func newPump() *pump { return &pump{free: make(chan []byte, chunkCount)} }

// run reads r to its end. It creates file unless that is empty.
func (p *pump) run(ctx context.Context, r io.Reader, file string) (content, error) {
	if file == "" {
		return p.copy(ctx, io.Discard, r)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o777) // Placing the file narrows its mode.
	if err != nil {
		return content{}, err
	}
	c, err := p.copy(ctx, f, r)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(file)
	}
	c.file = file
	return c, err
}

func (p *pump) copy(ctx context.Context, w io.Writer, r io.Reader) (content, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	inflated := make(chan []byte, chunkCount)
	hashed := make(chan []byte, chunkCount)
	done := make(chan struct{})
	var c content
	go func() {
		defer close(hashed)
		sum := sha256.New()
		for chunk := range inflated {
			sum.Write(chunk)
			c.crc = crc32.Update(c.crc, crc32.IEEETable, chunk)
			c.size += uint64(len(chunk))
			hashed <- chunk
		}
		sum.Sum(c.sum[:0])
	}()
	go func() {
		defer close(done)
		for chunk := range hashed {
			if _, err := w.Write(chunk); err != nil {
				cancel(err)
			}
			p.free <- chunk[:chunkSize]
		}
	}()

	var err error
	for err == nil && ctx.Err() == nil {
		chunk := p.chunk()
		var n int
		n, err = readChunk(r, chunk)
		inflated <- chunk[:n]
	}
	close(inflated)
	<-done
	if err == io.EOF || err == nil { //nolint:errorlint // only a bare io.EOF is the proper end
		err = context.Cause(ctx)
	}
	return c, err
}

// readChunk reads until chunk is full. Unlike [io.ReadFull], it passes r's error on
// as it is, so the end of the data can be told from data that was cut short.
func readChunk(r io.Reader, chunk []byte) (n int, err error) {
	for n < len(chunk) && err == nil {
		var got int
		got, err = r.Read(chunk[n:])
		n += got
	}
	return n, err
}

func (p *pump) chunk() []byte {
	if len(p.free) == 0 && p.allocated < chunkCount {
		p.allocated++
		return make([]byte, chunkSize)
	}
	return <-p.free
}
