package hclx

import (
	"maps"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/limits"
)

const (
	valueCost    = 32  // what any value counts for, beside its text
	printingCost = 512 // writing a number in decimal, which the library does with 512 bits
	// tooHeavy is the weight past which weighing stops, since no budget could pay.
	tooHeavy = limits.Evaluation
)

// Weight returns the cost of walking, copying, comparing or printing v once. Parts
// that are shared count each time that they appear.
func Weight(v cty.Value) float64 { return weigh(v, 0) }

func weigh(v cty.Value, depth int) float64 {
	v, _ = v.Unmark()
	t := v.Type()
	weight := float64(valueCost + depth) // Comparing walks a value again at each level.
	switch {
	case depth > limits.Nesting:
		return math.Inf(1)
	case !v.IsKnown() || v.IsNull():
		return valueCost * typeSize(t, depth)
	case t == cty.String:
		return weight + float64(len(v.AsString())) + digitsCost(v.AsString())
	case t == cty.Number:
		return weight + numberCost(v.AsBigFloat())
	case !v.CanIterateElements():
		return weight
	case v.LengthInt() == 0:
		return valueCost * typeSize(t, depth)
	}
	hasKeys := t.IsMapType() || t.IsObjectType()
	for it := v.ElementIterator(); weight <= tooHeavy && it.Next(); {
		key, element := it.Element()
		if hasKeys {
			weight += float64(len(key.AsString()))
		}
		weight += weigh(element, depth+1)
	}
	if t.IsSetType() {
		weight *= sortingFactor(t.ElementType(), v.LengthInt())
	}
	return weight
}

// sortingFactor allows for the library sorting a set whenever it is walked. To
// compare two elements that are not strings, it may print them.
func sortingFactor(element cty.Type, n int) float64 {
	rounds := float64(bits.Len(uint(n)))
	if element == cty.String {
		return 1 + rounds/8
	}
	return 2 * rounds
}

// typeSize counts the parts of t. A null or an empty list can have a huge type.
func typeSize(t cty.Type, depth int) float64 {
	if depth > limits.Nesting {
		return math.Inf(1)
	}
	size := 1.0
	for _, part := range typeParts(t) {
		size += typeSize(part, depth+1)
		if size > tooHeavy/valueCost {
			break
		}
	}
	return size
}

func typeParts(t cty.Type) []cty.Type {
	switch {
	case t.IsCollectionType():
		return []cty.Type{t.ElementType()}
	case t.IsTupleType():
		return t.TupleElementTypes()
	case t.IsObjectType():
		return slices.Collect(maps.Values(t.AttributeTypes()))
	}
	return nil
}

// numberCost allows for writing out every digit of n. The library does that even to
// compare fractions, and for small ones it takes time quadratic in the exponent.
func numberCost(n *big.Float) float64 {
	exponent := float64(n.MantExp(nil))
	switch {
	case exponent < 0:
		return printingCost + exponent*exponent/128
	case !n.IsInt():
		return printingCost
	}
	return valueCost + exponent*(4+exponent/65536)
}

// digitsCost allows for reading the runs of digits in s as numbers, in quadratic time.
func digitsCost(s string) float64 {
	const digitsPerUnit = 16384
	if len(s) < 1000 {
		return 0
	}
	run, sum := 0.0, 0.0
	for _, c := range []byte(s) {
		if isDigit(c) || c == '.' {
			run++
			sum += run
		} else {
			run = 0
		}
	}
	return sum / digitsPerUnit
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// primitiveCost returns the cost of converting v to a primitive type, and of using the result.
func primitiveCost(v cty.Value, to cty.Type) float64 {
	v, _ = v.Unmark()
	switch {
	case !v.IsKnown() || v.IsNull():
	case v.Type() == cty.Number && to == cty.String:
		return printingCost
	case v.Type() == cty.String && to == cty.Number:
		if cost := digitsCost(v.AsString()); cost > tooHeavy {
			return cost
		}
		if n, err := cty.ParseNumberVal(v.AsString()); err == nil {
			return numberCost(n.AsBigFloat())
		}
	}
	return 0
}

// NumbersCost returns the cost of using every string in v as a number. That is no
// part of a string's weight, since the ID of a commit can look like "1e99999".
func NumbersCost(v cty.Value) float64 {
	cost := primitiveCost(v, cty.Number)
	for _, element := range Elements(v) {
		cost += NumbersCost(element)
	}
	return cost
}

// Elements returns what v holds, or nil if it is null, unknown or not a collection.
func Elements(v cty.Value) []cty.Value {
	v, _ = v.Unmark()
	if !v.IsKnown() || v.IsNull() || !v.CanIterateElements() {
		return nil
	}
	return v.AsValueSlice()
}

// pairsCost returns the cost of comparing the elements of each sequence in v with
// one another, which is the worst that making sets of them can take.
func pairsCost(v cty.Value) float64 {
	elements := Elements(v)
	cost := 0.0
	if isSequence(v.Type()) {
		cost = float64(len(elements)) * Weight(v) / 8
	}
	for _, element := range elements {
		if cost <= tooHeavy {
			cost += pairsCost(element)
		}
	}
	return cost
}

func isSequence(t cty.Type) bool { return t.IsTupleType() || t.IsListType() || t.IsSetType() }

func isMapping(t cty.Type) bool { return t.IsObjectType() || t.IsMapType() }
