package unzip

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/internal/inflate"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A zip's index comes last, and only the index says what the entries are. But
// each entry's data also follows a local header, so it can be inflated while
// the rest is still arriving. That work is a guess. It uses no name from the
// archive, and it counts only for an entry of the verified index that points at
// the very same bytes. Whatever goes wrong here, the entry is simply read again.

const (
	localHeaderMagic = "PK\x03\x04"
	descriptorMagic  = "PK\x07\x08"
	localHeaderSize  = 30
	hasDescriptor    = 0x8 // a flag: the CRC and sizes follow the data
)

// A guess is the content of the data that starts at some offset.
type guess struct {
	content
	method        uint16
	packedSize    uint64
	descriptor    bool
	descriptorCRC uint32
}

// agrees reports whether archive/zip would read this content for f, given that
// f's data starts at the guess's offset.
func (g guess) agrees(f *zip.File) bool {
	if f.Flags&hasDescriptor != 0 && (!g.descriptor || g.descriptorCRC != f.CRC32) {
		return false
	}
	return g.method == f.Method && g.packedSize == f.CompressedSize64 && g.size == f.UncompressedSize64 && g.crc == f.CRC32
}

type readAhead struct {
	spool    *spool
	in       *bufio.Reader
	inflater *inflate.Reader
	pump     *pump
	dir      string // for the content; empty to hash only

	budget   atomic.Int64 // the most that all guesses may unpack to
	unpacked int64
	guesses  map[int64]guess // by offset
}

func newReadAhead(s *spool, p *pump, dir string) *readAhead {
	a := &readAhead{spool: s, in: bufio.NewReaderSize(s, 64<<10), pump: p, dir: dir, guesses: map[int64]guess{}}
	a.inflater = inflate.NewReader(a.in)
	a.budget.Store(limits.Unpacked)
	return a
}

func (a *readAhead) run(ctx context.Context) {
	for len(a.guesses) < limits.Entries && a.next(ctx) == nil {
		continue
	}
}

func (a *readAhead) offset() int64 { return a.spool.read - int64(a.in.Buffered()) }

var errCannotGuess = errors.New("cannot read further without the index")

func (a *readAhead) next(ctx context.Context) error {
	g, data, err := a.readHeader()
	if err != nil {
		return err
	}
	start := a.offset()
	file := ""
	if a.dir != "" {
		file = filepath.Join(a.dir, "at"+strconv.FormatInt(start, 10))
	}
	if g.content, err = a.pump.run(ctx, budgeted{data, a}, file); err != nil {
		return err
	}
	g.packedSize = uint64(a.offset() - start)
	if g.descriptor {
		if g.descriptorCRC, err = a.readDescriptor(); err != nil {
			return err
		}
	}
	a.guesses[start] = g
	return nil
}

func (a *readAhead) readHeader() (g guess, data io.Reader, err error) {
	var h [localHeaderSize]byte
	if _, err := io.ReadFull(a.in, h[:]); err != nil || string(h[:4]) != localHeaderMagic {
		return g, nil, errCannotGuess
	}
	le := binary.LittleEndian
	g.descriptor, g.method = le.Uint16(h[6:])&hasDescriptor != 0, le.Uint16(h[8:])
	if _, err := a.in.Discard(int(le.Uint16(h[26:])) + int(le.Uint16(h[28:]))); err != nil {
		return g, nil, err
	}
	switch {
	case g.method == zip.Deflate:
		a.inflater.Reset(a.in)
		return g, a.inflater, nil
	case g.method == zip.Store && !g.descriptor:
		return g, io.LimitReader(a.in, int64(le.Uint32(h[18:]))), nil
	}
	return g, nil, errCannotGuess
}

// readDescriptor steps over a data descriptor, whose sizes take 8 or 16 bytes.
func (a *readAhead) readDescriptor() (crc uint32, err error) {
	if next, _ := a.in.Peek(4); string(next) == descriptorMagic {
		_, _ = a.in.Discard(4)
	}
	rest, err := a.in.Peek(24)
	if err != nil {
		return 0, err
	}
	crc = binary.LittleEndian.Uint32(rest)
	size := 12
	if !bytes.HasPrefix(rest[size:], []byte(localHeaderMagic)) {
		size = 20
	}
	_, err = a.in.Discard(size)
	return crc, err
}

type budgeted struct {
	io.Reader
	a *readAhead
}

func (b budgeted) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.a.unpacked += int64(n)
	if b.a.unpacked > b.a.budget.Load() {
		return 0, errCannotGuess
	}
	return n, err
}
