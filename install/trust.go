package install

import (
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// This file holds the rule that the lock decides, and what a package adds to it.

// A standing is how a package relates to the lock's hashes.
type standing int

const (
	locked     standing = iota // it has one of them, or the lock has none
	further                    // it belongs to the signed release whose zh hashes are locked
	maybeLater                 // it is signed, and the lock has only other platforms' h1
	unverified                 // nothing can be compared
)

// admit refuses a package that the lock excludes. It may fetch the release's
// other platforms, so the caller must hold no reservation, and no turn to download.
func (in *Installer) admit(ctx context.Context, pkg *Package, n need) error {
	s, err := in.compare(ctx, pkg, n)
	pkg.Unverified = s == unverified
	if err != nil || s != maybeLater {
		return err
	}
	release := releaseHashes(pkg.Verdict)
	found, err := in.explain(ctx, search{
		release:   pkg.Ref,
		platforms: releasePlatforms(pkg.Verdict),
		locked:    n.locked,
		accept:    func(p *Package) bool { return release.ContainsAny(p.Digests.ZH) },
		enough:    1,
	})
	if err == nil && len(found) == 0 {
		err = mismatch(pkg, n.locked, provider.MismatchChanged)
	}
	return err
}

// compare is the part of admit that needs no other package.
func (in *Installer) compare(ctx context.Context, pkg *Package, n need) (standing, error) {
	if len(n.locked) == 0 || n.locked.ContainsAny(pkg.Digests.Set()...) {
		return locked, nil
	}
	lockedZH := n.locked.Only(hashes.ZH)
	signed := hasSignedRelease(pkg)
	// A verifier that lists a release's files, but not this archive among them, has shown nothing.
	unsigned := !signed && (len(pkg.Verdict.Files) == 0 || pkg.Verdict.Archive != "")
	switch {
	case n.purpose.acceptsFurther() && signed && len(lockedZH) == 0:
		return maybeLater, nil
	case n.purpose.acceptsFurther() && signed && isSameRelease(lockedZH, pkg.Verdict):
		return further, nil
	case n.purpose.acceptsUnverified() && unsigned && (pkg.unpacked || len(lockedZH) == 0):
		return unverified, nil
	}
	known := in.lookup(ctx, provider.CacheQuery{Key: in.key(pkg.Ref), Hashes: n.locked})
	if known != nil && known.Digests.H1 != pkg.Digests.H1 {
		// This very platform is known to have been locked with other bytes.
		return 0, mismatch(pkg, n.locked, provider.MismatchChanged)
	}
	return 0, mismatch(pkg, n.locked, likelyCause(pkg, n.locked))
}

// hasSignedRelease reports whether there is a list of the release's files, and it
// comes from the publisher.
func hasSignedRelease(pkg *Package) bool {
	return len(pkg.Verdict.Files) > 0 && trust.PublishersWord(pkg.Evidence, pkg.Verdict)
}

// isSameRelease reports whether locked zh hashes are this release's. One that
// is gone means that a file was replaced. And a manifest alone shows nothing,
// since every release of a provider tends to have the same one.
func isSameRelease(lockedZH hashes.Set, v provider.Verdict) bool {
	noneIsGone := len(lockedZH.Without(releaseHashes(v)...)) == 0
	isLockedPackage := func(f provider.ReleaseFile) bool {
		return f.Platform != provider.Platform{} && lockedZH.ContainsAny(f.Hash)
	}
	return noneIsGone && slices.ContainsFunc(v.Files, isLockedPackage)
}

func likelyCause(pkg *Package, lockedHashes hashes.Set) provider.MismatchCause {
	h1s := lockedHashes.Only(hashes.H1)
	zhs := lockedHashes.Only(hashes.ZH)
	switch {
	case pkg.unpacked && len(h1s) == 0:
		return provider.MismatchUncheckable
	case pkg.unpacked || len(zhs) == 0 || isSameRelease(zhs, pkg.Verdict):
		return provider.MismatchPlatform
	case len(pkg.Verdict.Files) == 0 && len(zhs) <= len(h1s):
		return provider.MismatchPlatform // as tofu locks from a mirror: a zh for each h1
	}
	return provider.MismatchChanged
}

func mismatch(pkg *Package, expected hashes.Set, cause provider.MismatchCause) error {
	return &provider.ChecksumError{
		Ref: pkg.Ref, Origin: pkg.Origin, Cause: cause, Found: pkg.Digests.Set(), Expected: expected,
	}
}

// lockHashes returns what the dialect's tool would record for a package.
func (in *Installer) lockHashes(pkg *Package) hashes.Set {
	d := pkg.Digests
	add := pkg.Verdict.Extra.With(d.H1)
	if pkg.Evidence.Authoritative {
		add = add.With(releaseHashes(pkg.Verdict)...)
	}
	if d.ZipH1 != d.H1 {
		// The real tools compare a zip by its own h1, so without the zh they would
		// refuse this same archive next time.
		add = add.With(d.ZH)
	}
	if in.opts.Dialect == provider.Tofu {
		for _, h := range []hashes.Hash{d.ZipH1, d.ZH} {
			if pkg.Evidence.Listed.ContainsAny(h) {
				add = add.With(h)
			}
		}
	}
	return add
}

func releaseHashes(v provider.Verdict) hashes.Set {
	all := make([]hashes.Hash, len(v.Files))
	for i, f := range v.Files {
		all[i] = f.Hash
	}
	return hashes.NewSet(all...)
}

func releasePlatforms(v provider.Verdict) []provider.Platform {
	var platforms []provider.Platform
	for _, f := range v.Files {
		if f.Platform != (provider.Platform{}) {
			platforms = append(platforms, f.Platform)
		}
	}
	return platforms
}
