package mirror

import (
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/prune"
	"github.com/tfdeps/tfdeps/provider"
)

// PruneOptions configure [Prune].
type PruneOptions struct {
	// Keep are the releases that stay, with all their platforms. It must not be
	// empty, so that a slip cannot empty a mirror.
	Keep []Release
	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
}

// A Pruned is a release that [Prune] removed.
type Pruned struct {
	Release
	Platforms []provider.Platform `json:"platforms"`
	// Bytes is the size of its packages.
	Bytes int64 `json:"bytes"`
}

// Prune removes every release in a mirror folder that is not to be kept: first
// from the indexes, then its packages and its evidence. It removes a link, never
// what the link leads to, and leaves files that are no part of a mirror. It is
// safe beside [Write] and a [Handler]. With an error it still returns what it removed.
func Prune(ctx context.Context, dir string, opts PruneOptions) ([]Pruned, error) {
	if len(opts.Keep) == 0 {
		return nil, errors.New("refusing to prune with no release to keep, which would empty the mirror; " +
			"lock the root modules first")
	}
	keep := map[layout.Release]bool{}
	for _, r := range opts.Keep {
		keep[layout.Release{Addr: r.Addr, Version: layout.Lower(r.Version)}] = true
	}
	all, err := layout.Folders(layout.Absolute(dir))
	if err != nil {
		return nil, err
	}
	pruned := []Pruned{}
	for _, f := range all {
		removed, err := prune.Folder(ctx, f, keep, opts.DryRun)
		for _, r := range removed {
			pruned = append(pruned, Pruned{Release(r.Release), r.Platforms, r.Bytes})
		}
		if err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}
