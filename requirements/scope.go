package requirements

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A scope is a module as one call sees it, with the values computed so far.
type scope struct {
	*loader
	dir    string // absolute, with no symbolic links
	path   string // path.module
	remote bool   // it is in a package that a Resolver fetched
	caller *scope // nil for the root
	name   string // of the call
	inRun  bool   // the call is a test's, and passes no values
	module *module

	declared *module // the module with its values, once they are needed
	results  map[string]result
	budget   hclx.Budget
}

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
	r.unknown, r.err, r.tainted = cmp.Or(r.unknown, part.unknown), cmp.Or(r.err, part.err), r.tainted || part.tainted
}

func (l *loader) isTofu() bool { return l.Dialect == provider.Tofu }

// target evaluates the source and version of a call in s, whose block is at at.
func (s *scope) target(ctx context.Context, c *call, at place) (source, version string, err error) {
	source, _, err = s.text(ctx, c.source, fmt.Sprintf("the source of module %q", c.name))
	if err != nil {
		return "", "", err
	}
	version, hasVersion, err := s.text(ctx, c.version, fmt.Sprintf("the version of module %q", c.name))
	switch {
	case err != nil:
		return "", "", err
	case source == "":
		return "", "", at.errorf("module %q needs a source", c.name)
	case hasVersion && isLocal(source):
		return "", "", at.errorf("module %q has a local source, so it cannot have a version; remove the version", c.name)
	case hasVersion && strings.TrimSpace(version) == "":
		return "", "", at.errorf("the version of module %q is empty; write a constraint, or null", c.name)
	}
	return source, version, nil
}

// text evaluates e as a string, unless it is absent or null.
func (s *scope) text(ctx context.Context, e *expression, what string) (value string, ok bool, err error) {
	if e == nil {
		return "", false, nil
	}
	if e.isLiteral() {
		return e.text, true, nil
	}
	s.evaluating.Lock()
	defer s.evaluating.Unlock()
	at := e.in(s.path)
	r := evaluation{scope: s, ctx: ctx}.expression(e)
	if r.err != nil {
		return "", false, because(at, "cannot compute "+what, r.err)
	}
	if r.value.ContainsMarked() {
		return "", false, at.errorf("%s depends on a sensitive or ephemeral value, which is not allowed because it would be shown and recorded", what)
	}
	if !r.value.IsWhollyKnown() {
		return "", false, because(at, what+" is not known", cmp.Or(r.unknown, at.errorf("it cannot be computed before planning")))
	}
	converted, err := convert.Convert(r.value, cty.String)
	if err != nil {
		return "", false, at.errorf("%s must be a string", what)
	}
	if converted.IsNull() {
		return "", false, nil
	}
	return converted.AsString(), true, nil
}

// because gives the place of a cause only if it is another one.
func because(at place, message string, cause error) error {
	cause = locate(".", cause)
	if e, ok := cause.(*Error); ok && (place{e.File, e.Line}) == at { //nolint:errorlint // only the outermost place is repeated
		cause = e.Err
	}
	return at.errorf("%s: %w", message, cause)
}

// An evaluation computes values in a scope. Its caller holds the loader's lock.
type evaluation struct {
	*scope
	ctx        context.Context
	trail      *step
	inTemplate bool
}

// A step is a local or variable that is being computed.
type step struct {
	scope    *scope
	name     string
	previous *step
	depth    int
}

func (e evaluation) expression(source *expression) result {
	expr, err := source.parse(e.path, true)
	if err != nil {
		return result{err: err}
	}
	return e.evaluate(expr, nil)
}

// evaluate computes only what expr refers to. In a template file, those are the
// given variables and nothing else.
func (e evaluation) evaluate(expr hcl.Expression, variables map[string]cty.Value) (r result) {
	if !e.inTemplate {
		variables = e.references(expr, &r)
	}
	if r.err = cmp.Or(r.err, e.ctx.Err()); r.err != nil {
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
	r.value, r.err = value, cmp.Or(r.err, err)
	return r
}

// references returns the objects that expr needs, such as "var" and "local".
func (e evaluation) references(expr hcl.Expression, r *result) map[string]cty.Value {
	variables := map[string]cty.Value{}
	objects := map[string]map[string]cty.Value{}
	for _, ref := range expr.Variables() {
		at := place{ref.SourceRange().Filename, ref.SourceRange().Start.Line}
		root, name := ref.RootName(), attributeOf(ref)
		part := e.reference(root, name, at)
		if r.absorb(part); r.err != nil {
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

func (e evaluation) reference(root, name string, at place) result {
	full := text.Line(strings.TrimSuffix(root+"."+name, "."))
	switch {
	case root == "local" || root == "var":
		return e.named(root, name, at)
	case full == "path.module":
		return result{value: cty.StringVal(e.path)}
	case full == "path.root":
		return result{value: cty.StringVal(".")}
	case full == "path.cwd":
		return result{value: cty.StringVal(place{}.in(e.root).file)}
	case (full == "terraform.workspace" || full == "tofu.workspace") && (e.isTofu() || e.lenient):
		workspace, err := e.workspace()
		return result{value: cty.StringVal(workspace), err: err}
	}
	return unknown(at.errorf("%s has no value before planning; use only variables, locals, path values and functions", full))
}

// named computes a local or a variable, once.
func (e evaluation) named(kind, name string, at place) result {
	full := kind + "." + name
	if r, done := e.results[full]; done {
		return r
	}
	if err := cmp.Or(e.checkTrail(full, at), e.needValues(e.ctx)); err != nil {
		return result{err: err}
	}
	e.trail = &step{scope: e.scope, name: full, previous: e.trail, depth: cmp.Or(e.trail, &step{}).depth + 1}
	var r result
	switch local, v := e.declared.locals[name], e.declared.variables[name]; {
	case kind == "local" && local != nil:
		r = e.expression(local)
	case kind == "var" && v != nil:
		r = e.variable(v)
	default:
		return result{err: at.errorf("%s is not declared in this module", text.Line(strings.TrimSuffix(full, ".")))}
	}
	if e.results == nil {
		e.results = map[string]result{}
	}
	e.results[full] = r
	return r
}

func (e evaluation) checkTrail(name string, at place) error {
	if e.trail != nil && e.trail.depth >= limits.References {
		return at.errorf("%w", limits.TooMany("locals and variables that each need the next", limits.References))
	}
	cycle := []string{name}
	for s := e.trail; s != nil && s.scope == e.scope; s = s.previous {
		if cycle = append(cycle, s.name); s.name == name {
			slices.Reverse(cycle)
			return at.errorf("locals refer to each other in a cycle: %s", text.Line(strings.Join(cycle, " -> ")))
		}
	}
	return nil
}

// needValues makes sure that s.declared is set.
func (s *scope) needValues(ctx context.Context) error {
	if s.declared == nil {
		if err := s.open(ctx, true); s.declared == nil {
			return err
		}
	}
	if s.lenient {
		return nil
	}
	return locate(s.path, s.declared.err)
}
