// Package funcs holds those functions of the configuration language that need
// neither files nor a module. Start at [Pure].
package funcs

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/tfdeps/tfdeps/internal/hclx"
)

// Pure returns the function of that name. Pass it through [Metered] before use.
func Pure(name string) (function.Function, bool) {
	f, ok := table[name]
	return f, ok
}

// Impure returns the function of that name whose result differs from call to call.
// Pass it through [Metered] before use.
func Impure(name string) (function.Function, bool) {
	of := func(f func() string) function.Function {
		return build(nil, nil, func([]cty.Value) (cty.Value, error) { return cty.StringVal(f()), nil })
	}
	switch name {
	case "bcrypt":
		return bcryptHash(), true
	case "timestamp":
		return of(func() string { return time.Now().UTC().Format(time.RFC3339) }), true
	case "uuid":
		return of(uuid.NewString), true
	}
	return function.Function{}, false
}

// Convert returns the function "convert", whose second argument is a type. It charges budget itself.
func Convert(budget *hclx.Budget) function.Function {
	params := []function.Parameter{anything(), {Name: "type", Type: typeexpr.TypeConstraintType}}
	return build(params, nil, func(args []cty.Value) (cty.Value, error) {
		return budget.Convert(args[0], typeexpr.TypeConstraintFromVal(args[1]))
	})
}

// table is never written to.
var table = map[string]function.Function{
	"abs":              stdlib.AbsoluteFunc,
	"alltrue":          quantifier(cty.True, cty.Value.And),
	"anytrue":          quantifier(cty.False, cty.Value.Or),
	"base64decode":     OfString(base64Decode),
	"base64encode":     encoding("base64"),
	"base64gunzip":     OfString(base64Gunzip),
	"base64gzip":       OfString(base64Gzip),
	"base64sha256":     encoding("base64sha256"),
	"base64sha512":     encoding("base64sha512"),
	"basename":         mapString(filepath.Base),
	"can":              tryfunc.CanFunc,
	"ceil":             stdlib.CeilFunc,
	"chomp":            stdlib.ChompFunc,
	"chunklist":        stdlib.ChunklistFunc,
	"cidrcontains":     ofType(cty.String, 2, cidrContains),
	"cidrhost":         ofNetwork(1, false, cidrHost),
	"cidrnetmask":      ofNetwork(0, false, cidrNetmask),
	"cidrsubnet":       ofNetwork(2, false, cidrSubnet),
	"cidrsubnets":      ofNetwork(0, true, cidrSubnets),
	"coalesce":         coalesce(),
	"coalescelist":     stdlib.CoalesceListFunc,
	"compact":          stdlib.CompactFunc,
	"concat":           stdlib.ConcatFunc,
	"contains":         stdlib.ContainsFunc,
	"csvdecode":        stdlib.CSVDecodeFunc,
	"dirname":          mapString(filepath.Dir),
	"distinct":         ofType(cty.List(cty.DynamicPseudoType), 1, distinct),
	"element":          stdlib.ElementFunc,
	"endswith":         compareStrings(strings.HasSuffix),
	"ephemeralasnull":  OfMarked(func(v cty.Value) cty.Value { return v }), // An ephemeral value stays unusable.
	"flatten":          stdlib.FlattenFunc,
	"floor":            stdlib.FloorFunc,
	"format":           stdlib.FormatFunc,
	"formatdate":       stdlib.FormatDateFunc,
	"formatlist":       stdlib.FormatListFunc,
	"indent":           stdlib.IndentFunc,
	"index":            ofValues(2, index),
	"join":             stdlib.JoinFunc,
	"jsondecode":       stdlib.JSONDecodeFunc,
	"jsonencode":       stdlib.JSONEncodeFunc,
	"keys":             stdlib.KeysFunc,
	"length":           ofValues(1, length),
	"log":              stdlib.LogFunc,
	"lookup":           lookup(),
	"lower":            stdlib.LowerFunc,
	"matchkeys":        ofType(cty.List(cty.DynamicPseudoType), 3, matchKeys),
	"max":              stdlib.MaxFunc,
	"md5":              encoding("md5"),
	"merge":            stdlib.MergeFunc,
	"min":              stdlib.MinFunc,
	"one":              ofValues(1, one),
	"parseint":         stdlib.ParseIntFunc,
	"pow":              stdlib.PowFunc,
	"range":            stdlib.RangeFunc,
	"regex":            stdlib.RegexFunc,
	"regexall":         stdlib.RegexAllFunc,
	"replace":          replace(),
	"reverse":          stdlib.ReverseListFunc,
	"rsadecrypt":       ofTwoStrings(rsaDecrypt),
	"setintersection":  stdlib.SetIntersectionFunc,
	"setproduct":       stdlib.SetProductFunc,
	"setsubtract":      stdlib.SetSubtractFunc,
	"setunion":         stdlib.SetUnionFunc,
	"sha1":             encoding("sha1"),
	"sha256":           encoding("sha256"),
	"sha512":           encoding("sha512"),
	"signum":           stdlib.SignumFunc,
	"slice":            stdlib.SliceFunc,
	"sort":             stdlib.SortFunc,
	"split":            stdlib.SplitFunc,
	"startswith":       compareStrings(strings.HasPrefix),
	"strcontains":      compareStrings(strings.Contains),
	"strrev":           stdlib.ReverseFunc,
	"substr":           stdlib.SubstrFunc,
	"sum":              ofType(cty.List(cty.Number), 1, sum),
	"textdecodebase64": ofTwoStrings(textDecodeBase64),
	"textencodebase64": ofTwoStrings(textEncodeBase64),
	"timeadd":          stdlib.TimeAddFunc,
	"timecmp":          ofType(cty.String, 2, compareTimes),
	"title":            stdlib.TitleFunc,
	"tobool":           stdlib.MakeToFunc(cty.Bool),
	"tolist":           conversion(cty.List(cty.DynamicPseudoType)),
	"tomap":            conversion(cty.Map(cty.DynamicPseudoType)),
	"tonumber":         conversion(cty.Number),
	"toset":            conversion(cty.Set(cty.DynamicPseudoType)),
	"tostring":         stdlib.MakeToFunc(cty.String),
	"transpose":        ofType(cty.Map(cty.List(cty.String)), 1, transpose),
	"trim":             stdlib.TrimFunc,
	"trimprefix":       stdlib.TrimPrefixFunc,
	"trimspace":        stdlib.TrimSpaceFunc,
	"trimsuffix":       stdlib.TrimSuffixFunc,
	"try":              tryfunc.TryFunc,
	"upper":            stdlib.UpperFunc,
	"urldecode":        OfString(url.QueryUnescape),
	"urlencode":        mapString(url.QueryEscape),
	"uuidv5":           ofTwoStrings(uuidV5),
	"values":           stdlib.ValuesFunc,
	"yamldecode":       ctyyaml.YAMLDecodeFunc,
	"yamlencode":       ctyyaml.YAMLEncodeFunc,
	"zipmap":           stdlib.ZipmapFunc,
}

// Unknown returns a function that takes anything and gives an unknown value.
func Unknown() function.Function {
	return variadic(func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })
}

// OfMarked returns a function of any one value, which f sees with its marks.
func OfMarked(f func(cty.Value) cty.Value) function.Function {
	param := anything()
	param.AllowMarked, param.AllowUnknown = true, true
	return build([]function.Parameter{param}, nil, func(args []cty.Value) (cty.Value, error) { return f(args[0]), nil })
}

type implementation func(args []cty.Value) (cty.Value, error)

func build(params []function.Parameter, rest *function.Parameter, f implementation) function.Function {
	return function.New(&function.Spec{
		Params:   params,
		VarParam: rest,
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return f(args) },
	})
}

func anything() function.Parameter {
	return function.Parameter{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
}

func variadic(f implementation) function.Function { return build(nil, new(anything()), f) }

func ofType(t cty.Type, n int, f implementation) function.Function {
	return build(slices.Repeat([]function.Parameter{{Name: "value", Type: t}}, n), nil, f)
}

func ofValues(n int, f implementation) function.Function { return ofType(cty.DynamicPseudoType, n, f) }

// conversion returns a function such as tolist. Its parameter has the wanted type,
// so that [Metered] does the converting.
func conversion(t cty.Type) function.Function {
	param := anything()
	param.Type, param.AllowMarked = t, true
	return build([]function.Parameter{param}, nil, func(args []cty.Value) (cty.Value, error) { return args[0], nil })
}
