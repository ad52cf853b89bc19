package tfdeps

import (
	"context"
	"fmt"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// ProvidersOptions adjust [Client.Providers].
type ProvidersOptions struct {
	Inputs
	// StateFile is a state to read in place of the local one.
	StateFile string
}

// A ProvidersResult says which providers a root module needs.
type ProvidersResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Root is the tree of modules and tests, with what each one asks for.
	Root *requirements.Module `json:"root"`
	// State is what the state needs. StateKnown is false if it could not be
	// read, because it is in another backend than the local one.
	State      provider.Requirements `json:"state"`
	StateKnown bool                  `json:"state_known"`
	Warnings   []string              `json:"warnings,omitempty"`
}

// Providers finds what the root module in dir needs, and writes nothing there.
// Remote modules that are not installed are fetched to be read.
func (c *Client) Providers(ctx context.Context, dir string, opts ProvidersOptions) (*ProvidersResult, error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j))
}

// ProvidersAll is [Client.Providers] for many root modules, in the manner of [Client.InitAll].
func (c *Client) ProvidersAll(ctx context.Context, dirs []string, opts ProvidersOptions) ([]Outcome[ProvidersResult], error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j))
}

func (o ProvidersOptions) task(j *job) task[ProvidersResult] {
	return func(ctx context.Context, r root.Root) (*ProvidersResult, error) {
		tree, err := j.loader.Load(ctx, r, config.Mode{})
		if err != nil {
			return nil, err
		}
		if tree.Empty {
			return nil, fmt.Errorf("%s has no configuration files; name the folder of a root module", r.Dir)
		}
		inState, known, err := tree.State(requirements.StateOptions{File: o.StateFile})
		if err != nil {
			return nil, err
		}
		if !known {
			r.Warnings.Addf("The state is in the %q backend and cannot be read from here, so its providers are not shown.",
				tree.Backend)
		}
		return &ProvidersResult{
			Dir:        r.Dir,
			Dialect:    r.Dialect,
			Root:       tree.Root,
			State:      lists.OrEmpty(inState),
			StateKnown: known,
			Warnings:   r.Warnings.List(),
		}, nil
	}
}
