package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/hclarg"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// format is the newest format_version that is understood.
const format = 1

// ReadPolicy reads a file that holds policy blocks and no other setting.
func ReadPolicy(path string) (*Settings, error) {
	s, err := readFile(path, true)
	if err == nil && len(s.policies) == 0 {
		return nil, fmt.Errorf("%s has no policy block, so it would enforce nothing; put its rules in policy { … }",
			text.Line(path))
	}
	return s, err
}

func readFile(path string, onlyPolicy bool) (*Settings, error) {
	src, err := limits.ReadNamed(path, limits.Settings)
	if err != nil {
		return nil, err
	}
	s, err := parse(path, src, onlyPolicy)
	return s, checkout.ConcealLinked(path, err)
}

func parse(path string, src []byte, onlyPolicy bool) (*Settings, error) {
	r, err := hclarg.Open(path, src)
	if err != nil {
		return nil, err
	}
	r.FormatVersion(format)
	policyBlock := hcl.BlockHeaderSchema{Type: "policy"}
	content := known(r, r.Body, []string{"format_version", "dialect", "platforms", "exclude"}, policyBlock)
	dialect := content.Attributes["dialect"]
	platforms := content.Attributes["platforms"]
	exclude := content.Attributes["exclude"]
	if arg := cmp.Or(dialect, platforms, exclude); arg != nil && onlyPolicy {
		r.Fail(arg.Range, fmt.Errorf("a policy file may hold only policy blocks; move %s to %s", arg.Name, FileName))
	}
	s := &Settings{Files: []string{path}}
	if dialect != nil {
		s.DialectFile = path
		s.Dialect = hclarg.String(r, dialect, provider.ParseDialect)
	}
	if platforms != nil {
		s.PlatformsFile = path
		s.Platforms = hclarg.List(r, platforms, "", provider.ParsePlatform)
		slices.SortFunc(s.Platforms, provider.Platform.Compare)
		s.Platforms = slices.Compact(s.Platforms)
	}
	s.exclude = hclarg.List(r, exclude, "", parseExclude)
	for _, block := range content.Blocks {
		s.policies = append(s.policies, decodePolicy(r, block))
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	return s, nil
}

// A policy keeps its patterns as they were written, until the dialect is known.
type policy struct {
	rules verify.Policy // Its Allow and Pins are left for resolve to fill in.
	allow []string      // Nil allows every provider.
	pins  []pin
}

type pin struct {
	pattern      string
	fingerprints []string
}

func decodePolicy(r *hclarg.Reader, block *hcl.Block) policy {
	names := []string{"allow", "deny", "min_tier", "allow_unsigned", "allow_dev_overrides", "min_age", "min_age_exempt"}
	pinBlock := hcl.BlockHeaderSchema{Type: "pin", LabelNames: []string{"pattern"}}
	content := known(r, block.Body, names, pinBlock, hcl.BlockHeaderSchema{Type: "modules"})
	args := content.Attributes
	p := policy{rules: verify.Policy{
		Name:             fmt.Sprintf("%s:%d", block.DefRange.Filename, block.DefRange.Start.Line),
		MinTier:          hclarg.String(r, args["min_tier"], parseTier),
		DenyUnsigned:     !r.Bool(args["allow_unsigned"], true),
		DenyDevOverrides: !r.Bool(args["allow_dev_overrides"], true),
		MinAge:           hclarg.String(r, args["min_age"], age.Parse),
		MinAgeExempt:     hclarg.List(r, args["min_age_exempt"], "", checkExemption),
		Deny:             slices.Concat(hclarg.List(r, args["deny"], "", parseDenial)...),
	}}
	if exempt := args["min_age_exempt"]; exempt != nil && args["min_age"] == nil {
		r.Fail(exempt.Range, errors.New("min_age_exempt has no min_age beside it, and no policy can loosen another; "+
			"move it to the policy block that sets min_age"))
	}
	if allow := args["allow"]; allow != nil {
		p.allow = append([]string{}, hclarg.List(r, allow, "", checkPattern)...)
	}
	for _, pin := range content.Blocks.OfType("pin") {
		p.pins = append(p.pins, decodePin(r, pin))
	}
	for i, modules := range content.Blocks.OfType("modules") {
		if i > 0 {
			r.Fail(modules.DefRange, errors.New("the policy has a modules block already; "+
				"merge the two, or put this one in a policy block of its own"))
		}
		p.rules.Modules = decodeModules(r, modules)
	}
	return p
}

func decodePin(r *hclarg.Reader, block *hcl.Block) pin {
	pattern, err := checkPattern(block.Labels[0])
	r.Fail(block.DefRange, err)
	const remedy = "list the fingerprint of at least one key"
	arg := known(r, block.Body, []string{"fingerprints"}).Attributes["fingerprints"]
	if arg == nil {
		r.Fail(block.DefRange, errors.New("the pin has no fingerprints; "+remedy))
	}
	return pin{pattern, hclarg.List(r, arg, remedy, parseFingerprint)}
}

func checkPattern(s string) (string, error) {
	_, err := provider.ParsePattern(s, provider.Terraform)
	return s, err
}

// parseDenial reads a pattern, which "@" or a space and a version constraint may follow.
func parseDenial(s string) ([]verify.Denial, error) {
	var versions provider.Constraints
	if i := strings.IndexAny(s, "@ "); i >= 0 {
		var err error
		versions, err = provider.ParseConstraints(strings.TrimPrefix(strings.TrimSpace(s[i:]), "@"))
		if err != nil {
			return nil, err
		}
		if versions.IsZero() {
			return nil, fmt.Errorf(`%q names no versions; write them as in "acme/old@< 2.0.0"`, s)
		}
		s = s[:i]
	}
	patterns, err := onBothRegistries(s)
	deny := func(p provider.Pattern) verify.Denial { return verify.Denial{Pattern: p, Versions: versions} }
	return lists.Map(patterns, deny), err
}

func checkExemption(s string) (string, error) {
	_, err := age.ParseExemption(s)
	return s, err
}

func parseTier(s string) (provider.Tier, error) {
	switch tier := provider.Tier(s); tier {
	case provider.TierSelfSigned, provider.TierPartner, provider.TierOfficial:
		return tier, nil
	}
	return "", fmt.Errorf(`unknown tier %q: use "self-signed", "partner" or "official"`, s)
}

// parseFingerprint leaves it to the verify package to say what a fingerprint is.
func parseFingerprint(s string) (string, error) {
	everything := provider.Pattern{Host: "*", Namespace: "*", Type: "*"}
	trial := verify.Policy{Pins: []verify.Pin{{Pattern: everything, Fingerprints: []string{s}}}}
	if trial.Validate() != nil {
		return "", fmt.Errorf("%q is not a whole fingerprint; "+
			"give all 40 or 64 hex digits, since a key ID can be forged", s)
	}
	return s, nil
}

func (p policy) resolve(d provider.Dialect) (verify.Policy, error) {
	rules := p.rules
	if p.allow != nil {
		rules.Allow = []provider.Pattern{}
	}
	for _, s := range p.allow {
		pattern, err := provider.ParsePattern(s, d)
		if err != nil {
			return rules, err
		}
		rules.Allow = append(rules.Allow, pattern)
	}
	for _, pin := range p.pins {
		patterns, err := onBothRegistries(pin.pattern)
		if err != nil {
			return rules, err
		}
		for _, pattern := range patterns {
			rules.Pins = append(rules.Pins, verify.Pin{Pattern: pattern, Fingerprints: slices.Clone(pin.fingerprints)})
		}
	}
	return rules, nil
}

// onBothRegistries parses the pattern of a pin or a denial. One without a host applies to the
// public registries of both dialects, or a repository could escape it by changing dialect.
func onBothRegistries(s string) (patterns []provider.Pattern, err error) {
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		pattern, err := provider.ParsePattern(s, d)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern)
	}
	return slices.Compact(patterns), nil
}
