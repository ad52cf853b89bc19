package eval

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A Scope is a module as one call sees it, with the values computed so far.
type Scope struct {
	Dir    string         // absolute, with no symbolic links
	Path   string         // the value of path.module
	Module *decode.Module // nil until Open has read it

	root   *Root
	remote bool   // it is in a package that was fetched
	caller *Scope // nil for the root module
	name   string // of the call
	inRun  bool   // the call is a test's, and passes no values

	// home is set for a module outside the checkout. It is the module's folder, or
	// that of a caller which holds it.
	home     string
	linksOut atomic.Bool

	declared *decode.Module // the module with its values, once they are needed
	results  map[reference]result
	budget   hclx.Budget
}

// Scope returns a new scope for the root module itself.
func (r *Root) Scope() *Scope {
	return &Scope{Dir: r.Dir, Path: ".", root: r, budget: r.budget.Part()}
}

// A Callee is a module that another calls.
type Callee struct {
	Name   string // of the call
	Dir    string // absolute, with no symbolic links
	Remote bool   // the call's source is not a local path
	InRun  bool   // the call is in a test's run
}

// Enter returns a new scope for a module that s calls.
func (s *Scope) Enter(c Callee) *Scope {
	return &Scope{
		Dir:    c.Dir,
		Path:   s.root.Relative(c.Dir),
		root:   s.root,
		remote: s.remote || c.Remote,
		caller: s,
		name:   c.Name,
		inRun:  c.InRun,
		budget: s.root.budget.Part(),
		home:   s.homeOf(c.Dir),
	}
}

// Open reads the module, and returns its first fault if it has one. Even then s
// has a Module, unless the folder could not be listed.
func (s *Scope) Open(ctx context.Context) error {
	// The user's variables are checked against those that the root module declares.
	return s.read(ctx, s.caller == nil && len(s.root.Vars) > 0 && !s.root.Lenient)
}

func (s *Scope) read(ctx context.Context, values bool) error {
	var memory *decode.Modules
	if s.remote {
		memory = &s.root.fetched
	}
	key := decode.ModuleKey{Dir: s.Dir, Dialect: s.root.Dialect, Values: values}
	m, err := s.root.Cache.Module(ctx, key, memory)
	if err != nil {
		return unreadableFolder(s.root.Disk.Name(s.Dir), err)
	}
	if s.Module == nil {
		s.Module = m
	}
	if m.HasValues {
		s.declared = m
	}
	return s.fault(m)
}

// Target evaluates the source and version of a call in s, whose block is at at.
func (s *Scope) Target(ctx context.Context, c *decode.Call, at place.Place) (source, version string, err error) {
	source, _, err = s.Text(ctx, c.Source, fmt.Sprintf("the source of module %q", c.Name))
	if err != nil {
		return "", "", err
	}
	version, hasVersion, err := s.Text(ctx, c.Version, fmt.Sprintf("the version of module %q", c.Name))
	switch {
	case err != nil:
		return "", "", err
	case source == "":
		return "", "", at.Errorf("module %q needs a source", c.Name)
	case hasVersion && decode.IsLocal(source):
		return "", "", at.Errorf("module %q has a local source, so it cannot have a version; "+
			"remove the version", c.Name)
	case hasVersion && strings.TrimSpace(version) == "":
		return "", "", at.Errorf("the version of module %q is empty; write a constraint, or null", c.Name)
	}
	return source, version, nil
}

// Text evaluates e as a string, unless it is absent or null. Errors call it what.
func (s *Scope) Text(ctx context.Context, e *decode.Expression, what string) (value string, ok bool, err error) {
	if e == nil {
		return "", false, nil
	}
	if e.IsLiteral() {
		return e.Text, true, nil
	}
	s.root.evaluating.Lock()
	defer s.root.evaluating.Unlock()
	at := e.In(s.Path)
	r := evaluation{Scope: s, ctx: ctx}.expression(e)
	if err := cmp.Or(s.root.bounds.refusal, r.err); err != nil {
		return "", false, because(at, "cannot compute "+what, err)
	}
	if r.value.ContainsMarked() {
		return "", false, at.Errorf("%s depends on a sensitive or ephemeral value, "+
			"which is not allowed because it would be shown and recorded", what)
	}
	if !r.value.IsWhollyKnown() {
		why := cmp.Or(r.unknown, at.Errorf("it cannot be computed before planning"))
		return "", false, because(at, what+" is not known", why)
	}
	converted, err := convert.Convert(r.value, cty.String)
	if err != nil {
		return "", false, at.Errorf("%s must be a string", what)
	}
	if converted.IsNull() {
		return "", false, nil
	}
	return converted.AsString(), true, nil
}

// because gives the place of a cause only if it is another one.
func because(at place.Place, message string, cause error) error {
	cause = place.Locate(".", cause)
	e, ok := cause.(*place.Error) //nolint:errorlint // only the outermost place is repeated
	if ok && e.At == at {
		cause = e.Err
	}
	return at.Errorf("%s: %w", message, cause)
}

// needValues makes sure that s.declared is set.
func (s *Scope) needValues(ctx context.Context) error {
	if s.declared == nil {
		err := s.read(ctx, true)
		if s.declared == nil {
			return err
		}
	}
	if s.root.Lenient {
		return nil
	}
	return s.fault(s.declared)
}
