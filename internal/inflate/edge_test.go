package inflate

import (
	"slices"
	"strings"
	"testing"
)

// A handMade is a stream that a test writes bit by bit. Its methods return a longer one.
type handMade []bool

// number appends n bits, the lowest first.
func (s handMade) number(value, n int) handMade {
	s = slices.Clip(s)
	for i := range n {
		s = append(s, value>>i&1 == 1)
	}
	return s
}

// code appends Huffman codes, written as in the RFC. Spaces only help the reader.
func (s handMade) code(digits string) handMade {
	s = slices.Clip(s)
	for _, digit := range strings.ReplaceAll(digits, " ", "") {
		s = append(s, digit == '1')
	}
	return s
}

func (s handMade) block(last, kind int) handMade { return s.number(last, 1).number(kind, 2) }

func (s handMade) stored(last, complement int, data string) handMade {
	s = s.block(last, storedBlock)
	s = s.number(0, -len(s)&7).number(len(data), 16).number(complement, 16)
	for _, b := range []byte(data) {
		s = s.number(int(b), 8)
	}
	return s
}

// dynamic starts a last block with codes of its own. Its header code gives each of
// the lengths 0 to 15 four bits, and has no runs.
func dynamic(symbolCount int, symbols map[int]int, distances ...int) handMade {
	s := handMade{}.block(1, dynamicBlock).number(symbolCount-257, 5).number(len(distances)-1, 5).number(15, 4)
	s = s.number(0, 9)
	for range 16 {
		s = s.number(4, 3)
	}
	lengths := make([]int, symbolCount)
	for member, length := range symbols {
		lengths[member] = length
	}
	for _, length := range append(lengths, distances...) {
		for i := 3; i >= 0; i-- {
			s = s.number(length>>i, 1)
		}
	}
	return s
}

func (s handMade) bytes() []byte {
	packed := make([]byte, (len(s)+7)/8)
	for i, bit := range s {
		if bit {
			packed[i/8] |= 1 << (i % 8)
		}
	}
	return packed
}

// padded adds enough input after the stream for the fast loop to run up to its end.
func (s handMade) padded() []byte { return append(s.bytes(), make([]byte, 4*inputMargin)...) }

type edgeCase struct {
	name   string
	stream handMade
	want   string // The output, or refused.
}

const refused = "(refused)"

func edgeCases() []edgeCase {
	// These are members of the fixed codes.
	const a, end, length3, length258, near = "10010001", "0000000", "0000001", "11000101", "00000"
	var empty handMade
	fixed := empty.block(1, fixedBlock)
	window := "xyz" + strings.Repeat("-", maxDistance-3)
	farthest := func(history string) handMade {
		s := empty.stored(0, ^len(history), history).block(1, fixedBlock)
		return s.code(length3+"11101").number(1<<13-1, 13).code(end)
	}
	small := map[int]int{'a': 1, 256: 2, 257: 2}

	// The codes of every length: 'a' has one bit, and so on down to two of fifteen.
	deep := map[int]int{256: 15, 284: 15}
	deepDistances := []int{15, 15}
	for length := 1; length < 15; length++ {
		deep['a'+length-1] = length
		deepDistances = append(deepDistances, length)
	}
	ones := func(n int) string { return strings.Repeat("1", n) }

	// Only 16 and 18 are members of this header code, with the codes 0 and 1.
	runs := empty.block(1, dynamicBlock).number(0, 14).number(1, 3).number(0, 3).number(1, 3).number(0, 3)

	return []edgeCase{
		{"an empty stored block", empty.stored(1, ^0, ""), ""},
		{"the largest stored block", empty.stored(1, 0, strings.Repeat("a", 65535)), strings.Repeat("a", 65535)},
		{"a wrong complement", empty.stored(1, 1, "a"), refused},
		{"stored after coded", empty.block(0, fixedBlock).code(a+end).stored(1, ^1, "b"), "ab"},
		{"the reserved kind of block", empty.block(1, 3), refused},
		{"a run", fixed.code(a + length258 + near + end), strings.Repeat("a", 259)},
		{"258 by extra bits", fixed.code(a+"11000100").number(31, 5).code(near + end), strings.Repeat("a", 259)},
		{"a match before any output", fixed.code(length3 + near + end), refused},
		{"a distance one too far", fixed.code(a + length3 + "00001" + end), refused},
		{"the farthest distance", farthest(window), window + "xyz"},
		{"the farthest distance, too early", farthest(window[1:]), refused},
		{"symbol 286", fixed.code(a + "11000110" + near + end), refused},
		{"symbol 287", fixed.code(a + "11000111" + near + end), refused},
		{"distance 30", fixed.code(a + length3 + "11110" + end), refused},
		{"distance 31", fixed.code(a + length3 + "11111" + end), refused},
		{"no distances", dynamic(258, small, 0).code("0 10"), "a"},
		{"no distances, but a match", dynamic(258, small, 0).code("0 11 0 10"), refused},
		{"a single distance", dynamic(258, small, 1).code("0 11 0 10"), "aaaa"},
		{"the pattern that a single distance lacks", dynamic(258, small, 1).code("0 11 1 10"), refused},
		{"a single distance of two bits", dynamic(258, small, 2).code("0 10"), refused},
		{"over-subscribed distances", dynamic(258, small, 1, 1, 1).code("0 10"), refused},
		{"only an end", dynamic(257, map[int]int{256: 1}, 0).code("0"), ""},
		{"the pattern that a lone end lacks", dynamic(257, map[int]int{256: 1}, 0).code("1"), refused},
		{"no end", dynamic(257, map[int]int{'a': 1, 'b': 1}, 0).code("0 1"), refused},
		{"no symbols", dynamic(257, nil, 0), refused},
		{"incomplete symbols", dynamic(257, map[int]int{'a': 1, 256: 2}, 0).code("0 10"), refused},
		{"over-subscribed symbols", dynamic(257, map[int]int{'a': 1, 'b': 1, 256: 1}, 0), refused},
		{"287 symbols", dynamic(287, small, 1).code("0 10"), refused},
		{"31 distances", dynamic(258, small, make([]int, 31)...).code("0 10"), refused},
		{
			"the longest codes",
			dynamic(285, deep, deepDistances...).code(ones(13)+"0"+ones(15)).number(0, 5).code(ones(14) + "0" + ones(14) + "0"),
			strings.Repeat("n", 228),
		},
		{"a repeat with nothing before it", runs.code("0").number(0, 2), refused},
		{"a run past the last length", runs.code("1").number(127, 7).code("1").number(127, 7), refused},
		{"an empty header code", empty.block(1, dynamicBlock).number(0, 26), refused},
	}
}

func TestEdgeCases(t *testing.T) {
	for _, c := range edgeCases() {
		t.Run(c.name, func(t *testing.T) {
			for _, input := range [][]byte{c.stream.bytes(), c.stream.padded()} {
				result := compare(t, input)
				got := string(result.output)
				if result.err != nil {
					got = refused
				}
				if got != c.want {
					t.Errorf("got %.40q (%v), want %.40q", got, result.err, c.want)
				}
			}
		})
	}
}
