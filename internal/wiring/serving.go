package wiring

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// ServedModules fills in what a server's options for modules leave empty, and adds the policies.
func (p *Pool) ServedModules(s root.Settings, opts mirror.ModuleOptions) mirror.ModuleOptions {
	if opts.Registry == nil {
		opts.Registry = p.newRegistry(s, s.CLI.DownloadRetries)
		opts.Mirror = cmp.Or(opts.Mirror, p.opts.ModuleMirror)
	}
	opts.Policies = slices.Concat(opts.Policies, s.Policies)
	opts.HTTPClient = cmp.Or(opts.HTTPClient, p.opts.HTTPClient)
	if opts.Credentials == nil {
		opts.Credentials = p.registryCredentials(s)
	}
	if opts.Env == nil {
		opts.Env = p.opts.Env
	}
	return opts
}

// Services is [registry.Client.Services] with a root's registry client.
func (p *Pool) Services(ctx context.Context, s root.Settings, host provider.Host) (map[string]string, error) {
	client, err := p.registry(ctx, s)
	if err != nil {
		return nil, err
	}
	return client.Services(ctx, host)
}
