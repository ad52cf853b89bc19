package oci

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Source is the [provider.Source] of an oci_mirror block.
type Source struct {
	client   *Client
	template template
}

// Source returns the mirror that a repository template describes, such as
// "example.com/providers/${namespace}/${type}". It may begin with "oci://". A
// template that leaves out a part of the address serves one repository under
// several addresses, so limit it with a [provider.Method]. It makes no request.
func (c *Client) Source(repositoryTemplate string) (*Source, error) {
	t, err := parseTemplate(repositoryTemplate)
	if err != nil {
		return nil, err
	}
	return &Source{c, t}, nil
}

// Origin returns "oci://" and the provider's repository.
func (s *Source) Origin(addr provider.Addr) string {
	name, err := s.template.repository(addr)
	if err != nil {
		return scheme + text.Line(string(s.template))
	}
	return scheme + name.String()
}

// Versions lists the tags that are versions. Others, such as "latest", are ignored.
func (s *Source) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	r, err := s.repository(ctx, addr)
	if err != nil {
		return nil, err
	}
	versions, err := r.versions(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the versions of %s: %w", addr, err)
	}
	slices.SortFunc(versions, provider.Version.Compare)
	return &provider.VersionList{Versions: slices.Compact(versions), Private: r.private()}, nil
}

// Platforms lists the platforms for which the mirror has a version.
func (s *Source) Platforms(
	ctx context.Context,
	addr provider.Addr,
	version provider.Version,
) ([]provider.Platform, error) {
	_, ix, err := s.index(ctx, addr, version)
	if err != nil {
		return nil, err
	}
	return ix.platforms(), nil
}

// Package reads the version's index, which is remembered for half a minute, and
// the platform's manifest. The evidence lists the layer's digest as a zh hash.
func (s *Source) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	r, ix, err := s.index(ctx, ref.Addr, ref.Version)
	if err != nil {
		return nil, err
	}
	layer, err := r.layer(ctx, ix, ref.Platform)
	if errors.Is(err, errNoPlatform) {
		return nil, fmt.Errorf("%s: %w in %s, whose platforms are [%s]; publish this platform too",
			ref, provider.ErrNotFound, ix.name, text.Join(ix.platforms()))
	} else if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", ref, err)
	}
	return &provider.Package{
		Ref:      ref,
		Evidence: provider.Evidence{Listed: hashes.NewSet(zhOf(layer)), Private: ix.private || r.private()},
		Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
			body, err := r.open(ctx, layer)
			return body, layer.Size, err
		},
	}, nil
}

func (s *Source) repository(ctx context.Context, addr provider.Addr) (*repository, error) {
	name, err := s.template.repository(addr)
	if errors.Is(err, errNoName) {
		return nil, fmt.Errorf("%w in %s: %w", provider.ErrNotFound, s.Origin(addr), err)
	} else if err != nil {
		return nil, err
	}
	return s.client.repository(ctx, name, false)
}

func (s *Source) index(ctx context.Context, addr provider.Addr, version provider.Version) (*repository, *index, error) {
	r, err := s.repository(ctx, addr)
	if err != nil {
		return nil, nil, err
	}
	ix, err := s.client.indexes.Do(ctx, at(r.name, tagOf(version)), func() (*index, error) {
		return r.index(ctx, version)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("looking up %s %s: %w", addr, version, err)
	}
	return r, ix, nil
}
