package upgrade

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

var refArgument = lazyregexp.New(`[?&]ref=([^&]*)`)

// withRef returns a git address with another ref. Slashes are escaped only if the old ref's were.
func withRef(source, ref string) string {
	at := refArgument.FindStringSubmatchIndex(source)
	if at == nil {
		return source
	}
	escaped := url.QueryEscape(ref)
	if !strings.Contains(strings.ToUpper(source[at[2]:at[3]]), "%2F") {
		escaped = strings.ReplaceAll(escaped, "%2F", "/")
	}
	return source[:at[2]] + escaped + source[at[3]:]
}

// A pinning is how a call names a release of a git module.
type pinning struct {
	catalogue
	current  provider.Version // It is zero for a branch, and for a commit that nothing explains.
	byCommit bool
	comment  edit.Literal // It is the tag in a comment after a commit, if there is one.
}

// pinning looks up the releases that a ref could move among. The words are those beside a
// commit that look like tags. Any may be another number, so only one that names a release counts.
func (j *job) pinning(ctx context.Context, u *unit, source, ref string, words []edit.Literal) (pinning, error) {
	if !modaddr.MayBeCommit(ref) {
		offered, err := j.catalogue(ctx, u, source, ref)
		return pinning{catalogue: offered, current: versionOfTag(ref)}, err
	}
	var claimed pinning // It is what the comment says, for a commit that no tag has.
	for _, word := range words {
		offered, err := j.catalogue(ctx, u, source, word.Value)
		if err != nil {
			return pinning{}, err
		}
		pin := pinning{catalogue: offered, current: versionOfTag(word.Value), byCommit: true, comment: word}
		if modaddr.NamesCommit(ref, offered.releases[pin.current].Commit) {
			return pin, nil
		}
		if claimed.current.IsZero() && offered.has(word) {
			claimed = pin
		}
	}

	// The comment is missing or out of date, so the commit itself decides.
	offered, err := j.catalogue(ctx, u, source, "")
	pin := pinning{catalogue: offered, byCommit: true}
	for _, v := range offered.versions {
		if modaddr.NamesCommit(ref, offered.releases[v].Commit) {
			pin.current = v
		}
	}
	if pin.current.IsZero() && !claimed.current.IsZero() {
		return claimed, err
	}
	if i := slices.IndexFunc(words, offered.has); i >= 0 {
		pin.comment = words[i]
	}
	return pin, err
}

// has reports whether a word is one of the tags, with all or part of its prefix left out.
func (c catalogue) has(word edit.Literal) bool {
	return strings.HasSuffix(c.releases[versionOfTag(word.Value)].Tag, word.Value)
}

// versionOfTag returns zero if a tag does not end in a version.
func versionOfTag(tag string) (v provider.Version) {
	if _, version := modaddr.SplitTag(tag); version != nil {
		v, _ = provider.ParseVersion(version.String())
	}
	return v
}

// wantTag is for a call of a git module. It returns nil if the ref is to stay.
func (p *plan) wantTag(
	ctx context.Context, u *unit, site requirements.Site, source modaddr.Source, named provider.Version,
) (*want, error) {
	ref, _ := source.GitRef()
	_, tagged := modaddr.SplitTag(ref)
	isBranch := tagged == nil && !modaddr.MayBeCommit(ref)
	if isBranch && named.IsZero() && u.found.OldModuleLock != nil {
		u.unlocked = append(u.unlocked, site.Key)
	}
	if named.IsZero() && (isBranch || p.To == Allowed || site.Via != "") {
		return nil, nil
	}
	w := &want{unit: u, name: moduleName(source, u.Dialect)}
	r := rule{via: site.Via, where: p.place(ctx, site.SourceAt)}
	if ref == "" && r.via == "" {
		return nil, fmt.Errorf(`cannot move %s to %s: the source at %s has no ref; add "?ref=TAG"`, w.name, named, r.where)
	}
	var at spot
	var words []edit.Literal
	if r.via == "" {
		var err error
		at, r.fixed, err = p.locate(ctx, u, site.SourceAt)
		if err != nil {
			return nil, err
		}
	}
	mayEdit := r.via == "" && r.fixed == ""
	if mayEdit && modaddr.MayBeCommit(ref) {
		words = at.TagsInComment(at.src)
	}
	pin, err := p.pinning(ctx, u, site.Source, ref, words)
	if err != nil {
		return nil, err
	}
	if pin.current.IsZero() && named.IsZero() {
		u.warnings = append(u.warnings, fmt.Sprintf("%s names a commit that no release's tag has, so it stays. "+
			`A comment after it, such as "# v1.0.0", would say where it stands.`, r.where))
		return nil, nil
	}

	// A ref is treated as a constraint that allows one version.
	w.offered, w.current, r.constraint = pin.versions, pin.current, pin.current.String()
	r.matcher = p.matcher(ctx, r.constraint, false)
	w.refusal = func(_ context.Context, v provider.Version) (string, error) {
		return u.ruledOut[release{site.Key, v}], nil
	}
	if mayEdit {
		r.slot, err = p.slots.Do(ctx, at.slotKey, func() (*slot, error) {
			s := &slot{path: at.path, where: r.where, original: r.constraint}
			s.match = func(constraint string) matcher { return p.matcher(ctx, constraint, false) }
			s.render = func(text string) []edit.Splice {
				v, _ := provider.ParseVersion(text)
				return pin.splices(at.Literal, pin.releases[v])
			}
			return s, nil
		})
		if err != nil {
			return nil, err
		}
	}
	w.rules = []rule{r}
	if !named.IsZero() {
		return w, w.aimAt(ctx, named, explainRule)
	}
	return w, w.aim(ctx, p.To, explainRule)
}

// splices makes a source, and the comment after it if there is one, name a release.
func (pin pinning) splices(source edit.Literal, to modules.Release) []edit.Splice {
	if !pin.byCommit {
		return source.Set(withRef(source.Value, to.Tag))
	}
	splices := source.Set(withRef(source.Value, to.Commit))
	ownPrefix, version := modaddr.SplitTag(pin.comment.Value)
	if version == nil {
		return splices
	}
	prefix, _ := modaddr.SplitTag(to.Tag)
	return slices.Concat(splices, pin.comment.Set(ownPrefix+strings.TrimPrefix(to.Tag, prefix)))
}
