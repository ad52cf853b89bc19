// Package state finds a root module's local state, and reads which providers a
// state names.
package state

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
)

// FileName is the usual name of a local state.
const FileName = "terraform.tfstate"

// LocalPath returns the path of the current workspace's state, for a local backend.
// The scope is that of the root module, to which the path may be relative.
func LocalPath(root *eval.Root, scope *eval.Scope) (string, error) {
	workspace, err := root.Workspace()
	if err != nil {
		return "", err
	}
	backend := cmp.Or(scope.Module.Backend, &decode.Backend{})
	if workspace == eval.DefaultWorkspace {
		path, _, err := scope.Text(context.Background(), backend.Path, "the backend's path")
		return cmp.Or(path, FileName), err
	}
	dir, _, err := scope.Text(context.Background(), backend.WorkspaceDir, "the backend's workspace_dir")
	return filepath.Join(cmp.Or(dir, FileName+".d"), workspace, FileName), err
}

// Translate returns, in order, the addresses that the dialect means by those in a
// state. Tofu takes a provider of terraform's registry to be that of its own,
// unless the configuration requires it under the first address.
func Translate(addrs, required []provider.Addr, d provider.Dialect, environment env.List) []provider.Addr {
	translating := d == provider.Tofu && environment.Get("OPENTOFU_STATEFILE_PROVIDER_ADDRESS_TRANSLATION") != "0"
	isRequired := lists.Set(required)
	meant := map[provider.Addr]bool{}
	for _, addr := range addrs {
		if translating && addr.Host == provider.Terraform.DefaultHost() && !isRequired[addr] {
			addr.Host = provider.Tofu.DefaultHost()
		}
		meant[addr] = true
	}
	return slices.SortedFunc(maps.Keys(meant), provider.Addr.Compare)
}
