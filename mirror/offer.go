package mirror

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// An offer is what an accepted package's archive must be, before it is seen.
type offer struct {
	evidence provider.Evidence
	// zh, unless empty, is the hash that it must have.
	zh hashes.Hash
	// anyOf, unless empty, holds one of its hashes.
	anyOf hashes.Set
	// shown are the hashes for clients. They accept an archive that has any one
	// of them, so these are only ever this platform's.
	shown hashes.Set
}

func newOffer(evidence provider.Evidence, verdict *provider.Verdict) offer {
	o := offer{evidence: evidence, zh: verdict.Archive, anyOf: evidence.Listed.Only(hashes.H1, hashes.ZH)}
	o.shown = o.anyOf
	if o.zh != "" {
		o.shown = hashes.NewSet(o.zh)
	}
	return o
}

// vouches reports whether there is anything to compare an archive with.
func (o offer) vouches() bool { return o.zh != "" || len(o.anyOf) > 0 }

func (o offer) admits(d provider.Digests) bool {
	return (o.zh == "" || o.zh == d.ZH) && (len(o.anyOf) == 0 || o.anyOf.ContainsAny(d.Set()...))
}
