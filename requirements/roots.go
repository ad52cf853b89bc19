package requirements

import (
	"context"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/roots"
)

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
	settings, err := opts.settings()
	if err != nil {
		return nil, err
	}
	return roots.Find(ctx, dir, settings)
}

// RootsUsing returns those of the root modules in dirs that use one of the files,
// in order. A file need not exist any more.
//
// A root uses the files of its own folder and of every local module that it or its
// tests call, at any depth and in either dialect, and the files that those folders
// link to. A file in a folder with no configuration, such as a template, belongs to
// the nearest module above it, unless a hidden folder lies between.
//
// In doubt a root is included: if its folder is missing, or if the source of one of
// its calls cannot be computed and any configuration file is among the files.
// The Dialect and Resolver of opts are not used.
func RootsUsing(ctx context.Context, dirs, files []string, opts Options) ([]string, error) {
	opts.Dialect = provider.Terraform
	settings, err := opts.settings()
	if err != nil {
		return nil, err
	}
	return roots.Using(ctx, dirs, files, settings)
}

// HasTofuFiles reports whether dir holds a configuration or test file that only
// tofu reads, such as main.tofu. It opens no file. A folder that cannot be
// listed has none.
func HasTofuFiles(dir string) bool {
	names, _ := disk.Real.List(dir)
	return decode.HasTofuFiles(names)
}

// HasOnlyTofuTwins reports whether dir has files that only tofu reads, and each stands beside
// a twin that terraform reads in its place, as main.tofu may beside main.tf. Such a folder
// may be meant for either tool.
func HasOnlyTofuTwins(dir string) bool {
	names, _ := disk.Real.List(dir)
	return decode.HasOnlyTofuTwins(names)
}
