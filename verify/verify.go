// Package verify judges the evidence for a provider package: whether its
// checksums are signed, by whom, and whether a policy accepts that signer.
//
// Start with [New], which returns the [provider.Verifier] that makes the real
// tools' checks. Add rules of your own with [Policy.Wrap].
//
// # What a signature proves
//
// A registry lists the keys beside the package, so a self-signed package proves
// nothing against the registry itself, and a key's revocation is seen only if the
// listed copy has it. HashiCorp's release key is known by its fingerprint, and a
// partner's key by HashiCorp's signature of it. Any other key proves something
// once a [Pin] names it.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Options configure an [OpenPGP] verifier. The zero value follows Terraform.
type Options struct {
	Dialect provider.Dialect
	// Env is the environment, in the form of [os.Environ]. In the tofu dialect,
	// OPENTOFU_ENFORCE_GPG_VALIDATION=true refuses unsigned providers and
	// OPENTOFU_ENFORCE_GPG_EXPIRATION=true refuses expired keys and signatures.
	Env []string
}

// OpenPGP verifies a release's signed checksums. It remembers recent results, so
// share one between jobs. It is safe for concurrent use. Make one with [New].
type OpenPGP struct {
	tofu              bool
	requireSignatures bool
	refuseExpired     bool
	partnerKey        string

	keys       memory[*keyring]
	signatures memory[signing]
}

// New returns a verifier. It parses no key until it needs one.
func New(opts Options) *OpenPGP {
	tofu := opts.Dialect == provider.Tofu
	enforced := func(name string) bool { return tofu && env.List(opts.Env).Get(name) == "true" }
	return &OpenPGP{
		tofu:              tofu,
		requireSignatures: enforced("OPENTOFU_ENFORCE_GPG_VALIDATION"),
		refuseExpired:     enforced("OPENTOFU_ENFORCE_GPG_EXPIRATION"),
		partnerKey:        partnerKey,
	}
}

// Verify checks that the sums are signed by one of the keys, that they hold the
// archive with the checksum that the source gave, and that the archive's signed
// name is not that of another version or platform. A refusal is an
// [*EvidenceError].
//
// A registry must supply signed sums, except that in the tofu dialect OpenTofu's
// registry may list no key. A mirror need supply nothing, and the verdict is then
// unsigned and vouches for no hash; what it does carry is checked in full, and
// counts as unsigned if the archive's signed name is another product's.
func (v *OpenPGP) Verify(ctx context.Context, ref provider.Ref, evidence provider.Evidence) (*provider.Verdict, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !evidence.Authoritative && len(evidence.Sums) == 0 {
		return &provider.Verdict{Signer: provider.Signer{Tier: provider.TierUnsigned}}, nil
	}
	verdict, err := v.judge(ctx, ref, evidence)
	if f, ok := errors.AsType[*failure](err); ok {
		return nil, &EvidenceError{Ref: ref, Check: f.check, Err: f.err}
	}
	return verdict, err
}

func (v *OpenPGP) judge(ctx context.Context, ref provider.Ref, evidence provider.Evidence) (*provider.Verdict, error) {
	if err := checkLimits(evidence); err != nil {
		return nil, &failure{CheckLimits, err}
	}
	verdict, err := v.signer(ctx, ref, evidence)
	if err != nil {
		return nil, err
	}
	evidence.Filename = cmp.Or(evidence.Filename, ref.Filename())
	if err := vouch(verdict, ref, evidence); err != nil {
		return nil, err
	}
	if v.tofu && evidence.Authoritative && v.trustsRegistry(ref.Addr) {
		verdict.Extra = hashes.NewSet(slices.Concat(slices.Collect(maps.Values(evidence.Reported))...)...)
	}
	return verdict, nil
}

// signer starts a verdict with the signer and the warnings about it.
func (v *OpenPGP) signer(ctx context.Context, ref provider.Ref, evidence provider.Evidence) (*provider.Verdict, error) {
	if len(evidence.Keys) == 0 {
		return v.unsigned(ref.Addr, evidence)
	}
	s, err := v.signatures.get(ctx, signedDigest(evidence), func() (signing, error) {
		return v.checkSignature(ctx, evidence)
	})
	if err != nil {
		return nil, err
	}
	verdict := &provider.Verdict{Signer: s.signer}
	verdict.Signer.Carried = !evidence.Authoritative
	for _, note := range s.notes {
		verdict.Warnings = append(verdict.Warnings, fmt.Sprintf("%s %s: %s", ref.Addr, ref.Version, note))
	}
	return verdict, nil
}

func (v *OpenPGP) unsigned(addr provider.Addr, evidence provider.Evidence) (*provider.Verdict, error) {
	switch {
	case v.trustsRegistry(addr) && (v.tofu || !evidence.Authoritative):
		return &provider.Verdict{Signer: provider.Signer{Tier: provider.TierUnsigned}}, nil
	case v.requireSignatures:
		return nil, fail(CheckSignature, "no signing key is listed for it, "+
			"and OPENTOFU_ENFORCE_GPG_VALIDATION requires one; ask the publisher to add their key to the registry")
	}
	return nil, fail(CheckSignature, "no signing key is listed for it, which only tofu accepts, and only from %s; "+
		"ask the publisher to add their key to the registry", provider.Tofu.DefaultHost())
}

// trustsRegistry reports whether tofu takes the word of addr's registry unsigned.
func (v *OpenPGP) trustsRegistry(addr provider.Addr) bool {
	return addr.Host == provider.Tofu.DefaultHost() && !v.requireSignatures
}

func checkLimits(evidence provider.Evidence) error {
	tooLarge := func(k provider.Key) bool { return len(k.Armor)+len(k.TrustSignature) > limits.Key }
	switch {
	case len(evidence.Sums) > limits.Sums:
		return limits.TooLarge("SHA256SUMS", limits.Sums)
	case len(evidence.Signature) > limits.Signature:
		return limits.TooLarge("the signature", limits.Signature)
	case len(evidence.Keys) > limits.Keys:
		return limits.TooMany("signing keys", limits.Keys)
	case slices.ContainsFunc(evidence.Keys, tooLarge):
		return limits.TooLarge("a signing key", limits.Key)
	}
	return nil
}
