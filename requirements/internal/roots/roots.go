// Package roots finds the root modules in a tree of folders.
//
// It works in three steps. A walk collects every folder that could be a root.
// Then the local calls of each are followed, as if it were one. Last, the folders
// that no other needs are chosen.
package roots

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

const lockName = ".terraform.lock.hcl"

// Find returns the root modules at or below dir, each joined to dir. FindRoots in
// package requirements gives the rules. The dialect of settings is not used.
func Find(ctx context.Context, dir string, settings eval.Settings) ([]string, error) {
	settings.Lenient = true
	top, err := eval.NewRoot(dir, settings)
	if err != nil {
		return nil, err
	}
	s := &search{top: top, byDir: map[string]*folder{}, dataDirs: map[string]bool{}}
	if err := s.walk(ctx, top.Dir); err != nil {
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
	for _, f := range chooseRoots(s.folders) {
		roots = append(roots, filepath.Join(dir, top.Relative(f.dir)))
	}
	return roots, nil
}

// A search holds the folders that could be roots.
type search struct {
	top      *eval.Root // the folder that is searched
	folders  []*folder
	byDir    map[string]*folder
	dataDirs map[string]bool
	tofu     bool // some folder has files that only tofu reads
}

// A folder is one that could be a root.
type folder struct {
	dir     string
	isRoot  bool
	reaches map[*folder]bool // the folders of the search that it calls, at any depth
}

// walk collects the folders at or below dir that could be roots.
func (s *search) walk(ctx context.Context, dir string) error {
	entries, err := disk.Real.ReadDir(dir)
	if err != nil && dir == s.top.Dir {
		return err
	}
	names := disk.Real.FileNames(dir, entries)
	locked := slices.Contains(names, lockName)
	if err != nil || locked || decode.HasConfigFiles(names) {
		f := &folder{dir: dir, isRoot: locked, reaches: map[*folder]bool{}}
		s.folders = append(s.folders, f)
		s.byDir[dir] = f
	}
	s.tofu = s.tofu || decode.HasTofuFiles(names)
	s.dataDirs[disk.Absolute(dir, s.top.DataDir)] = true
	for _, entry := range entries {
		sub := filepath.Join(dir, entry.Name())
		skipped := !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || s.dataDirs[sub]
		if skipped || ctx.Err() != nil {
			continue
		}
		if err := s.walk(ctx, sub); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// chooseRoots decides which folders are roots, once their calls are known.
func chooseRoots(folders []*folder) []*folder {
	called := map[*folder]bool{}
	for _, f := range folders {
		for to := range f.reaches {
			called[to] = called[to] || to != f
		}
	}
	// A folder is covered once it is a root, or a root leads to it.
	covered := map[*folder]bool{}
	var cover func(f *folder)
	cover = func(f *folder) {
		if !covered[f] {
			covered[f] = true
			for to := range f.reaches {
				cover(to)
			}
		}
	}
	for _, f := range folders {
		f.isRoot = f.isRoot || !called[f]
		if f.isRoot {
			cover(f)
		}
	}
	// Of what is left, the first folder of each cycle is a root. After that, so
	// is any folder that is still not covered.
	for _, inCycleOnly := range []bool{true, false} {
		for _, f := range folders {
			inCycle := f.reaches[f]
			if !covered[f] && (inCycle || !inCycleOnly) {
				f.isRoot = true
				cover(f)
			}
		}
	}
	return slices.DeleteFunc(folders, func(f *folder) bool { return !f.isRoot })
}
