package age

import (
	"errors"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

func TestParse(t *testing.T) {
	for s, want := range map[string]time.Duration{"7d": 7 * day, "36h": 36 * time.Hour, "2w": 14 * day, "0d": 0} {
		if got, err := Parse(s); got != want || err != nil {
			t.Errorf("%q gives %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "d", "7", "-1d", "+1d", "1.5d", "7 d", "7days", "1y", "999999w", "99999999999d"} {
		if got, err := Parse(s); err == nil {
			t.Errorf("%q gives %v", s, got)
		}
	}
}

func TestExemptions(t *testing.T) {
	releases := []Release{
		{"registry.terraform.io/acme/net", "1.2.0"},
		{"registry.opentofu.org/Acme/net/aws", "1.2.0"},
		{"example.com/acme/net", "1.3.0"},
		{"example.com/other/net/aws", "1.3.0"},
	}
	// Each letter stands for one of the releases, and is x if that is exempt.
	for written, want := range map[string]string{
		"acme/*": "xx..", "acme/net": "x...", "acme/net/*": ".x..", "acme/net/aws": ".x..", "acme/ne": "....",
		"*/*": "xx..", "*/*/*": "xxxx", "example.com/*/*": "..xx", "Example.com/acme/*": "..x.",
		"acme/net@1.2.0": "x...", "acme/net@1.2.1": "....", "acme/net/aws@v1.2.0": ".x..",
		"example.com/other/net/aws@1.3.0": "...x",
	} {
		e, err := ParseExemption(written)
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range releases {
			if got := e.covers(r); got != (want[i] == 'x') {
				t.Errorf("%s covers %v: %v", written, r, got)
			}
		}
	}
	for _, written := range []string{
		"", "*", "acme", "acme/", "*/net", "acme/n*", "acme/*@1.2.0", "acme/net@", "acme/net@1.2", "acme/net@~> 1.2.0",
		"example.com/acme", "a/b/c/d/e",
	} {
		if _, err := ParseExemption(written); err == nil {
			t.Errorf("%q was accepted", written)
		}
	}
}

func TestTheLongestWaitThatAppliesDecides(t *testing.T) {
	published := time.Date(2026, 5, 4, 10, 0, 0, 0, time.UTC)
	everything, _ := ParseExemption("*/*/*")
	rules := []Rule{{"short", day, nil}, {"excused", 30 * day, []Exemption{everything}}, {"long", 7 * day, nil}}
	check := func(now time.Time) error {
		date := func() (time.Time, error) { return published, nil }
		return Check(t.Context(), rules, Release{"example.com/acme/net", "1.0.0"}, now, date)
	}
	from := published.Add(7 * day)
	held, ok := errors.AsType[*provider.AgeError](check(from.Add(-time.Second)))
	if !ok || held.Policy != "long" || !held.From.Equal(from) {
		t.Errorf("a second early: %v", held)
	}
	if err := check(from); err != nil {
		t.Error(err)
	}
}
