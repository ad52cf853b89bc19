package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/engine/mirroring"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// MirrorHandler returns a pull-through network mirror, which the caller must
// close. It fills in what opts leaves empty from the Client: the sources of the
// CLI configuration, the registries of modules, the verifier, the store and the
// logger. The default Dir is inside the store. The Client's policies, and those of
// the starting folder, apply to modules and on top of any Verifier.
func (c *Client) MirrorHandler(ctx context.Context, opts mirror.HandlerOptions) (*mirror.Handler, error) {
	if err := c.completeHandlerOptions(ctx, &opts); err != nil {
		return nil, err
	}
	return mirror.NewHandler(opts)
}

// ReloadMirrorHandler reads the policies and the CLI configuration again, fills in opts
// as [Client.MirrorHandler] does, and passes them to [mirror.Handler.Reload].
func (c *Client) ReloadMirrorHandler(ctx context.Context, h *mirror.Handler, opts mirror.HandlerOptions) error {
	if err := c.completeHandlerOptions(ctx, &opts); err != nil {
		return err
	}
	return h.Reload(opts)
}

func (c *Client) completeHandlerOptions(ctx context.Context, opts *mirror.HandlerOptions) error {
	if err := mirroring.CheckFolder(opts.Dir); err != nil {
		return fmt.Errorf("%w. The sources to serve from go in the CLI configuration", err)
	}
	j := c.newJob(Inputs{})
	defer j.close() // The handler gets nothing that this closes.
	r, err := j.openForBothTools(ctx)
	if err != nil {
		return err
	}
	for _, w := range r.Warnings.List() {
		c.wiring.Logger.WarnContext(ctx, w)
	}
	opts.Dialect = cmp.Or(opts.Dialect, r.Dialect)
	opts.Scope = cmp.Or(opts.Scope, c.wiring.Scope)
	opts.TempDir = cmp.Or(opts.TempDir, c.roots.Env.TempDir())
	opts.Logger = cmp.Or(opts.Logger, c.wiring.Logger)
	opts.Offline = opts.Offline || c.wiring.Offline
	opts.Dir, err = c.handlerDir(*opts)
	if err != nil {
		return err
	}
	if opts.Source == nil && !opts.Offline {
		opts.Source, err = j.pool.LiveSource(ctx, r.Settings, wiring.Route{Configured: true, Evidence: true})
		if err != nil {
			return err
		}
	}
	if opts.Verifier == nil {
		opts.Verifier = j.pool.MirrorVerifier(r.Settings)
	} else {
		opts.Verifier = wiring.UnderPolicies(r.Settings, opts.Verifier)
	}
	if own := opts.CheckVersion; own == nil {
		opts.CheckVersion = r.CheckDenied
	} else {
		opts.CheckVersion = func(addr provider.Addr, v provider.Version) error {
			return cmp.Or(r.CheckDenied(addr, v), own(addr, v))
		}
	}
	opts.Modules = j.pool.ServedModules(r.Settings, opts.Modules)
	if opts.Cache == nil {
		opts.Cache = c.wiring.Cache
	}
	return nil
}

// MirrorCLIConfigOptions configure [Client.MirrorCLIConfig]. URL is required.
type MirrorCLIConfigOptions struct {
	// URL is where clients reach the handler.
	URL string
	// Hosts and Token are those of [mirror.HandlerOptions].
	Hosts []provider.Host
	Token string
	// Discover allows a request to each host that is neither a public registry nor has
	// a host block. Without it, the block for such a host has only its modules.
	Discover bool
}

// MirrorCLIConfig returns the CLI configuration that makes terraform and tofu get their
// providers and registry modules from a handler. Its host blocks repeat the other services
// of each host, which they would otherwise hide. With a Token the result is a secret. It does
// not hold the token itself, which clients need in a credentials block for providers.
func (c *Client) MirrorCLIConfig(ctx context.Context, opts MirrorCLIConfigOptions) (string, error) {
	j := c.newJob(Inputs{})
	defer j.close()
	r, err := j.openForBothTools(ctx)
	if err != nil {
		return "", err
	}
	opts.Discover = opts.Discover && !c.wiring.Offline
	return mirroring.ClientConfig(ctx, j.pool, r.Settings, mirroring.ClientOptions(opts))
}

// handlerDir returns the folder in which a handler keeps its mirror.
func (c *Client) handlerDir(opts mirror.HandlerOptions) (string, error) {
	switch {
	case opts.Dir != "":
		return fsx.From(c.roots.StartDir, opts.Dir), nil
	case c.wiring.Store == nil:
		return "", errors.New("there is no store to keep the mirror in, since there is no home folder; name a folder")
	case c.wiring.WrapSource != nil:
		return "", errors.New("the store's mirror is shared, so a Client with WrapSource must name a folder")
	case opts.Scope != "":
		return "", errors.New("tenants must not share a mirror's folder, so a Client with a Scope must name one")
	}
	return filepath.Join(c.wiring.StoreDir(), "mirror"), nil
}

// openForBothTools returns the settings of the starting folder, for a job that
// concerns a mirror and no root module.
func (j *job) openForBothTools(ctx context.Context) (root.Root, error) {
	j.roots.EitherDialect = true
	return j.roots.Open(ctx, root.At("."))
}
