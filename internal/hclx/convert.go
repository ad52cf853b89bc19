package hclx

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Convert converts v, which must have been paid for, and charges for the work.
//
// The library takes time quadratic in the length of a list or a map, even if all
// its elements have one type. Convert builds those itself, so that long ones are cheap.
func (b *Budget) Convert(v cty.Value, to cty.Type) (cty.Value, error) {
	if to == cty.DynamicPseudoType || v.Type().Equals(to) {
		return v, b.err
	}
	v, marks := v.Unmark()
	from := v.Type()
	hasElements := v.IsKnown() && !v.IsNull() && v.CanIterateElements() && v.Length().IsKnown()
	var err error
	switch {
	case !hasElements:
		v, err = b.byLibrary(v, to)
	case to.IsObjectType() && from.IsObjectType():
		v, err = b.toObject(v, to)
	case to.IsMapType() && isMapping(from), (to.IsListType() || to.IsSetType()) && isSequence(from):
		v, err = b.toCollection(v, to)
	default:
		v, err = b.byLibrary(v, to)
	}
	if err != nil {
		return cty.NilVal, err
	}
	return v.WithMarks(marks), nil
}

func (b *Budget) byLibrary(v cty.Value, to cty.Type) (cty.Value, error) {
	if b.err != nil || !b.Charge(ConversionCost(v, to)) {
		return cty.NilVal, b.err
	}
	return convert.Convert(v, to)
}

// ConversionCost returns the cost of having the library convert v.
func ConversionCost(v cty.Value, to cty.Type) float64 {
	if to.IsPrimitiveType() {
		return primitiveCost(v, to)
	}
	cost := anyConversionCost(v, typeSize(to, 0))
	if !v.IsKnown() || v.IsNull() {
		cost += typesCost(typeParts(v.Type()))
	}
	if hasNumber(to) {
		cost += NumbersCost(v)
	}
	if hasSet(to) {
		cost += pairsCost(v)
	}
	return cost
}

func hasNumber(t cty.Type) bool {
	return t == cty.Number || slices.ContainsFunc(typeParts(t), hasNumber)
}

func (b *Budget) toObject(v cty.Value, to cty.Type) (cty.Value, error) {
	attributes := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(to.AttributeTypes())) {
		t := to.AttributeType(name)
		var err error
		switch {
		case !b.Charge(float64(valueCost + len(name))):
			return cty.NilVal, b.err
		case v.Type().HasAttribute(name):
			attributes[name], err = b.Convert(v.GetAttr(name), t)
		case to.AttributeOptional(name):
			b.Charge(typeSize(t, 0))
			attributes[name] = cty.NullVal(t.WithoutOptionalAttributesDeep())
		default:
			return cty.NilVal, fmt.Errorf("attribute %q is required", name)
		}
		if err != nil {
			return cty.NilVal, err
		}
	}
	return cty.ObjectVal(attributes), nil
}

func (b *Budget) toCollection(v cty.Value, to cty.Type) (cty.Value, error) {
	var keys, elements []cty.Value
	for it := v.ElementIterator(); it.Next(); {
		key, element := it.Element()
		converted, err := b.Convert(element, to.ElementType())
		if err != nil {
			return cty.NilVal, err
		}
		keys = append(keys, key)
		elements = append(elements, converted)
	}
	switch {
	case !haveOneType(elements) && to.IsSetType() && len(elements) > 0:
		list, err := b.byLibrary(v, cty.List(to.ElementType()))
		if err != nil {
			return cty.NilVal, err
		}
		list, marks := list.Unmark()
		set, err := b.toSet(list.AsValueSlice())
		return set.WithMarks(marks), err
	case !haveOneType(elements):
		return b.byLibrary(v, to)
	case to.IsSetType():
		return b.toSet(elements)
	case to.IsListType():
		return cty.ListVal(elements), nil
	}
	byKey := make(map[string]cty.Value, len(keys))
	for i, key := range keys {
		byKey[key.AsString()] = elements[i]
	}
	return cty.MapVal(byKey), nil
}

// haveOneType reports whether there are values, and all are of the same type.
func haveOneType(values []cty.Value) bool {
	if len(values) == 0 {
		return false
	}
	first := values[0].Type()
	return !slices.ContainsFunc(values, func(v cty.Value) bool { return !v.Type().Equals(first) })
}

func (b *Budget) toSet(elements []cty.Value) (cty.Value, error) {
	b.ChargeForSet(elements)
	if b.err != nil {
		return cty.DynamicVal, b.err
	}
	return cty.SetVal(elements), nil
}

// ChargeForSet charges for making and sorting a set of values, and returns how many
// different ones share a hash at most. Those are compared in pairs, and they are easy
// to come by: the hash of a number covers only its first ten digits.
func (b *Budget) ChargeForSet(values []cty.Value) (crowd int) {
	byHash := map[int][]cty.Value{}
	for _, v := range values {
		v, _ = v.UnmarkDeep()
		weight := Weight(v)
		if !b.Charge(weight * sortingFactor(v.Type(), len(values))) {
			break
		}
		hash := v.Hash()
		if !b.Charge(weight * float64(len(byHash[hash]))) {
			break
		}
		if !slices.ContainsFunc(byHash[hash], func(other cty.Value) bool { return v.Equals(other) == cty.True }) {
			byHash[hash] = append(byHash[hash], v)
		}
		crowd = max(crowd, len(byHash[hash]))
	}
	return crowd
}

// WithDefaults fills in the optional attributes that v lacks. It is like
// [typeexpr.Defaults.Apply], whose work can grow tenfold with each level of a type.
// The value must have no marks, and the result still needs [Budget.Convert].
func (b *Budget) WithDefaults(v cty.Value, d *typeexpr.Defaults) cty.Value {
	if d == nil || !v.IsKnown() || v.IsNull() || !v.CanIterateElements() || !b.Charge(valueCost) {
		return v
	}
	if isSequence(v.Type()) {
		elements := v.AsValueSlice()
		if len(elements) == 0 {
			return v
		}
		for i, element := range elements {
			elements[i] = b.WithDefaults(element, defaultsOf(d, strconv.Itoa(i)))
		}
		return cty.TupleVal(elements)
	}
	attributes := map[string]cty.Value{}
	maps.Copy(attributes, v.AsValueMap())
	for name, fallback := range d.DefaultValues {
		given, ok := attributes[name]
		if (!ok || given.IsNull()) && b.err == nil && b.Charge(float64(len(name))+Weight(fallback)) {
			attributes[name] = fallback
		}
	}
	for name, attribute := range attributes {
		attributes[name] = b.WithDefaults(attribute, defaultsOf(d, name))
	}
	return cty.ObjectVal(attributes)
}

// defaultsOf returns the defaults for an element. Those of a collection are under the empty key.
func defaultsOf(d *typeexpr.Defaults, key string) *typeexpr.Defaults {
	return cmp.Or(d.Children[key], d.Children[""])
}
