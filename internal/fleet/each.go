package fleet

import (
	"cmp"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/lockfile"
)

// atOnce is the default parallelism. It is high because most roots spend their time waiting for the same downloads.
const atOnce = 32

// Each calls do with each number below n, many at once, and waits for all.
func Each(opts root.Options, n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(opts.Parallelism, turns.WithinFileLimit(atOnce)))
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // No call returns an error.
}

// EachRoot is [Each] for the indexes of places. Roots whose lock files are one
// file, through links, take turns, or one would undo what another wrote.
func EachRoot(opts root.Options, places []root.Place, do func(i int)) {
	var locks []string
	sharing := map[string][]int{}
	for i, place := range places {
		path := filepath.Join(fsx.From(opts.StartDir, place.Dir), lockfile.Name)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if sharing[path] == nil {
			locks = append(locks, path)
		}
		sharing[path] = append(sharing[path], i)
	}
	Each(opts, len(locks), func(n int) {
		for _, i := range sharing[locks[n]] {
			do(i)
		}
	})
}
