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

// HasTofuFiles reports whether dir holds a configuration or test file that only
// tofu reads, such as main.tofu. It opens no file. A folder that cannot be
// listed has none.
func HasTofuFiles(dir string) bool {
	names, _ := disk.List(dir)
	return decode.HasTofuFiles(names)
}
