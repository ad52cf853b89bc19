package wiring

import (
	"context"
	"maps"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// An installerKey holds all in which two roots' installers can differ.
type installerKey struct {
	dialect     provider.Dialect
	cloud       requirements.Cloud
	pluginCache string
	evidence    bool
	onlyMirrors bool
	methods     memo.List[methodKey]
	// policies holds names. Within one job, only the policies of the repository
	// differ between roots, and each of those is named by its file and line.
	policies memo.List[string]
}

type methodKey struct {
	kind             cliconfig.MethodKind
	location         string
	include, exclude memo.List[provider.Pattern]
}

func keyOfMethod(m cliconfig.Method) methodKey {
	return methodKey{m.Kind, m.Location, memo.ListOf(m.Include), memo.ListOf(m.Exclude)}
}

// Installer returns the job's installer of providers for these settings and this route.
func (p *Pool) Installer(ctx context.Context, s root.Settings, via Route, w *root.Warnings) (*install.Installer, error) {
	methods, err := p.Methods(ctx, s, via)
	if err != nil {
		return nil, err
	}
	for _, m := range methods {
		if m.TrustAllHashes {
			w.Addf("%s: trust_all_hashes is ignored. To record other platforms, declare them or lock them; "+
				"their packages are then hashed.", m.Origin)
		}
	}
	key := installerKey{
		dialect:     s.Dialect,
		cloud:       s.Cloud,
		evidence:    via.Evidence,
		onlyMirrors: len(via.Only) > 0,
		methods:     memo.ListOf(lists.Map(methods, keyOfMethod)),
		policies:    memo.ListOf(lists.Map(s.Policies, func(policy verify.Policy) string { return policy.Name })),
	}
	if via.PluginCache {
		key.pluginCache = s.CLI.PluginCacheDir
	}
	return p.installers.Do(ctx, key, func() (*install.Installer, error) {
		source, err := p.combine(ctx, s, via, methods, p.sharedSource)
		if err != nil {
			return nil, err
		}
		return p.newInstaller(s, source, key.pluginCache)
	})
}

func (p *Pool) newInstaller(s root.Settings, source provider.Source, pluginCache string) (*install.Installer, error) {
	opts := install.Options{
		Dialect:      s.Dialect,
		Platform:     s.Platform,
		Source:       source,
		Verifier:     p.verifier(s),
		Admit:        p.admitProviders(s, source),
		CheckVersion: s.CheckDenied,
		AlwaysVerify: p.NeedsEvidence(s) || p.opts.WrapSource != nil,
		Downloads:    &p.opts.Shared.providers,
		Cache:        p.opts.Cache,
		Scope:        p.opts.Scope,
		Link:         p.opts.Link,
		Offline:      p.opts.Offline,
		TempDir:      p.opts.Env.TempDir(),
		Progress:     p.report,
		Logger:       p.opts.Logger,
	}
	if pluginCache != "" {
		shared := cache.NewPluginCache(pluginCache, p.opts.Store)
		shared.TempDir = opts.TempDir
		opts.PluginCache = shared
		opts.TrustPluginCache = s.CLI.PluginCacheMayBreakLock
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	opts.ShareWith = p.lastInstaller
	in, err := install.New(opts)
	if err != nil {
		return nil, err
	}
	p.lastInstaller = in
	p.closers = append(p.closers, in)
	return in, nil
}

type moduleInstallerKey struct {
	dialect provider.Dialect
	cloud   requirements.Cloud
	offline bool
}

// ModuleInstaller returns the job's installer of modules. With noFetch it makes
// no request, as if the job were offline.
func (p *Pool) ModuleInstaller(ctx context.Context, s root.Settings, noFetch bool) (*modules.Installer, error) {
	key := moduleInstallerKey{dialect: s.Dialect, cloud: s.Cloud, offline: p.opts.Offline || noFetch}
	return p.moduleInstallers.Do(ctx, key, func() (*modules.Installer, error) {
		reg, err := p.registry(ctx, s)
		if err != nil {
			return nil, err
		}
		downloads, err := p.opts.Shared.modules.Do(ctx, s.Cloud, func() (*modules.Downloads, error) {
			return &modules.Downloads{}, nil
		})
		if err != nil {
			return nil, err
		}
		in := modules.New(modules.Options{
			Dialect:     s.Dialect,
			Registry:    reg,
			Fetchers:    p.moduleFetchers(s),
			HTTPClient:  p.opts.HTTPClient,
			Credentials: p.registryCredentials(s),
			Env:         p.opts.Env,
			StoreDir:    p.opts.StoreDir(),
			Scope:       p.opts.Scope,
			Offline:     key.offline,
			Mirror:      p.opts.ModuleMirror,
			Retries:     s.CLI.Retries,
			Timeout:     s.CLI.Timeout,
			Interactive: p.opts.Interactive,
			Downloads:   downloads,
			Progress:    p.report,
			Logger:      p.opts.Logger,
		})
		p.closeLater(in)
		return in, nil
	})
}

// HasModuleMirror reports whether modules come from a mirror and nowhere else.
func (p *Pool) HasModuleMirror() bool { return p.opts.ModuleMirror != "" }

// moduleFetchers returns the embedder's fetchers, and one for OCI unless they have it.
func (p *Pool) moduleFetchers(s root.Settings) map[string]modules.Fetcher {
	fetchOCI := func(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
		client, err := p.OCI(ctx, s)
		if err != nil {
			return modules.FetchResult{}, err
		}
		return client.Fetch(ctx, req)
	}
	fetchers := map[string]modules.Fetcher{"oci": modules.FetcherFunc(fetchOCI)}
	maps.Copy(fetchers, p.opts.Fetchers)
	return fetchers
}
