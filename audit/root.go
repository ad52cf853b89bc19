package audit

import (
	"context"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/provider"
)

// This file compares a lock with its root module.

// fits reports whether the entry is one that the configuration would keep.
func (e *entry) fits(req Request, asked provider.Requirements) bool {
	switch {
	case len(asked) == 0 && req.Exhaustive:
		e.report.find(e.about(UnusedEntry).saying("%s is locked, but neither the configuration nor the state needs it", e))
	case !versions.MayStay(e.addr, e.version, asked):
		against := slices.DeleteFunc(slices.Clone(asked), func(r provider.Requirement) bool {
			return !r.Constraints.Excludes(e.version)
		})
		reason := "a prerelease must be named exactly"
		if len(against) > 0 {
			reason = text.Join(against)
		}
		e.report.find(e.about(ConstraintMismatch).saying("%s is locked, which the configuration does not allow: %s",
			e, reason))
	default:
		return true
	}
	return false
}

func (e *entry) checkPlatforms(ctx context.Context, wanted []provider.Platform) {
	r := e.release
	h1s := e.locked.Only(hashes.H1)
	if len(h1s) > 0 {
		r.fetch(ctx, wanted...)
	}
	known := r.known()
	allPlaced := !slices.ContainsFunc(h1s, func(h hashes.Hash) bool {
		return known[h].Hash == "" && e.status[h] != StatusUnsigned
	})
	published, all := r.published()
	isUnavailable := func(f Finding) bool { return f.Code == Unavailable }
	for _, p := range sortedPlatforms(wanted) {
		f := e.about(PlatformMissing)
		f.Platform = p
		switch {
		case h1s.ContainsAny(r.h1(p)):
		case all && !slices.Contains(published, p):
			f.Code = PlatformUnavailable
			e.report.find(f.saying("%s has no package for %s, only for %s", e, p, text.Join(published)))
		case r.h1(p) != "" || allPlaced:
			e.report.find(f.saying("%s has no h1 hash for %s", e, p))
		case r.err == nil && !slices.ContainsFunc(e.report.Unchecked, isUnavailable):
			f.Code = Unavailable
			e.report.doubt(f.saying("whether %s has an h1 hash for %s is unknown, since that package is not at hand", e, p))
		}
	}
}

func (r *Report) checkUnlocked(req Request, asked map[provider.Addr]provider.Requirements) {
	isLocked := lists.Set(req.Lock.Addrs())
	for _, addr := range req.Requirements.Addrs() {
		if !isLocked[addr] {
			r.checkAllowed(req.Trust, addr)
			first := asked[addr][0]
			f := Finding{Code: NotLocked, Addr: addr}
			if first.ModuleSource != "" {
				f.Module = modaddr.CallKey(first.Module)
			}
			r.find(f.saying("%s is not locked, and %s", addr, first))
		}
	}
}

func (r *Report) checkOverrides(req Request) {
	isUsed := lists.Set(slices.Concat(req.Lock.Addrs(), req.Requirements.Addrs()))
	for _, addr := range slices.SortedFunc(maps.Keys(req.DevOverrides), provider.Addr.Compare) {
		dir := req.DevOverrides[addr]
		if !isUsed[addr] {
			r.warn("%s is under dev_overrides, but is not used here.", addr)
			continue
		}
		f := Finding{Code: DevOverride, Addr: addr, Path: dir}
		r.find(f.saying("the real tools run %s from %s, with no check of its version or hash", addr, dir))
		for _, p := range req.rules() {
			r.breach(Finding{Code: PolicyBreach, Addr: addr}, p.CheckDevOverride(addr))
		}
	}
}

// checkAllowed reports whether every policy allows the address.
func (r *Report) checkAllowed(t Trust, addr provider.Addr) bool {
	before := len(r.Findings)
	for _, p := range t.rules() {
		r.breach(Finding{Code: PolicyBreach, Addr: addr}, p.CheckAddr(addr))
	}
	return len(r.Findings) == before
}

// checkRelease is checkAllowed, and also reports a version that a policy denies.
func (r *Report) checkRelease(t Trust, addr provider.Addr, version provider.Version) bool {
	if !r.checkAllowed(t, addr) {
		return false
	}
	for _, p := range t.rules() {
		r.breach(Finding{Code: PolicyBreach, Addr: addr, Version: version}, p.CheckVersion(addr, version))
	}
	return true
}

// breach adds f unless err is nil.
func (r *Report) breach(f Finding, err error) {
	if err != nil {
		r.find(f.saying("%v", err))
	}
}
