// Package review audits a root module. Package audit accounts for the hashes in
// the provider lock. This package chooses its sources, tells it what the
// configuration needs, and adds the findings about modules.
package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.AuditOptions describes the options.
type Engine struct {
	Auditors *Auditors
	Loader   config.Loader

	Fresh     bool
	Platforms []provider.Platform
	StateFile string
	Fix       bool
}

// A Result has the fields of tfdeps.AuditResult, which describes them.
type Result struct {
	Dir     string
	Dialect provider.Dialect
	audit.Report
	Fixed      []audit.Finding
	StateOnly  []provider.Addr
	MirrorOnly []provider.Addr
}

// Run audits one root module.
func (e Engine) Run(ctx context.Context, r root.Root) (*Result, error) {
	if err := r.CheckLock(); err != nil {
		return nil, err
	}
	read, err := e.readConfiguration(ctx, r)
	if err != nil {
		return nil, err
	}
	auditor, trust, err := e.Auditors.For(ctx, r, r.Lock.Addrs())
	if err != nil {
		return nil, err
	}
	methods, err := e.Auditors.methods(ctx, r)
	if err != nil {
		return nil, err
	}
	report, err := auditor.Audit(ctx, audit.Request{
		Trust:        trust,
		Lock:         r.Lock,
		Requirements: read.needs,
		Exhaustive:   read.exhaustive,
		Platforms:    slices.Concat(r.Team.Platforms, e.Platforms),
		DataDir:      r.DataPath(),
		LocalMirrors: append([]string{fsx.From(r.Dir, cliconfig.LocalMirror)}, r.LocalMirrors...),
		DevOverrides: r.CLI.DevOverrides,
	})
	if err != nil {
		return nil, err
	}
	report.Findings = append(report.Findings, read.findings...)
	report.Unchecked = slices.Concat(report.Unchecked, read.unchecked, read.unlocked, provisionerPlugins(r))
	r.Warnings.Add(report.Warnings...)
	report.Warnings = r.Warnings.List()

	unlocked := lists.Without(read.needs.Addrs(), r.Lock.Addrs())
	result := &Result{
		Dir:        r.Dir,
		Dialect:    r.Dialect,
		Report:     *report,
		StateOnly:  read.stateOnly,
		MirrorOnly: slices.Concat(trust.MirrorOnly, mirrorOnly(methods, unlocked)),
	}
	if e.Fix {
		result.Fixed = result.Fix(r.Lock)
	}
	if len(result.Fixed) > 0 {
		if err := r.Lock.Update(r.LockPath()); err != nil {
			return nil, fmt.Errorf("removing unsigned hashes: %w", err)
		}
	}
	return result, nil
}
