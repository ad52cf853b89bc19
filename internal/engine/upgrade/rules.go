package upgrade

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A rule is one constraint on one dependency of one root.
type rule struct {
	constraint string
	matcher
	// slot is nil if the constraint cannot be edited. Then fixed says why, unless via does.
	slot  *slot
	fixed string
	// via is the key of the remote call that brings the constraint, if one does.
	via   string
	where string
}

// blocks reports whether the rule keeps v out, whatever is edited.
func (r rule) blocks(v provider.Version) bool {
	return r.vetoes(v) || r.slot == nil && r.bounds(v)
}

// A matcher tells whether a constraint excludes a version by a "!=", or by another term.
type matcher struct {
	vetoes, bounds func(provider.Version) bool
}

func (m matcher) excludes(v provider.Version) bool { return m.vetoes(v) || m.bounds(v) }

type matcherKey struct {
	constraint string
	ofModule   bool // The real tools read some constraints differently for modules.
}

func (j *job) matcher(ctx context.Context, constraint string, ofModule bool) matcher {
	m, _ := j.matchers.Do(context.WithoutCancel(ctx), matcherKey{constraint, ofModule}, func() (matcher, error) {
		var vetoes, bounds []string
		for _, t := range edit.Terms(constraint) {
			if t.Operator == "!=" {
				vetoes = append(vetoes, t.String())
			} else {
				bounds = append(bounds, t.String())
			}
		}
		return matcher{excluder(strings.Join(vetoes, ","), ofModule), excluder(strings.Join(bounds, ","), ofModule)}, nil
	})
	return m
}

// excluder takes a constraint that is empty, or that reading the configuration has found valid.
func excluder(constraint string, ofModule bool) func(provider.Version) bool {
	if ofModule {
		c, _ := modaddr.ParseConstraint(constraint, provider.Tofu)
		return func(v provider.Version) bool { return !c.Tolerates(v.String()) }
	}
	c, _ := provider.ParseConstraints(constraint)
	return c.Excludes
}

// A slot is a version in a file that may be edited. Roots that share the file share the slot.
type slot struct {
	path, where string
	// original and text are the constraint before and after. For a git ref, they are the tag's version.
	original, text string
	match          func(constraint string) matcher
	render         func(text string) []edit.Splice
}

type slotKey struct {
	path  string
	start int
}

// admit returns a constraint, changed as little as will let v in.
func (s *slot) admit(constraint string, v provider.Version, isNamed bool) string {
	if v.Prerelease != "" && isNamed && strings.Trim(constraint, "= ") != v.String() {
		return edit.Exactly(constraint, v)
	}
	if !s.match(constraint).bounds(v) {
		return constraint
	}
	return edit.Admit(constraint, v, func(term string) bool { return s.match(term).bounds(v) })
}

// A spot is a literal in a file that may be edited.
type spot struct {
	slotKey
	edit.Literal
	src []byte
}

// locate returns what is written at a span, or else the reason why it cannot be edited.
func (p *plan) locate(ctx context.Context, u *unit, at requirements.Span) (s spot, fixed string, err error) {
	s.slotKey = slotKey{p.resolve(ctx, at.Path), at.Start}
	if !p.mayWrite(ctx, u, s.path) {
		return s, "is in a file that is generated, or is outside the repository", nil
	}
	s.src, err = p.files.Read(s.path)
	if err != nil {
		return s, "", err
	}
	var isLiteral bool
	s.Literal, isLiteral = edit.ReadLiteral(s.src, at.Start, at.End)
	if !isLiteral {
		return s, "comes from an expression, so change it by hand", nil
	}
	return s, "", nil
}

// mayWrite keeps a checkout's links and paths from having a file outside it changed.
func (p *plan) mayWrite(ctx context.Context, u *unit, path string) bool {
	top := p.resolve(ctx, u.Checkout)
	rel, err := filepath.Rel(top, path)
	if err != nil || fleet.IsGenerated(u.DataDir, filepath.ToSlash(rel)) {
		return false
	}
	return filepath.IsLocal(rel) || !checkout.IsTop(top)
}

// ruleAt returns the rule of a site's version argument.
func (p *plan) ruleAt(ctx context.Context, u *unit, site requirements.Site, mayEdit bool) (rule, error) {
	ofModule := site.Key != ""
	r := rule{constraint: site.Constraint, via: site.Via, where: p.place(ctx, site.VersionAt)}
	if !ofModule {
		r.constraint = site.Requirement.Constraints.String()
	}
	r.matcher = p.matcher(ctx, r.constraint, ofModule)
	if !mayEdit || r.via != "" || r.constraint == "" {
		return r, nil
	}
	s, fixed, err := p.locate(ctx, u, site.VersionAt)
	if err != nil || fixed != "" {
		r.fixed = fixed
		return r, err
	}
	r.slot, err = p.slots.Do(ctx, s.slotKey, func() (*slot, error) {
		match := func(constraint string) matcher { return p.matcher(ctx, constraint, ofModule) }
		return &slot{path: s.path, where: r.where, original: s.Value, match: match, render: s.Set}, nil
	})
	return r, err
}

// place names a line for people.
func (j *job) place(ctx context.Context, at requirements.Span) string {
	return fmt.Sprintf("%s:%d", j.relative(ctx, at.Path), at.Line)
}

// relative returns a path from the folder that the job is about, with slashes.
func (j *job) relative(ctx context.Context, path string) string {
	if rel, err := filepath.Rel(j.resolve(ctx, j.Chooser.Dir), path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// lockPath returns the file that a lock is saved in, which a link may make another.
func (p *plan) lockPath(ctx context.Context, u *unit, path string) (string, error) {
	if !checkout.IsLink(path) {
		return filepath.Join(p.resolve(ctx, filepath.Dir(path)), filepath.Base(path)), nil
	}
	resolved := fsx.Resolve(path)
	if !p.mayWrite(ctx, u, resolved) || !strings.HasSuffix(resolved, ".lock.hcl") {
		return "", fmt.Errorf("%s is a link to something other than a lock file in the repository; replace it by one", path)
	}
	return resolved, nil
}
