package eval

import (
	"cmp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// variable computes the value of v in e's scope.
func (e evaluation) variable(v *decode.Variable) result {
	at := v.In(e.Path)
	if !e.root.isTofu() && !e.root.Lenient && !v.IsConst() {
		return unknown(at.Errorf("variable %q is not declared const; add const = true to it", v.Name))
	}
	typ, defaults, err := e.typeOf(v)
	if err != nil {
		return result{err: err}
	}
	r, given := e.given(v, typ)
	needsDefault := r.err == nil && (!given || r.value.IsNull() && !v.IsNullable())
	if needsDefault {
		if v.Default == nil {
			return unknown(e.unset(v))
		}
		r = e.constant(v.Default, e.Path)
	}
	if r.err != nil {
		return r
	}
	r.tainted = r.tainted || v.IsSecret()
	value, marks := r.value.UnmarkDeepWithPaths()
	converted, err := e.budget.Convert(e.budget.WithDefaults(value, defaults), typ)
	if err == nil {
		// Putting the marks back compares each with every part of the value.
		e.budget.Charge(hclx.Weight(converted) * float64(1+len(marks)) / 32)
	}
	if err := e.budget.Err(); err != nil {
		return result{err: at.Errorf("the value of variable %q: %w", v.Name, err)}
	}
	if err != nil {
		wanted := text.Line(typeexpr.TypeString(typ))
		return result{err: at.Errorf("the value of variable %q is not of type %s", v.Name, wanted)}
	}
	r.value = converted.MarkWithPaths(marks)
	if v.IsSecret() || len(marks) > 0 && !sameMarks(r.value, len(marks)) {
		r.value = r.value.Mark(secret{})
	}
	return r
}

// sameMarks reports whether all n marks found their places after a conversion,
// which may have changed the value's shape.
func sameMarks(value cty.Value, n int) bool {
	_, marks := value.UnmarkDeepWithPaths()
	return len(marks) == n
}

func (s *Scope) unset(v *decode.Variable) error {
	remedy := "set it in the call of this module"
	if s.caller == nil {
		remedy = "set it in a variables file or in " + text.Line("TF_VAR_"+v.Name)
	}
	return v.In(s.Path).Errorf("variable %q has no value; give it a default, or %s", v.Name, remedy)
}

func (e evaluation) typeOf(v *decode.Variable) (cty.Type, *typeexpr.Defaults, error) {
	if v.Type == nil {
		return cty.DynamicPseudoType, nil, nil
	}
	expr, err := e.parse(v.Type, e.Path, false)
	if err != nil {
		return cty.NilType, nil, err
	}
	if s, quoted := hclx.JSONString(expr); quoted || v.Type.IsLiteral() {
		expr, err = e.parse(decode.NewExpression(v.Type.Place, cmp.Or(s, v.Type.Text)), e.Path, false)
		if err != nil {
			return cty.NilType, nil, err
		}
	}
	switch hcl.ExprAsKeyword(expr) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil, nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil, nil
	}
	if native, ok := expr.(hclsyntax.Expression); ok {
		expr = e.budget.Meter(native) // optional attributes have defaults
	}
	typ, defaults, diags := typeexpr.TypeConstraintWithDefaults(expr)
	return typ, defaults, cmp.Or(e.budget.Err(), hclx.Error(diags))
}

// given returns what the caller, or for the root module the user, gives for v.
func (e evaluation) given(v *decode.Variable, typ cty.Type) (r result, ok bool) {
	if e.caller != nil {
		return e.argument(v.Name)
	}
	if err := e.root.readInputs(); err != nil {
		return result{err: err}, true
	}
	in, ok := e.root.inputs[v.Name]
	switch {
	case !ok:
		return result{}, false
	case in.expr != nil:
		return e.constant(in.expr, "."), true
	case v.Type == nil || typ.IsPrimitiveType():
		return result{value: cty.StringVal(in.raw)}, true
	}
	at := place.At("<value of var."+v.Name+">", 1)
	return e.constant(decode.NewExpression(at, in.raw), "."), true
}

func (e evaluation) argument(name string) (r result, ok bool) {
	if e.inRun {
		return result{}, false
	}
	if err := e.caller.needValues(e.ctx); err != nil {
		return result{err: err}, true
	}
	c := e.caller.declared.Call(e.name)
	if c == nil || c.Arguments[name] == nil {
		return result{}, false
	}
	e.Scope = e.caller
	return e.expression(c.Arguments[name]), true
}

// constant evaluates a variable's default or input, either of which may be a secret.
func (e evaluation) constant(source *decode.Expression, dir string) (r result) {
	expr, err := e.parse(source, dir, false)
	if err == nil {
		r.value, err = e.budget.Value(expr, nil)
	}
	r.err = hclx.Discreet(err)
	return r
}
