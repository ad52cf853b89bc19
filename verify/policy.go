package verify

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/verdicts"
	"github.com/tfdeps/tfdeps/provider"
)

// A Policy limits which providers and signers are accepted. The zero value
// accepts all. Do not change a Policy's slices once it is in use.
//
// To apply several policies, wrap one in another. The order makes no difference
// to what is accepted, and none can loosen another: a policy counts only its own
// pins.
type Policy struct {
	// Name says where the policy came from, for messages.
	Name string
	// Allow lists the providers that may be used. Nil allows all, and an empty
	// list that is not nil allows none.
	Allow []provider.Pattern
	// MinTier is the lowest tier accepted. For this and for DenyUnsigned, a
	// self-signed key that a mirror carried counts as unsigned unless Pins has it.
	MinTier provider.Tier
	// Pins must all hold, for the providers that they match.
	Pins []Pin
	// DenyUnsigned refuses packages that have no signature.
	DenyUnsigned bool
	// DenyDevOverrides refuses dev_overrides. See [Policy.CheckDevOverride].
	DenyDevOverrides bool
}

// A Pin requires that matching providers be signed by one of some keys.
type Pin struct {
	Pattern provider.Pattern
	// Fingerprints are those of primary keys, whole and in hex. Case, spaces and
	// a leading "0x" do not matter.
	Fingerprints []string
}

// A Rule is a part of a [Policy].
type Rule string

// The rules, named as in a policy file.
const (
	RuleAllow             Rule = "allow"
	RuleMinTier           Rule = "min_tier"
	RulePin               Rule = "pin"
	RuleAllowUnsigned     Rule = "allow_unsigned"
	RuleAllowDevOverrides Rule = "allow_dev_overrides"
)

// A PolicyError is a breach of a [Policy]. It wraps [provider.ErrUntrusted].
type PolicyError struct {
	// Policy is the policy's Name.
	Policy string        `json:"policy"`
	Rule   Rule          `json:"rule"`
	Addr   provider.Addr `json:"address"`
	// Signer is zero for the rules that need no evidence.
	Signer provider.Signer `json:"signer,omitzero"`
	// Reason explains the breach and its remedy.
	Reason string `json:"reason"`
}

func (e *PolicyError) Error() string {
	return text.Line(fmt.Sprintf("%s refuses %s by its rule %s: %s", title(e.Policy), e.Addr, e.Rule, e.Reason))
}

// Unwrap returns [provider.ErrUntrusted].
func (e *PolicyError) Unwrap() error { return provider.ErrUntrusted }

func title(name string) string {
	if name == "" {
		return "the policy"
	}
	return "the policy of " + name
}

// Validate reports a setting that could not do what was meant: an unknown tier, or
// a pin without a pattern or without whole fingerprints.
func (p Policy) Validate() error {
	if !provider.TierOfficial.AtLeast(p.MinTier) {
		return fmt.Errorf("%s has the unknown tier %q: use unsigned, self-signed, partner or official", title(p.Name), p.MinTier)
	}
	for _, pin := range p.Pins {
		if pin.Pattern.Host == "" || pin.Pattern.Namespace == "" || pin.Pattern.Type == "" || len(pin.Fingerprints) == 0 {
			return fmt.Errorf("%s has an incomplete pin %q: give it a pattern and at least one fingerprint", title(p.Name), pin.Pattern)
		}
		for _, f := range pin.Fingerprints {
			if raw, err := hex.DecodeString(normalFingerprint(f)); err != nil || len(raw) != 20 && len(raw) != 32 {
				return fmt.Errorf("%s pins %q for %s: give the whole fingerprint, 40 or 64 hex digits, as a key ID can be forged", title(p.Name), f, pin.Pattern)
			}
		}
	}
	return nil
}

func normalFingerprint(s string) string {
	return strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(s), "")), "0X")
}

// CheckAddr applies Allow, so that a provider can be refused before any request.
func (p Policy) CheckAddr(addr provider.Addr) error {
	if p.Allow == nil || slices.ContainsFunc(p.Allow, func(allowed provider.Pattern) bool { return allowed.Match(addr) }) {
		return nil
	}
	return p.breach(RuleAllow, addr, provider.Signer{}, "it allows %s; use another provider, or add this one to the policy",
		cmp.Or(text.Join(p.Allow), "no provider"))
}

// CheckDevOverride applies DenyDevOverrides to a provider that is overridden. No
// verifier sees such a provider, since it is not installed.
func (p Policy) CheckDevOverride(addr provider.Addr) error {
	if !p.DenyDevOverrides {
		return nil
	}
	return p.breach(RuleAllowDevOverrides, addr, provider.Signer{}, "it is under dev_overrides; take it out of that block of the CLI configuration")
}

// Wrap returns a verifier that accepts what both next and the policy accept, and
// sets [provider.Signer.Pinned]. If the policy is not valid it refuses everything.
func (p Policy) Wrap(next provider.Verifier) provider.Verifier {
	invalid := p.Validate()
	if next == nil {
		invalid = fmt.Errorf("%s has no verifier to wrap", title(p.Name))
	}
	return &enforcer{policy: p, invalid: invalid, next: next}
}

type enforcer struct {
	policy  Policy
	invalid error
	next    provider.Verifier
}

func (e *enforcer) Verify(ctx context.Context, ref provider.Ref, evidence provider.Evidence) (*provider.Verdict, error) {
	if e.invalid != nil {
		return nil, fmt.Errorf("%s is %w: %w", ref.Addr, provider.ErrUntrusted, e.invalid)
	}
	if err := e.policy.CheckAddr(ref.Addr); err != nil {
		return nil, err
	}
	inner, err := verdicts.Require(e.next.Verify(ctx, ref, evidence))
	if err != nil {
		return nil, err
	}
	pinned, err := e.policy.checkPins(ref.Addr, inner.Signer)
	if err != nil {
		return nil, err
	}
	if err := e.policy.checkTier(ref.Addr, inner.Signer, pinned); err != nil {
		return nil, err
	}
	verdict := *inner // next may share its verdicts
	verdict.Signer.Pinned = verdict.Signer.Pinned || pinned
	return &verdict, nil
}

// checkPins also reports whether any pin applies.
func (p Policy) checkPins(addr provider.Addr, signer provider.Signer) (pinned bool, err error) {
	isSigner := func(f string) bool { return normalFingerprint(f) == normalFingerprint(signer.Fingerprint) }
	for _, pin := range p.Pins {
		if !pin.Pattern.Match(addr) {
			continue
		}
		keys := strings.Join(pin.Fingerprints, " or ")
		switch {
		case !signer.Tier.AtLeast(provider.TierSelfSigned):
			return false, p.breach(RulePin, addr, signer, "it is unsigned, and %s must be signed by %s; %s", pin.Pattern, keys, useSignedSource)
		case !slices.ContainsFunc(pin.Fingerprints, isSigner):
			return false, p.breach(RulePin, addr, signer, "it is signed by %s, and %s must be signed by %s; pin the new key only if the publisher confirms it", signer.Fingerprint, pin.Pattern, keys)
		}
		pinned = true
	}
	return pinned, nil
}

const useSignedSource = "get a signed release from its registry, or from a mirror that carries signatures"

func (p Policy) checkTier(addr provider.Addr, signer provider.Signer, pinned bool) error {
	tier, state, remedy := signer.Tier, signer.String(), "use a provider of that tier, or lower the policy's"
	switch {
	case !tier.AtLeast(provider.TierSelfSigned):
		state, remedy = "unsigned", useSignedSource
	case tier == provider.TierSelfSigned && signer.Carried && !pinned:
		tier, state = provider.TierUnsigned, "signed by a key that only the mirror vouches for, which counts as unsigned"
		if provider.TierSelfSigned.AtLeast(p.MinTier) {
			remedy = "if " + signer.Fingerprint + " is the publisher's key, pin it in this policy"
		}
	}
	switch {
	case p.DenyUnsigned && !tier.AtLeast(provider.TierSelfSigned):
		return p.breach(RuleAllowUnsigned, addr, signer, "it is %s; %s", state, remedy)
	case !tier.AtLeast(p.MinTier):
		return p.breach(RuleMinTier, addr, signer, "the lowest tier allowed is %s, and it is %s; %s", p.MinTier, state, remedy)
	}
	return nil
}

func (p Policy) breach(rule Rule, addr provider.Addr, signer provider.Signer, format string, args ...any) error {
	return &PolicyError{Policy: p.Name, Rule: rule, Addr: addr, Signer: signer, Reason: fmt.Sprintf(format, args...)}
}
