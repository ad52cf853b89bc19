package funcs

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A cost estimates, in bytes, the work of a call with these known arguments. It is
// a float so that products cannot overflow.
type cost func(args []cty.Value) float64

const elementCost = 32

// costs is never written to.
var costs = map[string]cost{
	"distinct":   func(a []cty.Value) float64 { return count(a[0]) * count(a[0]) },
	"format":     formatCost,
	"formatlist": formatListCost,
	"indent":     indentCost,
	"join":       func(a []cty.Value) float64 { return size(a[0]) * total(a[1:], count) },
	"jsondecode": jsonCost,
	"matchkeys":  func(a []cty.Value) float64 { return count(a[1]) * size(a[2]) },
	"regexall":   func(a []cty.Value) float64 { return size(a[0]) * size(a[1]) },
	"replace":    replaceCost,
	"setproduct": productCost,
	"split":      func(a []cty.Value) float64 { return occurrences(a[1], a[0].AsString()) * elementCost },
}

func charged(f function.Function, estimate cost, budget *hclx.Budget) function.Function {
	return build(f.Params(), f.VarParam(), func(args []cty.Value) (cty.Value, error) {
		plain, _ := cty.TupleVal(args).UnmarkDeep()
		if !plain.IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		if err := budget.Spend(int64(min(estimate(plain.AsValueSlice()), limits.Evaluation+1))); err != nil {
			return cty.NilVal, err
		}
		return f.Call(args)
	})
}

func total(values []cty.Value, measure func(cty.Value) float64) (sum float64) {
	for _, v := range values {
		sum += measure(v)
	}
	return sum
}

func count(v cty.Value) float64 {
	if v.IsNull() || !v.CanIterateElements() {
		return 1
	}
	return float64(v.LengthInt())
}

func size(v cty.Value) float64 {
	switch {
	case v.IsNull():
		return 1
	case v.Type() == cty.String:
		return float64(len(v.AsString()))
	case v.CanIterateElements():
		return count(v) + total(v.AsValueSlice(), size)
	}
	return elementCost
}

func occurrences(v cty.Value, of string) float64 { return float64(strings.Count(v.AsString(), of)) }

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[)?`)

// formatCost counts widths, precisions, and arguments that an index may repeat.
func formatCost(args []cty.Value) float64 {
	sum, arguments := size(args[0]), total(args[1:], size)
	for _, verb := range formatVerb.FindAllStringSubmatch(args[0].AsString(), -1) {
		width, _ := strconv.ParseFloat(verb[1], 64)
		precision, _ := strconv.ParseFloat(verb[2], 64)
		sum += width + precision + arguments*float64(len(verb[3]))
	}
	return sum
}

func formatListCost(args []cty.Value) float64 {
	rows, repeated := 1.0, 0.0
	for _, arg := range args[1:] {
		rows = max(rows, count(arg))
		if !isSequence(arg) {
			repeated += size(arg)
		}
	}
	return rows * (formatCost(args) + repeated)
}

func indentCost(args []cty.Value) float64 {
	spaces, _ := args[0].AsBigFloat().Float64()
	return spaces * (1 + occurrences(args[1], "\n"))
}

// jsonCost allows for the decoder, which reads a value again at each level.
func jsonCost(args []cty.Value) float64 {
	depth, sum := 0.0, 0.0
	for _, c := range []byte(args[0].AsString()) {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		sum += depth
	}
	return sum
}

func replaceCost(args []cty.Value) float64 {
	if _, isRegexp := betweenSlashes(args[1].AsString()); isRegexp {
		return (1 + size(args[0])) * (size(args[1]) + size(args[2]))
	}
	return occurrences(args[0], args[1].AsString()) * size(args[2])
}

func productCost(args []cty.Value) float64 {
	rows := 1.0
	for _, arg := range args {
		rows = min(rows*count(arg), limits.Evaluation)
	}
	return rows * elementCost * float64(len(args))
}
