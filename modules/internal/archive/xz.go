package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"math"
	"slices"

	"github.com/ulikunitz/xz/lzma"

	"github.com/tfdeps/tfdeps/internal/limits"
)

const xzMagic = "\xfd7zXZ\x00"

var errDamagedXZ = errors.New("the xz data is damaged")

// An xzReader decompresses an xz file, which is a series of streams that each hold
// blocks of LZMA2 data and an index.
//
// The library's own reader allocates whatever dictionary a block's header asks for,
// up to 4 GiB, and has no setting against that. This one reads the headers itself,
// and gives a block no larger a dictionary than its content.
type xzReader struct {
	file io.ReaderAt
	in   countingReader

	flags  []byte // of the current stream; nil between streams
	blocks uint64 // so far in that stream

	block    io.Reader // nil between blocks
	check    hash.Hash // of the block's content; nil if the stream has no checksums
	promised int64     // content that the block's dictionary was sized for, and has yet to come
}

func newXZReader(file io.ReaderAt) *xzReader {
	return &xzReader{file: file, in: countingReader{r: readerFrom(file, 0)}}
}

func readerFrom(file io.ReaderAt, offset int64) *bufio.Reader {
	return bufio.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// Read returns no bytes when it reads a header, so that its caller can stop at any of them.
func (x *xzReader) Read(p []byte) (n int, err error) {
	next, err := x.in.r.Peek(1)
	betweenStreams := x.flags == nil && x.in.offset > 0
	switch {
	case x.block != nil:
		n, err = x.readBlock(p)
	case err != nil && betweenStreams:
		return 0, err
	case err != nil:
	case betweenStreams && next[0] == 0:
		_, err = x.in.ReadByte() // Padding may have any length.
	case betweenStreams && next[0] != xzMagic[0]:
		return 0, io.EOF
	case x.flags == nil:
		err = x.startStream()
	case next[0] == 0:
		err = x.endStream()
	default:
		err = x.startBlock(4 * (int(next[0]) + 1))
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (x *xzReader) take(n int) ([]byte, error) {
	data := make([]byte, n)
	_, err := io.ReadFull(&x.in, data)
	return data, err
}

func (x *xzReader) expect(want []byte) error {
	got, err := x.take(len(want))
	if err == nil && !bytes.Equal(got, want) {
		return errDamagedXZ
	}
	return err
}

// padding returns the zeros that lead to the next multiple of four bytes.
func (x *xzReader) padding() []byte { return make([]byte, -x.in.offset&3) }

// header reads n bytes that end with their CRC, and returns the others.
func (x *xzReader) header(n int) ([]byte, error) {
	data, err := x.take(n - crc32.Size)
	if err != nil {
		return nil, err
	}
	return data, x.expect(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)))
}

func (x *xzReader) startStream() (err error) {
	if err := x.expect([]byte(xzMagic)); err != nil {
		return err
	}
	x.blocks = 0
	x.flags, err = x.header(6)
	if err != nil {
		return err
	}
	switch kind := binary.BigEndian.Uint16(x.flags); kind {
	case 0:
		x.check = nil
	case 1:
		x.check = crc32.NewIEEE()
	case 4:
		x.check = crc64.New(crc64.MakeTable(crc64.ECMA))
	case 10:
		x.check = sha256.New()
	default:
		return fmt.Errorf("the xz data has an unknown kind of checksum, %d", kind)
	}
	return nil
}

// endStream reads the index, which has two sizes for each block, and the footer.
func (x *xzReader) endStream() error {
	start := x.in.offset
	if err := x.expect(binary.AppendUvarint([]byte{0}, x.blocks)); err != nil {
		return err
	}
	for range 2 * x.blocks {
		if _, err := binary.ReadUvarint(&x.in); err != nil {
			return err
		}
	}
	if err := x.expect(x.padding()); err != nil {
		return err
	}
	index := crc32.NewIEEE()
	size, err := io.Copy(index, io.NewSectionReader(x.file, start, x.in.offset-start))
	if err != nil {
		return err
	}
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(size/4)), x.flags...)
	x.flags = nil
	sums := binary.LittleEndian.AppendUint32(nil, index.Sum32())
	sums = binary.LittleEndian.AppendUint32(sums, crc32.ChecksumIEEE(footer))
	return x.expect(slices.Concat(sums, footer, []byte("YZ")))
}

func (x *xzReader) startBlock(headerSize int) error {
	header, err := x.header(headerSize)
	if err != nil {
		return err
	}
	asked, err := dictionaryOf(header)
	if err != nil {
		return err
	}
	x.promised, err = contentSize(readerFrom(x.file, x.in.offset), min(asked, limits.XZDictionary+1))
	if err != nil {
		return err
	}
	if x.promised > limits.XZDictionary {
		return fmt.Errorf("%w; compress it again with a smaller one",
			limits.TooLarge("the xz dictionary", limits.XZDictionary))
	}
	x.blocks++
	x.block, err = lzma.Reader2Config{DictCap: max(int(x.promised), lzma.MinDictCap)}.NewReader2(&x.in)
	if x.check != nil {
		x.check.Reset()
		x.block = io.TeeReader(x.block, x.check)
	}
	return err
}

// dictionaryOf returns the size of dictionary that a block's header asks for.
func dictionaryOf(header []byte) (int64, error) {
	const hasPackedSize, hasContentSize, onlyLZMA2 = 0x40, 0x80, "\x21\x01"
	flags, rest := header[1], header[2:]
	for _, flag := range []byte{hasPackedSize, hasContentSize} {
		if _, n := binary.Uvarint(rest); flags&flag != 0 && n > 0 {
			rest = rest[n:]
		}
	}
	rest, ok := bytes.CutPrefix(rest, []byte(onlyLZMA2))
	if !ok || len(rest) == 0 || flags&^(hasPackedSize|hasContentSize) != 0 {
		return 0, errors.New("the xz data has a filter other than LZMA2; compress it again without that")
	}
	return lzma.DecodeDictCap(rest[0])
}

// contentSize adds up what the chunks of a block say that they hold, up to most.
func contentSize(r *bufio.Reader, most int64) (total int64, err error) {
	const isPacked, hasProperties = 0x80, 0xc0
	for total < most {
		header, err := r.Peek(5) // The index and the footer come later, so there is always this much.
		if err != nil || header[0] == 0 {
			return total, err
		}
		size := 1 + int(binary.BigEndian.Uint16(header[1:]))
		length := 3 + size
		if header[0] >= isPacked {
			size += int(header[0]&0x1f) << 16
			length = 6 + int(binary.BigEndian.Uint16(header[3:]))
		}
		if header[0] >= hasProperties {
			length++
		}
		if _, err := r.Discard(length); err != nil {
			return 0, err
		}
		total += int64(size)
	}
	return most, nil
}

func (x *xzReader) readBlock(p []byte) (int, error) {
	n, err := x.block.Read(p)
	x.promised -= int64(n)
	if err != io.EOF {
		return n, err
	}
	x.block = nil
	if x.promised > 0 {
		return n, errDamagedXZ
	}
	var sum []byte
	if x.check != nil {
		sum = x.check.Sum(nil)
	}
	if len(sum) < sha256.Size {
		slices.Reverse(sum) // A CRC is stored with its low byte first.
	}
	return n, x.expect(append(x.padding(), sum...))
}

// A countingReader knows its offset in the file.
type countingReader struct {
	r      *bufio.Reader
	offset int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.offset += int64(n)
	return n, err
}

func (c *countingReader) ReadByte() (byte, error) {
	b, err := c.r.ReadByte()
	if err == nil {
		c.offset++
	}
	return b, err
}
