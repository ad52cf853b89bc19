package verify

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// A Policy limits which providers, signers and modules are accepted. The zero value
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
	// MinAge holds back a release of a provider or a registry module until its registry has
	// had it for so long. Package tfdeps applies it where versions are chosen; Wrap does not.
	MinAge time.Duration
	// MinAgeExempt frees some from this policy's MinAge. Each is "[host/]namespace/type" or
	// "[host/]namespace/name/system", in which either "*" replaces the last parts or
	// "@VERSION" may follow. With no host it covers both public registries.
	MinAgeExempt []string
	// Deny lists the providers, or their versions, that may not be used, whatever Allow says.
	Deny []Denial
	// Modules are the rules for module calls. Wrap does not apply them.
	Modules ModulePolicy
}

// A Denial rules out matching providers.
type Denial struct {
	Pattern provider.Pattern
	// Versions are those that are ruled out, with the prereleases among them. The zero
	// value is every version.
	Versions provider.Constraints
}

// String returns the denial as a policy file spells it.
func (d Denial) String() string {
	if d.Versions.IsZero() {
		return d.Pattern.String()
	}
	return d.Pattern.String() + "@" + d.Versions.String()
}

// A Pin requires that matching providers be signed by one of some keys.
type Pin struct {
	Pattern provider.Pattern
	// Fingerprints are those of primary keys, whole and in hex. Case, spaces and
	// a leading "0x" do not matter.
	Fingerprints []string
}

// A PolicyError is a breach of a [Policy]. It wraps [provider.ErrUntrusted].
type PolicyError struct {
	// Policy is the policy's Name.
	Policy string `json:"policy"`
	Rule   Rule   `json:"rule"`
	// Addr is zero if a module is refused.
	Addr provider.Addr `json:"address,omitzero"`
	// Version is set if other versions of the provider may be accepted.
	Version provider.Version `json:"version,omitzero"`
	// Module is the address of a module that is refused, without secrets.
	Module string `json:"module,omitempty"`
	// Signer is zero for the rules that need no evidence.
	Signer provider.Signer `json:"signer,omitzero"`
	// Reason explains the breach and its remedy.
	Reason string `json:"reason"`
}

func (e *PolicyError) Error() string {
	refused := cmp.Or(e.Module, e.Addr.String())
	if !e.Version.IsZero() {
		refused += " " + e.Version.String()
	}
	return text.Line(fmt.Sprintf("%s refuses %s by its rule %s: %s", title(e.Policy), refused, e.Rule, e.Reason))
}

// Unwrap returns [provider.ErrUntrusted].
func (e *PolicyError) Unwrap() error { return provider.ErrUntrusted }

func title(name string) string {
	if name == "" {
		return "the policy"
	}
	return "the policy of " + name
}

// Validate reports a setting that could not do what was meant: an unknown tier, a
// negative age, a malformed exemption or pattern, or a pin without whole fingerprints.
func (p Policy) Validate() error {
	if !provider.TierOfficial.AtLeast(p.MinTier) {
		return fmt.Errorf("%s has the unknown tier %q: use unsigned, self-signed, partner or official",
			title(p.Name), p.MinTier)
	}
	if p.MinAge < 0 {
		return fmt.Errorf("%s has the negative minimum age %s: give a positive one", title(p.Name), p.MinAge)
	}
	for _, exemption := range p.MinAgeExempt {
		if _, err := age.ParseExemption(exemption); err != nil {
			return fmt.Errorf("%s: %w", title(p.Name), err)
		}
	}
	if _, err := parsePatterns(slices.Concat(p.Modules.Allow, p.Modules.Deny)); err != nil {
		return fmt.Errorf("%s: %w", title(p.Name), err)
	}
	for _, denial := range p.Deny {
		if isIncomplete(denial.Pattern) {
			return fmt.Errorf("%s denies the incomplete pattern %q: give a host, a namespace and a type",
				title(p.Name), denial.Pattern)
		}
	}
	for _, pin := range p.Pins {
		if isIncomplete(pin.Pattern) || len(pin.Fingerprints) == 0 {
			return fmt.Errorf("%s has an incomplete pin %q: give it a pattern and at least one fingerprint",
				title(p.Name), pin.Pattern)
		}
		for _, f := range pin.Fingerprints {
			raw, err := hex.DecodeString(normalFingerprint(f))
			isWhole := len(raw) == 20 || len(raw) == 32
			if err != nil || !isWhole {
				return fmt.Errorf(
					"%s pins %q for %s: give the whole fingerprint, 40 or 64 hex digits, as a key ID can be forged",
					title(p.Name), f, pin.Pattern)
			}
		}
	}
	return nil
}

func isIncomplete(p provider.Pattern) bool { return p.Host == "" || p.Namespace == "" || p.Type == "" }

func normalFingerprint(s string) string {
	return strings.TrimPrefix(strings.ToUpper(strings.Join(strings.Fields(s), "")), "0X")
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
	if err := cmp.Or(e.policy.CheckAddr(ref.Addr), e.policy.CheckVersion(ref.Addr, ref.Version)); err != nil {
		return nil, err
	}
	inner, err := trust.RequireVerdict(e.next.Verify(ctx, ref, evidence))
	if err != nil {
		return nil, err
	}
	pinned, err := e.policy.checkSigner(ref.Addr, inner.Signer)
	if err != nil {
		return nil, err
	}
	verdict := *inner // next may share its verdicts
	verdict.Signer.Pinned = verdict.Signer.Pinned || pinned
	return &verdict, nil
}
