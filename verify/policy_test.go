package verify

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// fixed is a verifier that always gives the same verdict.
type fixed provider.Verdict

func (f *fixed) Verify(context.Context, provider.Ref, provider.Evidence) (*provider.Verdict, error) {
	return (*provider.Verdict)(f), nil
}

func pattern(s string) provider.Pattern { return must(provider.ParsePattern(s, provider.Tofu)) }

func TestPolicies(t *testing.T) {
	mine, theirs := strings.Repeat("AB", 20), strings.Repeat("CD", 20)
	var (
		unsigned        = provider.Signer{Tier: provider.TierUnsigned}
		self            = provider.Signer{Tier: provider.TierSelfSigned, Fingerprint: mine}
		carried         = provider.Signer{Tier: provider.TierSelfSigned, Fingerprint: mine, Carried: true}
		carriedOfficial = provider.Signer{Tier: provider.TierOfficial, Fingerprint: mine, Carried: true}
		pinMine         = []Pin{{pattern("acme/*"), []string{theirs, "0x" + strings.Repeat("abab ", 10)}}}
		pinTheirs       = []Pin{{pattern("*/*/*"), []string{theirs}}}
		pinElse         = []Pin{{pattern("globex/*"), []string{mine}}}
	)
	for name, tc := range map[string]struct {
		policies []Policy
		signer   provider.Signer
		broken   Rule
		pinned   bool
	}{
		"zero": {[]Policy{{}}, unsigned, "", false},
		"allowed": {
			[]Policy{{Allow: []provider.Pattern{pattern("globex/*"), pattern("acme/*")}}}, self, "", false,
		},
		"not allowed": {
			[]Policy{{Allow: []provider.Pattern{pattern("globex/*")}}, {}}, self, RuleAllow, false,
		},
		"empty allow":      {[]Policy{{Allow: []provider.Pattern{}}}, self, RuleAllow, false},
		"unsigned":         {[]Policy{{DenyUnsigned: true}}, unsigned, RuleAllowUnsigned, false},
		"no signer":        {[]Policy{{DenyUnsigned: true}}, provider.Signer{}, RuleAllowUnsigned, false},
		"tier met":         {[]Policy{{MinTier: provider.TierSelfSigned, DenyUnsigned: true}}, self, "", false},
		"a pin is no tier": {[]Policy{{MinTier: provider.TierPartner, Pins: pinMine}}, self, RuleMinTier, false},
		"carried":          {[]Policy{{MinTier: provider.TierSelfSigned}}, carried, RuleMinTier, false},
		"carried official": {
			[]Policy{{MinTier: provider.TierOfficial, DenyUnsigned: true}}, carriedOfficial, "", false,
		},
		"carried and pinned":         {[]Policy{{DenyUnsigned: true, Pins: pinMine}, {}}, carried, "", true},
		"pinned for other providers": {[]Policy{{DenyUnsigned: true, Pins: pinElse}}, carried, RuleAllowUnsigned, false},
		"pinned by another policy":   {[]Policy{{DenyUnsigned: true}, {Pins: pinMine}}, carried, RuleAllowUnsigned, false},
		"swapped signer":             {[]Policy{{Pins: pinTheirs}, {Pins: pinMine}}, self, RulePin, false},
		"every pin holds":            {[]Policy{{Pins: slices.Concat(pinMine, pinTheirs)}}, self, RulePin, false},
		"pinned but unsigned":        {[]Policy{{Pins: pinMine}}, unsigned, RulePin, false},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 { // in both orders
				slices.Reverse(tc.policies)
				inner := &fixed{Signer: tc.signer}
				var v provider.Verifier = inner
				for _, p := range tc.policies {
					p.Name = "ci.hcl"
					v = p.Wrap(v)
				}
				verdict, err := v.Verify(t.Context(), widget, provider.Evidence{})
				breach, ok := errors.AsType[*PolicyError](err)
				switch {
				case tc.broken == "" && (err != nil || verdict.Signer.Pinned != tc.pinned || inner.Signer.Pinned):
					t.Errorf("%+v, %v", verdict, err)
				case tc.broken != "" &&
					(!ok || breach.Rule != tc.broken || breach.Addr != widget.Addr || breach.Policy != "ci.hcl" ||
						!errors.Is(err, provider.ErrUntrusted)):
					t.Errorf("got %v, want a breach of %s", err, tc.broken)
				}
			}
		})
	}
}

func TestInvalidPolicyRefusesEverything(t *testing.T) {
	whole := []string{strings.Repeat("AB", 20)}
	for says, p := range map[string]Policy{
		"unknown tier":    {MinTier: "community"},
		"a pattern":       {Pins: []Pin{{Fingerprints: whole}}},
		"one fingerprint": {Pins: []Pin{{Pattern: pattern("globex/*")}}},
		"key ID":          {Pins: []Pin{{pattern("globex/*"), []string{"34365D9472D7468F"}}}},
	} {
		_, err := p.Wrap(&fixed{
			Signer: provider.Signer{Tier: provider.TierOfficial},
		}).Verify(t.Context(), widget, provider.Evidence{})
		if !errors.Is(err, provider.ErrUntrusted) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", says, err)
		}
	}
}

func TestPolicyKeepsTheInnerRefusal(t *testing.T) {
	refuse(t, Policy{}.Wrap(New(Options{})), widget, provider.Evidence{Authoritative: true}, CheckSignature)
}

func TestDevOverrides(t *testing.T) {
	if err := (Policy{}).CheckDevOverride(widget.Addr); err != nil {
		t.Error(err)
	}
	err := Policy{DenyDevOverrides: true}.CheckDevOverride(widget.Addr)
	if breach, ok := errors.AsType[*PolicyError](err); !ok || breach.Rule != RuleAllowDevOverrides {
		t.Error(err)
	}
}
