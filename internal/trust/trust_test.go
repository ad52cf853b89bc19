package trust

import (
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

func TestPublishersWord(t *testing.T) {
	for name, c := range map[string]struct {
		registry, pinned, noArchive bool
		tier                        provider.Tier
		want                        bool
	}{
		"a registry's self-signed key":    {registry: true, tier: provider.TierSelfSigned, want: true},
		"a registry that lists no key":    {registry: true, tier: provider.TierUnsigned, want: true},
		"a mirror with HashiCorp's key":   {tier: provider.TierOfficial, want: true},
		"a mirror with a partner's key":   {tier: provider.TierPartner, want: true},
		"a mirror with a pinned key":      {tier: provider.TierSelfSigned, pinned: true, want: true},
		"a mirror with any other key":     {tier: provider.TierSelfSigned},
		"a mirror with no signature":      {tier: provider.TierUnsigned},
		"a pin with no signature":         {tier: provider.TierUnsigned, pinned: true},
		"a list that is not of this file": {registry: true, tier: provider.TierOfficial, noArchive: true},
	} {
		verdict := provider.Verdict{
			Signer: provider.Signer{Tier: c.tier, Pinned: c.pinned},
			Files:  []provider.ReleaseFile{{Hash: "zh:a"}},
		}
		if !c.noArchive {
			verdict.Archive = "zh:a"
		}
		if got := PublishersWord(provider.Evidence{Authoritative: c.registry}, verdict); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestClaims(t *testing.T) {
	type set = hashes.Set
	for name, c := range map[string]struct {
		signed, checksum hashes.Hash
		listed           set

		hashes set
		soleZH hashes.Hash
		broken set
		early  bool
	}{
		"no claim":          {},
		"an unknown scheme": {listed: set{"h9:x"}},
		"all agree":         {signed: "zh:a", checksum: "zh:a", listed: set{"h1:a"}, hashes: set{"zh:a"}, soleZH: "zh:a"},
		"one of the list":   {listed: set{"h1:a", "h1:b"}, hashes: set{"h1:a", "h1:b"}},
		"another is signed": {signed: "zh:b", hashes: set{"zh:b"}, soleZH: "zh:b", broken: set{"zh:b"}, early: true},
		"another checksum":  {signed: "zh:a", checksum: "zh:b", hashes: set{"zh:a"}, broken: set{"zh:b"}, early: true},
		"another zh listed": {signed: "zh:a", listed: set{"zh:b"}, hashes: set{"zh:a"}, broken: set{"zh:b"}, early: true},
		"another h1 listed": {listed: set{"h1:b"}, hashes: set{"h1:b"}, broken: set{"h1:b"}},
	} {
		claims := ClaimsOf(provider.Evidence{Checksum: c.checksum, Listed: c.listed}, provider.Verdict{Archive: c.signed})
		if !slices.Equal(claims.Hashes(), c.hashes) || claims.SoleZH() != c.soleZH {
			t.Errorf("%s: got the hashes %v and the zh %q", name, claims.Hashes(), claims.SoleZH())
		}
		archive := provider.Digests{ZH: "zh:a", H1: "h1:a", ZipH1: "h1:a"}
		if got := claims.Contradicted(archive); !slices.Equal(got, c.broken) || claims.Admits(archive) != (got == nil) {
			t.Errorf("%s: the archive breaks %v, and Admits says %v", name, got, claims.Admits(archive))
		}
		if got := claims.Contradicted(provider.Digests{ZH: "zh:a"}); (got != nil) != c.early {
			t.Errorf("%s: the zh alone breaks %v", name, got)
		}
	}
}

func TestAnUninflatedArchiveIsNotAdmittedByAnH1(t *testing.T) {
	claims := ClaimsOf(provider.Evidence{Listed: hashes.Set{"h1:a"}}, provider.Verdict{})
	if claims.Admits(provider.Digests{ZH: "zh:a"}) {
		t.Error("it was admitted with nothing compared")
	}
}

func TestNoVerdictIsARefusal(t *testing.T) {
	if _, err := RequireVerdict(nil, nil); err == nil {
		t.Error("got no error")
	}
}
