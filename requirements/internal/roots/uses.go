package roots

import (
	"context"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// Using returns those of the roots that use one of the files. RootsUsing in
// package requirements gives the rules. The dialect of settings is not used.
func Using(ctx context.Context, roots, files []string, settings eval.Settings) ([]string, error) {
	settings.Lenient = true
	u := &usage{settings: settings, files: map[string]bool{}, owners: map[string]bool{}}
	for _, file := range files {
		abs, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		u.add(ctx, filepath.Join(fsx.Resolve(filepath.Dir(abs)), filepath.Base(abs)))
	}
	uses := make([]bool, len(roots))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range roots {
		group.Go(func() error {
			uses[i] = u.byRoot(ctx, dir)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var users []string
	for i, dir := range roots {
		if uses[i] {
			users = append(users, dir)
		}
	}
	return users, nil
}

// A usage holds the files whose users are wanted. Its paths are absolute, and have
// no symbolic links but for the last name of a file.
type usage struct {
	settings eval.Settings
	files    map[string]bool
	// owners are the folders that the files count for.
	owners map[string]bool
	// anyConfig says that one of the files is a configuration file.
	anyConfig bool
	listings  memo.Map[string, listing]
}

// A listing is what matters about the entries of one folder.
type listing struct {
	isModule bool     // It has configuration files or a lock.
	links    []string // These are the paths of its symbolic links.
}

func (u *usage) list(ctx context.Context, dir string) listing {
	found, _ := u.listings.Do(ctx, dir, func() (listing, error) {
		entries, _ := disk.Real.ReadDir(dir) // A folder that is gone has no entries.
		names := disk.Real.FileNames(dir, entries)
		l := listing{isModule: decode.HasConfigFiles(names) || slices.Contains(names, lockName)}
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				l.links = append(l.links, filepath.Join(dir, entry.Name()))
			}
		}
		return l, nil
	})
	return found
}

// add notes a file and the folders that it counts for: its own, and for a file such
// as a template, those above it up to the nearest module.
func (u *usage) add(ctx context.Context, file string) {
	dir, name := filepath.Dir(file), filepath.Base(file)
	isConfig := decode.HasConfigFiles([]string{name})
	u.files[file] = true
	u.owners[dir] = true
	u.anyConfig = u.anyConfig || isConfig && !u.isInstalled(dir)
	if isConfig || name == lockName || u.isInstalled(dir) {
		return
	}
	for !u.list(ctx, dir).isModule && !strings.HasPrefix(filepath.Base(dir), ".") && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		u.owners[dir] = true
	}
}

// isInstalled reports whether dir is a data folder, or is in one.
func (u *usage) isInstalled(dir string) bool {
	dataDir := strings.Trim(filepath.ToSlash(filepath.Clean(u.settings.DataDir)), "/")
	return strings.Contains(filepath.ToSlash(dir)+"/", "/"+dataDir+"/")
}

// byRoot reports whether the root module in dir uses one of the files. A root that
// cannot be read may, so that its fault is not passed over.
func (u *usage) byRoot(ctx context.Context, dir string) bool {
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		settings := u.settings
		settings.Dialect = d
		root, err := eval.NewRoot(dir, settings)
		if err != nil || u.byModule(ctx, root.Dir) {
			return true
		}
		used := false
		followCalls(ctx, root, root, func(c call) bool {
			if c.unknown {
				used = used || u.anyConfig
			} else {
				used = used || u.leadsTo(c.written) || u.byModule(ctx, c.dir)
			}
			return !used
		})
		if used {
			return true
		}
	}
	return false
}

// byModule reports whether one of the files is the module's own, or one that it links to.
func (u *usage) byModule(ctx context.Context, dir string) bool {
	if u.owners[dir] || u.leadsTo(dir) {
		return true
	}
	return slices.ContainsFunc(u.list(ctx, dir).links, func(link string) bool {
		target := disk.LinkTarget(link)
		resolved := fsx.Resolve(target)
		return u.leadsTo(target) || u.leadsTo(resolved) || u.owners[resolved]
	})
}

// leadsTo reports whether one of the files is path, or is on the way to it, as a
// link to a folder or a git submodule may be.
func (u *usage) leadsTo(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if u.files[path] {
			return true
		}
	}
	return false
}
