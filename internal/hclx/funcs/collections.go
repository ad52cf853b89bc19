package funcs

import (
	"errors"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func isSequence(v cty.Value) bool {
	return v.Type().IsListType() || v.Type().IsTupleType() || v.Type().IsSetType()
}

func length(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case v.Type() == cty.String:
		return stdlib.Strlen(v)
	case v.Type().IsObjectType():
		return cty.NumberIntVal(int64(v.LengthInt())), nil
	default:
		return stdlib.Length(v)
	}
}

func index(args []cty.Value) (cty.Value, error) {
	if !isSequence(args[0]) || args[0].Type().IsSetType() {
		return cty.NilVal, errors.New("the first argument must be a list")
	}
	for i, element := range args[0].AsValueSlice() {
		if equal := element.Equals(args[1]); !equal.IsKnown() {
			return cty.DynamicVal, nil
		} else if equal.True() {
			return cty.NumberIntVal(int64(i)), nil
		}
	}
	return cty.NilVal, errors.New("the list does not hold the value")
}

func one(args []cty.Value) (cty.Value, error) {
	switch v := args[0]; {
	case isSequence(v) && !v.Length().IsKnown():
		return cty.DynamicVal, nil
	case !isSequence(v) || v.LengthInt() > 1:
		return cty.NilVal, errors.New("the argument must be a list or set of at most one element")
	case v.LengthInt() == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	default:
		return v.AsValueSlice()[0], nil
	}
}

func sum(args []cty.Value) (cty.Value, error) {
	numbers := args[0]
	if !numbers.IsWhollyKnown() {
		return cty.DynamicVal, nil
	}
	if numbers.LengthInt() == 0 {
		return cty.NilVal, errors.New("the argument must be a list of at least one number")
	}
	total := cty.Zero
	var err error
	for _, n := range numbers.AsValueSlice() {
		if total, err = stdlib.Add(total, n); err != nil {
			return cty.NilVal, err
		}
	}
	return total, nil
}

// distinct takes linear time, where the library's compares all pairs.
func distinct(args []cty.Value) (cty.Value, error) {
	list := args[0]
	if !list.IsWhollyKnown() {
		return cty.UnknownVal(list.Type()), nil
	}
	if list.LengthInt() == 0 {
		return list, nil
	}
	seen := cty.NewValueSet(list.Type().ElementType())
	var kept []cty.Value
	for _, v := range list.AsValueSlice() {
		if !seen.Has(v) {
			seen.Add(v)
			kept = append(kept, v)
		}
	}
	return cty.ListVal(kept), nil
}

// matchKeys returns the values whose keys, at the same index, are among those sought.
func matchKeys(args []cty.Value) (cty.Value, error) {
	common, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
	if common == cty.NilType || args[0].LengthInt() != args[1].LengthInt() {
		return cty.NilVal, errors.New("there must be a key for each value, " +
			"and the keys must be of the type of those sought")
	}
	keys, keysErr := convert.Convert(args[1], common)
	sought, err := convert.Convert(args[2], common)
	if err := errors.Join(keysErr, err); err != nil {
		return cty.NilVal, err
	}
	values, wanted := args[0].AsValueSlice(), sought.AsValueSlice()
	var found []cty.Value
	for i, key := range keys.AsValueSlice() {
		if slices.ContainsFunc(wanted, key.RawEquals) {
			found = append(found, values[i])
		}
	}
	if len(found) == 0 {
		return cty.ListValEmpty(args[0].Type().ElementType()), nil
	}
	return cty.ListVal(found), nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	if !args[0].IsWhollyKnown() {
		return cty.DynamicVal, nil
	}
	errNull := errors.New("the map must hold no null")
	lists, keysOf := args[0].AsValueMap(), map[string][]cty.Value{}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if lists[key].IsNull() {
			return cty.NilVal, errNull
		}
		for _, v := range lists[key].AsValueSlice() {
			if v.IsNull() {
				return cty.NilVal, errNull
			}
			keysOf[v.AsString()] = append(keysOf[v.AsString()], cty.StringVal(key))
		}
	}
	if len(keysOf) == 0 {
		return cty.MapValEmpty(cty.List(cty.String)), nil
	}
	result := map[string]cty.Value{}
	for value, keys := range keysOf {
		result[value] = cty.ListVal(keys)
	}
	return cty.MapVal(result), nil
}

// quantifier folds a list of booleans, in which null counts as false.
func quantifier(start cty.Value, combine func(a, b cty.Value) cty.Value) function.Function {
	return ofType(cty.List(cty.Bool), 1, func(args []cty.Value) (cty.Value, error) {
		result := start
		for _, v := range args[0].AsValueSlice() {
			if v.IsNull() {
				v = cty.False
			}
			result = combine(result, v)
		}
		return result, nil
	})
}

// coalesce skips empty strings as well as nulls.
func coalesce() function.Function {
	param := anything()
	param.AllowUnknown = true
	return build(nil, &param, func(args []cty.Value) (cty.Value, error) {
		types := make([]cty.Type, len(args))
		for i, arg := range args {
			types[i] = arg.Type()
		}
		common, _ := convert.UnifyUnsafe(types)
		if common == cty.NilType {
			return cty.NilVal, errors.New("the arguments must be of one type")
		}
		for _, arg := range args {
			v, err := convert.Convert(arg, common)
			if err != nil || !v.IsNull() && !v.RawEquals(cty.StringVal("")) {
				return v, err
			}
		}
		return cty.NilVal, errors.New("every argument is null or empty")
	})
}

// lookup has an optional default, which may be null. A mark on one element of
// the map does not spread to the others.
func lookup() function.Function {
	params := []function.Parameter{
		{Name: "map", Type: cty.DynamicPseudoType, AllowMarked: true},
		{Name: "key", Type: cty.String},
	}
	fallback := anything()
	fallback.AllowUnknown, fallback.AllowMarked = true, true
	return build(params, &fallback, func(args []cty.Value) (cty.Value, error) {
		m, marks := args[0].Unmark()
		if !m.Type().IsMapType() && !m.Type().IsObjectType() || len(args) > 3 {
			return cty.NilVal, errors.New("the arguments must be a map, a key and an optional default")
		}
		if v, found := m.AsValueMap()[args[1].AsString()]; found {
			return v.WithMarks(marks), nil
		}
		if len(args) < 3 {
			return cty.NilVal, errors.New("the map does not have the key")
		}
		if m.Type().IsMapType() {
			return convert.Convert(args[2].WithMarks(marks), m.Type().ElementType())
		}
		return args[2].WithMarks(marks), nil
	})
}
