package provider

import (
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
)

// A Verifier judges a package's evidence: which hashes are vouched for, and by
// whom. It is asked before a download and again on each cache hit, and never
// sees the package. An error refuses the package, and should wrap
// [ErrUntrusted]. A Verifier must be safe for concurrent use.
type Verifier interface {
	Verify(ctx context.Context, ref Ref, evidence Evidence) (*Verdict, error)
}

// A Verdict is a [Verifier]'s acceptance of some evidence.
type Verdict struct {
	Signer Signer
	// Archive is the zh hash that the archive must have, if one is vouched for.
	Archive hashes.Hash
	// Files are all files of the release that are vouched for. When the evidence
	// is authoritative, their hashes go into the lock.
	Files []ReleaseFile
	// Extra are unsigned hashes that the dialect's tool records in the lock too.
	Extra    hashes.Set
	Warnings []string
}

// A ReleaseFile is one line of a release's checksum list.
type ReleaseFile struct {
	Name string      `json:"name"`
	Hash hashes.Hash `json:"hash"`
	// Platform is zero unless the file is a package of this release. The
	// manifest, for one, is not.
	Platform Platform `json:"platform,omitzero"`
}

// A Tier says how much a signature proves.
type Tier string

// The tiers, from least to most.
const (
	// TierUnsigned has no signature. Checksums may still have been compared.
	TierUnsigned Tier = "unsigned"
	// TierSelfSigned is signed by a key that came with the package.
	TierSelfSigned Tier = "self-signed"
	// TierPartner is signed by a key that HashiCorp's partner key has signed.
	TierPartner Tier = "partner"
	// TierOfficial is signed by HashiCorp's release key.
	TierOfficial Tier = "official"
)

// AtLeast reports whether t proves as much as lowest. No tier reaches an unknown one.
func (t Tier) AtLeast(lowest Tier) bool {
	order := []Tier{TierUnsigned, TierSelfSigned, TierPartner, TierOfficial}
	need := slices.Index(order, lowest)
	return lowest == "" || need >= 0 && max(slices.Index(order, t), 0) >= need
}

// A Signer says who vouches for a package. The zero value means that nobody was
// asked, as for a package that was already installed.
type Signer struct {
	Tier Tier `json:"tier"`
	// Fingerprint is that of the primary key, in upper-case hex.
	Fingerprint string `json:"fingerprint,omitempty"`
	// KeyID is the short form that the real tools show.
	KeyID string `json:"key_id,omitempty"`
	// Carried says that the key came from a mirror. A carried self-signed key
	// proves nothing unless it is Pinned: the mirror's keeper could have made it.
	Carried bool `json:"carried,omitempty"`
	// Pinned says that a policy names this key for this provider.
	Pinned bool `json:"pinned,omitempty"`
}

// String describes the signer for people.
func (s Signer) String() string {
	switch {
	case s.Tier == TierOfficial:
		return "signed by HashiCorp"
	case s.Tier == TierPartner:
		return "signed by a HashiCorp partner, key ID " + s.KeyID
	case s.Tier != TierSelfSigned:
		return string(s.Tier)
	case s.Pinned:
		return "signed by a pinned key, key ID " + s.KeyID
	case s.Carried:
		return "self-signed by a key that only the mirror vouches for, key ID " + s.KeyID
	}
	return "self-signed, key ID " + s.KeyID
}
