package inflate

import (
	"errors"
	"io"
)

// This file reads a byte only when it needs a bit of it. That is slow, but right
// anywhere in a stream, and it is the only code that finds faults.

// dropUsedInput takes from the source what has been decoded, and empties the input.
func (r *Reader) dropUsedInput() {
	_, _ = r.source.Discard(int(r.inPos)) // These bytes are buffered, so this cannot fail.
	r.inPos, r.inEnd = 0, 0
}

// needInput waits until the input has at least one byte.
func (r *Reader) needInput() error {
	if r.inPos < r.inEnd {
		return nil
	}
	r.dropUsedInput()
	_, err := r.source.Peek(1)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	buffered, err := r.source.Peek(r.source.Buffered())
	r.inEnd = uint(copy(r.in[:inputSize], buffered))
	return err
}

// loadByte adds the next byte of the input to the bits.
func (r *Reader) loadByte() error {
	if err := r.needInput(); err != nil {
		return err
	}
	r.bits |= uint64(r.in[r.inPos]) << r.bitCount
	r.bitCount += 8
	r.inPos++
	return nil
}

// readBits reads a number of n bits.
func (r *Reader) readBits(n uint) (uint, error) {
	for r.bitCount < n {
		if err := r.loadByte(); err != nil {
			return 0, err
		}
	}
	value := r.bits & (1<<n - 1)
	r.bits >>= n
	r.bitCount -= n
	return uint(value), nil
}

// readCode reads one code of a table, with its extra bits. It returns the code's
// entry, and the value that both stand for.
func (r *Reader) readCode(table []entry, rootBits uint) (e entry, value uint, err error) {
	for {
		// Bits that are not loaded yet are zero. An entry that needs none of them is the right one.
		e = table[r.bits&(1<<rootBits-1)]
		if e&isLink != 0 {
			e = table[e.follow(r.bits>>rootBits)]
		}
		if e.size() <= r.bitCount {
			break
		}
		if err := r.loadByte(); err != nil {
			return 0, 0, err
		}
	}
	if e&isInvalid != 0 {
		return 0, 0, ErrCorrupt
	}
	value = e.value(r.bits)
	r.bits >>= e.size()
	r.bitCount -= e.size()
	return e, value, nil
}

// decodeOne decodes one symbol of a coded block, if the output has room.
func (r *Reader) decodeOne() error {
	if r.outPos >= outputLimit {
		return nil
	}
	e, value, err := r.readCode(r.symbols[:], symbolRootBits)
	switch {
	case err != nil:
		return err
	case e&isEnd != 0:
		r.state = atHeader
		return nil
	case e&isLiteral != 0:
		r.out[r.outPos] = byte(value)
		r.outPos++
		return nil
	}
	_, distance, err := r.readCode(r.distances[:], distanceRootBits)
	if err != nil {
		return err
	}
	if distance > r.outPos {
		return ErrCorrupt
	}
	for range value {
		r.out[r.outPos] = r.out[r.outPos-distance]
		r.outPos++
	}
	return nil
}
