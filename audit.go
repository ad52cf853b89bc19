package tfdeps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// EvidenceOptions say where an audit gets the publishers' signatures. By default
// it asks each provider's own registry, unless the CLI configuration rules that
// out, and then the configured mirrors about what no registry answered for.
//
// A repository cannot vouch for itself. Its terraform.d/plugins does not rule a
// registry out, and if the Client has policies, only their pins prove a mirror's key.
type EvidenceOptions struct {
	// FilesystemMirror or NetworkMirror, if set, is asked in place of all those.
	FilesystemMirror string
	NetworkMirror    string
	// Fresh neither reads nor writes the store, and reads no installed module that
	// a module lock does not vouch for. Use it where others can write to those.
	Fresh bool
}

// AuditOptions adjust [Client.Audit].
type AuditOptions struct {
	Inputs
	EvidenceOptions

	// Platforms must each have an h1, beside those that .tfdeps.hcl declares.
	Platforms []provider.Platform
	// StateFile is a state to read in place of the local one.
	StateFile string
	// Fix removes unsigned hashes from the lock file, wherever another of the
	// entry's hashes is the publisher's. Other entries keep their bytes.
	Fix bool
}

// An AuditResult says what [Client.Audit] found. The root module has passed only
// if both Findings and Unchecked are empty.
type AuditResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	audit.Report
	// Fixed are the findings that Fix has dealt with. They are not among Findings.
	Fixed []audit.Finding `json:"fixed,omitempty"`
	// StateOnly are the providers that the state needs, or may, and the
	// configuration does not. Init keeps their entries up, and Lock does not.
	StateOnly []provider.Addr `json:"state_only,omitempty"`
	// MirrorOnly are the providers whose registries were not to be asked.
	MirrorOnly []provider.Addr `json:"mirror_only,omitempty"`
}

// Audit accounts for every hash in the lock of the root module in dir, and
// compares the lock with the configuration, the installed files and the
// policies. What is wrong, and what could not be checked, is in the result and
// is not an error. Without Fix it writes nothing in the root module.
func (c *Client) Audit(ctx context.Context, dir string, opts AuditOptions) (*AuditResult, error) {
	return runOne(ctx, opts.client(c), dir, opts.task())
}

// AuditAll is [Client.Audit] for many root modules, in the manner of [Client.InitAll].
func (c *Client) AuditAll(ctx context.Context, dirs []string, opts AuditOptions) ([]Outcome[AuditResult], error) {
	return runAll(ctx, opts.client(c), dirs, opts.task())
}

func (o AuditOptions) task() task[AuditResult] {
	var shared auditors
	return func(ctx context.Context, r *root) (*AuditResult, error) {
		lock, err := r.readLock()
		if err != nil {
			return nil, err
		}
		config, err := r.review(ctx, o)
		if err != nil {
			return nil, err
		}
		auditor, trust, err := shared.get(ctx, r, o.EvidenceOptions, lock.Addrs())
		if err != nil {
			return nil, err
		}
		methods, err := o.methods(ctx, r)
		if err != nil {
			return nil, err
		}
		mirrored := slices.Concat(trust.MirrorOnly, mirrorOnly(methods, without(config.needs.Addrs(), lock.Addrs())))
		report, err := auditor.Audit(ctx, audit.Request{
			Trust: trust, Lock: lock, Requirements: config.needs, Exhaustive: config.exhaustive,
			Platforms: slices.Concat(r.project.Platforms, o.Platforms), DataDir: r.path(r.dataDir), DevOverrides: r.cli.DevOverrides,
		})
		if err != nil {
			return nil, err
		}
		report.Findings = append(report.Findings, config.findings...)
		report.Unchecked = append(report.Unchecked, config.unchecked...)
		r.warn(report.Warnings...)
		report.Warnings = r.warnings
		result := &AuditResult{Dir: r.dir, Dialect: r.dialect, Report: *report, StateOnly: config.stateOnly, MirrorOnly: mirrored}
		if o.Fix {
			result.Fixed = result.Fix(lock)
		}
		if len(result.Fixed) > 0 {
			if err := lock.Update(r.path(lockfile.Name)); err != nil {
				return nil, fmt.Errorf("removing unsigned hashes: %w", err)
			}
		}
		return result, nil
	}
}

// client returns c, or for a fresh audit a copy that has no store.
func (o EvidenceOptions) client(c *Client) *Client {
	if !o.Fresh {
		return c
	}
	fresh := *c
	fresh.store, fresh.opts.Cache, fresh.opts.CacheDir = nil, nil, ""
	return &fresh
}

// auditors are a job's, one for each pair of sources.
type auditors struct {
	memo.Map[audit.Options, *audit.Auditor]
}

// get returns the auditor for a root, and what the root's settings say about addrs.
func (s *auditors) get(ctx context.Context, r *root, o EvidenceOptions, addrs []provider.Addr) (*audit.Auditor, audit.Trust, error) {
	methods, err := o.methods(ctx, r)
	if err != nil {
		return nil, audit.Trust{}, err
	}
	trust, err := o.trust(ctx, r, mirrorOnly(methods, addrs))
	if err != nil {
		return nil, trust, err
	}
	mirrors := slices.DeleteFunc(slices.Clone(methods), func(m cliconfig.Method) bool { return m.Kind == cliconfig.Direct })

	var sources audit.Options
	sources.Registry, err = r.withoutPolicy().installer(ctx, route{noCache: o.Fresh})
	if err == nil && len(mirrors) > 0 {
		sources.Mirrors, err = r.withoutPolicy().installer(ctx, route{only: mirrors, evidence: true, noCache: o.Fresh})
	}
	if err != nil {
		return nil, trust, err
	}
	auditor, err := s.Do(ctx, sources, func() (*audit.Auditor, error) { return audit.New(sources), nil })
	return auditor, trust, err
}

// mirrorOnly returns those of addrs that no direct method covers.
func mirrorOnly(methods []cliconfig.Method, addrs []provider.Addr) []provider.Addr {
	return slices.DeleteFunc(slices.Clone(addrs), func(addr provider.Addr) bool {
		return slices.ContainsFunc(methods, func(m cliconfig.Method) bool {
			return m.Kind == cliconfig.Direct && provider.Method{Include: m.Include, Exclude: m.Exclude}.Match(addr)
		})
	})
}

// trust sets aside what a change to the repository could bring to vouch for its
// own lock: a local mirror in place of a registry, and a pin of that mirror's key.
func (o EvidenceOptions) trust(ctx context.Context, r *root, mirrored []provider.Addr) (trust audit.Trust, err error) {
	trust = audit.Trust{Policies: r.policies, MirrorOnly: mirrored}
	if o.FilesystemMirror == "" && o.NetworkMirror == "" {
		for _, dir := range r.localMirrors() {
			vendored, err := r.implied.Do(ctx, dir, mirror.NewFilesystem(dir).Addrs)
			if err != nil {
				return trust, err
			}
			trust.MirrorOnly = without(trust.MirrorOnly, vendored)
		}
	}
	outside := *r
	outside.project = &project.Settings{}
	if err := outside.loadPolicies(ctx); err != nil || len(outside.policies) == 0 {
		return trust, err
	}
	trust.Policies = outside.policies
	trust.Restrictions, err = r.project.Policies(r.dialect)
	return trust, err
}

func (o EvidenceOptions) methods(ctx context.Context, r *root) ([]cliconfig.Method, error) {
	if o.FilesystemMirror != "" && o.NetworkMirror != "" {
		return nil, errors.New("choose one of a filesystem mirror and a network mirror")
	}
	via, err := LockOptions{FilesystemMirror: o.FilesystemMirror, NetworkMirror: o.NetworkMirror}.route(r)
	if err != nil {
		return nil, err
	}
	via.configured = true
	return r.methods(ctx, via)
}

// withoutPolicy returns a view of the root whose installers enforce no policy.
func (r *root) withoutPolicy() *root {
	bare := *r
	bare.policies = nil
	return &bare
}

// as returns a view of the root with another tool's settings, and its own warnings.
func (r *root) as(ctx context.Context, d provider.Dialect) (_ *root, err error) {
	other := *r
	other.dialect, other.warnings = d, nil
	if other.cli, err = other.loadCLIConfig(ctx, d); err != nil {
		return nil, err
	}
	other.warn(other.cli.Warnings...)
	return &other, other.loadPolicies(ctx)
}
