package requirements

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
)

// LoadFS is [Load] for files that need not be on disk, such as those of a pull request.
// Dir is the root module's folder in fsys, such as "envs/prod" or ".".
//
// Everything is read from fsys, by several goroutines at once: called modules, tests,
// variables files, the state, and what a function such as file names. Fsys is the
// checkout, and the load is always confined to it, so [Options.Checkout] and
// [Options.Confined] are not used. A path that is absolute or goes above the top is an
// error. So is a symbolic link that does, if fsys is an [fs.ReadLinkFS], as those of
// [os.DirFS] are. Otherwise it is up to fsys what a link leads to.
//
// A [Resolver] is asked only about calls that are not local. It gives a folder in fsys,
// or sets [Resolved.Unread]. The paths that are absolute for Load are names in fsys here:
// [Call.Dir], [Resolved.Dir], [Module.Dir] and [Span.Path]. In expressions, path.cwd and
// abspath give a made-up absolute path, which the file functions accept.
//
// A [Cache] shares parsed files, even between different file systems. Its overlay is not used.
func LoadFS(ctx context.Context, fsys fs.FS, dir string, opts Options) (*Config, error) {
	if fsys == nil {
		return nil, errors.New("the file system is nil; give one, or call Load to read the disk")
	}
	files := disk.Mount(fsys)
	// A Cache knows modules by their folders' paths, which other file systems use too.
	shared := &cmp.Or(opts.Cache, new(Cache)).decoded
	opts.Cache = &Cache{decoded: decode.Cache{Base: cmp.Or(shared.Base, shared), Disk: files}}
	if opts.Resolver != nil {
		opts.Resolver = mountedResolver{files: files, remote: opts.Resolver}
	}
	config, err := Load(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	config.top.visit(func(n *node) { n.Dir = files.Name(n.Dir) })
	return config, nil
}

// A mountedResolver translates between the loader's absolute paths and the
// names in a file system, which are all that the caller's Resolver knows.
type mountedResolver struct {
	files  disk.Disk
	remote Resolver
}

func (r mountedResolver) Resolve(ctx context.Context, call Call) (Resolved, error) {
	if decode.IsLocal(call.Source) {
		return Resolved{Dir: decode.LocalDir(call.Dir, call.Source)}, nil
	}
	call.Dir = r.files.Name(call.Dir)
	resolved, err := r.remote.Resolve(ctx, call)
	if err != nil || resolved.Unread {
		return resolved, err
	}
	if resolved.Dir == "" || filepath.IsAbs(resolved.Dir) {
		return Resolved{}, fmt.Errorf("the resolver gave %q, but LoadFS reads nothing from the disk; "+
			"give the name of a folder in the file system, or leave the module unread", resolved.Dir)
	}
	dir := filepath.Join(disk.MountPoint(), resolved.Dir)
	return Resolved{Dir: dir, Version: resolved.Version, Source: resolved.Source}, nil
}
