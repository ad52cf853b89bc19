package requirements

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	localBackend     = "local"
	defaultWorkspace = "default"
	stateName        = "terraform.tfstate"
)

// StateOptions say which state to read. The zero value means the local state of
// the current workspace.
type StateOptions struct {
	// File is a state to read in its place, whatever the backend, such as the
	// output of "terraform state pull". It is relative to the root module.
	File string
}

// State returns the providers that the state names, in order, each with "state"
// as its module. Known is false if there is no File and the state is out of
// reach: in a backend other than local, or encrypted. A local state that does not
// exist is known, and needs nothing; nor does that of an empty configuration.
//
// For tofu, a provider of registry.terraform.io is taken to be that of tofu's own
// registry, unless the configuration requires it under the first address or
// OPENTOFU_STATEFILE_PROVIDER_ADDRESS_TRANSLATION is 0.
//
// The file is read one resource instance at a time.
func (c *Config) State(opts StateOptions) (reqs provider.Requirements, known bool, err error) {
	if c.root == nil {
		return nil, false, errors.New("the configuration did not come from Load")
	}
	path := opts.File
	if path == "" {
		if c.Empty || c.Backend != "" && c.Backend != localBackend {
			return nil, c.Empty, nil
		}
		if path, err = c.root.localState(); err != nil {
			return nil, false, err
		}
	}
	at := place{file: filepath.ToSlash(path)}
	addrs, err := readState(absolute(c.root.root, path), c.root.Dialect)
	switch {
	case opts.File == "" && errors.Is(err, fs.ErrNotExist):
		return nil, true, nil
	case opts.File == "" && errors.Is(err, errEncrypted):
		return nil, false, nil
	case err != nil:
		return nil, false, at.errorf("cannot read the state: %w", withoutPath(err))
	}
	for _, addr := range c.translate(addrs) {
		reqs = append(reqs, provider.Requirement{Addr: addr, Module: "state", File: at.file})
	}
	return reqs, true, nil
}

// translate returns the addresses that the dialect means by those in a state.
func (c *Config) translate(addrs []provider.Addr) []provider.Addr {
	translating := c.root.isTofu() && env.List(c.root.Env).Get("OPENTOFU_STATEFILE_PROVIDER_ADDRESS_TRANSLATION") != "0"
	required := c.Requirements().Addrs()
	meant := map[provider.Addr]bool{}
	for _, addr := range addrs {
		if translating && addr.Host == provider.Terraform.DefaultHost() && !slices.Contains(required, addr) {
			addr.Host = provider.Tofu.DefaultHost()
		}
		meant[addr] = true
	}
	return slices.SortedFunc(maps.Keys(meant), provider.Addr.Compare)
}

// localState returns the path of the current workspace's state.
func (s *scope) localState() (string, error) {
	workspace, err := s.workspace()
	if err != nil {
		return "", err
	}
	b := cmp.Or(s.module.backend, &backend{})
	if workspace == defaultWorkspace {
		path, _, err := s.text(context.Background(), b.path, "the backend's path")
		return cmp.Or(path, stateName), err
	}
	dir, _, err := s.text(context.Background(), b.workspaceDir, "the backend's workspace_dir")
	return filepath.Join(cmp.Or(dir, stateName+".d"), workspace, stateName), err
}

func (l *loader) workspace() (string, error) {
	name, origin := env.List(l.Env).Get("TF_WORKSPACE"), place{file: "TF_WORKSPACE"}
	if name == "" {
		path := filepath.Join(absolute(l.root, l.DataDir), "environment")
		origin.file = l.relative(path)
		data, err := readRegular(path)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", origin.errorf("cannot read the name of the workspace: %w", err)
		}
		name = strings.TrimSpace(text.TrimBOM(string(data)))
	}
	if name != url.PathEscape(name) || name == "." || name == ".." {
		return "", fmt.Errorf("invalid workspace name %q in %s: use only characters that need no escaping in a URL's path", name, origin)
	}
	return cmp.Or(name, defaultWorkspace), nil
}
