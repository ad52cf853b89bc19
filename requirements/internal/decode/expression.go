package decode

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// An Expression is kept as text, which is far smaller than its tree, and is
// parsed again if it is needed.
type Expression struct {
	place.Place
	Text   string
	syntax syntax
}

type syntax uint8

const (
	literalSyntax syntax = iota // the text is a string's value
	nativeSyntax
	jsonSyntax
)

// Parse returns a fresh tree that names e's file as being in dir. Strings in JSON
// are templates if templates is set, and plain text otherwise.
func (e *Expression) Parse(dir string, templates bool) (hcl.Expression, error) {
	at := e.In(dir)
	switch e.syntax {
	case literalSyntax:
		where := hcl.Range{Filename: at.File, Start: hcl.Pos{Line: at.Line}}
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(e.Text), SrcRange: where}, nil
	case nativeSyntax:
		return hclx.ParseExpression(at.File, at.Line, e.Text)
	}
	expr, err := hclx.ParseJSONExpression(at.File, at.Line, e.Text)
	if err != nil || !templates {
		return expr, err
	}
	return hclx.FromJSON(expr)
}

// IsLiteral reports whether e is a plain string, or is absent.
func (e *Expression) IsLiteral() bool { return e == nil || e.syntax == literalSyntax }

// NewExpression returns the expression that src holds in HCL's native syntax.
func NewExpression(at place.Place, src string) *Expression {
	return &Expression{at, src, nativeSyntax}
}
