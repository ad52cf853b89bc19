package eval

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A result is the outcome of evaluating something.
type result struct {
	value cty.Value
	// unknown says why the value may not be known. That is an error only if the
	// unknown part is used.
	unknown error
	// tainted says that a secret had a part, so no message may quote any value.
	tainted bool
	err     error
}

// secret marks sensitive and ephemeral values.
type secret struct{}

func unknown(why error) result { return result{value: cty.DynamicVal, unknown: why} }

// absorb makes r depend on part.
func (r *result) absorb(part result) {
	r.unknown = cmp.Or(r.unknown, part.unknown)
	r.err = cmp.Or(r.err, part.err)
	r.tainted = r.tainted || part.tainted
}

// An evaluation computes values in a scope. Its caller holds the root's lock.
type evaluation struct {
	*Scope
	ctx        context.Context
	trail      *step
	inTemplate bool
}

// A reference names a local or a variable. Its kind is "local" or "var".
type reference struct{ kind, name string }

func (r reference) String() string { return r.kind + "." + r.name }

// A step is a local or variable that is being computed.
type step struct {
	scope    *Scope
	ref      reference
	previous *step
	depth    int
}

func (e evaluation) expression(source *decode.Expression) result {
	expr, err := e.parse(source, e.Path, true)
	if err != nil {
		return result{err: err}
	}
	return e.evaluate(expr, nil)
}

// parse charges for parsing, which happens again for each call of a module.
func (e evaluation) parse(source *decode.Expression, dir string, templates bool) (hcl.Expression, error) {
	if !source.IsLiteral() {
		if err := e.budget.SpendOnExpression(source.Text); err != nil {
			return nil, source.In(dir).Errorf("%w", err)
		}
	}
	return source.Parse(dir, templates)
}

// evaluate computes only what expr refers to. In a template file, those are the
// given variables and nothing else.
func (e evaluation) evaluate(expr hcl.Expression, variables map[string]cty.Value) (r result) {
	if !e.inTemplate {
		variables = e.references(expr, &r)
	}
	r.err = cmp.Or(r.err, e.ctx.Err())
	if r.err != nil {
		return r
	}
	context := &hcl.EvalContext{Variables: variables}
	if native, ok := expr.(hclsyntax.Expression); ok {
		context.Functions = e.functionsIn(native, &r)
	}
	value, err := e.budget.Value(expr, context)
	if r.tainted {
		err = hclx.Discreet(err)
	}
	r.value = value
	r.err = cmp.Or(r.err, err)
	return r
}

// references returns the objects that expr needs, such as "var" and "local".
func (e evaluation) references(expr hcl.Expression, r *result) map[string]cty.Value {
	variables := map[string]cty.Value{}
	objects := map[string]map[string]cty.Value{}
	for _, ref := range expr.Variables() {
		root, name := ref.RootName(), attributeOf(ref)
		part := e.lookUp(root, name, place.Of(ref.SourceRange()))
		r.absorb(part)
		if r.err != nil {
			return nil
		}
		if !slices.Contains([]string{"var", "local", "path", "terraform", "tofu"}, root) {
			variables[root] = cty.DynamicVal
			continue
		}
		if objects[root] == nil {
			objects[root] = map[string]cty.Value{}
		}
		objects[root][name] = part.value
	}
	for root, attributes := range objects {
		variables[root] = cty.ObjectVal(attributes)
	}
	return variables
}

// attributeOf returns the "b" of a.b or a["b"], or "".
func attributeOf(ref hcl.Traversal) string {
	if len(ref) > 1 {
		switch step := ref[1].(type) {
		case hcl.TraverseAttr:
			return step.Name
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString()
			}
		}
	}
	return ""
}

func (e evaluation) lookUp(root, name string, at place.Place) result {
	full := text.Line(strings.TrimSuffix(root+"."+name, "."))
	switch {
	case root == "local" || root == "var":
		return e.named(reference{root, name}, at)
	case full == "path.module":
		return result{value: cty.StringVal(e.Path)}
	case full == "path.root":
		return result{value: cty.StringVal(".")}
	case full == "path.cwd":
		return result{value: cty.StringVal(filepath.ToSlash(e.root.Dir))}
	case (full == "terraform.workspace" || full == "tofu.workspace") && (e.root.isTofu() || e.root.Lenient):
		workspace, err := e.root.Workspace()
		return result{value: cty.StringVal(workspace), err: err}
	}
	return unknown(at.Errorf("%s has no value before planning; "+
		"use only variables, locals, path values and functions", full))
}

// named computes a local or a variable, once.
func (e evaluation) named(ref reference, at place.Place) result {
	if r, done := e.results[ref]; done {
		return r
	}
	if err := cmp.Or(e.checkTrail(ref, at), e.needValues(e.ctx)); err != nil {
		return result{err: err}
	}
	e.trail = &step{scope: e.Scope, ref: ref, previous: e.trail, depth: cmp.Or(e.trail, &step{}).depth + 1}
	var r result
	local := e.declared.Locals[ref.name]
	v := e.declared.Variables[ref.name]
	switch {
	case ref.kind == "local" && local != nil:
		r = e.expression(local)
	case ref.kind == "var" && v != nil:
		r = e.variable(v)
	default:
		full := strings.TrimSuffix(ref.String(), ".")
		return result{err: at.Errorf("%s is not declared in this module", text.Line(full))}
	}
	if e.results == nil {
		e.results = map[reference]result{}
	}
	e.results[ref] = r
	return r
}

// checkTrail fails if computing ref would close a cycle, or make the chain of steps too long.
func (e evaluation) checkTrail(ref reference, at place.Place) error {
	if e.trail != nil && e.trail.depth >= limits.References {
		return at.Errorf("%w", limits.TooMany("locals and variables that each need the next", limits.References))
	}
	for s := e.trail; s != nil && s.scope == e.Scope; s = s.previous {
		if s.ref == ref {
			cycle := []string{ref.String()}
			for link := e.trail; link != s.previous; link = link.previous {
				cycle = append(cycle, link.ref.String())
			}
			slices.Reverse(cycle)
			return at.Errorf("locals refer to each other in a cycle: %s", text.Line(strings.Join(cycle, " -> ")))
		}
	}
	return nil
}
