package inflate

import "slices"

// These are the kinds of block, as a header numbers them.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

// A block's own codes may have at most this many members. The fixed codes have two
// more each, which stand for nothing.
const (
	maxSymbols   = 286
	maxDistances = 30
)

// readHeader starts the next block (RFC 1951, section 3.2.3).
func (r *Reader) readHeader() error {
	header, err := r.readBits(3)
	if err != nil {
		return err
	}
	r.lastBlock = header&1 != 0
	switch header >> 1 {
	case storedBlock:
		r.state = inStoredBlock
		return r.readStoredSize()
	case fixedBlock:
		r.state = inCodedBlock
		return r.useFixedCodes()
	case dynamicBlock:
		r.state = inCodedBlock
		return r.readCodes()
	}
	return ErrCorrupt
}

// readStoredSize reads a size and its complement, which start at the next whole byte.
func (r *Reader) readStoredSize() error {
	r.bits, r.bitCount = 0, 0
	both, err := r.readBits(32)
	if err != nil {
		return err
	}
	size, complement := uint16(both), uint16(both>>16)
	if size != ^complement {
		return ErrCorrupt
	}
	r.storedLeft = int(size)
	return nil
}

// useFixedCodes fills the tables with the codes of section 3.2.6.
func (r *Reader) useFixedCodes() error {
	if r.fixedCodes {
		return nil
	}
	run := func(length uint8, count int) []uint8 { return slices.Repeat([]uint8{length}, count) }
	r.fixedCodes = true
	return r.fillTables(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), run(5, 32))
}

func (r *Reader) fillTables(symbolLengths, distanceLengths []uint8) error {
	if err := fillTable(r.symbols[:], symbolRootBits, symbolLengths, symbolEntry); err != nil {
		return err
	}
	return fillTable(r.distances[:], distanceRootBits, distanceLengths, distanceEntry)
}

// readCodes reads a block's own codes (section 3.2.7). A code is given by the length
// of each of its members. Those lengths are themselves written in a small code, which
// comes first, and is called the header code here.
func (r *Reader) readCodes() error {
	r.fixedCodes = false
	counts, err := r.readBits(14)
	if err != nil {
		return err
	}
	symbolCount := 257 + counts&31
	distanceCount := 1 + counts>>5&31
	headerCount := 4 + counts>>10
	if symbolCount > maxSymbols || distanceCount > maxDistances {
		return ErrCorrupt
	}

	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	var headerLengths [len(order)]uint8
	for _, member := range order[:headerCount] {
		length, err := r.readBits(3)
		if err != nil {
			return err
		}
		headerLengths[member] = uint8(length)
	}
	var headerCode [1 << headerRootBits]entry
	if err := fillTable(headerCode[:], headerRootBits, headerLengths[:], headerEntry); err != nil {
		return err
	}

	var buffer [maxSymbols + maxDistances]uint8
	lengths := buffer[:symbolCount+distanceCount]
	if err := r.readLengths(lengths, headerCode[:]); err != nil {
		return err
	}
	return r.fillTables(lengths[:symbolCount], lengths[symbolCount:])
}

// readLengths fills lengths, which are written in the header code. Its members up to
// 15 are lengths, and the other three stand for runs of equal lengths.
func (r *Reader) readLengths(lengths []uint8, headerCode []entry) error {
	for next := uint(0); next < uint(len(lengths)); {
		_, member, err := r.readCode(headerCode, headerRootBits)
		if err != nil {
			return err
		}
		var length uint8
		var least, extraBits uint
		switch member {
		case 16:
			if next == 0 {
				return ErrCorrupt
			}
			length, least, extraBits = lengths[next-1], 3, 2
		case 17:
			length, least, extraBits = 0, 3, 3
		case 18:
			length, least, extraBits = 0, 11, 7
		default:
			length, least, extraBits = uint8(member), 1, 0
		}
		extra, err := r.readBits(extraBits)
		if err != nil {
			return err
		}
		end := next + least + extra
		if end > uint(len(lengths)) {
			return ErrCorrupt
		}
		for ; next < end; next++ {
			lengths[next] = length
		}
	}
	return nil
}
