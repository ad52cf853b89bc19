package requirements

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

const lockName = ".terraform.lock.hcl"

// FindRoots returns the root modules at or below dir, each joined to dir, in the
// order of a walk by name.
//
// A root is a folder with configuration files of either dialect, or with a lock
// file. One that another calls, from a module block or a test's run, is a root
// only if it has a lock file or a backend of its own. Faults are left for [Load]
// to report: a folder that cannot be read or parsed is a root unless another
// calls it, and so is the first of a cycle of calls that no root reaches.
//
// The search skips data folders, folders whose names begin with a dot, and links
// to folders. The Dialect and Resolver of opts are not used.
func FindRoots(ctx context.Context, dir string, opts Options) ([]string, error) {
	opts.Dialect = provider.Terraform
	l, err := newLoader(dir, opts)
	if err != nil {
		return nil, err
	}
	s := &search{loader: l, byDir: map[string]*folder{}, dataDirs: map[string]bool{}}
	if err := s.walk(ctx, l.root); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range s.folders {
		group.Go(func() error {
			s.findCalls(ctx, f, provider.Terraform)
			if s.tofu {
				s.findCalls(ctx, f, provider.Tofu)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var roots []string
	for _, f := range s.roots() {
		roots = append(roots, filepath.Join(dir, l.relative(f.dir)))
	}
	return roots, nil
}

// A search holds the folders that could be roots.
type search struct {
	*loader
	folders  []*folder
	byDir    map[string]*folder
	dataDirs map[string]bool
	tofu     bool // some folder has files that only tofu reads
}

type folder struct {
	dir     string
	isRoot  bool
	reaches map[*folder]bool // through any number of calls
}

func (s *search) walk(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && dir == s.root {
		return err
	}
	names := fileNames(dir, entries)
	locked := slices.Contains(names, lockName)
	if err != nil || locked || len(selectFiles(names, configSuffixes(), provider.Tofu, false)) > 0 {
		f := &folder{dir: dir, isRoot: locked, reaches: map[*folder]bool{}}
		s.folders, s.byDir[dir] = append(s.folders, f), f
	}
	s.tofu = s.tofu || hasTofuFiles(names)
	s.dataDirs[absolute(dir, s.DataDir)] = true
	for _, entry := range entries {
		sub := filepath.Join(dir, entry.Name())
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !s.dataDirs[sub] && ctx.Err() == nil {
			if err := s.walk(ctx, sub); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// findCalls follows f's local calls as if it were a root, past any fault. Each
// module block is followed once, which keeps a diamond of modules cheap.
func (s *search) findCalls(ctx context.Context, f *folder, d provider.Dialect) {
	l := &loader{Options: s.Options, root: f.dir, lenient: true}
	l.Dialect = d
	type edge struct {
		from, to *folder
		call     *call
	}
	followed := map[edge]bool{}
	var follow func(from *scope, calls []*call, inRun bool, depth int)
	follow = func(from *scope, calls []*call, inRun bool, depth int) {
		for _, c := range calls {
			to := s.callee(ctx, from, c)
			e := edge{s.byDir[from.dir], to, c}
			if to == nil || followed[e] || depth > limits.ModuleDepth {
				continue
			}
			followed[e], f.reaches[to] = true, true
			child := l.newScope(to.dir, from, c.name)
			child.inRun = inRun
			follow(child, child.presumedCalls(ctx), false, depth+1)
		}
	}
	root := l.newScope(f.dir, nil, "")
	calls := root.presumedCalls(ctx)
	if root.module == nil {
		return
	}
	f.isRoot = f.isRoot || root.module.backend != nil
	follow(root, calls, false, 0)
	tests, _ := l.readTests(ctx)
	for _, t := range tests {
		follow(root, t.calls, true, 0)
	}
}

var localSourceText = regexp.MustCompile(`\bsource"?\s*[=:]\s*"(\.\.?/[^"\n]*)"`)

// presumedCalls opens the module and returns its calls. If it has a fault, any
// text that looks like a local source counts as one, so that a slip in a root does
// not make roots of its modules and give them lock files.
func (s *scope) presumedCalls(ctx context.Context) []*call {
	err := s.open(ctx, false)
	if s.module == nil {
		return nil
	} else if err == nil {
		return s.module.calls
	}
	presumed, _ := s.Cache.presumed.Do(ctx, moduleKey{dir: s.dir, dialect: s.Dialect}, func() ([]*call, error) {
		calls := slices.Clone(s.module.calls)
		names, _ := listFiles(s.dir)
		for _, name := range selectFiles(names, configSuffixes(), s.Dialect, false) {
			src, _ := readRegular(filepath.Join(s.dir, name))
			for _, match := range localSourceText.FindAllSubmatch(src, limits.Blocks) {
				calls = append(calls, &call{source: &expression{text: string(match[1])}})
			}
		}
		return calls, nil
	})
	return presumed
}

// callee returns the folder of the search that c names, or nil.
func (s *search) callee(ctx context.Context, from *scope, c *call) *folder {
	source, _, err := from.text(ctx, c.source, "the source")
	if err != nil || !isLocal(source) {
		return nil
	}
	dir, _ := s.localDir(ctx, from.dir, source)
	return s.byDir[dir]
}

// roots decides which folders are roots, once their calls are known.
func (s *search) roots() []*folder {
	called, covered := map[*folder]bool{}, map[*folder]bool{}
	for _, f := range s.folders {
		for to := range f.reaches {
			called[to] = called[to] || to != f
		}
	}
	var cover func(f *folder)
	cover = func(f *folder) {
		if !covered[f] {
			covered[f] = true
			for to := range f.reaches {
				cover(to)
			}
		}
	}
	// Each rule takes only what the roots of earlier rules do not lead to.
	for _, f := range s.folders {
		if f.isRoot = f.isRoot || !called[f]; f.isRoot {
			cover(f)
		}
	}
	for _, inCycleOnly := range []bool{true, false} {
		for _, f := range s.folders {
			if !covered[f] && (f.reaches[f] || !inCycleOnly) {
				f.isRoot = true
				cover(f)
			}
		}
	}
	return slices.DeleteFunc(s.folders, func(f *folder) bool { return !f.isRoot })
}
