package fetch

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/flight"
	"github.com/tfdeps/tfdeps/provider"
)

// Downloads holds the packages that some job is fetching.
type Downloads = flight.Table[downloadKey, download]

type downloadKey struct {
	dialect              provider.Dialect
	offline              bool
	scope, addr, version string
}

// A download is a package that one job has left for others.
type download struct {
	*Package
	// asked is the commit that the job's lock asked for, if any.
	asked string
}

// enterFlight waits until no other job is fetching the package.
func (j *Job) enterFlight(ctx context.Context, w Want) (turn *flight.Turn[download], leave func(), err error) {
	if j.opts.Downloads == nil {
		return nil, func() {}, nil
	}
	key := downloadKey{j.opts.Dialect, j.opts.Offline, j.opts.Scope, w.Source.Addr, w.Version}
	return j.opts.Downloads.Enter(ctx, key, &j.self)
}

// fromFlight takes the package that another job fetched while this one waited.
// If there is none, it asks the source, and leaves a copy for those who wait now.
func (j *Job) fromFlight(ctx context.Context, w Want, turn *flight.Turn[download]) (*Package, error) {
	left, ok := turn.Copy()
	if ok && (w.Commit == left.asked || w.Commit == left.Commit) {
		if dir, err := j.scratch.NewPath(); err == nil {
			if p, err := left.copyTo(ctx, dir); err == nil {
				return p, nil
			}
		}
	}
	p, err := j.fromSource(ctx, w)
	if err == nil && p.Tree != nil {
		turn.Share(func(dir string) (download, error) {
			copied, err := p.copyTo(ctx, filepath.Join(dir, "package"))
			return download{copied, w.Commit}, err
		})
	}
	return p, err
}

// copyTo returns the same package with its files in dir, which must not exist.
func (p *Package) copyTo(ctx context.Context, dir string) (*Package, error) {
	tree := *p.Tree
	tree.Dir = dir
	copied := *p
	copied.Tree = &tree
	copied.names = slices.Clone(p.names)
	return &copied, p.Tree.CopyTo(ctx, dir)
}
