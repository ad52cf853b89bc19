package tfdeps_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

// A site has a registry, and the options of a Client with a folder and a store of its own.
type site struct {
	*testing.T
	registry *registrytest.Registry
	opts     tfdeps.Options
}

func newSite(t *testing.T) *site {
	registry := registrytest.Start(t, registrytest.Options{})
	publishWidgetAndNet(registry)
	opts := tfdeps.Options{Dir: t.TempDir(), CacheDir: t.TempDir(), Env: []string{}, HTTPClient: registry.Client()}
	return &site{T: t, registry: registry, opts: opts}
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got %v, want %v", err, want)
	}
}

func (s *site) client() *tfdeps.Client {
	s.Helper()
	client, err := tfdeps.New(s.opts)
	s.ok(err)
	return client
}

func (s *site) widget(constraint string, opts tfdeps.ProviderOptions) (*tfdeps.ProviderResult, error) {
	return s.client().Provider(s.Context(), "acme/widget", constraint, opts)
}

func (s *site) net(version string, hash hashes.Hash) (*tfdeps.ModuleResult, error) {
	return s.client().Module(s.Context(), "acme/net/aws", version, tfdeps.ModuleOptions{Dir: "got", Hash: hash})
}

// root writes a root module, and returns its folder.
func (s *site) root(name, config string) string {
	dir := filepath.Join(s.opts.Dir, name)
	s.ok(os.MkdirAll(dir, 0o777))
	s.ok(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o666))
	return dir
}

func (s *site) noRequests() {
	s.Helper()
	if log := s.registry.Requests(); len(log) > 0 {
		s.Errorf("there were requests: %v", log)
	}
}

const (
	needsWidget = "terraform {\n required_providers {\n widget = { source = \"acme/widget\" }\n }\n}\n"
	needsNet    = "module \"net\" {\n source = \"acme/net/aws\"\n}\n"
)

func TestProviderFromAWarmStore(t *testing.T) {
	s := newSite(t)
	first, err := s.widget("~> 1.0", tfdeps.ProviderOptions{})
	s.ok(err)
	s.registry.ResetRequests()
	pinned, err := s.widget("1.4.0", tfdeps.ProviderOptions{Hashes: first.Hashes})
	s.ok(err)
	s.noRequests()
	_, err = s.widget("2.0.0", tfdeps.ProviderOptions{Hashes: first.Hashes})
	s.fails(err, provider.ErrUntrusted)

	s.opts.Offline = true
	offline, err := s.widget("= 1.4.0", tfdeps.ProviderOptions{})
	s.ok(err)
	for _, got := range []*tfdeps.ProviderResult{pinned, offline} {
		if got.Executable != first.Executable || got.Signer != first.Signer || !slices.Equal(got.Hashes, first.Hashes) {
			t.Errorf("got %+v, want %+v", got, first)
		}
	}
	_, err = s.widget("~> 1.0", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrOffline)
	s.opts.Scope = "another tenant"
	_, err = s.widget("1.4.0", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrOffline)
}

func TestProviderInTheCallersFolderOutlastsTheStore(t *testing.T) {
	s := newSite(t)
	s.opts.Link = install.LinkSymlink
	got, err := s.widget("", tfdeps.ProviderOptions{Dir: "plugins"})
	s.ok(err)
	_, err = s.client().Store().Prune(t.Context(), cache.PruneOptions{All: true})
	s.ok(err)
	_, err = os.Stat(got.Executable)
	s.ok(err)

	s.opts.CacheDir = ""
	if _, err := s.widget("", tfdeps.ProviderOptions{}); err == nil || !strings.Contains(err.Error(), "option Dir") {
		t.Errorf("with no store and no Dir: %v", err)
	}
	got, err = s.widget("", tfdeps.ProviderOptions{Dir: "other"})
	s.ok(err)
	_, err = os.Stat(got.Executable)
	s.ok(err)
}

func TestSmallJobsObeyPolicies(t *testing.T) {
	s := newSite(t)
	_, err := s.widget("2.0.0", tfdeps.ProviderOptions{})
	s.ok(err)
	stored, err := s.net("", "")
	s.ok(err)
	everything, err := provider.ParsePattern("*/*", provider.Terraform)
	s.ok(err)
	policies := []verify.Policy{
		{MinAge: time.Hour},
		{Deny: []verify.Denial{{Pattern: everything}}, Modules: verify.ModulePolicy{Deny: []string{"acme/net/aws"}}},
		{MinTier: provider.TierPartner, Modules: verify.ModulePolicy{RequireLock: true}},
	}
	for _, policy := range policies {
		s.opts.Policies = []verify.Policy{policy}
		for _, s.opts.Offline = range []bool{false, true} {
			_, err = s.widget("2.0.0", tfdeps.ProviderOptions{})
			s.fails(err, provider.ErrUntrusted)
			_, err = s.net("", "")
			s.fails(err, provider.ErrUntrusted)
		}
	}
	_, err = s.net("", stored.Hash) // A hash meets require_lock.
	s.ok(err)
}

func TestModuleFromAWarmStore(t *testing.T) {
	s := newSite(t)
	first, err := s.net("~> 1.0", "")
	s.ok(err)
	s.ok(os.WriteFile(filepath.Join(first.Dir, "main.tf"), []byte("edited"), 0o666))
	s.ok(os.WriteFile(filepath.Join(first.Dir, "added.tf"), nil, 0o666))
	s.registry.ResetRequests()
	_, err = s.net("~> 1.0", first.Hash)
	s.ok(err)
	s.noRequests()
	_, err = s.net("~> 1.0", "h1:another")
	s.fails(err, provider.ErrUntrusted)

	s.opts.Offline = true
	again, err := s.net("1.4.0", "")
	s.ok(err)
	if h1, err := hashes.Dir(t.Context(), again.Dir); err != nil || h1 != first.Hash || again.Version != "1.4.0" {
		t.Errorf("got %+v, whose folder has %s, %v; want %s", again, h1, err, first.Hash)
	}
	_, err = s.net("2.0.0", "")
	s.fails(err, provider.ErrOffline)
	if left, _ := os.ReadDir(filepath.Join(s.opts.Dir, "got")); len(left) != 3 {
		t.Errorf("three calls succeeded, and left %v", left)
	}
}

func TestAMismatchSaysThatARangeMayHaveMovedOn(t *testing.T) {
	s := newSite(t)
	widget, err := s.widget("1.4.0", tfdeps.ProviderOptions{})
	s.ok(err)
	net, err := s.net("1.4.0", "")
	s.ok(err)
	newer := registrytest.Archive{Files: map[string]string{"main.tf": "# newer"}}
	s.registry.MustPublishModule(registrytest.Module{Addr: "acme/net/aws", Version: "3.0.0", Archive: newer})
	s.registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "3.0.0"})
	for constraint, isRange := range map[string]bool{"": true, ">= 1.0": true, "3.0.0": false, "= 3.0.0": false} {
		_, providerErr := s.widget(constraint, tfdeps.ProviderOptions{Hashes: widget.Hashes})
		_, moduleErr := s.net(constraint, net.Hash)
		for name, err := range map[string]error{"acme/widget 3.0.0": providerErr, "acme/net/aws 3.0.0": moduleErr} {
			if tfdeps.ErrorCode(err) != "checksum_mismatch" {
				t.Fatalf("%s, for %q: got %v", name, constraint, err)
			}
			if !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "exact version") != isRange {
				t.Errorf("%s, for %q: got %v", name, constraint, err)
			}
		}
	}
}

func TestSmallJobsUseMirrors(t *testing.T) {
	s := newSite(t)
	mirror := t.TempDir()
	_, err := s.client().Mirror(t.Context(), mirror, []string{s.root("a", needsWidget+needsNet)},
		tfdeps.MirrorOptions{Modules: true})
	s.ok(err)
	config := filepath.Join(s.opts.Dir, "cli.tfrc")
	block := "provider_installation {\n filesystem_mirror { path = \"" + filepath.ToSlash(mirror) + "\" }\n}\n"
	s.ok(os.WriteFile(config, []byte(block), 0o666))
	s.opts.Env = []string{"TF_CLI_CONFIG_FILE=" + config, "TFDEPS_MODULE_MIRROR=" + mirror}
	s.opts.CacheDir = t.TempDir()
	s.registry.ResetRequests()
	_, err = s.widget("", tfdeps.ProviderOptions{})
	s.ok(err)
	_, err = s.net("", "")
	s.ok(err)
	s.noRequests()
}

func TestModuleRefusesLocalFolders(t *testing.T) {
	s := newSite(t)
	for _, source := range []string{"./a", s.root("a", "")} {
		_, err := s.client().Module(t.Context(), source, "", tfdeps.ModuleOptions{})
		if err == nil || !strings.Contains(err.Error(), "is a local folder") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestProviderWithTofuAnOverrideAndAnotherCache(t *testing.T) {
	s := newSite(t)
	s.registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "1.0.0"})
	config := filepath.Join(s.opts.Dir, "cli.tfrc")
	block := "provider_installation {\n dev_overrides { \"acme/widget\" = \"/builds\" }\n direct {}\n}\n"
	s.ok(os.WriteFile(config, []byte(block), 0o666))
	s.opts.Env = []string{"TF_CLI_CONFIG_FILE=" + config, "TFDEPS_DIALECT=tofu"}
	own := cache.Open(t.TempDir())
	s.opts.Cache = struct{ provider.Cache }{own}
	got, err := s.widget("", tfdeps.ProviderOptions{})
	s.ok(err)
	isWarned := strings.Contains(strings.Join(got.Warnings, "\n"), "development override")
	if got.Addr.Host != provider.Tofu.DefaultHost() || !strings.HasPrefix(got.Executable, own.Dir()) || !isWarned {
		t.Errorf("got %+v", got)
	}
	s.opts.Policies = []verify.Policy{{DenyDevOverrides: true}}
	_, err = s.widget("", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrUntrusted)
}

func TestModuleKeepsItsCommitOffline(t *testing.T) {
	s := newSite(t)
	fetch := func(_ context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
		files := fstest.MapFS{"vpc/main.tf": {Data: []byte("# vpc")}}
		return modules.FetchResult{Commit: strings.Repeat("a", 40)}, os.CopyFS(req.Dir, files)
	}
	s.opts.Fetchers = map[string]modules.Fetcher{"git": modules.FetcherFunc(fetch)}
	for _, s.opts.Offline = range []bool{false, true} {
		const source = "git::https://git.example/net.git//vpc?ref=v1"
		got, err := s.client().Module(t.Context(), source, "", tfdeps.ModuleOptions{Dir: "got"})
		s.ok(err)
		if got.Commit != strings.Repeat("a", 40) || got.Dir != filepath.Join(got.PackageDir, "vpc") {
			t.Errorf("got %+v", got)
		}
	}
}
