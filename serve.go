package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/mirror"
)

// MirrorHandler returns a pull-through network mirror, which the caller must
// close. It fills in what opts leaves empty from the Client: the sources of the
// CLI configuration, the verifier, the store and the logger. The default Dir is
// inside the store. The Client's policies, and those of the starting folder,
// apply on top of any Verifier.
func (c *Client) MirrorHandler(ctx context.Context, opts mirror.HandlerOptions) (*mirror.Handler, error) {
	if err := checkFolder(opts.Dir); err != nil {
		return nil, fmt.Errorf("%w. The sources to serve from go in the CLI configuration", err)
	}
	r, err := c.openForBothTools(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range r.warnings {
		c.opts.Logger.WarnContext(ctx, w)
	}
	switch {
	case opts.Dir != "":
		opts.Dir = r.path(opts.Dir)
	case c.store == nil:
		return nil, errors.New("there is no store to keep the mirror in, since there is no home folder; name a folder")
	case cmp.Or(opts.Scope, c.opts.Scope) != "":
		return nil, errors.New("tenants must not share a mirror's folder, so a Client with a Scope must name one")
	default:
		opts.Dir = filepath.Join(c.store.Dir(), "mirror")
	}
	opts.Offline = opts.Offline || c.opts.Offline
	if opts.Source == nil && !opts.Offline {
		via := route{configured: true, evidence: true}
		methods, err := r.methods(ctx, via)
		if err != nil {
			return nil, err
		}
		if opts.Source, err = r.source(ctx, via, methods, r.methodSource); err != nil {
			return nil, err
		}
	}
	if opts.Verifier == nil {
		opts.Verifier = r.verifier()
	} else {
		opts.Verifier = r.underPolicies(opts.Verifier)
	}
	if opts.Cache == nil {
		opts.Cache = c.opts.Cache
	}
	opts.Dialect, opts.Scope, opts.Logger = cmp.Or(opts.Dialect, r.dialect), cmp.Or(opts.Scope, c.opts.Scope), cmp.Or(opts.Logger, c.opts.Logger)
	return mirror.NewHandler(opts)
}

// openForBothTools returns the settings of the starting folder, for a job that
// concerns a mirror and no root module. It makes nothing that needs closing.
func (c *Client) openForBothTools(ctx context.Context) (*root, error) {
	j := c.newJob()
	j.eitherDialect = true
	return j.open(ctx, place{".", "."})
}
