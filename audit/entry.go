package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// An entry is the work on one entry of a lock.
type entry struct {
	auditor *Auditor
	trust   Trust
	addr    provider.Addr
	version provider.Version
	locked  hashes.Set
	focus   hashes.Set // those of locked to account for

	release  *release
	status   map[hashes.Hash]Status
	replaced bool
	report   Report
}

func (a *Auditor) newEntry(t Trust, addr provider.Addr, e lockfile.Entry) *entry {
	locked := hashes.NewSet(e.Hashes...)
	return &entry{
		auditor: a,
		trust:   t,
		addr:    addr,
		version: e.Version,
		locked:  locked,
		focus:   locked,
		status:  map[hashes.Hash]Status{},
	}
}

func (e *entry) String() string { return e.addr.String() + " " + e.version.String() }

func (e *entry) about(code Code, concerned ...hashes.Hash) Finding {
	return Finding{Code: code, Addr: e.addr, Version: e.version, Hashes: concerned}
}

// account finds out whose each hash is.
func (e *entry) account(ctx context.Context) {
	if e.report.checkRelease(e.trust, e.addr, e.version) {
		e.release = e.auditor.find(ctx, e.trust, e.addr, e.version)
	} else {
		e.release = &release{
			survey: survey{err: errors.New("no request is made about a provider that a policy does not allow")},
		}
	}
	e.hashPackages(ctx)
	p := e.describe()
	e.report.Providers = []Provider{p}
	e.checkSource()
	e.checkSigners()
	e.checkHashes(p.Hashes)
	e.checkSigned(p.Hashes)
}

// checkSigned marks the hashes of a release that its registry offers unsigned as
// unproven. It comes last, since the registry's word is enough to show that a hash
// is not the release's.
func (e *entry) checkSigned(all []Hash) {
	isUnsigned := func(pkg *install.Package) bool {
		return pkg.Evidence.Authoritative && pkg.Verdict.Signer.Tier == provider.TierUnsigned
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(e.release.packages)), isUnsigned) {
		return
	}
	var unproven hashes.Set
	for i, h := range all {
		if h.Status == StatusVerified {
			all[i].Status = StatusUnproven
			unproven = append(unproven, h.Hash)
		}
	}
	if len(unproven) > 0 {
		e.report.doubt(e.about(UnsignedRelease, unproven...).saying(
			"%s has no signature, so its hashes were not checked against one and are only its registry's word", e))
	}
}

// hashPackages downloads until every h1 is explained or no platform is left.
func (e *entry) hashPackages(ctx context.Context) {
	r := e.release
	unexplained := func() hashes.Set {
		known := r.known()
		return slices.DeleteFunc(e.focus.Only(hashes.H1), func(h hashes.Hash) bool { return known[h].Hash != "" })
	}
	if len(r.packages) == 0 || len(unexplained()) == 0 {
		return
	}
	for _, pkg := range e.auditor.explain(ctx, r.releaseKey, unexplained()) {
		r.packages[pkg.Ref.Platform] = pkg
	}
	if len(unexplained()) > 0 {
		r.fetch(ctx, platformsOf(r.packages)...)
	}
}

func (e *entry) describe() Provider {
	r := e.release
	p := Provider{Addr: e.addr, Version: e.version, Signers: r.signers(), Hashes: []Hash{}}
	if platforms := platformsOf(r.packages); len(platforms) > 0 {
		first := r.packages[platforms[0]]
		p.Origin, p.FromMirror = first.Origin, !first.Evidence.Authoritative
	}
	known := r.known()
	published, all := r.published()
	// A hash is unsigned only once all that it could stand for has been seen.
	seenAll := map[hashes.Scheme]bool{hashes.ZH: all, hashes.H1: all && len(r.unhashed(published)) == 0}
	for _, h := range e.focus {
		about, ok := known[h]
		if !ok {
			about = Hash{Hash: h, Status: StatusUnchecked}
		}
		if about.Status != StatusVerified && seenAll[h.Scheme()] {
			about = Hash{Hash: h, Status: StatusUnsigned}
		}
		p.Hashes = append(p.Hashes, about)
		e.status[h] = about.Status
	}
	return p
}

// checkSource reports a release that is gone, or that contradicts itself.
func (e *entry) checkSource() {
	r := e.release
	switch {
	case errors.Is(r.gone, errUnlisted):
		e.report.find(e.about(VersionGone).saying("%s is no longer listed by its registry", e))
	case r.gone != nil && r.absent: // a mirror may well have what no registry ever had
		e.report.find(e.about(ProviderGone).saying("%s is in neither its registry nor a mirror: %v", e, r.gone))
	}
	if r.unreached != nil && len(r.packages) > 0 && !isOffline(r.unreached) {
		e.report.warn("%s was checked against a mirror, because its registry did not answer: %v", e, r.unreached)
	}
	var refused error
	for _, p := range platformsOf(r.failures) {
		if bad, ok := errors.AsType[*provider.ChecksumError](r.failures[p]); ok {
			f := e.about(ArchiveChanged, bad.Found...)
			f.Platform = p
			e.report.find(f.saying("%s serves an archive for %s that is not the one in its own checksums",
				bad.Origin, bad.Ref))
		} else if isRefusal(r.failures[p]) {
			refused = cmp.Or(refused, r.failures[p])
		}
	}
	if refused != nil {
		e.report.find(e.about(BadEvidence).saying("%v", refused))
	}
}

func (e *entry) checkSigners() {
	r := e.release
	var seen []provider.Signer
	for _, p := range platformsOf(r.packages) {
		pkg := r.packages[p]
		for _, w := range pkg.Verdict.Warnings {
			e.report.warn("%s", w)
		}
		if slices.Contains(seen, pkg.Verdict.Signer) {
			continue
		}
		seen = append(seen, pkg.Verdict.Signer)
		for _, policy := range e.trust.rules() {
			policy.Deny = nil // It needs no signer, and has been applied.
			_, err := applyPolicy(policy, pkg)
			e.report.breach(e.about(PolicyBreach), err)
		}
	}
}

func (e *entry) checkHashes(all []Hash) {
	var unsigned, open, strange hashes.Set
	for _, h := range all {
		switch {
		case h.Hash.Scheme() != hashes.H1 && h.Hash.Scheme() != hashes.ZH:
			strange = append(strange, h.Hash)
		case h.Status == StatusUnsigned:
			unsigned = append(unsigned, h.Hash)
		case h.Status != StatusVerified:
			open = append(open, h.Hash)
		}
	}
	checkable := trust.Checkable(e.locked)
	if len(checkable) == 0 {
		e.report.find(e.about(NoHashes).saying("%s has no h1 or zh hash, so the lock holds it to no package", e))
	}
	if len(strange) > 0 {
		e.report.doubt(e.about(UnknownScheme, strange...).saying(
			"%s has hashes that are neither h1 nor zh, which a later tool might accept: %s", e, list(strange)))
	}
	anchored := e.anchored()
	allDecided := len(open) == 0 && len(e.focus) == len(e.locked)
	e.replaced = !anchored && len(checkable) > 0 && allDecided
	if e.replaced {
		e.report.find(e.about(ReleaseReplaced, checkable...).saying("none of the hashes of %s belongs to a package "+
			"that its publisher offers: the release was replaced, or the entry forged", e))
		return
	}
	for _, h := range unsigned {
		f := e.about(UnsignedHash, h)
		f.Fixable = anchored
		if !anchored {
			f.Remedy = "Find out who added it. " +
				"It is not removed for you until another of the entry's hashes is shown to be the publisher's."
		}
		e.report.find(f.saying("%s has the hash %.100s, which belongs to no file of the publisher's release", e, h))
	}
	gone := e.release.gone != nil && e.release.absent
	if len(open) > 0 && !gone {
		e.report.doubt(e.whyOpen(open))
	}
}

// anchored reports whether the entry has a hash of one of the publisher's
// packages. The manifest's shows nothing: most releases have the same one.
func (e *entry) anchored() bool {
	known := e.release.known()
	return slices.ContainsFunc(e.locked, func(h hashes.Hash) bool {
		return known[h].Status == StatusVerified && known[h].Platform != provider.Platform{}
	})
}

// whyOpen says why some hashes are neither verified nor unsigned.
func (e *entry) whyOpen(open hashes.Set) Finding {
	r := e.release
	what := fmt.Sprintf("%d of the hashes of %s could not be checked", len(open), e)
	if r.err != nil {
		return e.about(Unavailable, open...).saying("%s: %v", what, r.err)
	}
	published, _ := r.published()
	if len(published) == 0 {
		return e.unproven(what, open)
	}
	if err := r.failure(isFault); err != nil {
		return e.about(Unavailable, open...).saying("%s: %v", what, err)
	}
	f := e.about(Unavailable, open...)
	f.Remedy = "Audit again against the provider's registry, " +
		"or a mirror that has the signed archive of every locked platform."
	if missing := r.unhashed(sortedPlatforms(published, r.listed)); len(missing) > 0 {
		return f.saying("%s: no signed archive is at hand for %s", what, text.Join(missing))
	}
	return f.saying("%s: the sums at hand may not cover the whole release", what)
}

func (e *entry) unproven(what string, open hashes.Set) Finding {
	p := e.report.Providers[0]
	if i := slices.IndexFunc(p.Signers, func(s provider.Signer) bool { return s.Tier == provider.TierSelfSigned }); i >= 0 {
		key := p.Signers[i].Fingerprint
		where := "a policy"
		if len(e.trust.Restrictions) > 0 {
			where = "the policy that is given from outside the repository"
		}
		f := e.about(UnprovenKey, open...)
		f.Remedy = fmt.Sprintf("If the publisher confirms that %s is their key, pin it in %s.", key, where)
		return f.saying("%s: only the mirror %s vouches for the key %s, which proves nothing", what, p.Origin, key)
	}
	return e.about(UnsignedMirror, open...).saying("%s: only the mirror %s has it, with no signature", what, p.Origin)
}

// list shows the first few of some hashes.
func list(set hashes.Set) string {
	const shown = 3
	s := fmt.Sprintf("%.100q", set[:min(len(set), shown)])
	if len(set) > shown {
		s += fmt.Sprintf(" and %d more", len(set)-shown)
	}
	return s
}
