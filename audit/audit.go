// Package audit accounts for every hash in a provider lock. A lock accepts a
// package that has any one of an entry's hashes, so one planted line lets any
// binary in, and the real tools keep such a line.
//
// Most programs want Client.Audit of package tfdeps, which also reads the
// configuration and checks modules. Otherwise, make an [Auditor] with [New] and
// call [Auditor.Audit], or [Auditor.Changes] for only what a diff added. Nothing
// here writes a file; [Report.Fix] edits a lock in memory.
//
// A [Report] keeps apart what is wrong and what is unknown. A failed request
// never makes a hash unsigned: it makes it unchecked, and that is not a pass.
package audit

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// Options say where an [Auditor] gets evidence. Either installer may be nil.
// Their Verifiers should have no policy: that goes in the [Request], so that a
// breach does not keep the hashes from being checked.
type Options struct {
	// Registry reaches each provider's own registry, and is asked first.
	Registry *install.Installer
	// Mirrors is asked about a release for which Registry has no evidence.
	Mirrors *install.Installer
	// Hasher reads the installed files. Auditors that share one read each file once
	// between them. Nil means a new one.
	Hasher *hashes.Hasher
}

// An Auditor runs one job over any number of locks, and asks about a release
// once. It is safe for concurrent use, for as long as its installers are open.
type Auditor struct {
	opts      Options
	surveys   memo.Map[releaseKey, *survey]
	explained memo.Map[explainKey, []*install.Package]
}

// New returns an Auditor. It does no I/O.
func New(opts Options) *Auditor {
	if opts.Hasher == nil {
		opts.Hasher = new(hashes.Hasher)
	}
	return &Auditor{opts: opts}
}

// Trust says whom to ask about a provider, and whom to believe.
type Trust struct {
	// Policies all apply. No request is made about a provider that one does not
	// allow. Their pins are what can prove a self-signed key that a mirror carries.
	Policies []verify.Policy
	// Restrictions apply as Policies do, but their pins prove nothing. They are for
	// policies that the lock's author can edit.
	Restrictions []verify.Policy
	// MirrorOnly are the providers whose registries must not be asked.
	MirrorOnly []provider.Addr
}

// A Request is a lock, and what is known about its root module.
type Request struct {
	Trust
	// Lock is not changed. Nil is an empty lock.
	Lock *lockfile.File
	// Requirements are those of the configuration and the state, as far as known.
	Requirements provider.Requirements
	// Exhaustive says that nothing else is required, so any other entry is unused.
	Exhaustive bool
	// Platforms must each have an h1 in every entry.
	Platforms []provider.Platform
	// DataDir, unless empty, is the root module's ".terraform". The locked
	// providers that are installed there are hashed, and all others are named.
	DataDir string
	// LocalMirrors are filesystem mirrors that the lock's author can fill, such as
	// terraform.d/plugins. An unpacked package there is hashed if its entry has no
	// h1, since the real tools would install it unchecked.
	LocalMirrors []string
	// DevOverrides are the folders that the CLI configuration gives for providers.
	DevOverrides map[provider.Addr]string
}

// Audit checks a lock. What is wrong, and what could not be checked, is in the
// report. An error means that ctx ended or that a policy is not valid.
func (a *Auditor) Audit(ctx context.Context, req Request) (*Report, error) {
	if err := req.validate(); err != nil {
		return nil, err
	}
	asked := versions.ByProvider(req.Requirements)
	providersDir := filepath.Join(req.DataDir, "providers")
	var installed unpacked
	if req.DataDir != "" {
		installed = findUnpacked(providersDir)
	}
	vendored := findUnpacked(req.LocalMirrors...)
	report := gather(req.Lock.Addrs(), func(addr provider.Addr) *Report {
		e := a.newEntry(req.Trust, addr, req.Lock.Providers[addr])
		e.account(ctx)
		if e.fits(req, asked[addr]) && !e.replaced {
			e.checkPlatforms(ctx, req.Platforms)
		}
		if req.DataDir != "" {
			e.checkInstalled(ctx, providersDir, installed[addr])
		}
		e.checkVendored(ctx, vendored[addr])
		return &e.report
	})
	report.warnOfUnlocked(installed, req.Lock.Addrs())
	report.checkUnlocked(req, asked)
	report.checkOverrides(req)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return report, nil
}

// rules returns every policy that can be breached.
func (t Trust) rules() []verify.Policy { return slices.Concat(t.Restrictions, t.Policies) }

func (t Trust) validate() error {
	for _, p := range t.rules() {
		if err := p.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// entriesAtOnce bounds the requests that a lock with very many entries causes.
const entriesAtOnce = 16

// gather checks items at once, and merges the reports in the order of the items.
func gather[T any](items []T, check func(T) *Report) *Report {
	all := &Report{Providers: []Provider{}, Findings: []Finding{}, Unchecked: []Finding{}}
	for _, r := range lists.MapAtOnce(items, entriesAtOnce, check) {
		all.Providers = append(all.Providers, r.Providers...)
		all.Findings = append(all.Findings, r.Findings...)
		all.Unchecked = append(all.Unchecked, r.Unchecked...)
		all.Warnings = append(all.Warnings, r.Warnings...)
	}
	return all
}

func sortedPlatforms(lists ...[]provider.Platform) []provider.Platform {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(lists...)), provider.Platform.Compare))
}
