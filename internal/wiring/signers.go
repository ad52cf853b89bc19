package wiring

import (
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// StoredSigner returns who signed a locked release, by the evidence that the store keeps for a
// package with one of the entry's hashes. It makes no request, and is zero if nothing shows a signer.
// The signature is verified again, but no policy is applied.
func (p *Pool) StoredSigner(
	ctx context.Context, s root.Settings, addr provider.Addr, e lockfile.Entry,
) provider.Signer {
	if p.opts.Cache == nil || len(e.Hashes) == 0 {
		return provider.Signer{}
	}
	verifier := p.verifier(s.WithoutPolicy())
	for _, platform := range slices.Concat([]provider.Platform{s.Platform}, s.Team.Platforms) {
		ref := provider.Ref{Addr: addr, Version: e.Version, Platform: platform}
		key := provider.CacheKey{Scope: p.opts.Scope, Ref: ref}
		stored, err := p.opts.Cache.Get(ctx, provider.CacheQuery{Key: key, Hashes: e.Hashes})
		if err != nil || stored == nil {
			continue
		}
		verdict, err := trust.RequireVerdict(verifier.Verify(ctx, ref, stored.Evidence))
		if err == nil && trust.Signed(*verdict) && trust.ClaimsOf(stored.Evidence, *verdict).Admits(stored.Digests) {
			return verdict.Signer
		}
	}
	return provider.Signer{}
}
