package tfdeps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// A route says where a job gets providers. The zero value is their own registries.
type route struct {
	configured  bool               // follow the CLI configuration, as init does
	only        []cliconfig.Method // use these in place of anything else
	pluginCache bool
	evidence    bool // ask network mirrors for signed sums, with or without a policy
	noCache     bool // trust nothing that an earlier job stored
}

// installer returns the job's installer for this root's settings. Roots that
// have the same settings share one, and so share its requests.
func (r *root) installer(ctx context.Context, via route) (*install.Installer, error) {
	methods, err := r.methods(ctx, via)
	if err != nil {
		return nil, err
	}
	pluginCache := ""
	if via.pluginCache {
		pluginCache = r.cli.PluginCacheDir
	}
	key := fmt.Sprintf("%s %q %t %t %t %#v", r.dialect, pluginCache, via.evidence, via.noCache, len(via.only) > 0, r.policies)
	for _, m := range methods {
		key += fmt.Sprintf(" %s %q %v %v", m.Kind, m.Location, m.Include, m.Exclude)
		if m.TrustAllHashes {
			r.warn(m.Origin + ": trust_all_hashes is ignored. To record other platforms, declare them or lock them; their packages are then hashed.")
		}
	}
	return r.installers.Do(ctx, key, func() (*install.Installer, error) {
		source, err := r.source(ctx, via, methods, r.sharedSource)
		if err != nil {
			return nil, err
		}
		opts := install.Options{
			Dialect: r.dialect, Source: source, Verifier: r.verifier(), Scope: r.opts.Scope,
			Platform: r.opts.Platform, Link: r.opts.Link, Offline: r.opts.Offline,
			AlwaysVerify: r.hasOwnTrust(), Progress: r.report, Logger: r.opts.Logger,
		}
		if !via.noCache {
			opts.Cache = r.opts.Cache
		}
		if pluginCache != "" {
			opts.PluginCache, opts.TrustPluginCache = cache.NewPluginCache(pluginCache, r.store), r.cli.PluginCacheMayBreakLock
		}
		in, err := install.New(opts)
		if err == nil {
			r.closeLater(in)
		}
		return in, err
	})
}

// verifier returns the chosen verifier inside every policy that applies.
func (r *root) verifier() provider.Verifier {
	switch {
	case r.opts.Verifier != nil:
		return r.underPolicies(r.opts.Verifier)
	case r.eitherDialect:
		return r.underPolicies(byRegistry(r.openPGP))
	}
	return r.underPolicies(r.openPGP[r.dialect])
}

func (r *root) underPolicies(v provider.Verifier) provider.Verifier {
	for _, p := range r.policies {
		v = p.Wrap(v)
	}
	return v
}

// byRegistry judges each public registry's packages as its own tool would.
type byRegistry map[provider.Dialect]provider.Verifier

func (b byRegistry) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	if ref.Addr.Host == provider.Tofu.DefaultHost() {
		return b[provider.Tofu].Verify(ctx, ref, e)
	}
	return b[provider.Terraform].Verify(ctx, ref, e)
}

// hasOwnTrust reports whether a package that matches the lock could still be
// refused for its evidence.
func (r *root) hasOwnTrust() bool {
	for _, p := range r.policies {
		if p.DenyUnsigned || len(p.Pins) > 0 || !provider.TierUnsigned.AtLeast(p.MinTier) {
			return true
		}
	}
	return r.opts.Verifier != nil
}

// methods returns the installation methods of a route, as data.
func (r *root) methods(ctx context.Context, via route) ([]cliconfig.Method, error) {
	direct := cliconfig.Method{Kind: cliconfig.Direct}
	switch {
	case len(via.only) > 0:
		return via.only, nil
	case !via.configured || r.opts.Source != nil:
		return []cliconfig.Method{direct}, nil
	case r.cli.Explicit:
		return r.cli.Methods, nil
	}
	var methods []cliconfig.Method
	for _, dir := range slices.Concat(r.localMirrors(), r.cli.ImpliedMirrors) {
		found, err := r.implied.Do(ctx, dir, mirror.NewFilesystem(dir).Addrs)
		if err != nil {
			return nil, err
		}
		methods = append(methods, cliconfig.Method{Kind: cliconfig.FilesystemMirror, Location: dir})
		for _, addr := range found {
			direct.Exclude = append(direct.Exclude, provider.Pattern(addr))
		}
	}
	return append(methods, direct), nil
}

// localMirrors returns the implied mirrors of the root and the starting folder.
func (r *root) localMirrors() []string {
	if r.cli.Explicit {
		return nil
	}
	return slices.DeleteFunc(slices.Compact([]string{r.path(cliconfig.LocalMirror), from(r.opts.Dir, cliconfig.LocalMirror)}), isNotDir)
}

func isNotDir(path string) bool {
	info, err := os.Stat(path)
	return err != nil || !info.IsDir()
}

// folderMethods returns a filesystem mirror for each folder.
func (r *root) folderMethods(dirs ...string) []cliconfig.Method {
	var methods []cliconfig.Method
	for _, dir := range dirs {
		if dir != "" {
			methods = append(methods, cliconfig.Method{Kind: cliconfig.FilesystemMirror, Location: r.path(dir)})
		}
	}
	return methods
}

// A sourceMaker returns the source of one method.
type sourceMaker func(ctx context.Context, m cliconfig.Method, evidence bool) (provider.Source, error)

func (r *root) source(ctx context.Context, via route, methods []cliconfig.Method, sourceOf sourceMaker) (provider.Source, error) {
	if r.opts.Source != nil && len(via.only) == 0 {
		return r.opts.Source, nil
	}
	sources := make(provider.Methods, len(methods))
	for i, m := range methods {
		source, err := sourceOf(ctx, m, via.evidence || r.hasOwnTrust())
		if err != nil {
			return nil, err
		}
		sources[i] = provider.Method{Source: source, Include: m.Include, Exclude: m.Exclude}
	}
	return sources, nil
}

func (r *root) methodSource(ctx context.Context, m cliconfig.Method, evidence bool) (provider.Source, error) {
	switch m.Kind {
	case cliconfig.FilesystemMirror:
		return mirror.NewFilesystem(m.Location), nil
	case cliconfig.NetworkMirror:
		return mirror.NewNetwork(m.Location, mirror.NetworkOptions{
			HTTPClient: r.opts.HTTPClient, Credentials: r.credentials(), Env: r.env, Logger: r.opts.Logger, Evidence: evidence,
			Retries: r.cli.Retries, Timeout: r.cli.Timeout, DownloadRetries: cmp.Or(m.DownloadRetries, r.cli.DownloadRetries),
		})
	case cliconfig.OCIMirror:
		client, err := r.ociClient(ctx, m.DownloadRetries)
		if err != nil {
			return nil, err
		}
		return client.Source(m.Location)
	}
	if m.DownloadRetries != 0 {
		return r.newRegistry(m.DownloadRetries), nil
	}
	return r.registry(ctx)
}

// registry returns the job's registry client, which serves modules too.
func (r *root) registry(ctx context.Context) (*registry.Client, error) {
	return r.registries.Do(ctx, r.dialect, func() (*registry.Client, error) { return r.newRegistry(r.cli.DownloadRetries), nil })
}

func (r *root) newRegistry(downloadRetries int) *registry.Client {
	return registry.New(registry.Options{
		Dialect: r.dialect, HTTPClient: r.opts.HTTPClient, Credentials: r.credentials(), Hosts: r.cli.Hosts, Env: r.env,
		Retries: r.cli.Retries, Timeout: r.cli.Timeout, DownloadRetries: downloadRetries, Logger: r.opts.Logger,
	})
}

func (r *root) credentials() provider.Credentials {
	if r.opts.Credentials != nil {
		return r.opts.Credentials
	}
	return r.cli.Token
}
