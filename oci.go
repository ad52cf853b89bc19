package tfdeps

import (
	"cmp"
	"context"
	"maps"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// ociClient takes its credentials from tofu's configuration in either dialect,
// since terraform's has no place for them.
func (r *root) ociClient(ctx context.Context, downloadRetries int) (*oci.Client, error) {
	cli, err := r.loadCLIConfig(ctx, provider.Tofu)
	if err != nil {
		return nil, err
	}
	downloadRetries = cmp.Or(downloadRetries, cli.DownloadRetries)
	return r.ociClients.Do(ctx, downloadRetries, func() (*oci.Client, error) {
		return oci.New(oci.Options{
			HTTPClient: r.opts.HTTPClient, Credentials: cli.OCI, Env: r.env, Logger: r.opts.Logger,
			Retries: cli.Retries, Timeout: cli.Timeout, DownloadRetries: downloadRetries,
		})
	})
}

// moduleFetchers returns the embedder's fetchers, and one for OCI unless they have it.
func (r *root) moduleFetchers() map[string]modules.Fetcher {
	fetchers := map[string]modules.Fetcher{
		"oci": modules.FetcherFunc(func(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
			client, err := r.ociClient(ctx, 0)
			if err != nil {
				return modules.FetchResult{}, err
			}
			return client.Fetch(ctx, req)
		}),
	}
	maps.Copy(fetchers, r.opts.Fetchers)
	return fetchers
}

// publish is [mirror.Write] for OCI repositories.
func (r *root) publish(ctx context.Context, template string, in *install.Installer, wants []mirror.Want) (*mirror.Written, error) {
	client, err := r.ociClient(ctx, 0)
	if err != nil {
		return nil, err
	}
	published, err := client.Publish(ctx, template, in, wants)
	written := &mirror.Written{}
	for _, p := range published.Packages {
		written.Packages = append(written.Packages, mirror.WrittenPackage{
			Ref: p.Ref, Path: p.Reference, Origin: p.Origin, Signer: p.Signer, Digests: p.Digests,
			Downloaded: p.Downloaded || p.Listed, Unverified: p.Unverified, Warnings: p.Warnings, Err: p.Err, Error: p.Error,
		})
	}
	return written, err
}
