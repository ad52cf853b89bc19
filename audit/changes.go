package audit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// Changes audits only what a diff brought in: the added hashes of a version that
// stayed, and all those of any other. Where a provider changed version or
// registry, it also compares the signers before and after. Errors are as for
// [Auditor.Audit].
func (a *Auditor) Changes(ctx context.Context, changes []lockfile.Change, t Trust) (*Report, error) {
	if err := t.validate(); err != nil {
		return nil, err
	}
	report := gather(changes, func(c lockfile.Change) *Report {
		e := a.newEntry(t, c.Addr, c.New)
		sameRelease := keepsRelease(c)
		if sameRelease {
			e.focus = c.AddedHashes
		}
		if !bringsIn(c) {
			return &Report{}
		}
		e.account(ctx)
		if c.Kind != lockfile.Added && !sameRelease && len(e.release.packages) > 0 {
			e.compareSigners(ctx, cmp.Or(c.From, c.Addr), c.Old.Version)
		}
		return &e.report
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return report, nil
}

// Breaches returns those findings of [Auditor.Changes] that need no evidence: the changes
// that bring in an address or a version which a policy refuses. It does no I/O.
func (t Trust) Breaches(changes []lockfile.Change) []Finding {
	var report Report
	for _, c := range changes {
		if bringsIn(c) {
			report.checkRelease(t, c.Addr, c.New.Version)
		}
	}
	return report.Findings
}

func keepsRelease(c lockfile.Change) bool {
	return c.Old.Version == c.New.Version && c.Kind != lockfile.Moved
}

// bringsIn reports whether a change makes the lock accept a package that it did not.
func bringsIn(c lockfile.Change) bool {
	return c.Kind != lockfile.Removed && (!keepsRelease(c) || len(c.AddedHashes) > 0)
}

func (e *entry) compareSigners(ctx context.Context, addr provider.Addr, version provider.Version) {
	old := e.auditor.find(ctx, e.trust, addr, version)
	if old.err != nil {
		f := e.about(Unavailable)
		f.Remedy = "Confirm the new signer with the publisher."
		e.report.doubt(f.saying("the signer of %s cannot be compared with that of %s %s: %v", e, addr, version, old.err))
		return
	}
	before := old.signers()
	after := e.release.signers()
	isNew := func(s provider.Signer) bool {
		return !slices.ContainsFunc(before, func(b provider.Signer) bool { return b.Fingerprint == s.Fingerprint })
	}
	if slices.ContainsFunc(after, isNew) {
		e.report.find(e.about(SignerChanged).saying(
			"%s is %s, but %s %s was %s", e, describeSigners(after), addr, version, describeSigners(before)))
	}
}

func describeSigners(signers []provider.Signer) string {
	shown := make([]string, len(signers))
	for i, s := range signers {
		shown[i] = string(s.Tier)
		if s.Fingerprint != "" {
			shown[i] = "signed by " + s.Fingerprint + " (" + shown[i] + ")"
		}
	}
	return strings.Join(shown, " and ")
}
