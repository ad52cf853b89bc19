// Package age is the one place that says whether a release is old enough for the
// policies, and what the user is told of those that are not.
package age

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

const day = 24 * time.Hour

var units = map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}

// Parse reads an age such as "7d".
func Parse(s string) (time.Duration, error) {
	last := max(0, len(s)-1)
	unit, known := units[s[last:]]
	count, err := strconv.ParseUint(s[:last], 10, 32)
	if err != nil || !known {
		return 0, fmt.Errorf(`invalid age %q: write a whole number and m, h, d or w, as in "7d" or "36h"`, s)
	}
	if time.Duration(count) > 3650*day/unit {
		return 0, fmt.Errorf("the age %q is over ten years; give a shorter one", s)
	}
	return time.Duration(count) * unit, nil
}

// Format writes an age in days, if it is a whole number of them.
func Format(d time.Duration) string {
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}

// A Rule is the minimum age of one policy, with that policy's exemptions.
type Rule struct {
	Policy string
	Min    time.Duration
	Exempt []Exemption
}

// A Release is one version of a provider or a registry module.
type Release struct {
	// Addr is "host/namespace/type" or "host/namespace/name/system".
	Addr    string
	Version string
}

// Check returns a [*provider.AgeError] if some rule holds a release back at the time now.
// An exemption counts only for its own rule. Date is called only if a rule applies.
func Check(ctx context.Context, rules []Rule, r Release, now time.Time, date func() (time.Time, error)) error {
	var strictest Rule
	for _, rule := range rules {
		exempt := slices.ContainsFunc(rule.Exempt, func(e Exemption) bool { return e.covers(r) })
		if !exempt && rule.Min > strictest.Min {
			strictest = rule
		}
	}
	if strictest.Min == 0 {
		return nil
	}
	published, err := date()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil && published.IsZero() {
		err = errors.New("its source gives none")
	}
	held := &provider.AgeError{Policy: strictest.Policy, Addr: r.Addr, Version: r.Version}
	if err != nil {
		held.Unknown = err.Error()
		return held
	}
	held.Published = published
	held.From = published.Add(strictest.Min)
	if now.Before(held.From) {
		return held
	}
	return nil
}

// Passed collects the releases that one choice of a version has passed over, newest first.
type Passed struct {
	young, undated []*provider.AgeError
	denied         []error
}

// Deny notes a release that a policy rules out, whatever its age.
func (p *Passed) Deny(reason error) { p.denied = append(p.denied, reason) }

// Add notes err if it holds a release back, and reports whether it does.
func (p *Passed) Add(err error) bool {
	held, ok := errors.AsType[*provider.AgeError](err)
	switch {
	case !ok:
	case held.From.IsZero():
		p.undated = append(p.undated, held)
	default:
		p.young = append(p.young, held)
	}
	return ok
}

// reasons names every young release. Of those that are denied or have no date it names
// only the newest, since there may be hundreds.
func (p *Passed) reasons() []error {
	var all []error
	switch {
	case len(p.denied) == 1:
		all = append(all, p.denied[0])
	case len(p.denied) > 1:
		all = append(all, fmt.Errorf("%w. Older releases that are denied too: %d", p.denied[0], len(p.denied)-1))
	}
	for _, held := range p.young {
		all = append(all, held)
	}
	switch {
	case len(p.undated) == 1:
		all = append(all, p.undated[0])
	case len(p.undated) > 1:
		all = append(all, fmt.Errorf("%w. Older releases with no date either: %d", p.undated[0], len(p.undated)-1))
	}
	return all
}

// Warnings says what was passed over, once another version has been chosen.
func (p *Passed) Warnings(chosen string) []string {
	var warnings []string
	for _, reason := range p.reasons() {
		warnings = append(warnings, fmt.Sprintf("%s is used, because %s.", chosen, reason))
	}
	return warnings
}

// Err says why no version is left to choose. It is nil if none was passed over.
func (p *Passed) Err() error {
	reasons := errors.Join(p.reasons()...)
	if reasons == nil {
		return nil
	}
	return fmt.Errorf("every release that meets the constraints is held back:\n%w", reasons)
}
