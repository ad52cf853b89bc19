package inflate

import "math/bits"

// A table decodes a Huffman code with one look-up. It is indexed by the next few bits
// of the input, which are called its root bits. A longer code has a link there, to a
// part further on in the table that is indexed by the bits after those.
const (
	symbolRootBits   = 11
	distanceRootBits = 8
	headerRootBits   = 7
	maxCodeLength    = 15

	// These are powers of two, above the most that any complete code needs.
	symbolTableSize   = 4096
	distanceTableSize = 1024
)

// An entry holds all that is needed to act on a code. Some codes are followed by
// extra bits, which form a number to add to the entry's base.
//
//	bits 0 to 5    the size, which is the code's length plus the number of extra bits
//	bits 8 to 13   the code's length
//	bits 16 to 31  the base: a byte, or the least length or distance
//
// In a link, the base is where the linked part starts, and the size is how many bits
// index that part. The remaining bits are flags. A length or a distance has none.
type entry uint32

const (
	isLiteral entry = 1 << 6
	isLink    entry = 1 << 7
	isEnd     entry = 1 << 14
	isInvalid entry = 1 << 15
)

func newEntry(base, extraBits uint) entry { return entry(base<<16 | extraBits) }

func (e entry) withCodeLength(length uint) entry { return e + entry(length<<8|length) }

func (e entry) size() uint { return uint(e & 63) }
func (e entry) base() uint { return uint(e >> 16) }

// value returns the base plus the extra bits, given the input from the code's start.
func (e entry) value(input uint64) uint {
	used := input & (1<<(e&63) - 1)
	return e.base() + uint(used>>(e>>8&63))
}

// follow returns the index that a link leads to, given the input after the root bits.
func (e entry) follow(input uint64) uint { return e.base() + uint(input&(1<<(e&63)-1)) }

// symbolEntry says what a member of the first code stands for (RFC 1951, section 3.2.5).
func symbolEntry(member uint) entry {
	switch {
	case member < 256:
		return newEntry(member, 0) | isLiteral
	case member == 256:
		return isEnd
	case member < 265:
		return newEntry(member-257+3, 0)
	case member < 285:
		// Each four members have one more extra bit than the four before.
		n := member - 261
		extraBits := n / 4
		return newEntry(3+(4+n%4)<<extraBits, extraBits)
	case member == 285:
		return newEntry(maxLength, 0)
	}
	return isInvalid
}

// distanceEntry says what a member of the second code stands for.
func distanceEntry(member uint) entry {
	switch {
	case member < 4:
		return newEntry(member+1, 0)
	case member < maxDistances:
		// Each two members have one more extra bit than the two before.
		extraBits := member/2 - 1
		return newEntry(1+(2+member%2)<<extraBits, extraBits)
	}
	return isInvalid
}

func headerEntry(member uint) entry { return newEntry(member, 0) }

// fillTable fills a table for the code whose members have those lengths. A length of
// zero means that the member is not used.
func fillTable(table []entry, rootBits uint, lengths []uint8, meaning func(member uint) entry) error {
	var counts [maxCodeLength + 1]uint
	for _, length := range lengths {
		counts[length]++
	}
	used := uint(len(lengths)) - counts[0]

	// Codes are given out in order of length, and then of member (section 3.2.2).
	var nextCode, nextPlace [maxCodeLength + 1]uint
	var code, place uint
	for length := 1; length <= maxCodeLength; length++ {
		code <<= 1
		nextCode[length], nextPlace[length] = code, place
		code += counts[length]
		place += counts[length]
	}
	// A code must use up every pattern of bits. As in zlib, there are two exceptions: one with no
	// members, and one with a single member of one bit. Only to use a missing pattern is then a fault.
	isComplete := code == 1<<maxCodeLength
	isTrivial := used == 0 || used == 1 && counts[1] == 1
	if !isComplete && !isTrivial {
		return ErrCorrupt
	}

	var buffer [maxSymbols + 2]codeWord
	words := buffer[:used]
	for member, length := range lengths {
		if length == 0 {
			continue
		}
		words[nextPlace[length]] = codeWord{
			pattern: bits.Reverse16(uint16(nextCode[length])) >> (16 - length),
			length:  length,
			entry:   meaning(uint(member)).withCodeLength(uint(length)),
		}
		nextCode[length]++
		nextPlace[length]++
	}
	long := fillRoot(table, rootBits, words)
	fillLinked(table, rootBits, long)
	return nil
}

// A codeWord is the code of one member.
type codeWord struct {
	pattern uint16 // The first bit to arrive is the lowest.
	length  uint8
	entry   entry
}

// fillRoot enters the words that fit in the root bits, and returns the others. The
// words are in order of length. A word belongs at every index that ends in its
// pattern, so the table is filled for one length at a time, and doubled in between.
func fillRoot(table []entry, rootBits uint, words []codeWord) []codeWord {
	table[0] = isInvalid.withCodeLength(1)
	for length := uint(1); length <= rootBits; length++ {
		half := 1 << (length - 1)
		copy(table[half:], table[:half])
		for len(words) > 0 && uint(words[0].length) == length {
			table[words[0].pattern] = words[0].entry
			words = words[1:]
		}
	}
	return words
}

// fillLinked enters the words that are longer than the root bits. Those with the same
// root bits stand together and share one part, whose size the last and longest sets.
func fillLinked(table []entry, rootBits uint, words []codeWord) {
	rootMask := uint16(1)<<rootBits - 1
	start := uint(1) << rootBits
	for len(words) > 0 {
		root := words[0].pattern & rootMask
		count := 1
		for count < len(words) && words[count].pattern&rootMask == root {
			count++
		}
		partBits := uint(words[count-1].length) - rootBits
		table[root] = newEntry(start, partBits) | isLink
		part := table[start : start+1<<partBits]
		for _, word := range words[:count] {
			step := 1 << (uint(word.length) - rootBits)
			for i := int(word.pattern >> rootBits); i < len(part); i += step {
				part[i] = word.entry
			}
		}
		start += uint(len(part))
		words = words[count:]
	}
}
