package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

func auditCommand() command {
	return command{
		name:    "audit",
		args:    onlyPaths,
		summary: "Check that every hash in the lock is the publisher's",
		help: `
Accounts for every hash in the lock against the publishers' signed checksums, and
compares the lock with the configuration, the installed files and the policy.
It asks each provider's own registry, unless the CLI configuration rules that
out, and otherwise uses the signatures that a mirror carries.

It exits with 2 if it finds anything, and else with 1 if something could not be
checked. It names every root module that was excluded.`,
		setup: setupAudit,
	}
}

// An auditReport is a result whose findings have the commands that mend them.
type auditReport struct {
	*tfdeps.AuditResult
	Findings  []finding `json:"findings"`
	Unchecked []finding `json:"unchecked"`
}

type auditOutcome = tfdeps.Outcome[auditReport]

func setupAudit(a *app, f *flag.FlagSet) action {
	var opts tfdeps.AuditOptions
	platformFlag(f, &opts.Platforms, "Require an h1 hash for `OS_ARCH`, beside the platforms of .tfdeps.hcl.")
	f.BoolVar(&opts.Fix, "fix", false, "Remove unsigned hashes from entries that have one of the publisher's too.")
	f.StringVar(&opts.StateFile, "state", "", "Read the state in `FILE` in place of the local one.")
	allowUnchecked := a.evidenceFlags(f, &opts.EvidenceOptions)
	inputFlags(f, &opts.Inputs)
	a.recursiveFlag(f)
	scan := a.sarifFlag(f)

	return scan.around(&opts.Inputs, func(ctx context.Context, _ []string) error {
		opts.FilesystemMirror = a.path(opts.FilesystemMirror)
		var found, failed bool
		present := func(dir string, r *tfdeps.AuditResult, err error) *auditReport {
			scan.addAudit(dir, r, err)
			if err != nil {
				failed = true
				return nil
			}
			found = found || len(r.Findings) > 0
			m := newMender(a, dir, opts, r)
			return &auditReport{r, m.withCommands(r.Findings), m.withCommands(r.Unchecked)}
		}
		one := func(c *tfdeps.Client, ctx context.Context, dir string, o tfdeps.AuditOptions) (*auditReport, error) {
			r, err := c.Audit(ctx, dir, o)
			return present(dir, r, err), err
		}
		all := func(c *tfdeps.Client, ctx context.Context, dirs []string, o tfdeps.AuditOptions) ([]auditOutcome, error) {
			outcomes, err := c.AuditAll(ctx, dirs, o)
			return lists.Map(outcomes, func(out tfdeps.Outcome[tfdeps.AuditResult]) auditOutcome {
				return auditOutcome{Dir: out.Dir, Result: present(out.Dir, out.Result, out.Err), Err: out.Err}
			}), err
		}
		err := runOnRoots(ctx, a, opts, view[auditReport]{
			warnings:      func(r *auditReport) []string { return r.Warnings },
			print:         printAudit,
			line:          auditLine,
			facts:         auditFacts,
			namesExcluded: true,
			verdict: func(r *auditReport) error {
				return auditVerdict(len(r.Findings) > 0, len(r.Unchecked), *allowUnchecked)
			},
		}, one, all)
		if found && !failed && ctx.Err() == nil {
			return errFindings // Findings outrank what is unchecked, in other roots too.
		}
		return err
	})
}

// evidenceFlags are those of the commands that verify hashes.
func (a *app) evidenceFlags(f *flag.FlagSet, opts *tfdeps.EvidenceOptions) (allowUnchecked *bool) {
	f.BoolVar(&opts.Fresh, "fresh", false,
		"Trust nothing that was stored or installed earlier, as in CI whose cache a pull request can write.")
	f.StringVar(&opts.FilesystemMirror, "fs-mirror", "", "Use only the signatures and packages of the mirror in `DIR`.")
	f.StringVar(&opts.NetworkMirror, "net-mirror", "", "Use only those of the network mirror at `URL`.")
	a.offlineFlag(f)
	a.policyFlag(f)
	return f.Bool("allow-unchecked", false, "Do not fail for what could not be checked. It is still reported.")
}

// errUnchecked ends a command that found nothing wrong, but could not see everything.
var errUnchecked = errors.New("could not be made; see above, or accept that with -allow-unchecked")

func auditVerdict(found bool, unchecked int, allowUnchecked bool) error {
	switch {
	case found:
		return errFindings
	case unchecked > 0 && !allowUnchecked:
		return fmt.Errorf("%s %w", text.Count(unchecked, "check"), errUnchecked)
	}
	return nil
}

func printAudit(w io.Writer, r *auditReport) {
	for _, p := range r.Providers {
		printAudited(w, p, r.Dialect)
	}
	printAuditFindings(w, r, "\n")
	fmt.Fprintf(w, "\nAudited %s.\n", auditSummary(r))
}

func auditLine(r *auditReport) string {
	var details strings.Builder
	printAuditFindings(&details, r, "")
	return strings.ReplaceAll(strings.TrimSuffix(auditSummary(r)+"\n"+details.String(), "\n"), "\n", "\n    ")
}

// auditFacts leaves the commands to the detail, since they name the root.
func auditFacts(r *auditReport) []fact {
	var facts []fact
	add := func(label string, f finding) {
		var shared strings.Builder
		finding{Finding: f.Finding}.print(&shared, label)
		commands := lists.Map(f.Commands, func(c string) string { return "Run: " + text.Line(c) })
		facts = append(facts, fact{text: strings.ReplaceAll(strings.TrimSpace(shared.String()), "\n", "\n  "), detail: commands})
	}
	for _, f := range r.Findings {
		add("Finding", f)
	}
	for _, f := range r.Unchecked {
		add("Unchecked", f)
	}
	for _, f := range r.Fixed {
		facts = append(facts, fact{text: fmt.Sprintf("Fixed [%s] %s. Commit the lock, and find out who added it.", f.Code, f.Message)})
	}
	if len(facts) == 0 {
		return []fact{{text: "no findings"}}
	}
	return facts
}

func auditSummary(r *auditReport) string {
	s := text.Count(len(r.Providers), "provider") + ": " + text.Count(len(r.Findings), "finding")
	if len(r.Unchecked) > 0 {
		s += fmt.Sprintf(", %d unchecked", len(r.Unchecked))
	}
	if len(r.Fixed) > 0 {
		s += fmt.Sprintf(", %d fixed", len(r.Fixed))
	}
	return s
}

func printAuditFindings(w io.Writer, r *auditReport, gap string) {
	for _, f := range r.Fixed {
		fmt.Fprintf(w, "%sFixed [%s] %s.\n  It was removed. Commit the lock, and find out who added it.\n", gap, f.Code, f.Message)
	}
	for _, f := range r.Findings {
		f.print(w, gap+"Finding")
	}
	for _, f := range r.Unchecked {
		f.print(w, gap+"Unchecked")
	}
}

func printAudited(w io.Writer, p audit.Provider, d provider.Dialect) {
	fmt.Fprintf(w, "- %s %s: %s\n", p.Addr.Short(d), p.Version, describeSigners(p))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, h := range p.Hashes {
		what := cmp.Or(h.Platform.String(), h.File)
		if strings.HasSuffix(what, "manifest.json") {
			what = "manifest"
		}
		fmt.Fprintf(table, "    %s\t%s\t%.100s\n", h.Status, text.Line(cmp.Or(what, "-")), text.Line(string(h.Hash)))
	}
	_ = table.Flush()
}

func describeSigners(p audit.Provider) string {
	if len(p.Signers) == 0 {
		return "no evidence"
	}
	var signers []string
	for _, s := range p.Signers {
		if s.Fingerprint == "" {
			signers = append(signers, s.String())
		} else {
			signers = append(signers, fmt.Sprintf("%s (tier %s, fingerprint %s)", s, s.Tier, s.Fingerprint))
		}
	}
	return strings.Join(slices.Compact(signers), " and ") + ", from " + text.Line(p.Origin)
}
