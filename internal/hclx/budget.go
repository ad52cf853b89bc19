package hclx

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Budget holds evaluation to [limits.Evaluation] bytes of values, counting
// those made on the way. Even with no variables or functions, a line of nested
// "for" expressions can otherwise take years. The zero value is a full budget.
// It is not safe for concurrent use.
type Budget struct {
	spent int64
	err   error
}

const (
	valueCost   = 32   // what any value counts for, beside its text
	maxExponent = 4096 // binary; writing out a number takes time quadratic in this
)

// Value evaluates expr, which it may alter, and charges b for the work.
func (b *Budget) Value(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, error) {
	if native, ok := expr.(hclsyntax.Expression); ok {
		expr = b.Meter(native)
	}
	value, diags := expr.Value(ctx)
	if b.err != nil { // even if "try" swallowed the diagnostic
		return cty.DynamicVal, &Fault{File: expr.Range().Filename, Line: expr.Range().Start.Line, Err: b.err}
	}
	return value, Error(diags)
}

// Spend charges for n bytes, and returns an error once too many were charged.
func (b *Budget) Spend(n int64) error {
	if b.err == nil && n > limits.Evaluation-b.spent {
		b.err = limits.TooLarge("what the expressions compute", limits.Evaluation)
	}
	if b.err == nil {
		b.spent += max(n, 0)
	}
	return b.err
}

// Meter alters expr so that evaluating it charges b, and returns what to use in
// its place. It is for code that does the evaluating itself.
func (b *Budget) Meter(expr hclsyntax.Expression) hclsyntax.Expression {
	var slots []*hclsyntax.Expression
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		slots = append(slots, operands(node)...)
		return nil
	})
	for _, slot := range append(slots, &expr) {
		if *slot != nil {
			*slot = metered{&hclsyntax.ParenthesesExpr{Expression: *slot, SrcRange: (*slot).Range()}, b}
		}
	}
	return expr
}

// operands returns the parts of node whose values it repeats, copies or converts.
func operands(node hclsyntax.Node) (slots []*hclsyntax.Expression) {
	var list []hclsyntax.Expression
	switch e := node.(type) {
	case *hclsyntax.ForExpr:
		slots = append(slots, &e.CollExpr, &e.KeyExpr, &e.ValExpr, &e.CondExpr)
	case *hclsyntax.ConditionalExpr:
		slots = append(slots, &e.TrueResult, &e.FalseResult)
	case *hclsyntax.BinaryOpExpr:
		slots = append(slots, &e.LHS, &e.RHS)
	case *hclsyntax.IndexExpr:
		slots = append(slots, &e.Key)
	case *hclsyntax.SplatExpr:
		slots = append(slots, &e.Source)
	case *hclsyntax.ObjectConsExpr:
		for i := range e.Items {
			slots = append(slots, &e.Items[i].KeyExpr, &e.Items[i].ValueExpr)
		}
	case *hclsyntax.TupleConsExpr:
		list = e.Exprs
	case *hclsyntax.TemplateExpr:
		list = e.Parts
	case *hclsyntax.FunctionCallExpr:
		list = e.Args
	}
	for i := range list {
		slots = append(slots, &list[i])
	}
	return slots
}

// A metered expression charges for its value. It embeds parentheses so that a
// walk of the tree still visits the expression inside.
type metered struct {
	*hclsyntax.ParenthesesExpr
	budget *Budget
}

func (m metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if m.budget.err != nil {
		return cty.DynamicVal, nil // unknown values end loops and calls at once
	}
	value, diags := m.Expression.Value(ctx)
	m.budget.charge(value, 0)
	if m.budget.Spend(int64(len(diags))*16*valueCost) != nil {
		return cty.DynamicVal, nil
	}
	return value, diags
}

// UnwrapExpression lets static analysis, as of a type, see the expression inside.
func (m metered) UnwrapExpression() hcl.Expression { return m.Expression }

func (b *Budget) charge(v cty.Value, depth int) {
	v, _ = v.Unmark()
	switch {
	case b.Spend(valueCost) != nil || !v.IsKnown() || v.IsNull():
	case depth > limits.Nesting:
		b.err = limits.TooMany("levels in one value", limits.Nesting)
	case v.Type() == cty.String:
		_ = b.Spend(int64(len(v.AsString())))
	case v.Type() == cty.Number:
		if exp := v.AsBigFloat().MantExp(nil); max(exp, -exp) > maxExponent {
			b.err = fmt.Errorf("%w: a number has more than a thousand digits", limits.ErrExceeded)
		}
	case v.CanIterateElements():
		for it := v.ElementIterator(); b.err == nil && it.Next(); {
			key, element := it.Element()
			if key.Type() == cty.String && !v.Type().IsSetType() {
				_ = b.Spend(int64(len(key.AsString())))
			}
			b.charge(element, depth+1)
		}
	}
}
