package serve

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// An offer is what an accepted package's archive must be, before it is seen.
type offer struct {
	evidence provider.Evidence
	// claims decide whether an archive is the one that is offered.
	claims trust.Claims
	// zh names the archive. It is empty if only a mirror's list vouches for it.
	zh hashes.Hash
	// shown are the hashes for clients. They accept an archive that has any one
	// of them, so these are only ever this platform's.
	shown hashes.Set
}

func newOffer(evidence provider.Evidence, verdict *provider.Verdict) offer {
	claims := trust.ClaimsOf(evidence, *verdict)
	return offer{evidence: evidence, claims: claims, zh: claims.Named(), shown: claims.Hashes()}
}

// withReceipt adds what the folder recorded when the archive was written. Where
// nothing else names the archive, the recorded zh does.
func (o offer) withReceipt(written layout.Receipt) offer {
	if o.zh == "" {
		o.zh = written.ZH
		o.claims = trust.ClaimsOf(o.evidence, provider.Verdict{Archive: written.ZH})
	}
	if o.zh == written.ZH {
		o.shown = o.shown.With(trust.Checkable(written.Hashes)...)
	}
	return o
}

// vouches reports whether there is anything to compare an archive with.
func (o offer) vouches() bool { return len(o.claims.Hashes()) > 0 }

// listed returns the hashes that a mirror's index gives for the archive.
func (o offer) listed() hashes.Set { return trust.Checkable(o.evidence.Listed) }

// offers are the accepted packages of one release.
type offers map[provider.Platform]offer

func (offered offers) size() (n int) {
	var counted []byte
	for _, o := range offered {
		n += 512 + 128*len(o.listed())
		e := o.evidence
		if len(e.Sums) == 0 {
			continue
		}
		// Platforms that were described together share their evidence.
		shared := len(counted) > 0 && &counted[0] == &e.Sums[0]
		if !shared {
			counted = e.Sums
			n += len(e.Sums) + len(e.Signature)
			for _, k := range e.Keys {
				n += len(k.Armor) + len(k.TrustSignature)
			}
		}
	}
	return n
}

func (offered offers) private() bool {
	for _, o := range offered {
		if o.evidence.Private {
			return true
		}
	}
	return false
}
