package requirements

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// An input is a value given for one of the root module's variables.
type input struct {
	expr *expression // from a file
	raw  string      // else from the environment or a Var
}

// variable computes the value of v in e's scope.
func (e evaluation) variable(v *variable) result {
	at := v.in(e.path)
	if !e.isTofu() && !e.lenient && !isTrue(v.constant) {
		return unknown(at.errorf("variable %q is not declared const; add const = true to it", v.name))
	}
	typ, defaults, err := e.typeOf(v)
	if err != nil {
		return result{err: err}
	}
	r, given := e.given(v, typ)
	if r.err == nil && (!given || r.value.IsNull() && v.nullable != nil && !*v.nullable) {
		if v.fallback == nil {
			return unknown(e.unset(v))
		}
		r = e.constant(v.fallback, e.path)
	}
	if r.err != nil {
		return r
	}
	r.tainted = r.tainted || v.isSecret()
	value, marks := r.value.UnmarkDeepWithPaths()
	if defaults != nil && !value.IsNull() {
		value = defaults.Apply(value)
	}
	converted, err := convert.Convert(value, typ)
	if err != nil {
		return result{err: at.errorf("the value of variable %q is not of type %s", v.name, text.Line(typeexpr.TypeString(typ)))}
	}
	r.value = converted.MarkWithPaths(marks)
	if v.isSecret() || len(marks) > 0 && !sameMarks(r.value, len(marks)) {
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

func (s *scope) unset(v *variable) error {
	remedy := "set it in the call of this module"
	if s.caller == nil {
		remedy = "set it in a variables file or in " + text.Line("TF_VAR_"+v.name)
	}
	return v.in(s.path).errorf("variable %q has no value; give it a default, or %s", v.name, remedy)
}

func (e evaluation) typeOf(v *variable) (cty.Type, *typeexpr.Defaults, error) {
	if v.typ == nil {
		return cty.DynamicPseudoType, nil, nil
	}
	at := v.typ.in(e.path)
	expr, err := v.typ.parse(e.path, false)
	if err != nil {
		return cty.NilType, nil, err
	}
	if s, quoted := hclx.JSONString(expr); quoted || v.typ.isLiteral() {
		if expr, err = hclx.ParseExpression(at.file, at.line, cmp.Or(s, v.typ.text)); err != nil {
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
	return typ, defaults, cmp.Or(e.budget.Spend(0), hclx.Error(diags))
}

// given returns what the caller, or for the root module the user, gives for v.
func (e evaluation) given(v *variable, typ cty.Type) (r result, ok bool) {
	if e.caller != nil {
		return e.argument(v.name)
	}
	if err := e.readInputs(); err != nil {
		return result{err: err}, true
	}
	in, ok := e.inputs[v.name]
	switch {
	case !ok:
		return result{}, false
	case in.expr != nil:
		return e.constant(in.expr, "."), true
	case v.typ == nil || typ.IsPrimitiveType():
		return result{value: cty.StringVal(in.raw)}, true
	}
	return e.constant(&expression{place{"<value of var." + v.name + ">", 1}, in.raw, nativeSyntax}, "."), true
}

func (e evaluation) argument(name string) (r result, ok bool) {
	if e.inRun {
		return result{}, false
	}
	if err := e.caller.needValues(e.ctx); err != nil {
		return result{err: err}, true
	}
	c := e.caller.declared.call(e.name)
	if c == nil || c.arguments[name] == nil {
		return result{}, false
	}
	e.scope = e.caller
	return e.expression(c.arguments[name]), true
}

// constant evaluates a variable's default or input, either of which may be a secret.
func (e evaluation) constant(source *expression, dir string) (r result) {
	expr, err := source.parse(dir, false)
	if err == nil {
		r.value, err = e.budget.Value(expr, nil)
	}
	r.err = hclx.Discreet(err)
	return r
}

// readInputs collects the root module's inputs, from the lowest priority up.
func (l *loader) readInputs() error {
	if l.inputs != nil {
		return nil
	}
	inputs := map[string]input{}
	for _, entry := range l.Env {
		if name, value, ok := strings.Cut(entry, "="); ok && strings.HasPrefix(name, "TF_VAR_") {
			inputs[strings.TrimPrefix(name, "TF_VAR_")] = input{raw: value}
		}
	}
	automatic, err := automaticVars(l.root)
	if err != nil {
		return err
	}
	for _, v := range append(automatic, l.Vars...) {
		if v.File == "" {
			inputs[v.Name] = input{raw: v.Value}
		} else if err := l.readVarFile(v.File, inputs); err != nil {
			return err
		}
	}
	l.inputs = inputs
	return nil
}

func automaticVars(dir string) ([]Var, error) {
	names, err := listFiles(dir)
	var first, rest []Var
	for _, name := range names {
		switch stem := strings.TrimSuffix(name, ".json"); {
		case stem == "terraform.tfvars":
			first = append(first, Var{File: name})
		case strings.HasSuffix(stem, ".auto.tfvars"):
			rest = append(rest, Var{File: name})
		}
	}
	return append(first, rest...), err
}

func (l *loader) readVarFile(name string, inputs map[string]input) error {
	src, err := limits.ReadFile(absolute(l.root, name), limits.ConfigFile)
	if err != nil {
		return unreadableVarFile(name, err)
	}
	d, seen := &decoder{file: &file{name: name}}, map[string]bool{}
	d.read(src, func(body hcl.Body) {
		for _, attr := range d.arguments(body) {
			if seen[attr.Name] {
				d.failf(attr.Range, "variable %q is set twice in this file; keep one", attr.Name)
			}
			inputs[attr.Name], seen[attr.Name] = input{expr: d.keep(attr)}, true
		}
	})
	return locate(".", hclx.Discreet(d.err))
}

func unreadableVarFile(name string, err error) error {
	return place{file: name}.errorf("cannot read the variables file: %w", withoutPath(err))
}

// checkInputs refuses, for the root module, the mistakes that stop the real tools
// even when no source needs a variable.
func (s *scope) checkInputs(ctx context.Context) error {
	for _, v := range s.Vars {
		if v.File != "" {
			if _, err := os.Stat(absolute(s.root, v.File)); err != nil {
				return unreadableVarFile(v.File, err)
			}
		} else if !s.isTofu() && s.declared.variables[v.Name] == nil {
			return fmt.Errorf("a value is given for variable %q, which the root module does not declare; declare it, or leave the value out", v.Name)
		}
	}
	if s.isTofu() || !s.module.hasConst {
		return nil
	}
	if err := s.needValues(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.declared.variables)) {
		if v := s.declared.variables[name]; isTrue(v.constant) && v.fallback == nil {
			r := evaluation{scope: s, ctx: ctx}.named("var", name, v.place)
			if err := cmp.Or(r.err, r.unknown); err != nil {
				return locate(".", err)
			}
		}
	}
	return nil
}
