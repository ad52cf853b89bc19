package hclx

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// FromJSON returns the native form of an expression in the JSON syntax, where
// every string is a template.
func FromJSON(expr hcl.Expression) (hclsyntax.Expression, error) {
	at := expr.Range()
	if elements, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: at}
		for _, element := range elements {
			native, err := FromJSON(element)
			if err != nil {
				return nil, err
			}
			tuple.Exprs = append(tuple.Exprs, native)
		}
		return tuple, nil
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		return objectFromJSON(pairs, at)
	}
	if s, ok := JSONString(expr); ok && (strings.Contains(s, "${") || strings.Contains(s, "%{")) {
		return ParseTemplate(at.Filename, at.Start.Line, s)
	}
	value, diags := expr.Value(nil)
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}, Error(diags)
}

func objectFromJSON(pairs []hcl.KeyValuePair, at hcl.Range) (hclsyntax.Expression, error) {
	object := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: at}
	for _, pair := range pairs {
		key, err := FromJSON(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := FromJSON(pair.Value)
		if err != nil {
			return nil, err
		}
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: value})
	}
	return object, nil
}

// JSONString returns the text of an expression that is a string in the JSON syntax.
func JSONString(expr hcl.Expression) (string, bool) {
	if _, native := expr.(hclsyntax.Expression); native {
		return "", false
	}
	value, diags := expr.Value(nil)
	if diags.HasErrors() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}
