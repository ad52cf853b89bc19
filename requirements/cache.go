package requirements

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

// A Cache shares work between calls of [Load] and [FindRoots]. Files with the same
// name and content are parsed once, wherever they are, and only what concerns
// dependencies is kept.
//
// A Cache is for one job: it does not notice changes to a local module that it
// has seen. The folders of remote modules are read afresh by each Load. The zero
// value is ready for use, and it is safe for concurrent use.
type Cache struct {
	files    memo.Map[fileKey, *file]
	modules  memo.Map[moduleKey, *module]
	presumed memo.Map[moduleKey, []*call] // of the modules that have faults
}

type fileKey struct {
	name   string
	sum    [sha256.Size]byte
	values bool
}

type moduleKey struct {
	dir     string
	dialect provider.Dialect
	// values asks for locals, variables and the arguments of calls too. They are
	// the bulk of what could be kept and are seldom needed, so a module is read
	// without them first, and again if an expression turns out to need them.
	values bool
}

// readModule returns a module even if some of its files have faults, for the sake
// of [FindRoots]. The first fault is in the module's err.
func (c *Cache) readModule(ctx context.Context, key moduleKey) (*module, error) {
	names, err := listFiles(key.dir)
	if err != nil {
		return nil, err
	}
	names = selectFiles(names, configSuffixes(), key.dialect, false)
	values := key.values || slices.ContainsFunc(names, isOverride)
	files, err := c.readFiles(ctx, key.dir, names, values)
	if err != nil {
		return nil, err
	}
	return mergeFiles(files, key.dialect, values), nil
}

// readFiles fails only if ctx ends. Any other fault is in a file's err.
func (c *Cache) readFiles(ctx context.Context, dir string, names []string, values bool) ([]*file, error) {
	files := make([]*file, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() (err error) {
			files[i], err = c.readFile(ctx, dir, name, values)
			return err
		})
	}
	return files, group.Wait()
}

func (c *Cache) readFile(ctx context.Context, dir, name string, values bool) (*file, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	src, err := readRegular(filepath.Join(dir, name))
	if err != nil {
		return &file{name: name, err: place{file: name}.errorf("cannot read the file: %w", err)}, nil
	}
	return c.files.Do(ctx, fileKey{name, sha256.Sum256(src), values}, func() (*file, error) {
		return decodeFile(name, src, values), nil
	})
}
