// Package inflate decompresses DEFLATE streams, as RFC 1951 defines them.
//
// It accepts and refuses the same streams as compress/flate. It exists because
// inflating one large file on one core is what bounds a first install. It reads
// strangers' bytes before they are verified, so it is plain, memory-safe Go.
//
// A stream is a series of blocks. A block is either stored as it is, or is a series
// of symbols in a Huffman code. A symbol is a literal byte, the end of the block,
// or the length of a match. A length is followed by a distance, in a second code,
// and the two mean "repeat that many bytes from that far back".
package inflate

import (
	"bufio"
	"errors"
	"io"
)

// ErrCorrupt means that the input is not a DEFLATE stream. A stream that was only
// cut short gives [io.ErrUnexpectedEOF].
var ErrCorrupt = errors.New("the compressed data is corrupt")

const (
	maxDistance = 32 << 10
	maxLength   = 258

	// The buffers are arrays whose sizes are powers of two, plus slack. The compiler
	// can then see that a masked index is in bounds, and leaves its own check out.
	inputSize  = 16 << 10
	outputSize = 256 << 10
	slack      = 32

	// Decoding pauses at outputLimit, where there is still room for the longest step.
	outputLimit = outputSize - maxLength - 2*slack
)

// A blockState says what comes next in the stream.
type blockState int

const (
	atHeader blockState = iota
	inStoredBlock
	inCodedBlock
)

// A Reader inflates one stream at a time, in about 300 KiB of memory.
type Reader struct {
	source *bufio.Reader
	err    error // What Read returns once the output is used up.

	state      blockState
	lastBlock  bool
	storedLeft int  // The bytes that remain of a stored block.
	fixedCodes bool // The tables hold the fixed codes.

	// The input is a copy of what the source has buffered. It is taken from the
	// source only once it has been used, so nothing past the stream's end is lost.
	inPos, inEnd uint
	// These are the bits that remain of the last byte used. The next is the lowest.
	bits     uint64
	bitCount uint

	// The output from readPos to outPos is yet to be read. Matches copy from all before outPos.
	readPos, outPos uint

	symbols   [symbolTableSize]entry
	distances [distanceTableSize]entry
	in        [inputSize + slack]byte
	out       [outputSize + slack]byte
}

// NewReader returns a Reader of the stream in source. When Read has returned
// [io.EOF], the next byte of source is the first one after the stream.
func NewReader(source *bufio.Reader) *Reader { return &Reader{source: source} }

// Reset makes r read a new stream, as if it came from [NewReader].
func (r *Reader) Reset(source *bufio.Reader) {
	r.source, r.err = source, nil
	r.state, r.lastBlock = atHeader, false
	r.inPos, r.inEnd = 0, 0
	r.bits, r.bitCount = 0, 0
	r.readPos, r.outPos = 0, 0
}

// Read implements [io.Reader].
func (r *Reader) Read(p []byte) (int, error) {
	if r.readPos == r.outPos && r.err == nil {
		r.err = r.fillOutput()
	}
	if r.readPos == r.outPos {
		return 0, r.err
	}
	n := copy(p, r.out[r.readPos:r.outPos])
	r.readPos += uint(n)
	return n, nil
}

// fillOutput decodes until the output is full, or the stream ends or fails.
func (r *Reader) fillOutput() (err error) {
	if r.outPos > maxDistance {
		// Keep only what a match can still refer to.
		copy(r.out[:], r.out[r.outPos-maxDistance:r.outPos])
		r.readPos, r.outPos = maxDistance, maxDistance
	}
	for err == nil && r.outPos < outputLimit {
		switch {
		case r.state == inCodedBlock:
			r.decodeQuickly()
			err = r.decodeOne()
		case r.state == inStoredBlock:
			err = r.copyStored()
		case r.lastBlock:
			r.dropUsedInput()
			err = io.EOF
		default:
			err = r.readHeader()
		}
	}
	return err
}

// copyStored copies as much of a stored block as the buffers allow.
func (r *Reader) copyStored() error {
	if r.storedLeft == 0 {
		r.state = atHeader
		return nil
	}
	if err := r.needInput(); err != nil {
		return err
	}
	available := r.in[r.inPos:min(r.inEnd, r.inPos+uint(r.storedLeft))]
	n := copy(r.out[r.outPos:outputSize], available)
	r.inPos += uint(n)
	r.outPos += uint(n)
	r.storedLeft -= n
	return nil
}
