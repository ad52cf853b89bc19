package funcs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// A cost estimates the work of a call, in the units of [hclx.Budget]. The arguments
// are paid for and converted, and have no marks. Their parts may be unknown. A cost
// that takes work to find out charges b as it goes.
type cost func(b *hclx.Budget, args []cty.Value) float64

const (
	callCost    = 128
	elementCost = 32
)

// costs is never written to. A function that it does not name has [generalCost]. So a
// new function needs an entry only if that refuses too much, or if its arguments can
// ask for more work than their size, as a width or compressed data can.
var costs = map[string]cost{
	"base64gunzip":     gunzipCost,
	"base64gzip":       func(*hclx.Budget, []cty.Value) float64 { return gzipCost },
	"bcrypt":           bcryptCost,
	"chunklist":        linear,
	"coalesce":         func(_ *hclx.Budget, a []cty.Value) float64 { return hclx.UnificationCost(a...) },
	"coalescelist":     linear,
	"compact":          linear,
	"concat":           concatCost,
	"contains":         searchCost,
	"csvdecode":        csvCost,
	"distinct":         setCost,
	"element":          linear,
	"ephemeralasnull":  linear,
	"flatten":          linear,
	"format":           formatCost,
	"formatlist":       formatCost,
	"indent":           indentCost,
	"index":            searchCost,
	"issensitive":      linear,
	"join":             joinCost,
	"jsondecode":       jsonCost,
	"jsonencode":       linear,
	"keys":             linear,
	"length":           linear,
	"lookup":           lookupCost,
	"matchkeys":        matchKeysCost,
	"max":              linear,
	"merge":            linear,
	"min":              linear,
	"nonsensitive":     linear,
	"one":              linear,
	"parseint":         func(_ *hclx.Budget, a []cty.Value) float64 { return size(a[0]) * size(a[0]) / 8192 },
	"range":            rangeCost,
	"regex":            regexCost,
	"regexall":         regexAllCost,
	"replace":          replaceCost,
	"reverse":          linear,
	"rsadecrypt":       rsaCost,
	"sensitive":        linear,
	"setintersection":  setCost,
	"setproduct":       productCost,
	"setsubtract":      setCost,
	"setunion":         setCost,
	"slice":            linear,
	"sort":             linear,
	"split":            splitCost,
	"substr":           linear,
	"sum":              linear,
	"templatefile":     linear, // A template is charged as it is parsed and evaluated.
	"templatestring":   linear,
	"textdecodebase64": linear,
	"textencodebase64": linear,
	"tolist":           linear, // The conversion of the argument is all of the work.
	"tomap":            linear,
	"toset":            linear,
	"tostring":         linear,
	"transpose":        transposeCost,
	"uuidv5":           linear,
	"values":           linear,
	"yamldecode":       yamlDecodeCost,
	"yamlencode":       yamlEncodeCost,
	"zipmap":           linear,
}

// Metered returns f, which goes by name, in a form that charges budget for converting
// its arguments and for its work before either starts, and then for its result.
func Metered(name string, f function.Function, budget *hclx.Budget) function.Function {
	params, rest := f.Params(), f.VarParam()
	declared := slices.Clone(params)
	if rest != nil {
		declared = append(declared, *rest)
	}
	takesExpression := func(p function.Parameter) bool { return p.Type.IsCapsuleType() }
	if slices.ContainsFunc(declared, takesExpression) {
		return f // The expressions of "try" charge for themselves, and so does "convert".
	}
	estimate := costs[name]
	if estimate == nil {
		estimate = generalCost
	}
	for i := range params {
		params[i] = unchecked(params[i])
	}
	if rest != nil {
		rest = new(unchecked(*rest))
	}
	return build(params, rest, func(args []cty.Value) (cty.Value, error) {
		// The library copies all arguments for each one that has a mark.
		n := float64(len(args))
		budget.Charge(callCost + n*n/8)
		converted, plain := make([]cty.Value, len(args)), make([]cty.Value, len(args))
		runs := true // The library refuses a null that the parameter does not allow.
		for i, arg := range args {
			param := declared[min(i, len(declared)-1)]
			var err error
			converted[i], err = budget.Convert(arg, param.Type)
			if err != nil {
				return cty.NilVal, function.NewArgError(i, err)
			}
			plain[i], _ = converted[i].UnmarkDeep()
			runs = runs && (param.AllowNull || !arg.IsNull())
		}
		if runs && budget.Err() == nil {
			budget.Charge(estimate(budget, plain))
		}
		if budget.Err() != nil {
			return cty.NilVal, budget.Err()
		}
		result, err := f.Call(converted)
		if err == nil && !budget.Charge(hclx.Weight(result)) {
			err = budget.Err()
		}
		return result, err
	})
}

// unchecked returns a parameter that takes any value as it is.
func unchecked(p function.Parameter) function.Parameter {
	return function.Parameter{
		Name: p.Name, Type: cty.DynamicPseudoType,
		AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true,
	}
}

// generalCost assumes that a function may combine each part of an argument with each
// part of the others, unify a collection's elements, and read its strings as numbers.
func generalCost(_ *hclx.Budget, args []cty.Value) float64 {
	sum, earlier := 0.0, 0.0
	for _, arg := range args {
		weight := hclx.Weight(arg)
		sum += weight * earlier / elementCost
		earlier += weight
		if elements := hclx.Elements(arg); elements != nil {
			sum += hclx.UnificationCost(elements...) + hclx.NumbersCost(arg)
		}
	}
	return sum
}

// linear is the cost of a function whose work is paid for with its arguments and result.
func linear(*hclx.Budget, []cty.Value) float64 { return 0 }

func count(v cty.Value) float64 { return float64(len(hclx.Elements(v))) }

// textOf returns the text of a string, or "" if v is anything else.
func textOf(v cty.Value) string {
	if !v.IsKnown() || v.IsNull() || v.Type() != cty.String {
		return ""
	}
	return v.AsString()
}

func size(v cty.Value) float64 { return float64(len(textOf(v))) }

func numberOf(v cty.Value) float64 {
	if !v.IsKnown() {
		return 0
	}
	n, _ := v.AsBigFloat().Float64()
	return n
}

func occurrences(v cty.Value, of string) float64 { return float64(strings.Count(textOf(v), of)) }

func searchCost(_ *hclx.Budget, args []cty.Value) float64 {
	return count(args[0]) * hclx.Weight(args[1])
}

func splitCost(_ *hclx.Budget, args []cty.Value) float64 {
	return occurrences(args[1], textOf(args[0])) * elementCost
}

func joinCost(_ *hclx.Budget, args []cty.Value) float64 {
	elements := 0.0
	for _, list := range args[1:] {
		elements += count(list)
	}
	return size(args[0]) * elements
}

// concatCost allows for unification, which happens only if every argument is a list.
func concatCost(_ *hclx.Budget, args []cty.Value) float64 {
	if slices.ContainsFunc(args, func(v cty.Value) bool { return !v.Type().IsListType() }) {
		return 0
	}
	return hclx.UnificationCost(args...)
}

func lookupCost(_ *hclx.Budget, args []cty.Value) float64 {
	if len(args) < 3 || !args[0].Type().IsMapType() {
		return 0
	}
	return hclx.ConversionCost(args[2], args[0].Type().ElementType())
}

func matchKeysCost(_ *hclx.Budget, args []cty.Value) float64 {
	comparisons := count(args[1])*hclx.Weight(args[2]) + count(args[2])*hclx.Weight(args[1])
	return hclx.UnificationCost(args[1:]...) + comparisons/elementCost
}

// transposeCost allows for a copy of each key for each element of its list.
func transposeCost(_ *hclx.Budget, args []cty.Value) (sum float64) {
	if args[0].IsKnown() {
		for key, list := range args[0].AsValueMap() {
			sum += float64(len(key)) * count(list)
		}
	}
	return sum
}

func setCost(b *hclx.Budget, args []cty.Value) float64 {
	var elements []cty.Value
	for _, arg := range args {
		elements = append(elements, hclx.Elements(arg)...)
	}
	b.ChargeForSet(elements)
	// The set so far is sorted and copied for each further argument.
	repeats := float64(max(len(args)-2, 0)) * hclx.Weight(cty.TupleVal(args)) / 2
	return hclx.UnificationCost(args...) + repeats
}

func productCost(b *hclx.Budget, args []cty.Value) float64 {
	makesSet := slices.ContainsFunc(args, func(v cty.Value) bool { return v.Type().IsSetType() })
	rows, rowWeight, unifying := 1.0, 0.0, 0.0
	for _, arg := range args {
		elements := hclx.Elements(arg)
		rows *= float64(len(elements))
		rowWeight += hclx.Weight(arg) / float64(max(len(elements), 1))
		if arg.Type().IsTupleType() {
			unifying += hclx.UnificationCost(elements...)
		}
		if makesSet {
			rows *= float64(b.ChargeForSet(elements))
		}
	}
	return unifying + rows*rowWeight
}

// rangeCost covers a range that is too long, which fails only after 1,024 steps.
func rangeCost(_ *hclx.Budget, args []cty.Value) float64 {
	const mostSteps = 1024
	steps := float64(mostSteps)
	switch len(args) {
	case 1:
		steps = numberOf(args[0])
	case 2:
		steps = numberOf(args[1]) - numberOf(args[0])
	}
	steps = max(steps, -steps)
	if !(steps < mostSteps) { // It may be NaN.
		steps = mostSteps
	}
	return steps * hclx.Weight(cty.TupleVal(args)) / 8
}

var formatVerb = lazyregexp.New(`%[-+# 0]*(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)`)

// formatCost counts widths and precisions, and each use of an argument. It serves
// formatlist too, which repeats the format and all but the lists for each row.
func formatCost(b *hclx.Budget, args []cty.Value) float64 {
	rows := 1.0
	for _, arg := range args[1:] {
		rows = max(rows, count(arg))
	}
	if !b.Charge(rows * (size(args[0]) + 4*elementCost*occurrences(args[0], "%"))) {
		return 0
	}
	next := 1
	for _, verb := range formatVerb.FindAllStringSubmatch(textOf(args[0]), -1) {
		if verb[3] != "" {
			next, _ = strconv.Atoi(verb[3])
		}
		if verb[4] == "%" || next >= len(args) {
			continue
		}
		arg := args[next]
		next++
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		use := hclx.Weight(arg)
		if strings.ContainsAny(verb[4], "bdoxXeEfgG") {
			use += hclx.NumbersCost(arg)
		}
		if !isSequence(arg) {
			use *= rows
		}
		if !b.Charge(rows*(width+precision) + use) {
			break
		}
	}
	return 0
}

func indentCost(_ *hclx.Budget, args []cty.Value) float64 {
	return numberOf(args[0]) * (1 + occurrences(args[1], "\n"))
}

// csvCost allows for the first line, whose names become part of every row.
func csvCost(_ *hclx.Budget, args []cty.Value) float64 {
	src := strings.TrimLeft(textOf(args[0]), "\r\n")
	quoted := false
	end := strings.IndexFunc(src, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == '\n' && !quoted
	})
	rows := occurrences(args[0], "\n")
	return rows*float64(end+1) + (rows+occurrences(args[0], ","))*elementCost
}

// jsonCost allows for the decoder, which reads a value again at each level.
func jsonCost(_ *hclx.Budget, args []cty.Value) float64 {
	depth, sum := 0.0, 0.0
	quoted, escaped := false, false
	for _, c := range []byte(textOf(args[0])) {
		switch {
		case escaped:
			escaped = false
		case c == '"':
			quoted = !quoted
		case quoted:
			escaped = c == '\\'
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == ',':
			sum += elementCost
		}
		sum += depth / 2
	}
	return sum
}
