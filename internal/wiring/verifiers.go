package wiring

import (
	"context"
	"slices"

	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// verifier returns the verifier of a root's dialect, inside every policy that applies.
func (p *Pool) verifier(s root.Settings) provider.Verifier {
	if p.opts.Verifier != nil {
		return UnderPolicies(s, p.withCheck(p.opts.Verifier))
	}
	return UnderPolicies(s, p.withCheck(p.opts.OpenPGP[s.Dialect]))
}

// MirrorVerifier returns the verifier for a mirror, which serves both tools,
// inside every policy that applies.
func (p *Pool) MirrorVerifier(s root.Settings) provider.Verifier {
	if p.opts.Verifier != nil {
		return UnderPolicies(s, p.withCheck(p.opts.Verifier))
	}
	return UnderPolicies(s, p.withCheck(byRegistry(p.opts.OpenPGP)))
}

// UnderPolicies returns a verifier that accepts only what v and all the root's policies do.
func UnderPolicies(s root.Settings, v provider.Verifier) provider.Verifier {
	for _, policy := range s.Policies {
		v = policy.Wrap(v)
	}
	return v
}

// NeedsEvidence reports whether a package that matches the lock could still be
// refused for its signature, or for having none.
func (p *Pool) NeedsEvidence(s root.Settings) bool {
	hasOwnChecks := p.opts.Verifier != nil || p.opts.WrapVerifier != nil
	return hasOwnChecks || slices.ContainsFunc(s.Policies, verify.Policy.NeedsEvidence)
}

// byRegistry judges each public registry's packages as its own tool would.
type byRegistry map[provider.Dialect]provider.Verifier

func (b byRegistry) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	if ref.Addr.Host == provider.Tofu.DefaultHost() {
		return b[provider.Tofu].Verify(ctx, ref, e)
	}
	return b[provider.Terraform].Verify(ctx, ref, e)
}
