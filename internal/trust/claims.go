package trust

import (
	"cmp"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// Claims are the hashes that a source vouches for, before its archive is seen.
// There are up to three claims, and the archive must meet each one that is made.
type Claims struct {
	signed   hashes.Hash // The zh hash that the verifier vouches for.
	checksum hashes.Hash // The zh hash in a registry's reply.
	listed   hashes.Set  // A mirror's hashes, of which the archive must have one.
}

// ClaimsOf gathers the claims of some evidence and of the verdict on it.
func ClaimsOf(evidence provider.Evidence, verdict provider.Verdict) Claims {
	return Claims{signed: verdict.Archive, checksum: evidence.Checksum, listed: Checkable(evidence.Listed)}
}

// Checkable leaves out the hashes of schemes that nothing can be compared with.
func Checkable(s hashes.Set) hashes.Set { return s.Only(hashes.H1, hashes.ZH) }

// Named returns the zh hash that the verifier or the registry gives for the
// archive. It is empty if only a mirror's list vouches for it.
func (c Claims) Named() hashes.Hash { return cmp.Or(c.signed, c.checksum) }

// Hashes returns the strongest claim: hashes by which the archive can be found in
// a cache or announced to a client. It is empty if the source vouches for nothing.
func (c Claims) Hashes() hashes.Set {
	if zh := c.Named(); zh != "" {
		return hashes.NewSet(zh)
	}
	return c.listed
}

// SoleZH returns the archive's zh hash if the claims, and any hashes that are
// known besides, name exactly one. Otherwise it returns "".
func (c Claims) SoleZH(known ...hashes.Hash) hashes.Hash {
	all := c.listed.With(c.signed, c.checksum).With(known...).Only(hashes.ZH)
	if len(all) != 1 {
		return ""
	}
	return all[0]
}

// Admits reports whether an archive with these digests meets every claim.
func (c Claims) Admits(d provider.Digests) bool { return c.unmet(d) == nil }

// Contradicted returns the hashes of the first claim that the archive is known to
// break, or nil. Unlike [Claims.Admits] it can be asked before the archive is
// inflated: while d has no h1, a claim that an h1 could yet meet is not broken.
func (c Claims) Contradicted(d provider.Digests) hashes.Set {
	if d.H1 == "" && len(c.listed.Only(hashes.H1)) > 0 {
		c.listed = nil
	}
	return c.unmet(d)
}

func (c Claims) unmet(d provider.Digests) hashes.Set {
	for _, claim := range []hashes.Set{hashes.NewSet(c.signed), hashes.NewSet(c.checksum), c.listed} {
		if len(claim) > 0 && !claim.ContainsAny(d.Set()...) {
			return claim
		}
	}
	return nil
}
