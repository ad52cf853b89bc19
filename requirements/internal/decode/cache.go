package decode

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A Cache reads modules and test files. Files with the same name and content are
// decoded once, wherever they are. The zero value is ready for use, and it is safe
// for concurrent use.
type Cache struct {
	files    memo.Map[fileKey, *file]
	modules  Modules
	presumed memo.Map[ModuleKey, []*Call] // of the modules that have faults

	// Disk is where the files are.
	Disk disk.Disk
	// Base, if set, keeps the decoded files in place of this Cache.
	Base *Cache
	// Overlay has contents to read in place of some files, by their paths without links.
	Overlay map[string][]byte
}

// Modules remembers modules that have been read.
type Modules = memo.Map[ModuleKey, *Module]

type fileKey struct {
	name   string
	sum    [sha256.Size]byte
	values bool
}

// A ModuleKey says which module to read, and how.
type ModuleKey struct {
	Dir     string
	Dialect provider.Dialect
	// Values asks for locals, variables and the arguments of calls too. They are
	// the bulk of what could be kept and are seldom needed, so a module is read
	// without them first, and again if an expression turns out to need them.
	Values bool
}

// Module reads a module once. It remembers the result in memory or, if that is
// nil, for as long as c lives.
func (c *Cache) Module(ctx context.Context, key ModuleKey, memory *Modules) (*Module, error) {
	return cmp.Or(memory, &c.modules).Do(ctx, key, func() (*Module, error) { return c.readModule(ctx, key) })
}

// readModule returns a module even if some of its files have faults, for the sake
// of finding roots. The first fault is in the module's Err.
func (c *Cache) readModule(ctx context.Context, key ModuleKey) (*Module, error) {
	entries, err := c.Disk.ReadDir(key.Dir)
	if err != nil {
		return nil, err
	}
	names := configFiles(c.Disk.FileNames(key.Dir, entries), key.Dialect)
	values := key.Values || slices.ContainsFunc(names, isOverride)
	files, err := c.readFiles(ctx, key.Dir, names, values)
	if err != nil {
		return nil, err
	}
	m := mergeFiles(files, key.Dialect, values)
	m.Links = linksAmong(names, entries)
	return m, nil
}

// linksAmong returns those of the names whose entries are symbolic links.
func linksAmong(names []string, entries []fs.DirEntry) []string {
	isLink := map[string]bool{}
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			isLink[entry.Name()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isLink[name] })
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
	src, err := c.read(filepath.Join(dir, name))
	if err != nil {
		return &file{name: name, err: place.Whole(name).Errorf("cannot read the file: %w", err)}, nil
	}
	return cmp.Or(c.Base, c).files.Do(ctx, fileKey{name, sha256.Sum256(src), values}, func() (*file, error) {
		return decodeFile(name, src, values), nil
	})
}

func (c *Cache) read(path string) ([]byte, error) {
	if len(c.Overlay) == 0 {
		return c.Disk.ReadRegular(path)
	}
	physical, err := c.Disk.FollowLinks(path)
	if src, replaced := c.Overlay[physical]; err == nil && replaced {
		return src, nil
	}
	return c.Disk.ReadRegular(path)
}

var localSourceText = lazyregexp.New(`\bsource"?\s*[=:]\s*"(\.\.?/[^"\n]*)"`)

// PresumedCalls returns the calls of m, which is the module in dir and has a fault.
// Any text in its files that looks like a local source counts as a call too.
func (c *Cache) PresumedCalls(ctx context.Context, dir string, m *Module) []*Call {
	presumed, _ := c.presumed.Do(ctx, ModuleKey{Dir: dir, Dialect: m.dialect}, func() ([]*Call, error) {
		calls := slices.Clone(m.Calls)
		names, _ := c.Disk.List(dir)
		for _, name := range configFiles(names, m.dialect) {
			src, _ := c.Disk.ReadRegular(filepath.Join(dir, name))
			for _, match := range localSourceText.FindAllSubmatch(src, limits.Blocks) {
				calls = append(calls, &Call{Source: &Expression{Text: string(match[1])}})
			}
		}
		return calls, nil
	})
	return presumed
}
