package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// breaches collects the module calls that the policies refuse while a configuration is loaded.
type breaches struct {
	mu  sync.Mutex
	all []*modules.CallError
}

func (b *breaches) add(refusal *modules.CallError) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.all = append(b.all, refusal)
}

// findings has each breach once, in order of call.
func (b *breaches) findings(dialect provider.Dialect) []audit.Finding {
	var findings []audit.Finding
	for _, refusal := range b.all {
		findings = append(findings, breachFinding(refusal, dialect))
	}
	slices.SortFunc(findings, func(a, b audit.Finding) int {
		return cmp.Or(cmp.Compare(a.Module, b.Module), cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(findings, func(a, b audit.Finding) bool { return a.Message == b.Message })
}

const breachRemedy = "Change the call so that the policy accepts it, or have the policy's owner change the policy."

// breachFinding places a breach at the first call of its chain that is not local. That is the
// last one which is in the repository's own files.
func breachFinding(refusal *modules.CallError, dialect provider.Dialect) audit.Finding {
	chain := refusal.Chain
	refused := chain[len(chain)-1]
	own := chain[slices.IndexFunc(chain, func(call modules.Call) bool {
		addr, err := modaddr.Parse(call.Source, dialect)
		return err != nil || addr.Kind != modaddr.Local
	})]
	calls := strings.Join(lists.Map(chain, modules.Call.String), "; ")
	f := audit.Finding{
		Code:    audit.PolicyBreach,
		Module:  refused.Key,
		File:    own.File,
		Line:    own.Line,
		Message: text.Line(fmt.Sprintf("module %s: %v. The calls: %s", refused.Key, refusal.Breach, calls)),
		Remedy:  breachRemedy,
	}
	if refusal.Breach.Rule == verify.RuleRequireLock {
		f.Remedy = "Lock the modules, and commit the module lock."
	}
	return f
}

// ModuleChanges are what a comparison found in one root module.
type ModuleChanges struct {
	// Keys are those of the calls that changed.
	Keys   []string
	Locked []lockfile.ModuleChange
	// NoFetch makes no request, and passes over what cannot be read or judged without one.
	NoFetch bool
}

// CheckModulePolicies adds to a report the breaches of the calls that changed, and of the
// calls below them. It also judges the new entries of the module lock,
// which are all there is to go by where the configuration is missing or cannot be read.
func CheckModulePolicies(
	ctx context.Context, loader config.Loader, r root.Root, changes ModuleChanges, report *audit.Report,
) error {
	var found breaches
	_, err := loader.Load(ctx, r, config.Mode{Report: found.add, NoFetch: changes.NoFetch})
	if err != nil && !changes.NoFetch {
		read := &reading{}
		read.addLoadError(err)
		report.Findings = append(report.Findings, read.findings...)
		report.Unchecked = append(report.Unchecked, read.unchecked...)
	}
	isChanged := lists.Set(changes.Keys)
	for _, change := range changes.Locked {
		isChanged[change.Key] = true
	}
	found.all = slices.DeleteFunc(found.all, func(refusal *modules.CallError) bool {
		return !slices.ContainsFunc(refusal.Chain, func(call modules.Call) bool { return isChanged[call.Key] })
	})
	findings := found.findings(r.Dialect)
	report.Findings = append(report.Findings, findings...)

	isReported := lists.Set(lists.Map(findings, func(f audit.Finding) string { return f.Module }))
	for _, change := range changes.Locked {
		if change.New.Source == "" || isReported[change.Key] {
			continue
		}
		for _, policy := range r.Policies {
			err := policy.CheckModule(change.New.Source, r.Dialect)
			if errors.As(err, new(*verify.PolicyError)) {
				message := text.Line(fmt.Sprintf("module %s: %v", change.Key, err))
				f := audit.Finding{Code: audit.PolicyBreach, Module: change.Key, Message: message, Remedy: breachRemedy}
				report.Findings = append(report.Findings, f)
			} else if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
