package requirements

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
	"github.com/tfdeps/tfdeps/requirements/internal/state"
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
// If a real init has recorded another path for a local backend, both states count.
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
	if opts.File != "" {
		return c.readState(opts.File, true)
	}
	outOfReach := c.Backend != "" && c.Backend != decode.LocalBackend
	if c.Empty || outOfReach {
		return nil, c.Empty, nil
	}
	path, err := state.LocalPath(c.root, c.scope)
	if err != nil && c.root.ReadOutside() {
		err = eval.Conceal("the state cannot be found", err)
	}
	if err != nil {
		return nil, false, publicError(err)
	}
	reqs, known, err = c.readState(path, false)
	if err != nil || c.Backend != decode.LocalBackend {
		return reqs, known, err
	}
	recorded := state.RecordedPath(c.root)
	if recorded == "" || recorded == path {
		return reqs, known, nil
	}
	more, moreKnown, err := c.readState(recorded, false)
	if err != nil {
		return nil, false, err
	}
	reqs = append(reqs, more...)
	slices.SortStableFunc(reqs, func(a, b provider.Requirement) int { return a.Addr.Compare(b.Addr) })
	return reqs, known && moreKnown, nil
}

// readState reads one state. If the user named it, it must exist and be in the clear.
func (c *Config) readState(path string, named bool) (reqs provider.Requirements, known bool, err error) {
	at := place.Whole(filepath.ToSlash(path))
	if !named && c.root.ReadOutside() { // The path may be made of what was read there.
		at = place.Whole(state.FileName)
	}
	addrs, err := state.Read(c.root, path, named)
	switch {
	case !named && errors.Is(err, fs.ErrNotExist):
		return nil, true, nil
	case !named && errors.Is(err, state.ErrEncrypted):
		return nil, false, nil
	case err != nil:
		return nil, false, publicError(at.Errorf("cannot read the state: %w", disk.WithoutPath(err)))
	}
	for _, addr := range state.Translate(addrs, c.Requirements().Addrs(), c.root.Dialect, c.root.Env) {
		reqs = append(reqs, provider.Requirement{Addr: addr, Module: "state", File: at.File})
	}
	return reqs, true, nil
}
