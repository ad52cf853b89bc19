package audit_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

const (
	plantedH1 hashes.Hash = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	plantedZH hashes.Hash = "zh:0000000000000000000000000000000000000000000000000000000000000000"
)

var (
	linux   = provider.Platform{OS: "linux", Arch: "amd64"}
	darwin  = provider.Platform{OS: "darwin", Arch: "arm64"}
	solaris = provider.Platform{OS: "solaris", Arch: "amd64"}
)

// A world is a registry with one release, and what a test has changed about it.
type world struct {
	*registrytest.Published
	t     *testing.T
	reg   *registrytest.Registry
	spec  registrytest.Release
	store provider.Cache
	alter func(*provider.Package) // changes what the registry's client returns
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, reg: registrytest.Start(t, registrytest.Options{})}
	w.spec = registrytest.Release{
		Addr:      "acme/widget",
		Version:   "1.0.0",
		Manifest:  true,
		Platforms: []string{"linux_amd64", "darwin_arm64", "solaris_amd64"},
	}
	w.Published = w.reg.MustPublish(w.spec)
	return w
}

func (w *world) h1(p provider.Platform) hashes.Hash { return w.Packages[p.String()].H1 }
func (w *world) zh(p provider.Platform) hashes.Hash { return w.Packages[p.String()].ZH }

func (w *world) manifest() hashes.Hash {
	return w.ZH.Without(w.zh(linux), w.zh(darwin), w.zh(solaris))[0]
}

func (w *world) lock(set hashes.Set) *lockfile.File {
	return &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{w.Addr: {Version: w.Version, Hashes: set}}}
}

type altered struct {
	provider.Source
	alter func(*provider.Package)
}

func (a altered) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	pkg, err := a.Source.Package(ctx, ref)
	if err == nil && a.alter != nil {
		a.alter(pkg)
	}
	return pkg, err
}

func (w *world) installer(source provider.Source) *install.Installer {
	in, err := install.New(install.Options{
		Source: source, Verifier: verify.New(verify.Options{}), Cache: w.store, Platform: linux,
	})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = in.Close() })
	return in
}

func (w *world) direct() *install.Installer {
	return w.installer(altered{
		registry.New(registry.Options{HTTPClient: w.reg.Client(), Retries: -1, DownloadRetries: -1}), w.alter,
	})
}

func (w *world) mirror(platforms ...provider.Platform) *install.Installer {
	dir := w.t.TempDir()
	var wants []mirror.Want
	for _, p := range platforms {
		wants = append(wants, mirror.Want{Ref: provider.Ref{Addr: w.Addr, Version: w.Version, Platform: p}})
	}
	if _, err := mirror.Write(w.t.Context(), dir, w.direct(), wants); err != nil {
		w.t.Fatal(err)
	}
	return w.installer(mirror.NewFilesystem(dir))
}

func (w *world) pin() audit.Trust {
	return audit.Trust{
		Policies: []verify.Policy{
			{Pins: []verify.Pin{{Pattern: provider.Pattern(w.Addr), Fingerprints: []string{w.Key.Fingerprint()}}}},
		},
	}
}

// expect audits, and compares the codes. One that is unchecked starts with "?".
func (w *world) expect(opts audit.Options, req audit.Request, want ...string) *audit.Report {
	w.t.Helper()
	if opts == (audit.Options{}) {
		opts.Registry = w.direct()
	}
	report, err := audit.New(opts).Audit(w.t.Context(), req)
	w.compare(report, err, want)
	return report
}

func (w *world) compare(report *audit.Report, err error, want []string) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		got = append(got, string(f.Code))
	}
	for _, f := range report.Unchecked {
		got = append(got, "?"+string(f.Code))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("got %q, want %q\n%+v\n%+v", got, want, report.Findings, report.Unchecked)
	}
}

func TestEveryHashIsPlaced(t *testing.T) {
	w := newWorld(t)
	report := w.expect(audit.Options{}, audit.Request{Lock: w.lock(hashes.Set{w.h1(darwin), w.zh(linux), w.manifest()})})
	got := map[hashes.Hash]string{}
	for _, h := range report.Providers[0].Hashes {
		got[h.Hash] = fmt.Sprintf("%s %s %s", h.Status, h.Platform, h.File)
	}
	want := map[hashes.Hash]string{
		w.h1(darwin): "verified darwin_arm64 ",
		w.zh(linux):  "verified linux_amd64 terraform-provider-widget_1.0.0_linux_amd64.zip",
		w.manifest(): "verified  terraform-provider-widget_1.0.0_manifest.json",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if s := report.Providers[0].Signers; len(s) != 1 || s[0].Fingerprint != w.Key.Fingerprint() {
		t.Errorf("signers: %v", s)
	}
}

func TestDownloadsOnlyWhatItMust(t *testing.T) {
	w := newWorld(t)
	w.store = cache.Open(t.TempDir())
	for _, step := range []struct {
		set       hashes.Set
		downloads int
		want      []string
	}{
		{w.ZH, 0, nil},
		{w.ZH.With(w.h1(linux)), 1, nil},
		{w.ZH.With(w.h1(linux)), 0, nil},
		{w.ZH.With(w.h1(linux), w.h1(darwin)), 1, nil},
		{w.ZH.With(plantedH1), 1, []string{"unsigned_hash"}},
		{w.ZH.With(plantedH1), 0, []string{"unsigned_hash"}},
	} {
		w.reg.ResetRequests()
		w.expect(audit.Options{}, audit.Request{Lock: w.lock(step.set)}, step.want...)
		if got := w.reg.Requests().Count(registrytest.KindArchive); got != step.downloads {
			t.Errorf("%v: %d downloads, want %d", step.set, got, step.downloads)
		}
	}
}

func TestWhatFixRemoves(t *testing.T) {
	w := newWorld(t)
	for name, c := range map[string]struct {
		set, removed hashes.Set
		want         []string
	}{
		"beside zh": {
			w.ZH.With(plantedH1, plantedZH),
			hashes.Set{plantedH1, plantedZH},
			[]string{"unsigned_hash", "unsigned_hash"},
		},
		"beside one h1":   {hashes.Set{w.h1(solaris), plantedZH}, hashes.Set{plantedZH}, []string{"unsigned_hash"}},
		"alone":           {hashes.Set{plantedH1, plantedZH}, nil, []string{"release_replaced"}},
		"beside manifest": {hashes.Set{plantedH1, plantedZH, w.manifest()}, nil, []string{"release_replaced"}},
		"only manifest":   {hashes.Set{w.manifest()}, nil, []string{"release_replaced"}},
		"cut short": {
			w.ZH.With("zh:", w.zh(linux)[:20]),
			hashes.NewSet("zh:", w.zh(linux)[:20]),
			[]string{"unsigned_hash", "unsigned_hash"},
		},
		"none":             {nil, nil, []string{"no_hashes"}},
		"unknown":          {w.ZH.With("h9:x"), nil, []string{"?unknown_scheme"}},
		"only the unknown": {hashes.Set{"h9:x"}, nil, []string{"no_hashes", "?unknown_scheme"}},
	} {
		lock := w.lock(c.set)
		w.expect(audit.Options{}, audit.Request{Lock: lock}, c.want...).Fix(lock)
		if got := c.set.Without(lock.Providers[w.Addr].Hashes...); !slices.Equal(got, c.removed) {
			t.Errorf("%s: removed %v, want %v", name, got, c.removed)
		}
	}
}

func TestAFailedRequestNeverCondemnsAHash(t *testing.T) {
	w := newWorld(t)
	all := w.ZH.With(w.h1(linux), w.h1(darwin))
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden, http.StatusBadGateway} {
		for _, f := range []registrytest.Fault{
			{Kind: registrytest.KindArchive, Path: "darwin"}, {Kind: registrytest.KindPackage, Path: "darwin"},
			{Kind: registrytest.KindPackage}, {Kind: registrytest.KindSums}, {Kind: registrytest.KindSignature},
		} {
			f.Status = status
			remove := w.reg.Inject(f)
			lock := w.lock(all)
			report := w.expect(audit.Options{}, audit.Request{
				Lock: lock, Platforms: []provider.Platform{darwin},
			}, "?unavailable")
			if len(report.Fix(lock)) > 0 || !report.Unchecked[0].Hashes.ContainsAny(w.h1(darwin)) {
				t.Errorf("%+v: %+v", f, report)
			}
			remove()
		}
	}
	w.reg.Inject(registrytest.Fault{Kind: registrytest.KindArchive, Status: http.StatusBadGateway})
	lock := w.lock(hashes.Set{w.h1(linux), plantedZH})
	fixed := w.expect(audit.Options{}, audit.Request{Lock: lock}, "unsigned_hash", "?unavailable").Fix(lock)
	if len(fixed) > 0 {
		t.Errorf("fixed %v with no hash known to be good", fixed)
	}
}

func TestSumsThatVouchForOneArchive(t *testing.T) {
	for name, rewrite := range map[string]func(w *world, pkg *provider.Package) string{
		"a comment": func(w *world, _ *provider.Package) string { return "# made by a script\n" + string(w.Sums) },
		"signed apart": func(w *world, pkg *provider.Package) string {
			return fmt.Sprintf("%s  %s\n%s  x_manifest.json\n",
				pkg.Evidence.Checksum.Digest(), pkg.Evidence.Filename, w.manifest().Digest())
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.alter = func(pkg *provider.Package) {
				pkg.Evidence.Sums = []byte(rewrite(w, pkg))
				pkg.Evidence.Signature, _ = w.Key.Sign(pkg.Evidence.Sums)
			}
			good := w.ZH.With(w.h1(darwin))
			w.expect(audit.Options{}, audit.Request{Lock: w.lock(good)})
			w.expect(audit.Options{}, audit.Request{Lock: w.lock(good.With(plantedZH))}, "unsigned_hash")
			w.expect(audit.Options{Mirrors: w.mirror(linux)}, audit.Request{
				Lock: w.lock(good), Trust: w.pin(),
			}, "?unavailable")
			w.reg.Inject(registrytest.Fault{Kind: registrytest.KindPackage, Path: "solaris", Status: http.StatusBadGateway})
			w.expect(audit.Options{}, audit.Request{Lock: w.lock(good.With(plantedZH))}, "?unavailable")
		})
	}
}

func TestDishonestRegistries(t *testing.T) {
	w := newWorld(t)
	for tamper, want := range map[registrytest.Tamper][]string{
		registrytest.SwappedArchive: {"archive_changed", "archive_changed", "archive_changed", "?unavailable"},
		registrytest.EditedSums:     {"bad_evidence", "?unavailable"},
		registrytest.WrongKey:       {"bad_evidence", "?unavailable"},
		registrytest.WrongChecksum:  {"bad_evidence", "?unavailable"},
		registrytest.OtherPlatform:  {"bad_evidence", "?unavailable"},
	} {
		w.spec.Tamper = tamper
		w.reg.MustPublish(w.spec)
		w.expect(audit.Options{}, audit.Request{Lock: w.lock(w.ZH.With(w.h1(linux)))}, want...)
	}
}

func TestPlatforms(t *testing.T) {
	w := newWorld(t)
	wanted := []provider.Platform{linux, darwin, {OS: "plan9", Arch: "arm"}}
	report := w.expect(audit.Options{}, audit.Request{
		Lock: w.lock(w.ZH.With(w.h1(linux))), Platforms: wanted,
	}, "platform_missing", "platform_unavailable")
	if report.Findings[0].Platform != darwin {
		t.Errorf("the missing platform is %s", report.Findings[0].Platform)
	}
	w.expect(audit.Options{}, audit.Request{
		Lock: w.lock(w.ZH), Platforms: wanted[:2],
	}, "platform_missing", "platform_missing")

	same := registrytest.Archive{Files: map[string]string{"terraform-provider-widget": "a script"}}
	w.spec.Archives = map[string]registrytest.Archive{"linux_amd64": same, "darwin_arm64": same}
	w.Published = w.reg.MustPublish(w.spec)
	w.expect(audit.Options{}, audit.Request{Lock: w.lock(w.ZH.With(w.h1(linux))), Platforms: wanted[:2]})
}

func TestMirrors(t *testing.T) {
	w := newWorld(t)
	good := w.ZH.With(w.h1(linux))
	part, whole := audit.Options{Mirrors: w.mirror(linux)}, audit.Options{Mirrors: w.mirror(linux, darwin, solaris)}
	w.expect(whole, audit.Request{Lock: w.lock(good)}, "?unproven_key")
	w.expect(whole, audit.Request{Lock: w.lock(good.With(plantedH1, plantedZH))}, "?unproven_key")
	w.expect(part, audit.Request{Lock: w.lock(good), Trust: w.pin()})
	w.expect(part, audit.Request{Lock: w.lock(good.With(plantedZH)), Trust: w.pin()}, "unsigned_hash")
	w.expect(part, audit.Request{Lock: w.lock(good.With(w.h1(darwin))), Trust: w.pin()}, "?unavailable")
	w.expect(whole, audit.Request{Lock: w.lock(good.With(plantedH1)), Trust: w.pin()}, "unsigned_hash")

	both := func() audit.Options { return audit.Options{Registry: w.direct(), Mirrors: part.Mirrors} }
	w.reg.ResetRequests()
	w.expect(both(), audit.Request{
		Lock: w.lock(good), Trust: audit.Trust{MirrorOnly: []provider.Addr{w.Addr}},
	}, "?unproven_key")
	if n := len(w.reg.Requests()); n > 0 {
		t.Errorf("%d requests to a registry that is ruled out", n)
	}
	w.expect(both(), audit.Request{Lock: w.lock(good)})
	w.reg.Withdraw(w.Addr, w.Version)
	w.expect(both(), audit.Request{Lock: w.lock(good), Trust: w.pin()}, "version_gone")
	w.expect(audit.Options{}, audit.Request{Lock: w.lock(good)}, "version_gone")

	remove := w.reg.Inject(registrytest.Fault{Kind: registrytest.KindVersions, Status: http.StatusNotFound})
	w.expect(both(), audit.Request{Lock: w.lock(good)}, "?unproven_key")
	w.expect(audit.Options{}, audit.Request{Lock: w.lock(good)}, "provider_gone")
	remove()
	w.reg.Inject(registrytest.Fault{Status: http.StatusBadGateway})
	w.expect(audit.Options{}, audit.Request{Lock: w.lock(good)}, "?unavailable")
	r := w.expect(both(), audit.Request{Lock: w.lock(good), Trust: w.pin()})
	if !strings.Contains(fmt.Sprint(r.Warnings), "did not answer") {
		t.Errorf("warnings: %q", r.Warnings)
	}
}

func TestPolicyIsJudgedApart(t *testing.T) {
	w := newWorld(t)
	under := func(p verify.Policy) audit.Request {
		return audit.Request{Lock: w.lock(w.ZH.With(plantedZH)), Trust: audit.Trust{Policies: []verify.Policy{p}}}
	}
	w.expect(audit.Options{}, under(verify.Policy{Allow: []provider.Pattern{}}), "policy_breach", "?unavailable")
	if n := len(w.reg.Requests()); n > 0 {
		t.Errorf("%d requests about a provider that is not allowed", n)
	}
	w.expect(audit.Options{}, under(verify.Policy{MinTier: provider.TierPartner}), "policy_breach", "unsigned_hash")
	if _, err := audit.New(audit.Options{}).Audit(t.Context(), under(verify.Policy{MinTier: "gold"})); err == nil {
		t.Error("an invalid policy was accepted")
	}
}

func TestChanges(t *testing.T) {
	w := newWorld(t)
	check := func(before, after *lockfile.File, want ...string) {
		t.Helper()
		report, err := audit.New(audit.Options{Registry: w.direct()}).Changes(t.Context(),
			lockfile.Diff(before, after), audit.Trust{})
		w.compare(report, err, want)
	}
	good := w.lock(w.ZH.With(w.h1(linux)))
	check(good, w.lock(w.ZH.With(w.h1(linux), plantedH1)), "unsigned_hash")
	check(w.lock(w.ZH.With(plantedH1)), w.lock(w.ZH.With(plantedH1, w.h1(linux))))
	check(nil, w.lock(nil), "no_hashes")
	check(good, nil)

	old := w.Published
	w.spec.Version = "2.0.0"
	w.Published = w.reg.MustPublish(w.spec)
	check(good, w.lock(w.ZH))
	check(good, w.lock(good.Providers[w.Addr].Hashes), "release_replaced") // a new version with the old hashes
	w.spec.Key, _ = registrytest.NewKey(registrytest.KeyOptions{})
	w.Published = w.reg.MustPublish(w.spec)
	check(good, w.lock(w.ZH), "signer_changed")
	w.reg.Withdraw(old.Addr, old.Version)
	check(good, w.lock(w.ZH), "?unavailable")
}

func TestAnEndedContextIsAnError(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	auditor, req := audit.New(audit.Options{Registry: w.direct()}), audit.Request{Lock: w.lock(w.ZH.With(w.h1(linux)))}
	if _, err := auditor.Audit(ctx, req); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	report, err := auditor.Audit(t.Context(), req)
	w.compare(report, err, nil)
}
