package verify

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// This file holds the rules of a Policy. To add one, give Policy a field, and here
// give the rule a name, a line in Rules, and a check: in CheckAddr if the address
// is enough to apply it, and otherwise in checkSigner. Its spelling in a policy
// file goes in internal/project/file.go. The rules for modules are in modules.go.

// A Rule is a part of a [Policy].
type Rule string

// The rules, named as in a policy file.
const (
	RuleAllow             Rule = "allow"
	RuleMinTier           Rule = "min_tier"
	RulePin               Rule = "pin"
	RuleAllowUnsigned     Rule = "allow_unsigned"
	RuleAllowDevOverrides Rule = "allow_dev_overrides"
	RuleDeny              Rule = "deny"
	RuleModulesAllow      Rule = "modules.allow"
	RuleModulesDeny       Rule = "modules.deny"
	RuleRequireLock       Rule = "modules.require_lock"
	RuleRequirePinned     Rule = "modules.require_pinned"
)

// Rules describes each of the policy's rules in a few words, for people.
func (p Policy) Rules() []string {
	var rules []string
	if p.Allow != nil {
		rules = append(rules, fmt.Sprintf("allow [%s]", text.Join(p.Allow)))
	}
	if len(p.Deny) > 0 {
		rules = append(rules, fmt.Sprintf("deny [%s]", text.Join(p.Deny)))
	}
	if p.MinTier != "" {
		rules = append(rules, "min_tier "+string(p.MinTier))
	}
	for _, pin := range p.Pins {
		rules = append(rules, fmt.Sprintf("pin %s to [%s]", pin.Pattern, strings.Join(pin.Fingerprints, ", ")))
	}
	if p.DenyUnsigned {
		rules = append(rules, "no unsigned packages")
	}
	if p.DenyDevOverrides {
		rules = append(rules, "no dev_overrides")
	}
	if p.MinAge != 0 {
		rules = append(rules, "min_age "+age.Format(p.MinAge))
	}
	if len(p.MinAgeExempt) > 0 {
		rules = append(rules, fmt.Sprintf("min_age_exempt [%s]", strings.Join(p.MinAgeExempt, ", ")))
	}
	return append(rules, p.Modules.rules()...)
}

// NeedsEvidence reports whether the policy could refuse a package for its evidence.
// If so, the verifier must see even a package that is installed and matches the lock.
func (p Policy) NeedsEvidence() bool {
	// What is known to need no evidence is cleared from this copy, and anything that
	// is left counts. So a new rule is shown the evidence unless it is excused here.
	p.Name = ""
	p.Allow = nil
	p.Deny = nil
	p.Modules = ModulePolicy{}
	p.DenyDevOverrides = false
	p.MinAge = 0
	p.MinAgeExempt = nil
	if p.MinTier == provider.TierUnsigned {
		p.MinTier = ""
	}
	if len(p.Pins) == 0 {
		p.Pins = nil
	}
	return !reflect.ValueOf(p).IsZero()
}

// CheckAddr applies Allow, and each [Denial] of every version, so that a provider can be
// refused before any request.
func (p Policy) CheckAddr(addr provider.Addr) error {
	for _, denial := range p.Deny {
		if denial.Versions.IsZero() && denial.matches(addr) {
			return p.breach(RuleDeny, addr, provider.Signer{}, "it denies %s; use another provider", denial)
		}
	}
	if p.Allow == nil || slices.ContainsFunc(p.Allow, func(allowed provider.Pattern) bool { return allowed.Match(addr) }) {
		return nil
	}
	return p.breach(RuleAllow, addr, provider.Signer{}, "it allows %s; use another provider, or add this one to the policy",
		cmp.Or(text.Join(p.Allow), "no provider"))
}

// CheckVersion applies each [Denial] that names versions. [Policy.CheckAddr] applies the others.
func (p Policy) CheckVersion(addr provider.Addr, version provider.Version) error {
	for _, denial := range p.Deny {
		if !denial.Versions.IsZero() && denial.matches(addr) && denial.covers(version) {
			reason := fmt.Sprintf("it denies %s; use another version", denial)
			return &PolicyError{Policy: p.Name, Rule: RuleDeny, Addr: addr, Version: version, Reason: reason}
		}
	}
	return nil
}

// matches overlooks a final dot in the host, which leads to the same registry.
func (d Denial) matches(addr provider.Addr) bool {
	withoutDot := func(h provider.Host) provider.Host {
		return provider.Host(strings.TrimSuffix(strings.Replace(string(h), ".:", ":", 1), "."))
	}
	d.Pattern.Host = withoutDot(d.Pattern.Host)
	addr.Host = withoutDot(addr.Host)
	return d.Pattern.Match(addr)
}

// covers also denies a release's builds, such as 1.2.3+a, with the release.
func (d Denial) covers(version provider.Version) bool {
	release, _, _ := strings.Cut(version.String(), "+")
	plain, err := provider.ParseVersion(release)
	return !d.Versions.Excludes(version) || err == nil && !d.Versions.Excludes(plain)
}

// CheckDevOverride applies DenyDevOverrides to a provider that is overridden. No
// verifier sees such a provider, since it is not installed.
func (p Policy) CheckDevOverride(addr provider.Addr) error {
	if !p.DenyDevOverrides {
		return nil
	}
	return p.breach(RuleAllowDevOverrides, addr, provider.Signer{},
		"it is under dev_overrides; take it out of that block of the CLI configuration")
}

// checkSigner applies the rules that need evidence, and reports whether a pin names the signer.
func (p Policy) checkSigner(addr provider.Addr, signer provider.Signer) (pinned bool, err error) {
	pinned, err = p.checkPins(addr, signer)
	if err != nil {
		return false, err
	}
	return pinned, p.checkTier(addr, signer, pinned)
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
			return false, p.breach(RulePin, addr, signer, "it is unsigned, and %s must be signed by %s; %s",
				pin.Pattern, keys, useSignedSource)
		case !slices.ContainsFunc(pin.Fingerprints, isSigner):
			return false, p.breach(RulePin, addr, signer,
				"it is signed by %s, and %s must be signed by %s; pin the new key only if the publisher confirms it",
				signer.Fingerprint, pin.Pattern, keys)
		}
		pinned = true
	}
	return pinned, nil
}

const useSignedSource = "get a signed release from its registry, or from a mirror that carries signatures"

func (p Policy) checkTier(addr provider.Addr, signer provider.Signer, pinned bool) error {
	tier := signer.Tier
	state := signer.String()
	remedy := "use a provider of that tier, or lower the policy's"
	switch {
	case !tier.AtLeast(provider.TierSelfSigned):
		state = "unsigned"
		remedy = useSignedSource
	case tier == provider.TierSelfSigned && signer.Carried && !pinned:
		tier = provider.TierUnsigned
		state = "signed by a key that only the mirror vouches for, which counts as unsigned"
		if provider.TierSelfSigned.AtLeast(p.MinTier) {
			remedy = "if " + signer.Fingerprint + " is the publisher's key, pin it in this policy"
		}
	}
	switch {
	case p.DenyUnsigned && !tier.AtLeast(provider.TierSelfSigned):
		return p.breach(RuleAllowUnsigned, addr, signer, "it is %s; %s", state, remedy)
	case !tier.AtLeast(p.MinTier):
		return p.breach(RuleMinTier, addr, signer, "the lowest tier allowed is %s, and it is %s; %s",
			p.MinTier, state, remedy)
	}
	return nil
}

func (p Policy) breach(rule Rule, addr provider.Addr, signer provider.Signer, format string, args ...any) error {
	return &PolicyError{Policy: p.Name, Rule: rule, Addr: addr, Signer: signer, Reason: fmt.Sprintf(format, args...)}
}
