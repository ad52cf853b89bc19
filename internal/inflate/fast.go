package inflate

import "encoding/binary"

const (
	inputMask        = inputSize - 1
	outputMask       = outputSize - 1
	symbolRootMask   = 1<<symbolRootBits - 1
	distanceRootMask = 1<<distanceRootBits - 1

	// inputMargin is the most input that one turn of the fast loop loads: two words.
	inputMargin = 16
)

// decodeQuickly decodes literals and matches for as long as both buffers have room to
// spare. It stops before anything else, which is the end of the block or a fault,
// and leaves that to decodeOne.
//
// Nearly all the time of inflating is spent here. The loop calls nothing that is not
// inlined, so that its variables stay in registers.
func (r *Reader) decodeQuickly() {
	if r.inPos+2*inputMargin > r.inEnd {
		return
	}
	in, out := r.inPos, r.outPos
	// Only the low six bits of count matter. So a whole entry can be subtracted
	// from it, in place of the entry's size.
	bits, count := r.bits, r.bitCount

	bits, count, in = r.refill(bits, count, in)
	e := r.symbols[bits&symbolRootMask]
	// Each turn starts with at least 56 bits, and with the entry for the first of them.
	for in+inputMargin <= r.inEnd && out < outputLimit {
		if e&isLiteral != 0 {
			bits >>= e & 63
			count -= uint(e)
			r.out[out&outputMask] = byte(e.base())
			out++
			e = r.symbols[bits&symbolRootMask]
			if e&isLiteral != 0 {
				bits >>= e & 63
				count -= uint(e)
				r.out[out&outputMask] = byte(e.base())
				out++
				e = r.symbols[bits&symbolRootMask]
				if e&isLiteral != 0 {
					bits >>= e & 63
					count -= uint(e)
					r.out[out&outputMask] = byte(e.base())
					out++
					e = r.symbols[bits&symbolRootMask]
					bits, count, in = r.refill(bits, count, in)
					continue
				}
			}
			bits, count, in = r.refill(bits, count, in)
		}
		if e&(isLink|isEnd|isInvalid) != 0 {
			if e&isLink == 0 {
				break
			}
			e = r.symbols[e.follow(bits>>symbolRootBits)&(symbolTableSize-1)]
			continue
		}

		// A match takes at most 48 bits. None are used up until it is known to be sound.
		length := e.value(bits)
		rest := bits >> (e & 63)
		d := r.distances[rest&distanceRootMask]
		if d&(isLink|isInvalid) != 0 {
			if d&isLink != 0 {
				d = r.distances[d.follow(rest>>distanceRootBits)&(distanceTableSize-1)]
			}
			if d&isInvalid != 0 {
				break
			}
		}
		distance := d.value(rest)
		if distance > out {
			break
		}
		bits = rest >> (d & 63)
		count -= uint(e) + uint(d)
		bits, count, in = r.refill(bits, count, in)
		e = r.symbols[bits&symbolRootMask]

		// Copying may run past the match's end. What follows will write over that.
		from, to := out-distance, out
		out += length
		if distance >= 16 {
			r.copy16(to, from)
			r.copy16(to+16, from+16)
			for to += 32; to < out; to += 16 {
				r.copy16(to, to-distance)
			}
			continue
		}
		// A near match repeats a short pattern. Each copy doubles the part that is right.
		for to < out && distance < 16 {
			r.copy16(to, to-distance)
			to += distance
			distance *= 2
		}
		for ; to < out; to += 16 {
			r.copy16(to, to-distance)
		}
	}

	// Give back the whole bytes that were loaded but not used.
	count &= 63
	r.inPos = in - count/8
	r.bitCount = count % 8
	r.bits = bits & (1<<r.bitCount - 1)
	r.outPos = out
}

// refill tops the bits up to 56 or more, with no branch. It loads a whole word, and
// counts only the bytes that fit. The rest are loaded again next time, in the same place.
func (r *Reader) refill(bits uint64, count, in uint) (newBits uint64, newCount, newIn uint) {
	at := in & inputMask
	word := binary.LittleEndian.Uint64(r.in[at : at+8])
	return bits | word<<(count&63), count | 56, in + (^count>>3)&7
}

// copy16 reads 16 bytes of the output, and then writes them.
func (r *Reader) copy16(to, from uint) {
	to &= outputMask
	from &= outputMask
	*(*[16]byte)(r.out[to : to+16]) = [16]byte(r.out[from : from+16])
}
