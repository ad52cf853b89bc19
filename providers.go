package tfdeps

import (
	"context"
	"fmt"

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
	return runOne(ctx, c, dir, opts.run)
}

// ProvidersAll is [Client.Providers] for many root modules, in the manner of [Client.InitAll].
func (c *Client) ProvidersAll(ctx context.Context, dirs []string, opts ProvidersOptions) ([]Outcome[ProvidersResult], error) {
	return runAll(ctx, c, dirs, opts.run)
}

func (o ProvidersOptions) run(ctx context.Context, r *root) (*ProvidersResult, error) {
	l, err := r.load(ctx, o.Inputs, loading{})
	if err != nil {
		return nil, err
	}
	if l.Empty {
		return nil, fmt.Errorf("%s has no configuration files; name the folder of a root module", r.dir)
	}
	inState, known, err := l.State(requirements.StateOptions{File: o.StateFile})
	if err != nil {
		return nil, err
	}
	if !known {
		r.warn(fmt.Sprintf("The state is in the %q backend and cannot be read from here, so its providers are not shown.", l.Backend))
	}
	return &ProvidersResult{Dir: r.dir, Dialect: r.dialect, Root: l.Root, State: orEmpty(inState), StateKnown: known, Warnings: r.warnings}, nil
}
