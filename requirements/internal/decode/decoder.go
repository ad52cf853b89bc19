package decode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A decoder fills in a file from its syntax tree. It keeps the first fault and
// goes on, so its methods return zero values where they fail.
type decoder struct {
	*file
	src    []byte
	values bool
	budget hclx.Budget
}

// read parses src and hands decode its top level, perhaps in several parts. A
// syntax error takes the place of any other fault.
func (d *decoder) read(src []byte, decode func(hcl.Body)) {
	d.budget = hclx.ForConstants(len(src))
	use := func(part *hcl.File) {
		d.src = part.Bytes
		decode(part.Body)
	}
	if !isJSON(d.name) {
		if hclx.HasOnlyCarriageReturns(src) {
			d.warnings = append(d.warnings, place.At(d.name, 1).Warnf("%v", hclx.ErrCarriageReturn))
		}
		err := hclx.ParseParts(d.name, src, use)
		d.err = cmp.Or(err, d.err)
		return
	}
	whole, err := hclx.ParseJSON(d.name, src)
	if d.check(err) {
		use(whole)
	}
}

func (d *decoder) at(r hcl.Range) place.Place { return place.At(d.name, r.Start.Line) }

func (d *decoder) span(expr hcl.Expression) Span {
	r := expr.Range()
	return Span{d.at(r), r.Start.Byte, r.End.Byte}
}

// spanOf returns the zero Span if the body has no such argument.
func (d *decoder) spanOf(body hcl.Body, name string) Span {
	if attr := d.argument(body, name); attr != nil {
		return d.span(attr.Expr)
	}
	return Span{}
}

func (d *decoder) check(err error) bool {
	d.err = cmp.Or(d.err, err)
	return err == nil
}

func (d *decoder) failf(r hcl.Range, format string, args ...any) {
	if d.err == nil {
		d.err = d.at(r).Errorf(format, args...)
	}
}

func (d *decoder) warnf(r hcl.Range, format string, args ...any) {
	d.warnings = append(d.warnings, d.at(r).Warnf(format, args...))
}

func blockType(name string, labels ...string) hcl.BlockHeaderSchema {
	return hcl.BlockHeaderSchema{Type: name, LabelNames: labels}
}

// blocks returns the blocks of the given types, and ignores the rest of the body.
func (d *decoder) blocks(body hcl.Body, types ...hcl.BlockHeaderSchema) hcl.Blocks {
	content, _, diags := body.PartialContent(&hcl.BodySchema{Blocks: types})
	d.check(hclx.Error(diags))
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, t := range types {
			if attr := native.Attributes[t.Type]; attr != nil {
				d.failf(attr.NameRange, "%s is a block; remove the equals sign", t.Type)
			}
		}
	}
	return content.Blocks
}

// argument returns the argument of that name, or nil.
func (d *decoder) argument(body hcl.Body, name string) *hcl.Attribute {
	if native, ok := body.(*hclsyntax.Body); ok {
		if attr := native.Attributes[name]; attr != nil {
			return attr.AsHCLAttribute()
		}
		return nil
	}
	content, _, diags := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	d.check(hclx.Error(diags))
	return content.Attributes[name]
}

// arguments returns, in the file's order, all of a body that may hold no blocks.
func (d *decoder) arguments(body hcl.Body) []*hcl.Attribute {
	attrs, diags := body.JustAttributes()
	d.check(hclx.Error(diags))
	return inFileOrder(attrs)
}

func inFileOrder(attrs hcl.Attributes) []*hcl.Attribute {
	return slices.SortedFunc(maps.Values(attrs), func(a, b *hcl.Attribute) int {
		return cmp.Compare(a.Range.Start.Byte, b.Range.Start.Byte)
	})
}

// keep returns an argument's expression for later, or nil if attr is nil.
func (d *decoder) keep(attr *hcl.Attribute) *Expression {
	if attr == nil {
		return nil
	}
	at := d.at(attr.Expr.Range())
	if s, ok := plainString(attr.Expr); ok {
		return &Expression{at, s, literalSyntax}
	}
	if isJSON(d.name) {
		return &Expression{at, string(attr.Expr.Range().SliceBytes(d.src)), jsonSyntax}
	}
	return &Expression{at, string(d.src[attr.Expr.Range().Start.Byte:attr.Range.End.Byte]), nativeSyntax}
}

func (d *decoder) keepAll(attrs []*hcl.Attribute) map[string]*Expression {
	kept := make(map[string]*Expression, len(attrs))
	for _, attr := range attrs {
		kept[attr.Name] = d.keep(attr)
	}
	return kept
}

// plainString returns the value of a string that has no template sequences.
func plainString(expr hcl.Expression) (string, bool) {
	if template, ok := expr.(*hclsyntax.TemplateExpr); ok && template.IsStringLiteral() {
		value, _ := template.Value(nil)
		return value.AsString(), true
	}
	s, ok := hclx.JSONString(expr)
	return s, ok && !strings.Contains(s, "${") && !strings.Contains(s, "%{")
}

// constant evaluates an expression that may use no variables or functions.
func (d *decoder) constant(expr hcl.Expression) cty.Value {
	value, err := d.budget.Value(expr, nil)
	if !d.check(err) || !value.IsWhollyKnown() {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return value
}

// optional evaluates an argument as a constant of type t, unless it is absent or null.
func (d *decoder) optional(attr *hcl.Attribute, t cty.Type) (cty.Value, bool) {
	if attr == nil {
		return cty.NilVal, false
	}
	value, err := convert.Convert(d.constant(attr.Expr), t)
	if err != nil {
		d.failf(attr.Range, "%s must be a %s", attr.Name, t.FriendlyName())
	}
	return value, err == nil && !value.IsNull()
}

func (d *decoder) flag(body hcl.Body, name string) *bool {
	if value, ok := d.optional(d.argument(body, name), cty.Bool); ok {
		return new(value.True())
	}
	return nil
}

// unquote parses the expression that a JSON string holds, as it does where the
// native syntax has a reference. It returns nil after a fault.
func (d *decoder) unquote(expr hcl.Expression) hcl.Expression {
	s, quoted := hclx.JSONString(expr)
	if !quoted {
		s, quoted = plainString(expr)
		if !quoted {
			return expr
		}
		d.warnf(expr.Range(), "quoted references are deprecated; remove the quotes")
	}
	inner, err := hclx.ParseExpression(d.name, expr.Range().Start.Line, s)
	if !d.check(err) {
		return nil
	}
	return inner
}

// pathOf returns the names in a reference such as module.m[each.key].a_x.y, without
// its indexes, or nil if expr is something else.
func pathOf(expr hcl.Expression) []string {
	var names []string
	var steps hcl.Traversal
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		names, steps = []string{e.Traversal.RootName()}, e.Traversal
	case *hclsyntax.LiteralValueExpr:
		// The parser takes the names null, true and false for values.
		if keyword := hcl.ExprAsKeyword(e); keyword != "" {
			return []string{keyword}
		}
	case *hclsyntax.RelativeTraversalExpr:
		names, steps = pathOf(e.Source), e.Traversal
	case *hclsyntax.IndexExpr:
		return pathOf(e.Collection)
	}
	for _, step := range steps {
		if attr, ok := step.(hcl.TraverseAttr); ok && names != nil {
			names = append(names, attr.Name)
		}
	}
	return names
}
