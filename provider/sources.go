package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Method is a source together with the providers that it is used for.
type Method struct {
	// Source is what is asked. Without one, the method covers nothing.
	Source Source
	// Include limits the method to matching providers, unless it is empty.
	Include []Pattern
	// Exclude rules providers out, and wins over Include.
	Exclude []Pattern
}

// Match reports whether Include and Exclude let addr through.
func (m Method) Match(addr Addr) bool {
	matches := func(p Pattern) bool { return p.Match(addr) }
	return !slices.ContainsFunc(m.Exclude, matches) && (len(m.Include) == 0 || slices.ContainsFunc(m.Include, matches))
}

// Methods is a [Source] that combines others as a provider_installation block
// does. Versions are the union over the methods that apply, and a package comes
// from the first that has it. Any failure but [ErrNotFound] is final.
type Methods []Method

// For returns the sources that apply to addr, in order. Methods within Methods
// are replaced by their own sources.
func (ms Methods) For(addr Addr) []Source {
	var sources []Source
	for _, m := range ms {
		if !m.Match(addr) {
			continue
		}
		if inner, ok := m.Source.(Methods); ok {
			sources = append(sources, inner.For(addr)...)
		} else if m.Source != nil {
			sources = append(sources, m.Source)
		}
	}
	return sources
}

// Origin lists the origins of the sources that apply.
func (ms Methods) Origin(addr Addr) string {
	var origins []string
	for _, s := range ms.For(addr) {
		origins = append(origins, s.Origin(addr))
	}
	return strings.Join(origins, ", ")
}

// Versions asks all sources that apply at once, and merges their answers.
func (ms Methods) Versions(ctx context.Context, addr Addr) (*VersionList, error) {
	sources := ms.For(addr)
	lists := make([]*VersionList, len(sources))
	errs := make([]error, len(sources))
	var wg sync.WaitGroup
	for i, s := range sources {
		wg.Go(func() { lists[i], errs[i] = s.Versions(ctx, addr) })
	}
	wg.Wait()

	all, found := &VersionList{Platforms: map[Version][]Platform{}}, false
	for i, list := range lists {
		switch {
		case errors.Is(errs[i], ErrNotFound):
			continue
		case errs[i] != nil:
			return nil, errs[i]
		case list == nil:
			return nil, fmt.Errorf("%s, asked for the versions of %s, gave neither a list nor an error",
				sources[i].Origin(addr), addr)
		}
		found = true
		all.add(list)
	}
	if !found {
		return nil, noneHas(addr, errs)
	}
	slices.SortFunc(all.Versions, Version.Compare)
	all.Versions = slices.Compact(all.Versions)
	return all, nil
}

func (l *VersionList) add(other *VersionList) {
	l.Versions = append(l.Versions, other.Versions...)
	l.Warnings = append(l.Warnings, other.Warnings...)
	l.Private = l.Private || other.Private
	for v, platforms := range other.Platforms {
		merged := slices.Concat(l.Platforms[v], platforms)
		slices.SortFunc(merged, Platform.Compare)
		l.Platforms[v] = slices.Compact(merged)
	}
}

// Package returns the package of the first source that has it.
func (ms Methods) Package(ctx context.Context, ref Ref) (*Package, error) {
	var errs []error
	for _, s := range ms.For(ref.Addr) {
		pkg, err := s.Package(ctx, ref)
		if !errors.Is(err, ErrNotFound) {
			return pkg, err
		}
		errs = append(errs, err)
	}
	return nil, noneHas(ref.Addr, errs)
}

func noneHas(addr Addr, errs []error) error {
	if len(errs) == 0 {
		return fmt.Errorf("provider %s: %w: no installation method covers it; "+
			"add one to the provider_installation block of the CLI configuration, "+
			"or check the include and exclude patterns there", addr, ErrNotFound)
	}
	return errors.Join(errs...)
}
