package hclx

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// An operand is a part of an expression, with what the expression does to its value.
type operand struct {
	slot *hclsyntax.Expression
	use  use
}

// A use returns the cost of what is about to be done with a value.
type use func(cty.Value) float64

// passOn is the use of a value that is handed on, or picked from, but never walked.
func passOn(cty.Value) float64 { return 0 }

func asText(v cty.Value) float64 { return Weight(v) + primitiveCost(v, cty.String) }

func asNumber(v cty.Value) float64 { return Weight(v) + primitiveCost(v, cty.Number) }

// Meter alters expr so that evaluating it charges b, and returns what to use in
// its place. It is for code that does the evaluating itself.
func (b *Budget) Meter(expr hclsyntax.Expression) hclsyntax.Expression {
	var all []operand
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		all = append(all, operands(node)...)
		b.meterIndexes(traversalOf(node))
		return nil
	})
	for _, o := range append(all, operand{&expr, Weight}) {
		if inner := *o.slot; inner != nil {
			parentheses := &hclsyntax.ParenthesesExpr{Expression: inner, SrcRange: inner.Range()}
			*o.slot = &metered{ParenthesesExpr: parentheses, budget: b, step: stepCost(inner), use: o.use}
		}
	}
	return expr
}

func operands(node hclsyntax.Node) []operand {
	switch e := node.(type) {
	case *hclsyntax.ForExpr:
		return []operand{{&e.CollExpr, Weight}, {&e.KeyExpr, asText}, {&e.ValExpr, Weight}, {&e.CondExpr, Weight}}
	case *hclsyntax.ConditionalExpr:
		return conditionalOperands(e)
	case *hclsyntax.BinaryOpExpr:
		if e.Op.Impl.Params()[0].Type == cty.Number {
			return []operand{{&e.LHS, asNumber}, {&e.RHS, asNumber}}
		}
		return []operand{{&e.LHS, Weight}, {&e.RHS, Weight}}
	case *hclsyntax.UnaryOpExpr:
		return []operand{{&e.Val, asNumber}}
	case *hclsyntax.IndexExpr:
		return indexOperands(e)
	case *hclsyntax.RelativeTraversalExpr:
		return []operand{{&e.Source, passOn}}
	case *hclsyntax.SplatExpr:
		return []operand{{&e.Source, Weight}, {&e.Each, Weight}}
	case *hclsyntax.ObjectConsExpr:
		var all []operand
		for i := range e.Items {
			all = append(all, operand{&e.Items[i].KeyExpr, asText}, operand{&e.Items[i].ValueExpr, Weight})
		}
		return all
	case *hclsyntax.TupleConsExpr:
		return each(e.Exprs, Weight)
	case *hclsyntax.TemplateExpr:
		return each(e.Parts, asText)
	case *hclsyntax.TemplateJoinExpr:
		return []operand{{&e.Tuple, passOn}}
	case *hclsyntax.TemplateWrapExpr:
		return []operand{{&e.Wrapped, passOn}}
	case *hclsyntax.ParenthesesExpr:
		return []operand{{&e.Expression, passOn}}
	case *hclsyntax.FunctionCallExpr:
		return callOperands(e)
	}
	return nil
}

func each(list []hclsyntax.Expression, u use) []operand {
	all := make([]operand, len(list))
	for i := range list {
		all[i] = operand{&list[i], u}
	}
	return all
}

// conditionalOperands relies on the library's order: it computes the true result,
// then the false one, and then converts them to one type.
func conditionalOperands(e *hclsyntax.ConditionalExpr) []operand {
	var first cty.Value
	remember := func(v cty.Value) float64 {
		first = v
		return Weight(v)
	}
	unify := func(v cty.Value) float64 {
		weight := Weight(v)
		if weight > tooHeavy {
			return weight
		}
		return weight + UnificationCost(first, v)
	}
	return []operand{{&e.Condition, Weight}, {&e.TrueResult, remember}, {&e.FalseResult, unify}}
}

// indexOperands relies on the library computing the collection before the key.
func indexOperands(e *hclsyntax.IndexExpr) []operand {
	var collection cty.Value
	remember := func(v cty.Value) float64 {
		collection = v
		return 0
	}
	index := func(key cty.Value) float64 { return indexCost(collection, key) }
	return []operand{{&e.Collection, remember}, {&e.Key, index}}
}

func indexCost(collection, key cty.Value) float64 {
	if t := collection.Type(); t.IsListType() || t.IsTupleType() {
		return asNumber(key)
	}
	return asText(key)
}

func callOperands(e *hclsyntax.FunctionCallExpr) []operand {
	all := each(e.Args, Weight)
	// In a type, the library converts the default of optional(TYPE, DEFAULT) by itself.
	if e.Name == "optional" && len(all) == 2 && hcl.ExprAsKeyword(e.Args[0]) != "string" {
		all[1].use = func(v cty.Value) float64 {
			if weight := Weight(v); weight > tooHeavy {
				return weight
			}
			targetSize := float64(byteLength(e.Args[0].Range()))
			return anyConversionCost(v, targetSize) + NumbersCost(v) + pairsCost(v)
		}
	}
	return all
}

func byteLength(r hcl.Range) int { return r.End.Byte - r.Start.Byte }

func traversalOf(node hclsyntax.Node) hcl.Traversal {
	switch e := node.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return e.Traversal
	case *hclsyntax.RelativeTraversalExpr:
		return e.Traversal
	}
	return nil
}

// stepCost returns the cost of evaluating expr once, without its operands.
func stepCost(expr hclsyntax.Expression) float64 {
	cost := 8.0
	for _, step := range traversalOf(expr) {
		length := float64(byteLength(step.SourceRange()))
		cost += length
		if _, isRoot := step.(hcl.TraverseRoot); isRoot {
			cost += length * length / 8 // The library compares an unknown name with others, to suggest one.
		}
	}
	return cost
}

// A metered expression charges for its evaluation, and for the use of its value. It
// embeds parentheses so that a walk of the tree still visits the expression inside.
type metered struct {
	*hclsyntax.ParenthesesExpr
	budget *Budget
	step   float64
	use    use
}

// Value gives an unknown value once the budget is spent, which ends loops and calls at once.
func (m *metered) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	const diagnosticCost = 8 * valueCost
	if !m.budget.Charge(m.step) {
		return cty.DynamicVal, nil
	}
	value, diags := m.Expression.Value(ctx)
	for _, d := range diags {
		m.budget.Charge(float64(diagnosticCost + len(d.Detail)))
	}
	if m.budget.err != nil || !m.budget.Charge(m.use(value)) {
		return cty.DynamicVal, nil
	}
	return value, diags
}

// UnwrapExpression lets static analysis, as of a type, see the expression inside.
func (m *metered) UnwrapExpression() hcl.Expression { return m.Expression }

// meterIndexes covers indexes with a literal key, which the parser does not keep as expressions.
func (b *Budget) meterIndexes(traversal hcl.Traversal) {
	for i, step := range traversal {
		if index, ok := step.(hcl.TraverseIndex); ok {
			traversal[i] = meteredIndex{index, b}
		}
	}
}

type meteredIndex struct {
	hcl.TraverseIndex
	budget *Budget
}

func (m meteredIndex) TraversalStep(collection cty.Value) (cty.Value, hcl.Diagnostics) {
	if !m.budget.Charge(indexCost(collection, m.Key)) {
		return cty.DynamicVal, nil
	}
	return m.TraverseIndex.TraversalStep(collection)
}
