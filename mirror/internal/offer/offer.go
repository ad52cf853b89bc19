// Package offer says what an archive must be before it has been seen, and which
// of its hashes a mirror may show to clients. The writer and the server share it.
package offer

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// An Offer is what an accepted package's archive must be, before it is seen.
type Offer struct {
	Evidence provider.Evidence
	// ZH, unless empty, is the hash that it must have.
	ZH hashes.Hash
	// AnyOf, unless empty, holds one of its hashes.
	AnyOf hashes.Set
	// Shown are the hashes for clients. They accept an archive that has any one
	// of them, so these are only ever this platform's.
	Shown hashes.Set
}

func New(evidence provider.Evidence, verdict *provider.Verdict) Offer {
	o := Offer{Evidence: evidence, ZH: verdict.Archive, AnyOf: evidence.Listed.Only(hashes.H1, hashes.ZH)}
	o.Shown = o.AnyOf
	if o.ZH != "" {
		o.Shown = hashes.NewSet(o.ZH)
	}
	return o
}

// Vouches reports whether there is anything to compare an archive with.
func (o Offer) Vouches() bool { return o.ZH != "" || len(o.AnyOf) > 0 }

func (o Offer) Admits(d provider.Digests) bool {
	return (o.ZH == "" || o.ZH == d.ZH) && (len(o.AnyOf) == 0 || o.AnyOf.ContainsAny(d.Set()...))
}
