package oci

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

// A publisher is one run of Publish.
type publisher struct {
	client    *Client
	template  template
	installer *install.Installer
	scratch   string
	slots     chan struct{}
	claims    memo.Map[provider.Addr, *repository]
}

// limited runs work when one of the slots is free.
func (p *publisher) limited(work func() error) error {
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	return work()
}

// publish pushes a release's packages and then its index. It leaves the outcomes in the jobs.
func (p *publisher) publish(ctx context.Context, rel *release) {
	var (
		r  *repository
		ix *index
	)
	err := p.limited(func() (err error) {
		r, err = p.claim(ctx, rel.Addr)
		if err != nil {
			return err
		}
		ix, err = r.ownIndex(ctx, rel.Addr, rel.Version)
		return err
	})
	if err == nil {
		p.pushPackages(ctx, r, ix, rel)
		err = p.limited(func() error { return r.list(ctx, rel) })
	}
	if err == nil {
		return
	}
	for _, j := range rel.jobs {
		// A package that the index lists already is not harmed by a failure to write the index.
		affected := ix == nil || j.entry != nil
		if affected && j.Err == nil {
			j.fail(fmt.Errorf("publishing %s: %w", rel.Release, err))
		}
	}
}

func (p *publisher) pushPackages(ctx context.Context, r *repository, ix *index, rel *release) {
	var wg sync.WaitGroup
	for _, j := range rel.jobs {
		j.Reference = at(r.name, tagOf(rel.Version)).String()
		wg.Go(func() {
			if err := p.limited(func() error { return p.pushPackage(ctx, r, ix, j) }); err != nil {
				j.fail(fmt.Errorf("publishing %s: %w", j.Ref, err))
			}
		})
	}
	wg.Wait()
}

// claim returns a provider's repository, unless its newest release is another's.
func (p *publisher) claim(ctx context.Context, addr provider.Addr) (*repository, error) {
	return p.claims.Do(ctx, addr, func() (*repository, error) {
		name, err := p.template.repository(addr)
		if err != nil {
			return nil, err
		}
		r, err := p.client.repository(ctx, name, true)
		if err != nil {
			return nil, err
		}
		versions, err := r.versions(ctx)
		// The right to list tags may be withheld from those who can push.
		if err != nil && !errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrUnauthorized) {
			return nil, err
		}
		if len(versions) == 0 {
			return r, nil
		}
		newest, err := r.index(ctx, slices.MaxFunc(versions, provider.Version.Compare))
		if err != nil {
			return r, nil // A tag that is no release says nothing about who owns the repository.
		}
		return r, r.checkOwner(newest, addr)
	})
}

func (r *repository) checkOwner(ix *index, addr provider.Addr) error {
	if owner := ix.Annotations[addressAnnotation]; owner != "" && owner != addr.String() {
		return sharedRepository(r.name, owner, addr)
	}
	return nil
}

// ownIndex returns a release's index, or an empty one if the tag is free.
func (r *repository) ownIndex(ctx context.Context, addr provider.Addr, v provider.Version) (*index, error) {
	if at(r.name, tagOf(v)).ValidateReferenceAsTag() != nil {
		return nil, errors.New("its version cannot be a tag, which has at most 128 characters")
	}
	ix, err := r.index(ctx, v)
	if errors.Is(err, provider.ErrNotFound) {
		return &index{manifest: &manifest{}}, nil
	} else if err != nil {
		return nil, err
	}
	return ix, r.checkOwner(ix, addr)
}

// list adds the jobs' entries to the release's index. Another publisher may overwrite
// the index at the same moment, so list reads it back and writes again if need be.
func (r *repository) list(ctx context.Context, rel *release) error {
	var entries []*entry
	for _, j := range rel.jobs {
		if j.entry != nil {
			entries = append(entries, j.entry)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	r.tagging.Lock()
	defer r.tagging.Unlock()
	tagged := at(r.name, tagOf(rel.Version))
	defer r.client.indexes.Forget(tagged)

	const maxWrites = 5
	for writes := 0; ; writes++ {
		ix, err := r.ownIndex(ctx, rel.Addr, rel.Version)
		switch {
		case err != nil || ix.has(entries):
			return err
		case writes == maxWrites:
			return fmt.Errorf("%s keeps losing what was added to it; publish again when no one else does", tagged)
		}
		d, data, err := ix.with(rel.Addr, entries)
		if err != nil {
			return err
		}
		if err := r.pushManifest(ctx, d, data, tagged.Reference); err != nil {
			return err
		}
	}
}
