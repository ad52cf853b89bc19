package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
)

// A ModulePolicy holds the rules of a [Policy] for module calls, at any depth. The zero
// value accepts all. No rule applies to a local path, which is a part of its caller.
//
// A pattern is a module's source with no query, whose last parts may be "*", such as
// "acme/*" or "git::https://example.com/platform/*". One with no host covers both public
// registries, and "*" alone covers everything.
type ModulePolicy struct {
	// Allow lists the modules that may be called. Nil allows all, and an empty list that
	// is not nil allows none. A pattern allows only its own getter, scheme and port.
	Allow []string
	// Deny lists those that may not, whatever Allow says. A pattern denies its host and
	// path by every getter and scheme, also where a registry or an HTTP pointer leads there.
	Deny []string
	// RequireLock refuses remote modules in a root module that has no module lock.
	RequireLock bool
	// RequirePinned refuses a call that names no exact version, tag, commit or checksum.
	// Package modules applies this and RequireLock, since an address does not settle them.
	RequirePinned bool
}

// IsZero reports whether there is no rule.
func (m ModulePolicy) IsZero() bool { return len(m.rules()) == 0 }

func (m ModulePolicy) rules() []string {
	var rules []string
	if m.Allow != nil {
		rules = append(rules, fmt.Sprintf("%s [%s]", RuleModulesAllow, showPatterns(m.Allow...)))
	}
	if len(m.Deny) > 0 {
		rules = append(rules, fmt.Sprintf("%s [%s]", RuleModulesDeny, showPatterns(m.Deny...)))
	}
	if m.RequireLock {
		rules = append(rules, string(RuleRequireLock))
	}
	if m.RequirePinned {
		rules = append(rules, string(RuleRequirePinned))
	}
	return rules
}

// showPatterns leaves out any secret that was pasted into a pattern.
func showPatterns(patterns ...string) string {
	shown := make([]string, len(patterns))
	for i, pattern := range patterns {
		shown[i] = modaddr.Source{Kind: modaddr.Package, Addr: pattern}.Redacted()
	}
	return strings.Join(shown, ", ")
}

func parsePatterns(written []string) ([]modaddr.Pattern, error) {
	patterns := make([]modaddr.Pattern, len(written))
	for i, s := range written {
		var err error
		if patterns[i], err = modaddr.ParsePattern(s); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// CheckModule applies Allow and Deny of the policy's Modules to the source of a call. The
// dialect supplies the default registry. It makes no request. A breach is a [*PolicyError],
// and any other error means that the source or a pattern is not valid.
func (p Policy) CheckModule(source string, dialect provider.Dialect) error {
	allowed, allowErr := parsePatterns(p.Modules.Allow)
	denied, denyErr := parsePatterns(p.Modules.Deny)
	if err := cmp.Or(allowErr, denyErr); err != nil {
		return fmt.Errorf("every module is %w, because of %s: %w", provider.ErrUntrusted, title(p.Name), err)
	}
	if p.Modules.Allow == nil && len(denied) == 0 {
		return nil
	}
	addr, err := modaddr.Parse(source, dialect)
	if err != nil || addr.Kind == modaddr.Local {
		return err
	}
	breach := func(rule Rule, format string, args ...any) error {
		return &PolicyError{Policy: p.Name, Rule: rule, Module: addr.Redacted(), Reason: fmt.Sprintf(format, args...)}
	}

	place, err := addr.Place()
	if err != nil {
		rule := RuleModulesAllow
		if p.Modules.Allow == nil {
			rule = RuleModulesDeny
		}
		return breach(rule, "it is not certain where the address leads, since %v; write it plainly", err)
	}
	if i := slices.IndexFunc(denied, func(d modaddr.Pattern) bool { return d.Denies(place) }); i >= 0 {
		return breach(RuleModulesDeny, "it denies %s; use another module", showPatterns(p.Modules.Deny[i]))
	}
	if p.Modules.Allow != nil && !slices.ContainsFunc(allowed, func(a modaddr.Pattern) bool { return a.Allows(place) }) {
		return breach(RuleModulesAllow, "it allows %s; use another module, or add this one to the policy",
			cmp.Or(showPatterns(p.Modules.Allow...), "no module"))
	}
	return nil
}

// CheckModuleLocation is [Policy.CheckModule] for an address that a registry or an HTTP
// pointer has given. Only Deny applies: to allow a module is to let it say where its files are.
func (p Policy) CheckModuleLocation(location string) error {
	p.Modules.Allow = nil
	return p.CheckModule(location, provider.Terraform)
}
