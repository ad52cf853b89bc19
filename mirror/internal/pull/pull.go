// Package pull gets registry modules for a server.
//
// A server's clients choose which module it fetches, and anyone can publish a module
// that says where its files are. So unlike an install on a user's own machine, a fetch
// here reaches only the hosts that the operator has named (reach.go).
package pull

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/verify"
)

// Options are the ModuleOptions of the public package, which documents them.
type Options struct {
	Registry    *registry.Client
	Mirror      string
	Sources     map[provider.Host][]provider.Host
	Policies    []verify.Policy
	HTTPClient  *http.Client
	Credentials provider.Credentials
	Env         []string
}

// A Source gets modules from their registries, or from another mirror. It remembers nothing.
type Source struct {
	opts   Options
	logger *slog.Logger
	mirror modmirror.Reader // It is nil unless the options name one.
}

// New returns a Source. It does no I/O.
func New(opts Options, logger *slog.Logger) (*Source, error) {
	var err error
	if opts.HTTPClient == nil {
		if opts.HTTPClient, err = httpx.NewHTTPClient(opts.Env); err != nil {
			return nil, err
		}
	}
	s := &Source{opts: opts, logger: logger}
	if opts.Mirror != "" {
		client := httpx.Options{Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Logger: logger}
		s.mirror, err = modmirror.Open(opts.Mirror, httpx.New(client))
	}
	return s, err
}

// CanFetch reports whether there is anything to ask.
func (s *Source) CanFetch() bool { return s.opts.Registry != nil || s.mirror != nil }

// IsPublic reports whether anyone can publish on a registry, and read what it has.
func IsPublic(host provider.Host) bool {
	return host == provider.Terraform.DefaultHost() || host == provider.Tofu.DefaultHost()
}

// UsesToken reports whether a token is sent for a registry's modules. If that cannot
// be told, it errs on the side of secrecy.
func (s *Source) UsesToken(ctx context.Context, host provider.Host) bool {
	if s.opts.Credentials == nil {
		return false
	}
	if strings.Contains(s.opts.Mirror, "://") {
		u, _ := url.Parse(s.opts.Mirror) // New has checked both.
		host, _ = provider.ParseHost(u.Host)
	}
	token, err := s.opts.Credentials(ctx, host)
	return token != "" || err != nil
}

// Versions lists a module's versions, as its source writes them.
func (s *Source) Versions(ctx context.Context, module modaddr.Module) ([]string, error) {
	if s.mirror == nil {
		return s.opts.Registry.ModuleVersions(ctx, registry.ModuleAddr(module))
	}
	ix, err := s.mirror.Index(ctx, modmirror.RegistryKey(module, "").Source)
	return ix.Versions(), err
}

// Locate returns the folder that a release has within its package. It refuses a
// release that a policy denies for where it is.
func (s *Source) Locate(ctx context.Context, module modaddr.Module, version string) (subdir string, err error) {
	if s.mirror != nil {
		key := modmirror.RegistryKey(module, version)
		ix, err := s.mirror.Index(ctx, key.Source)
		entry, found := ix.Find(key.Selector, modmirror.Pin{})
		if !found {
			return "", cmp.Or(err, provider.ErrNotFound)
		}
		return entry.Subdir, s.CheckEntry(entry)
	}
	location, err := judgedRegistry{s.opts.Registry, s}.ModuleLocation(ctx, registry.ModuleAddr(module), version)
	if err != nil || location.Direct {
		return "", err
	}
	_, subdir, err = modaddr.ParseLocation(location.Source)
	return subdir, err
}

// A judgedRegistry gives no location that a policy denies.
type judgedRegistry struct {
	*registry.Client
	source *Source
}

func (r judgedRegistry) ModuleLocation(
	ctx context.Context, addr registry.ModuleAddr, version string,
) (registry.ModuleLocation, error) {
	location, err := r.Client.ModuleLocation(ctx, addr, version)
	if err != nil {
		return location, err
	}
	return location, r.source.checkLocation(location.Source)
}

// Fetch puts a release in the mirror at dir. It keeps nothing elsewhere.
func (s *Source) Fetch(
	ctx context.Context, module modaddr.Module, version, dir string,
) (modules.MirroredPackage, error) {
	opts := modules.Options{
		Mirror: s.opts.Mirror, HTTPClient: s.opts.HTTPClient, Credentials: s.opts.Credentials,
		Env: s.opts.Env, Logger: s.logger,
	}
	if s.mirror == nil {
		r, err := s.reachOf(ctx, module.Host)
		if err != nil {
			return modules.MirroredPackage{}, fmt.Errorf("module %s: %w", registry.ModuleAddr(module), err)
		}
		opts.Registry = judgedRegistry{s.opts.Registry, s}
		r.confine(&opts)
	}
	installer := modules.New(opts)
	defer installer.Close()
	return installer.MirrorRelease(ctx, dir, registry.ModuleAddr(module), version)
}
