package upgrade

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
)

// A want is where one root would like to take one provider, or one call of a module.
type want struct {
	unit  *unit
	name  string
	rules []rule
	// offered are all the versions, oldest first.
	offered []provider.Version
	// current is the version that the root has if nothing is upgraded.
	current provider.Version
	// options are the versions that it could move to, with the best one last.
	options []provider.Version
	// isNamed says that the user gave the version, which is then the only option.
	isNamed bool
	// floats says that no lock holds the version, so the newest that is allowed is always taken.
	floats bool
	// refusal says why a version cannot be taken although the constraints would let it, or is "".
	refusal func(context.Context, provider.Version) (string, error)
}

func (w *want) target() provider.Version {
	if len(w.options) == 0 {
		return w.current
	}
	return w.options[len(w.options)-1]
}

func inOrder[K comparable](wants map[K]*want) []*want {
	return slices.SortedFunc(maps.Values(wants), func(a, b *want) int { return strings.Compare(a.name, b.name) })
}

func (w *want) isBlocked(v provider.Version) bool {
	return slices.ContainsFunc(w.rules, func(r rule) bool { return r.blocks(v) })
}

// newest returns the newest version that fits and may be taken, or zero.
func (w *want) newest(ctx context.Context, fits func(provider.Version) bool) (provider.Version, error) {
	for _, v := range slices.Backward(w.offered) {
		if !fits(v) {
			continue
		}
		refusal, err := w.refusal(ctx, v)
		if err != nil || refusal == "" {
			return v, err
		}
		w.hold(v, refusal)
	}
	return provider.Version{}, nil
}

func (w *want) hold(v provider.Version, reason string) {
	isRepeat := slices.ContainsFunc(w.unit.holds, func(h Hold) bool { return h.Name == w.name && h.Reason == reason })
	if !isRepeat {
		w.unit.holds = append(w.unit.holds, Hold{Name: w.name, Version: v.String(), Reason: reason})
	}
}

// An explainer says why a rule blocks a version.
type explainer func(rule, provider.Version) string

// aim lists the options within reach, and notes what blocks the furthest version there.
func (w *want) aim(ctx context.Context, reach Reach, explain explainer) error {
	var furthest provider.Version
	for _, v := range w.offered {
		if v.Compare(w.current) <= 0 || v.Prerelease != "" || !reach.covers(w.current, v) {
			continue
		}
		if reach == Allowed && slices.ContainsFunc(w.rules, func(r rule) bool { return r.bounds(v) }) {
			continue
		}
		furthest = v
		if !w.isBlocked(v) {
			w.options = append(w.options, v)
		}
	}
	for _, r := range w.rules {
		if !furthest.IsZero() && r.blocks(furthest) {
			w.hold(furthest, explain(r, furthest))
		}
	}
	return w.dropRefused(ctx)
}

// aimAt makes a version that the user named the only option, or says why it cannot be.
func (w *want) aimAt(ctx context.Context, v provider.Version, explain explainer) error {
	if !slices.Contains(w.offered, v) {
		newest := lists.Map(w.offered[max(0, len(w.offered)-5):], provider.Version.String)
		return fmt.Errorf("%s %s: %w; the newest on offer: %s", w.name, v, provider.ErrNotFound, strings.Join(newest, ", "))
	}
	var reasons []string
	for _, r := range w.rules {
		if r.blocks(v) {
			reasons = append(reasons, explain(r, v))
		}
	}
	if len(reasons) == 0 && v != w.current {
		refusal, err := w.refusal(ctx, v)
		if err != nil {
			return err
		}
		if refusal != "" {
			reasons = append(reasons, refusal)
		}
	}
	if len(reasons) > 0 {
		return fmt.Errorf("cannot move %s to %s: %s", w.name, v, strings.Join(lists.Distinct(reasons), "\n  and "))
	}
	w.options, w.isNamed = []provider.Version{v}, true
	return nil
}

// explainRule is the explainer for all that has no better one.
func explainRule(r rule, v provider.Version) string {
	switch {
	case r.via != "":
		return fmt.Sprintf("the remote module that module.%s calls asks for %s", r.via, r.constraint)
	case r.vetoes(v):
		return fmt.Sprintf("%s rules it out with != %s, which is left as its author decided", r.where, v)
	}
	return fmt.Sprintf("the version at %s (%s) %s", r.where, r.constraint, r.fixed)
}

// dropRefused gives up the best options for as long as they cannot be taken.
func (w *want) dropRefused(ctx context.Context) error {
	for len(w.options) > 0 {
		refusal, err := w.refusal(ctx, w.target())
		if err != nil || refusal == "" {
			return err
		}
		w.hold(w.target(), refusal)
		w.options = w.options[:len(w.options)-1]
	}
	return nil
}

// settle gives each slot a text that suits all the roots which share it. Where one
// of them cannot go as far as the others, and no edit suits both, the others wait.
func settle(ctx context.Context, wants []*want) ([]*slot, error) {
	var slots []*slot
	sharers := map[*slot][]*want{}
	for _, w := range wants {
		for _, r := range w.rules {
			if r.slot == nil {
				continue
			}
			if sharers[r.slot] == nil {
				slots = append(slots, r.slot)
			}
			sharers[r.slot] = append(sharers[r.slot], w)
		}
	}
	for isSettled := false; !isSettled; {
		isSettled = true
		for _, s := range slots {
			behind := s.widen(sharers[s])
			if behind == nil {
				continue
			}
			isSettled = false
			if err := s.waitFor(ctx, behind, sharers[s]); err != nil {
				return nil, err
			}
		}
	}
	for _, w := range wants {
		if err := w.pinIfLoose(ctx); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

// widen sets the slot's text for the targets of its sharers, and returns one that it then shuts out, or nil.
func (s *slot) widen(sharers []*want) *want {
	slices.SortStableFunc(sharers, func(a, b *want) int { return a.target().Compare(b.target()) })
	s.text = s.original
	for _, w := range sharers {
		if len(w.options) > 0 {
			s.text = s.admit(s.text, w.target(), w.isNamed)
		}
	}
	for _, w := range sharers {
		if s.text != s.original && s.match(s.text).bounds(w.target()) {
			return w
		}
	}
	return nil
}

// waitFor takes from the other sharers each option whose edit would shut one of them out.
func (s *slot) waitFor(ctx context.Context, behind *want, sharers []*want) error {
	reason := fmt.Sprintf("%s also serves %s, which cannot go past %s", s.where, behind.unit.Place.Dir, behind.target())
	forBehind := s.admit(s.original, behind.target(), behind.isNamed)
	gaveWay := false
	for _, w := range sharers {
		for len(w.options) > 0 && !w.isNamed && w.target().Compare(behind.target()) > 0 {
			if !s.match(s.admit(forBehind, w.target(), false)).bounds(behind.target()) {
				break
			}
			w.hold(w.target(), reason)
			w.options = w.options[:len(w.options)-1]
			gaveWay = true
			if err := w.dropRefused(ctx); err != nil {
				return err
			}
		}
	}
	if !gaveWay {
		return errors.New("no edit suits every root: " + reason)
	}
	return nil
}

// pinIfLoose writes an exact version where neither a lock nor the constraint would stop at the target.
func (w *want) pinIfLoose(ctx context.Context) error {
	if !w.floats || len(w.options) == 0 {
		return nil
	}
	r, target := w.rules[0], w.target()
	allowed := r.matcher
	if r.slot != nil {
		allowed = r.slot.match(r.slot.text)
	}
	i := slices.IndexFunc(w.offered, func(v provider.Version) bool {
		return v.Compare(target) > 0 && v.Prerelease == "" && !allowed.excludes(v)
	})
	if i < 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if r.slot == nil {
		return fmt.Errorf("cannot hold %s at %s: a call of it in %s also allows %s, and has no version that can be "+
			`edited; give it one, or start a module lock with "tfdeps lock -modules"`,
			w.name, target, w.unit.Place.Dir, w.offered[i])
	}
	r.slot.text = edit.Exactly(r.slot.text, target)
	w.unit.warnings = append(w.unit.warnings, fmt.Sprintf("%s now names %s exactly. With no module lock, "+
		"a range would have let %s %s in.", r.where, target, w.name, w.offered[i]))
	return nil
}
