package hclx

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// UnificationCost returns the cost of having the library find one type for values,
// and convert them to it. The values must have been paid for.
func UnificationCost(values ...cty.Value) float64 {
	types := make([]cty.Type, len(values))
	for i, v := range values {
		types[i] = v.Type()
	}
	cost := typesCost(types)
	if slices.ContainsFunc(types, hasSet) {
		for _, v := range values {
			if !v.Type().IsSetType() || hasSet(v.Type().ElementType()) {
				cost += pairsCost(v)
			}
		}
	}
	return cost
}

func hasSet(t cty.Type) bool { return t.IsSetType() || slices.ContainsFunc(typeParts(t), hasSet) }

// typesCost follows the library's unification. That takes types of one kind apart,
// and compares all others in pairs.
func typesCost(types []cty.Type) float64 {
	const partCost = 16
	n := float64(len(types))
	known := slices.DeleteFunc(slices.Clone(types), func(t cty.Type) bool { return t == cty.DynamicPseudoType })
	if len(known) == 0 {
		return n * n / 4
	}
	first := known[0]
	oneKind := !slices.ContainsFunc(known, func(t cty.Type) bool { return !sameKind(t, first) })
	if oneKind && first.IsPrimitiveType() {
		return n * n / 4
	}
	if oneKind && !slices.ContainsFunc(known, func(t cty.Type) bool { return !sameShape(t, first) }) {
		cost := n * partCost
		for _, column := range columns(known) {
			cost += typesCost(column)
		}
		return cost
	}
	var parts []cty.Type
	for _, t := range known {
		parts = append(parts, typeParts(t)...)
	}
	if oneKind {
		return n*partCost + typesCost(parts)
	}
	size := 0.0
	for _, t := range known {
		size += typeSize(t, 0)
	}
	return n*size + 2*typesCost(parts) // The library makes two attempts at the parts.
}

func sameKind(a, b cty.Type) bool {
	if a.IsPrimitiveType() {
		return a.Equals(b)
	}
	return a.IsTupleType() == b.IsTupleType() && a.IsObjectType() == b.IsObjectType() && !b.IsPrimitiveType() &&
		a.IsListType() == b.IsListType() && a.IsSetType() == b.IsSetType()
}

// sameShape reports whether two types of one kind have their parts in the same places.
func sameShape(a, b cty.Type) bool {
	if a.IsTupleType() {
		return a.Length() == b.Length()
	}
	if !a.IsObjectType() {
		return true
	}
	for name := range a.AttributeTypes() {
		if !b.HasAttribute(name) {
			return false
		}
	}
	return len(a.AttributeTypes()) == len(b.AttributeTypes())
}

// columns groups the parts of types, which have one shape, by their places.
func columns(types []cty.Type) [][]cty.Type {
	var all [][]cty.Type
	if types[0].IsObjectType() {
		for name := range types[0].AttributeTypes() {
			column := make([]cty.Type, len(types))
			for i, t := range types {
				column[i] = t.AttributeTypes()[name]
			}
			all = append(all, column)
		}
		return all
	}
	all = make([][]cty.Type, len(typeParts(types[0])))
	for _, t := range types {
		for i, part := range typeParts(t) {
			all[i] = append(all[i], part)
		}
	}
	return all
}

// anyConversionCost bounds the library's conversion of v to a type with targetSize
// parts. Any collection in v may have its elements unified, and gain attributes.
func anyConversionCost(v cty.Value, targetSize float64) float64 {
	elements := Elements(v)
	cost := valueCost + targetSize
	if len(elements) > 0 {
		cost += UnificationCost(elements...)
	}
	for _, element := range elements {
		if cost <= tooHeavy {
			cost += anyConversionCost(element, targetSize)
		}
	}
	return cost
}
