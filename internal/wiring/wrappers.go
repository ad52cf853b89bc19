package wiring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// This file puts the embedder's wrappers around the default verifier and sources, and
// keeps them from loosening a policy or misleading the store's other users.

// withCheck returns v with the embedder's check on top, if there is one.
func (p *Pool) withCheck(v provider.Verifier) provider.Verifier {
	if p.opts.WrapVerifier == nil {
		return v
	}
	return checkedVerifier{base: v, wrapper: p.opts.WrapVerifier(copyingVerifier{v})}
}

// A checkedVerifier accepts what both of its verifiers do. The verdict is that of base, so
// the policies and the lock never go by the wrapper's word.
type checkedVerifier struct{ base, wrapper provider.Verifier }

func (c checkedVerifier) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	if c.wrapper == nil {
		return nil, errors.New("the option WrapVerifier returned nil; return a wrapper, or the verifier itself")
	}
	added, err := trust.RequireVerdict(c.wrapper.Verify(ctx, ref, cloneEvidence(e)))
	if err != nil {
		return nil, namePackage(ref, err)
	}
	verdict, err := copyingVerifier{c.base}.Verify(ctx, ref, e)
	if err != nil {
		return nil, err
	}
	verdict.Warnings = append(verdict.Warnings, lists.Without(added.Warnings, verdict.Warnings)...)
	return verdict, nil
}

// namePackage says which package a wrapper's error is about, unless the error says so already.
func namePackage(ref provider.Ref, err error) error {
	if strings.Contains(err.Error(), ref.Addr.String()) {
		return err
	}
	return fmt.Errorf("%s: %w", ref, err)
}

// A copyingVerifier returns verdicts that its caller may change.
type copyingVerifier struct{ next provider.Verifier }

func (c copyingVerifier) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	shared, err := trust.RequireVerdict(c.next.Verify(ctx, ref, e))
	if err != nil {
		return nil, err
	}
	verdict := *shared
	verdict.Files = slices.Clone(shared.Files)
	verdict.Extra = slices.Clone(shared.Extra)
	verdict.Warnings = slices.Clone(shared.Warnings)
	return &verdict, nil
}

func cloneEvidence(e provider.Evidence) provider.Evidence {
	e.Sums = slices.Clone(e.Sums)
	e.Signature = slices.Clone(e.Signature)
	e.Keys = slices.Clone(e.Keys)
	e.Listed = slices.Clone(e.Listed)
	e.Reported = maps.Clone(e.Reported)
	for platform, set := range e.Reported {
		e.Reported[platform] = slices.Clone(set)
	}
	return e
}

// wrapSources puts the embedder's wrapper around each source that source is made of. They are
// wrapped one by one because the store knows a package by the source that it came from.
func (p *Pool) wrapSources(source provider.Source) (provider.Source, error) {
	if p.opts.WrapSource == nil || source == nil {
		return source, nil
	}
	methods, isCombined := source.(provider.Methods)
	if !isCombined {
		wrapper := p.opts.WrapSource(watchedSource{source})
		if wrapper == nil {
			return nil, errors.New("the option WrapSource returned nil; return a wrapper, or the source itself")
		}
		return wrappedSource{Source: wrapper, base: source}, nil
	}
	methods = slices.Clone(methods)
	for i, m := range methods {
		var err error
		methods[i].Source, err = p.wrapSources(m.Source)
		if err != nil {
			return nil, err
		}
	}
	return methods, nil
}

// A question is one call of a wrapper's Package. The context carries it through the
// wrapper, to the watchedSource inside.
type question struct {
	ref provider.Ref
	// stored, if set, is the store's evidence, which answers in place of a request.
	stored *provider.Evidence
	// answer is the evidence that the default source gave.
	answer atomic.Pointer[provider.Evidence]
}

type questionKey struct{}

// A watchedSource is the default source as a wrapper is given it.
type watchedSource struct{ provider.Source }

func (w watchedSource) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	q, _ := ctx.Value(questionKey{}).(*question)
	if q == nil || q.ref != ref {
		q = &question{} // The wrapper asks for reasons of its own.
	}
	if q.stored != nil {
		open := func(ctx context.Context) (io.ReadCloser, int64, error) { return w.open(ctx, ref) }
		return &provider.Package{Ref: ref, Evidence: cloneEvidence(*q.stored), Open: open}, ctx.Err()
	}
	shared, err := w.Source.Package(ctx, ref)
	if err != nil || shared == nil {
		return nil, err
	}
	q.answer.Store(&shared.Evidence)
	pkg := *shared
	pkg.Evidence = cloneEvidence(shared.Evidence)
	return &pkg, nil
}

// open serves a wrapper that reads the archive of a stored package itself.
func (w watchedSource) open(ctx context.Context, ref provider.Ref) (io.ReadCloser, int64, error) {
	pkg, err := w.Source.Package(ctx, ref)
	if err != nil {
		return nil, 0, err
	}
	if pkg == nil || pkg.Open == nil {
		return nil, 0, fmt.Errorf("%s no longer has %s as a download", w.Origin(ref.Addr), ref)
	}
	return pkg.Open(ctx)
}

// A wrappedSource is an embedder's wrapper, and the default source inside it.
type wrappedSource struct {
	provider.Source
	base provider.Source
}

var _ trust.WrappedSource = wrappedSource{}

// ReleaseDate never asks the wrapper, which could otherwise lose the dates or evade min_age.
func (w wrappedSource) ReleaseDate(ctx context.Context, addr provider.Addr, v provider.Version) (time.Time, error) {
	return provider.Methods{{Source: w.base}}.ReleaseDate(ctx, addr, v)
}

func (w wrappedSource) Offer(ctx context.Context, ref provider.Ref) (*provider.Package, bool, error) {
	q := &question{ref: ref}
	pkg, err := w.Package(context.WithValue(ctx, questionKey{}, q), ref)
	if err != nil || pkg == nil || w.Origin(ref.Addr) != w.base.Origin(ref.Addr) {
		return pkg, false, err
	}
	// The archive will be compared with the evidence. So if that is the default
	// source's own, and has a hash, the wrapper cannot have put other bytes in.
	e := q.answer.Load()
	isOriginal := e != nil && reflect.DeepEqual(*e, pkg.Evidence) && (e.Checksum != "" || len(e.Listed) > 0)
	return pkg, !isOriginal, nil
}

func (w wrappedSource) ShowStored(ctx context.Context, ref provider.Ref, evidence provider.Evidence) error {
	_, err := w.Package(context.WithValue(ctx, questionKey{}, &question{ref: ref, stored: &evidence}), ref)
	if errors.Is(err, provider.ErrOffline) {
		return nil // The wrapper would have asked elsewhere, and the store makes that needless.
	}
	return err
}

// A servedSource is a server's wrapped sources. A server may hide that they are
// wrapped from its installers, so all their packages are kept apart in the store.
type servedSource struct{ provider.Source }

func (s servedSource) Origin(addr provider.Addr) string {
	return s.Source.Origin(addr) + " (wrapped)"
}
