package wiring

import (
	"cmp"
	"context"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/requirements"
)

// A sourceKey holds all that the source of one installation method is made from.
type sourceKey struct {
	dialect         provider.Dialect
	kind            cliconfig.MethodKind
	location        string
	downloadRetries int
	evidence        bool
	cloud           requirements.Cloud // It is zero for a mirror.
}

type registryKey struct {
	dialect provider.Dialect
	cloud   requirements.Cloud
}

// A sourceMaker returns the source of one installation method.
type sourceMaker func(context.Context, root.Settings, sourceKey) (provider.Source, error)

// LiveSource returns a route's source for a server. Unlike the sources of a
// job's installers, it remembers no answer.
func (p *Pool) LiveSource(ctx context.Context, s root.Settings, via Route) (provider.Source, error) {
	methods, err := p.Methods(ctx, s, via)
	if err != nil {
		return nil, err
	}
	source, err := p.combine(ctx, s, via, methods, p.newSource)
	if err != nil || p.opts.WrapSource == nil {
		return source, err
	}
	return servedSource{source}, nil
}

// combine returns one source that follows all the methods.
func (p *Pool) combine(
	ctx context.Context, s root.Settings, via Route, methods []cliconfig.Method, sourceOf sourceMaker,
) (provider.Source, error) {
	if p.opts.Source != nil && len(via.Only) == 0 {
		return p.wrapSources(p.opts.Source)
	}
	evidence := via.Evidence || p.NeedsEvidence(s)
	sources := make(provider.Methods, len(methods))
	for i, m := range methods {
		key := sourceKey{
			dialect:         s.Dialect,
			kind:            m.Kind,
			location:        m.Location,
			downloadRetries: m.DownloadRetries,
			evidence:        evidence && m.Kind == cliconfig.NetworkMirror,
		}
		if m.Kind == cliconfig.Direct {
			key.cloud = s.Cloud
		}
		source, err := sourceOf(ctx, s, key)
		if err != nil {
			return nil, err
		}
		sources[i] = provider.Method{Source: source, Include: m.Include, Exclude: m.Exclude}
	}
	return p.wrapSources(sources)
}

func (p *Pool) newSource(ctx context.Context, s root.Settings, key sourceKey) (provider.Source, error) {
	switch key.kind {
	case cliconfig.FilesystemMirror:
		return mirror.NewFilesystem(key.location), nil
	case cliconfig.NetworkMirror:
		return mirror.NewNetwork(key.location, mirror.NetworkOptions{
			HTTPClient:      p.opts.HTTPClient,
			Credentials:     p.credentials(s),
			Env:             p.opts.Env,
			Logger:          p.opts.Logger,
			Evidence:        key.evidence,
			Retries:         s.CLI.Retries,
			Timeout:         s.CLI.Timeout,
			DownloadRetries: cmp.Or(key.downloadRetries, s.CLI.DownloadRetries),
		})
	case cliconfig.OCIMirror:
		client, err := p.ociClient(ctx, s, key.downloadRetries)
		if err != nil {
			return nil, err
		}
		return client.Source(key.location)
	}
	if key.downloadRetries != 0 {
		return p.newRegistry(s, key.downloadRetries), nil
	}
	return p.registry(ctx, s)
}

// sharedSource returns the job's source for a method. Roots that cannot share an
// installer, such as those with policies of their own, still share its requests.
func (p *Pool) sharedSource(ctx context.Context, s root.Settings, key sourceKey) (provider.Source, error) {
	return p.sources.Do(ctx, key, func() (provider.Source, error) {
		source, err := p.newSource(ctx, s, key)
		once := &askedOnce{Source: source}
		if dater, ok := source.(provider.Dater); ok {
			return datedSource{once, dater}, err
		}
		return once, err
	})
}

// A datedSource keeps the dates of a source that has been wrapped. A registry remembers those itself.
type datedSource struct {
	provider.Source
	provider.Dater
}

// askedOnce remembers a source's answers.
type askedOnce struct {
	provider.Source
	versions memo.Map[provider.Addr, *provider.VersionList]
	packages memo.Map[provider.Ref, *provider.Package]
}

func (s *askedOnce) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return s.versions.Do(ctx, addr, func() (*provider.VersionList, error) { return s.Source.Versions(ctx, addr) })
}

func (s *askedOnce) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	return s.packages.Do(ctx, ref, func() (*provider.Package, error) { return s.Source.Package(ctx, ref) })
}

// registry returns the job's registry client, which serves modules too.
func (p *Pool) registry(ctx context.Context, s root.Settings) (*registry.Client, error) {
	return p.registries.Do(ctx, registryKey{s.Dialect, s.Cloud}, func() (*registry.Client, error) {
		return p.newRegistry(s, s.CLI.DownloadRetries), nil
	})
}

func (p *Pool) newRegistry(s root.Settings, downloadRetries int) *registry.Client {
	return registry.New(registry.Options{
		Dialect:         s.Dialect,
		HTTPClient:      p.opts.HTTPClient,
		Credentials:     p.registryCredentials(s),
		Hosts:           s.CLI.Hosts,
		Aliases:         s.Aliases(),
		Env:             p.opts.Env,
		Logger:          p.opts.Logger,
		Retries:         s.CLI.Retries,
		Timeout:         s.CLI.Timeout,
		DownloadRetries: downloadRetries,
	})
}

// OCI returns the job's client for OCI registries.
func (p *Pool) OCI(ctx context.Context, s root.Settings) (*oci.Client, error) {
	return p.ociClient(ctx, s, 0)
}

// ociClient takes its credentials from tofu's configuration in either dialect,
// since terraform's has no place for them.
func (p *Pool) ociClient(ctx context.Context, s root.Settings, downloadRetries int) (*oci.Client, error) {
	cli, err := p.roots.CLIConfig(ctx, s.Dir, provider.Tofu)
	if err != nil {
		return nil, err
	}
	downloadRetries = cmp.Or(downloadRetries, cli.DownloadRetries)
	return p.ociClients.Do(ctx, downloadRetries, func() (*oci.Client, error) {
		return oci.New(oci.Options{
			HTTPClient:      p.opts.HTTPClient,
			Credentials:     cli.OCI,
			Env:             p.opts.Env,
			Logger:          p.opts.Logger,
			Retries:         cli.Retries,
			Timeout:         cli.Timeout,
			DownloadRetries: downloadRetries,
		})
	})
}
