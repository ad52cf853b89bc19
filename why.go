package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// WhyOptions adjust [Client.Why].
type WhyOptions struct {
	Inputs
	// Provider is the one to explain, such as "hashicorp/aws". It is required.
	Provider string
	// StateFile is a state to read in place of the local one.
	StateFile string
}

// A WhyResult says who asks for a provider.
type WhyResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	Addr    provider.Addr    `json:"address"`
	// Locked is zero if the lock has no entry.
	Locked provider.Version `json:"locked,omitzero"`
	// Constraints pools those of all Requirements.
	Constraints  provider.Constraints  `json:"constraints,omitzero"`
	Requirements provider.Requirements `json:"requirements"`
	Warnings     []string              `json:"warnings,omitempty"`
}

// Why finds each module, file and line of the root module in dir that asks for
// a provider. If it is neither required nor locked, the error wraps
// [install.ErrNotRequired]. Nothing in the root module is written.
func (c *Client) Why(ctx context.Context, dir string, opts WhyOptions) (*WhyResult, error) {
	return runOne(ctx, c, dir, opts.task(false))
}

// WhyAll is [Client.Why] for many root modules, in the manner of
// [Client.InitAll]. A root that does not need the provider is no error.
func (c *Client) WhyAll(ctx context.Context, dirs []string, opts WhyOptions) ([]Outcome[WhyResult], error) {
	return runAll(ctx, c, dirs, opts.task(true))
}

func (o WhyOptions) task(many bool) task[WhyResult] {
	return func(ctx context.Context, r *root) (*WhyResult, error) {
		if o.Provider == "" {
			return nil, errors.New("name the provider to explain, such as hashicorp/aws")
		}
		addr, err := provider.ParseAddr(o.Provider, r.dialect)
		if err != nil {
			return nil, err
		}
		l, err := r.loadBesideLock(ctx, o.Inputs)
		if err != nil {
			return nil, err
		}
		inState, known, err := l.State(requirements.StateOptions{File: o.StateFile})
		if err != nil {
			return nil, err
		}
		needs := slices.Concat(l.Requirements(), inState)
		result := &WhyResult{
			Dir: r.dir, Dialect: r.dialect, Addr: addr, Locked: r.lockedVersion(addr),
			Constraints: needs.Constraints(addr), Requirements: orEmpty(needs.For(addr)),
		}
		if unneeded := len(result.Requirements) == 0; unneeded && result.Locked.IsZero() && !many {
			return nil, fmt.Errorf("%s: %w; it requires: %s", addr, install.ErrNotRequired, cmp.Or(text.Join(needs.Addrs()), "none"))
		} else if unneeded && !known && !result.Locked.IsZero() {
			r.warn(fmt.Sprintf("The state in the %q backend may need %s, and cannot be read from here.", l.Backend, addr))
		}
		result.Warnings = r.warnings
		return result, nil
	}
}

// loadBesideLock reads the lock and the configuration, of which one must exist.
func (r *root) loadBesideLock(ctx context.Context, inputs Inputs) (*loaded, error) {
	if _, err := r.readLock(); err != nil {
		return nil, err
	}
	l, err := r.load(ctx, inputs, loading{})
	if err == nil && l.Empty && r.lock == nil {
		return nil, fmt.Errorf("%s has neither a configuration nor a lock file; name the folder of a root module", r.dir)
	}
	return l, err
}

// lockedVersion returns zero for a provider that is not locked.
func (r *root) lockedVersion(addr provider.Addr) provider.Version {
	if r.lock == nil {
		return provider.Version{}
	}
	return r.lock.Providers[addr].Version
}
