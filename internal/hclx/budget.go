package hclx

import (
	"cmp"
	"fmt"
	"math"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Budget bounds the work of evaluation. Even with no variables or functions, a
// line of nested "for" expressions can otherwise take years.
//
// A unit of work is about one byte of memory or 30 nanoseconds. Every step is
// charged, and a step that can take more than linear time is charged before it
// starts. So a refusal leaves nothing running, and does not depend on the machine.
//
// The zero value holds [limits.Evaluation] units. It is not safe for concurrent use.
type Budget struct {
	limit int64
	whole *Budget // It pays for everything that this budget does.
	spent int64
	err   error
}

// NewBudget returns a budget of limit units.
func NewBudget(limit int64) Budget { return Budget{limit: limit} }

// Part returns a budget of [limits.Evaluation] units whose work is charged to b too.
func (b *Budget) Part() Budget { return Budget{whole: b} }

// ForConstants returns the budget for the constants in a file of size bytes. It
// grows with the file, so that many small files cannot each take a full budget.
func ForConstants(size int) Budget {
	return NewBudget(min(limits.Evaluation, int64(1+size)*limits.ConstantWork))
}

// Value evaluates expr, which it may alter, and charges b for the work. The functions
// in ctx must charge for their own work, as package funcs makes them do.
func (b *Budget) Value(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, error) {
	native, isNative := expr.(hclsyntax.Expression)
	if isNative {
		expr = b.Meter(native)
	}
	value, diags := expr.Value(ctx)
	if !isNative {
		b.Charge(Weight(value))
	}
	if b.err != nil { // even if "try" swallowed the diagnostic
		return cty.DynamicVal, &Fault{File: expr.Range().Filename, Line: expr.Range().Start.Line, Err: b.err}
	}
	return value, Error(diags)
}

// Err returns an error once too much was charged.
func (b *Budget) Err() error { return b.err }

// Spend charges n units, and returns an error once too many were charged.
func (b *Budget) Spend(n int64) error {
	limit := cmp.Or(b.limit, limits.Evaluation)
	switch {
	case b.err != nil:
	case n > limit-b.spent:
		b.err = fmt.Errorf("%w: the expressions take more than %d units of work; "+
			"look for a huge number, nested loops or a very large value", limits.ErrExceeded, limit)
	case b.whole != nil:
		b.err = b.whole.Spend(n)
	}
	if b.err == nil {
		b.spent += max(n, 0)
	}
	return b.err
}

// Charge is like [Budget.Spend], and reports whether work may go on. Costs are
// floats so that their products cannot overflow.
func (b *Budget) Charge(cost float64) bool {
	if math.IsNaN(cost) || cost > math.MaxInt32 {
		cost = math.MaxInt32
	}
	return b.Spend(int64(max(cost, 0))) == nil
}

// SpendOnExpression charges for parsing src as an expression.
func (b *Budget) SpendOnExpression(src string) error { return b.spendOnParsing(src, inBrackets) }

// SpendOnTemplate charges for parsing src as a template.
func (b *Budget) SpendOnTemplate(src string) error { return b.spendOnParsing(src, inTemplate) }

func (b *Budget) spendOnParsing(src string, outer frameKind) error {
	const (
		byteCost      = 4
		copiedPerUnit = 256
	)
	if err := b.Spend(byteCost * int64(len(src))); err != nil {
		return err
	}
	s := scanner{src: []byte(src), partSize: math.MaxInt}
	s.scan(outer)
	return b.Spend(s.copied / copiedPerUnit)
}
