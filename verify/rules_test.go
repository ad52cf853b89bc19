package verify

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

// TestEveryFieldIsAKnownRule fails when Policy gains a field, until that has a row
// here. The row passes only once Rules and NeedsEvidence treat the field as meant.
func TestEveryFieldIsAKnownRule(t *testing.T) {
	acme := provider.Pattern{Host: "example.com", Namespace: "acme", Type: "*"}
	rows := map[string]struct {
		policy        Policy
		rules         []string
		needsEvidence bool
	}{
		"Name":    {Policy{Name: "team"}, nil, false},
		"Allow":   {Policy{Allow: []provider.Pattern{acme}}, []string{"allow [example.com/acme/*]"}, false},
		"MinTier": {Policy{MinTier: provider.TierSelfSigned}, []string{"min_tier self-signed"}, true},
		"Pins": {
			Policy{Pins: []Pin{{acme, []string{"AB", "CD"}}}}, []string{"pin example.com/acme/* to [AB, CD]"}, true,
		},
		"DenyUnsigned":     {Policy{DenyUnsigned: true}, []string{"no unsigned packages"}, true},
		"DenyDevOverrides": {Policy{DenyDevOverrides: true}, []string{"no dev_overrides"}, false},
		"MinAge":           {Policy{MinAge: 48 * time.Hour}, []string{"min_age 2d"}, false},
		"MinAgeExempt":     {Policy{MinAgeExempt: []string{"acme/*"}}, []string{"min_age_exempt [acme/*]"}, false},
		"Deny":             {Policy{Deny: []Denial{{Pattern: acme}}}, []string{"deny [example.com/acme/*]"}, false},
		"Modules": {
			Policy{Modules: ModulePolicy{Allow: []string{}, Deny: []string{"a/*"}, RequireLock: true, RequirePinned: true}},
			[]string{"modules.allow []", "modules.deny [a/*]", "modules.require_lock", "modules.require_pinned"}, false,
		},
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Policy]()) {
		row := rows[field.Name]
		if reflect.ValueOf(row.policy).FieldByIndex(field.Index).IsZero() {
			t.Errorf("no row sets Policy.%s; see the top of rules.go", field.Name)
		}
		if got := row.policy.Rules(); !slices.Equal(got, row.rules) {
			t.Errorf("%s: the rules are %q, want %q", field.Name, got, row.rules)
		}
		if got := row.policy.NeedsEvidence(); got != row.needsEvidence {
			t.Errorf("%s: NeedsEvidence is %v", field.Name, got)
		}
	}
}

func TestRulesThatRefuseNoSignerNeedNoEvidence(t *testing.T) {
	for _, p := range []Policy{{}, {MinTier: provider.TierUnsigned}, {Pins: []Pin{}}} {
		if p.NeedsEvidence() {
			t.Errorf("%+v needs evidence", p)
		}
	}
}
