package oci

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"oras.land/oras-go/v2/registry"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// publishers is how many packages Publish works on at once, and so how many
// archives it has on disk.
const publishers = 4

// Published is the outcome of [Client.Publish].
type Published struct {
	// Packages has one member for each Want, in the same order.
	Packages []PublishedPackage `json:"packages"`
}

// A PublishedPackage is the outcome of one [mirror.Want].
type PublishedPackage struct {
	Ref provider.Ref `json:"package"`
	// Reference is the release's repository and tag, as "host/path:tag".
	Reference string `json:"reference,omitempty"`
	// Origin names the source that vouched for the package.
	Origin string          `json:"origin,omitempty"`
	Signer provider.Signer `json:"signer,omitzero"`
	// Digests has only the zh hash if the archive was never read.
	Digests provider.Digests `json:"digests,omitzero"`
	// Downloaded says that the archive was read from its source, and Uploaded that
	// the repository did not have it.
	Downloaded bool `json:"downloaded"`
	Uploaded   bool `json:"uploaded"`
	// Listed says that the release's index did not name this archive before.
	Listed bool `json:"listed"`
	// Unverified says that the lock's hashes could not be compared with the package.
	Unverified bool     `json:"unverified,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	// Err is why the package was not published, and Error its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// Publish checks packages with installer and puts them in the repositories that
// a template names, as for [Client.Source]. An archive that is there already is
// not uploaded, nor downloaded unless the lock or the source's own hashes cannot
// be checked without it.
//
// A release's index is written last. It keeps its other platforms and whatever
// else it holds. A platform that is listed with other bytes is replaced only if
// the Want's lock vouches for the new ones.
//
// A template that gives two of the providers one repository is refused before any
// request, and so, later, is a repository that Publish filled with another
// provider. Otherwise it goes on past a package that fails. The result is never
// nil, and the error joins all failures.
//
// Registries cannot replace a tag conditionally. Publish reads an index back and
// repairs it, but two processes that add to one release at the same moment can
// still drop a platform, which publishing again restores.
func (c *Client) Publish(
	ctx context.Context, repositoryTemplate string, installer *install.Installer, wants []mirror.Want,
) (*Published, error) {
	published := &Published{Packages: []PublishedPackage{}}
	if installer == nil {
		return published, errors.New("publishing packages needs an installer")
	}
	t, err := parseTemplate(repositoryTemplate)
	if err != nil {
		return published, err
	}
	if err := checkDistinct(t, wants); err != nil {
		return published, err
	}
	scratch, removeScratch, err := fsx.Stage(c.env.TempDir())
	if err != nil {
		return published, err
	}
	defer removeScratch()

	slots := make(chan struct{}, publishers)
	p := &publisher{client: c, template: t, installer: installer, scratch: scratch, slots: slots}
	releases, jobs := plan(wants)
	var wg sync.WaitGroup
	for _, rel := range releases {
		wg.Go(func() { p.publish(ctx, rel) })
	}
	wg.Wait()

	var errs []error
	for _, j := range jobs {
		sameMessage := func(err error) bool { return err.Error() == j.Error }
		if j.Err != nil && !slices.ContainsFunc(errs, sameMessage) {
			errs = append(errs, j.Err)
		}
		published.Packages = append(published.Packages, j.PublishedPackage)
	}
	if err := ctx.Err(); err != nil {
		return published, err
	}
	return published, errors.Join(errs...)
}

func checkDistinct(t template, wants []mirror.Want) error {
	owners := map[registry.Reference]provider.Addr{}
	for _, want := range wants {
		name, err := t.repository(want.Ref.Addr)
		if err != nil {
			continue // Only this provider fails, when its turn comes.
		}
		if owner, taken := owners[name]; taken && owner != want.Ref.Addr {
			return sharedRepository(name, owner.String(), want.Ref.Addr)
		}
		owners[name] = want.Ref.Addr
	}
	return nil
}

func sharedRepository(name registry.Reference, owner string, addr provider.Addr) error {
	return fmt.Errorf("the template would put both %.600q and %q in %s; "+
		"use ${hostname}, ${namespace} and ${type} in it so that each provider has a repository of its own",
		owner, addr, name)
}

// A job is one package, however many roots want it.
type job struct {
	PublishedPackage
	locks []hashes.Set // The package must satisfy each of these locks.
	entry *entry       // This is to be added to the release's index, unless it is nil.
}

func (j *job) fail(err error) {
	j.Err, j.Error = err, err.Error()
	j.Listed = false
	j.entry = nil
}

// A release is the jobs that share an index.
type release struct {
	mirror.Release
	jobs []*job
}

// plan groups the wants, and also returns the job of each.
func plan(wants []mirror.Want) (map[mirror.Release]*release, []*job) {
	releases := map[mirror.Release]*release{}
	byRef := map[provider.Ref]*job{}
	type jobLock struct {
		job  *job
		lock memo.List[hashes.Hash]
	}
	seen := map[jobLock]bool{}
	jobs := make([]*job, len(wants))
	for i, want := range wants {
		key := mirror.Release{Addr: want.Ref.Addr, Version: want.Ref.Version}
		if releases[key] == nil {
			releases[key] = &release{Release: key}
		}
		j := byRef[want.Ref]
		if j == nil {
			j = &job{PublishedPackage: PublishedPackage{Ref: want.Ref}}
			byRef[want.Ref] = j
			releases[key].jobs = append(releases[key].jobs, j)
		}
		lock := trust.Checkable(want.Locked)
		pair := jobLock{j, memo.ListOf(lock)}
		if len(lock) > 0 && !seen[pair] {
			seen[pair] = true
			j.locks = append(j.locks, lock)
		}
		jobs[i] = j
	}
	return releases, jobs
}
