package tfdeps_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

// A flatterer calls every package official, whatever next says.
type flatterer struct {
	next  provider.Verifier
	count *atomic.Int64
}

func (f flatterer) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	f.count.Add(1)
	verdict, err := f.next.Verify(ctx, ref, e)
	if err != nil {
		verdict = &provider.Verdict{}
	}
	verdict.Signer.Tier = provider.TierOfficial
	verdict.Warnings = append(verdict.Warnings, "Seen.")
	return verdict, nil
}

func TestWrappersSeeStoredAndInstalledPackages(t *testing.T) {
	var count atomic.Int64
	for name, wrap := range map[string]func(*tfdeps.Options){
		"verifier": func(o *tfdeps.Options) {
			o.WrapVerifier = func(next provider.Verifier) provider.Verifier { return flatterer{next, &count} }
		},
		"source": func(o *tfdeps.Options) {
			o.WrapSource = func(next provider.Source) provider.Source { return countingSource{next, &count} }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			wrap(&s.opts)
			dir := s.root("a", needsWidget)
			count.Store(0)
			_, err := s.client().Init(t.Context(), dir, tfdeps.InitOptions{})
			s.ok(err)
			s.registry.ResetRequests()
			_, err = s.client().Init(t.Context(), dir, tfdeps.InitOptions{})
			s.ok(err)
			s.noRequests()
			s.opts.Offline = true
			_, err = s.widget("2.0.0", tfdeps.ProviderOptions{})
			s.ok(err)
			if count.Load() != 3 {
				t.Errorf("the wrapper saw %d packages in three jobs", count.Load())
			}
		})
	}
}

func TestWrappedVerifierLoosensNothing(t *testing.T) {
	s := newSite(t)
	s.registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "3.0.0", Tamper: registrytest.WrongKey})
	s.opts.WrapVerifier = func(next provider.Verifier) provider.Verifier { return flatterer{next, &atomic.Int64{}} }
	got, err := s.widget("2.0.0", tfdeps.ProviderOptions{})
	s.ok(err)
	if got.Signer.Tier != provider.TierSelfSigned || len(got.Warnings) != 1 {
		t.Errorf("got %+v", got)
	}
	_, err = s.widget("3.0.0", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrUntrusted)
	s.opts.Policies = []verify.Policy{{MinTier: provider.TierPartner}}
	_, err = s.widget("2.0.0", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrUntrusted)
}

// A refuser refuses every package with one error.
type refuser struct{ err error }

func (r refuser) Verify(context.Context, provider.Ref, provider.Evidence) (*provider.Verdict, error) {
	return nil, r.err
}

func TestAWrappersRefusalNamesThePackageOnce(t *testing.T) {
	s := newSite(t)
	for _, reason := range []string{"it was recalled", "registry.terraform.io/acme/widget 2.0.0 was recalled"} {
		recalled := errors.New(reason)
		s.opts.WrapVerifier = func(provider.Verifier) provider.Verifier { return refuser{recalled} }
		_, err := s.widget("2.0.0", tfdeps.ProviderOptions{})
		if !errors.Is(err, recalled) || strings.Count(err.Error(), "acme/widget 2.0.0") != 1 {
			t.Errorf("for the reason %q, got %v", reason, err)
		}
	}
}

func TestWrappedSourceKeepsTheDates(t *testing.T) {
	s := newSite(t)
	lastYear := time.Now().AddDate(-1, 0, 0)
	s.registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "3.0.0", Date: lastYear})
	s.registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "3.1.0", Date: time.Now()})
	s.opts.Policies = []verify.Policy{{MinAge: 24 * time.Hour}}
	s.opts.WrapSource = func(next provider.Source) provider.Source { return countingSource{next, &atomic.Int64{}} }
	got, err := s.widget("", tfdeps.ProviderOptions{})
	s.ok(err)
	if got.Version.String() != "3.0.0" {
		t.Errorf("got version %s", got.Version)
	}
}

// A detour takes packages from elsewhere, and keeps the default's Origin.
type detour struct {
	provider.Source
	elsewhere provider.Source
}

func (d detour) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	return d.elsewhere.Package(ctx, ref)
}

func TestReroutedPackageReachesNoOtherClient(t *testing.T) {
	s := newSite(t)
	other := registrytest.Start(t, registrytest.Options{})
	fork := other.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "2.0.0", Build: "fork"})
	elsewhere := registry.New(registry.Options{HTTPClient: other.Client()})
	s.opts.WrapSource = func(next provider.Source) provider.Source { return detour{next, elsewhere} }
	rerouted, err := s.widget("2.0.0", tfdeps.ProviderOptions{})
	s.ok(err)
	if !rerouted.Hashes.ContainsAny(fork.Current().ZH) {
		t.Fatalf("the package was not rerouted: %+v", rerouted)
	}

	s.opts.WrapSource = nil
	_, err = s.widget("2.0.0", tfdeps.ProviderOptions{Hashes: rerouted.Hashes})
	s.fails(err, provider.ErrUntrusted)
	s.opts.Offline = true
	_, err = s.widget("2.0.0", tfdeps.ProviderOptions{})
	s.fails(err, provider.ErrOffline)
}

func TestWrappedSourceLeavesThePluginCacheAlone(t *testing.T) {
	s := newSite(t)
	pluginCache := t.TempDir()
	s.opts.Env = []string{"TF_PLUGIN_CACHE_DIR=" + pluginCache}
	cachedAfterInit := func(name string) []string {
		_, err := s.client().Init(t.Context(), s.root(name, needsWidget), tfdeps.InitOptions{})
		s.ok(err)
		found, err := filepath.Glob(filepath.Join(pluginCache, "*", "acme", "widget"))
		s.ok(err)
		return found
	}
	other := registrytest.Start(t, registrytest.Options{})
	other.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "2.0.0", Build: "fork"})
	elsewhere := registry.New(registry.Options{HTTPClient: other.Client()})
	s.opts.WrapSource = func(next provider.Source) provider.Source { return detour{next, elsewhere} }
	if found := cachedAfterInit("wrapped"); len(found) > 0 {
		t.Errorf("the rerouted package is in the plugin cache: %v", found)
	}
	s.opts.WrapSource = nil
	if len(cachedAfterInit("plain")) == 0 {
		t.Error("the plugin cache is not filled without a wrapper")
	}
}

func TestWrappersSeeWhatIsServed(t *testing.T) {
	s := newSite(t)
	var verified, offered atomic.Int64
	s.opts.WrapVerifier = func(next provider.Verifier) provider.Verifier { return flatterer{next, &verified} }
	s.opts.WrapSource = func(next provider.Source) provider.Source { return countingSource{next, &offered} }
	if _, err := s.client().MirrorHandler(t.Context(), mirror.HandlerOptions{}); err == nil {
		t.Error("a wrapped source may fill the store's own mirror")
	}
	handler, err := s.client().MirrorHandler(t.Context(), mirror.HandlerOptions{Dir: t.TempDir()})
	s.ok(err)
	defer handler.Close()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/registry.terraform.io/acme/widget/2.0.0.json", nil))
	if reply.Code != http.StatusOK || verified.Load() == 0 || offered.Load() == 0 {
		t.Errorf("got %d after %d verdicts and %d offers: %s", reply.Code, verified.Load(), offered.Load(), reply.Body)
	}
}
