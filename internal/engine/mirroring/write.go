package mirroring

import (
	"cmp"
	"context"
	"errors"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// A Result says what [Engine.Write] did.
type Result struct {
	// Packages has each package once, however many roots need it.
	Packages []mirror.WrittenPackage
	// Failed has the error of each plan that wanted a package that failed.
	Failed   map[*Plan]error
	Warnings []string

	indexOf map[provider.Ref]int // The values are indexes into Packages.
}

// Write carries out the plans, and goes on past a package that fails. Its error
// holds only the failures that belong to no package.
func (e Engine) Write(ctx context.Context, target Target, plans []*Plan) (*Result, error) {
	result := &Result{Packages: []mirror.WrittenPackage{}, Failed: map[*Plan]error{}, indexOf: map[provider.Ref]int{}}
	var errs []error
	for _, b := range batches(plans) {
		written, err := e.send(trace.WithRoots(ctx, b.askedBy), target, b.plans[0], b.wants)
		if written != nil && len(written.Packages) == len(b.wants) {
			if anyFailed := result.addBatch(b, written); anyFailed {
				continue // The error only repeats those of the packages.
			}
		}
		errs = append(errs, err)
	}
	return result, errors.Join(errs...)
}

// A batch is the roots that share an installer, and what they want, each once.
type batch struct {
	plans   []*Plan
	wants   []mirror.Want
	indexOf map[wantKey]int         // The values are indexes into wants.
	askedBy map[provider.Ref]string // The values are the folders of the first roots to ask.
}

type wantKey struct {
	ref    provider.Ref
	locked memo.List[hashes.Hash]
}

func keyOf(w mirror.Want) wantKey { return wantKey{w.Ref, memo.ListOf(w.Locked)} }

func batches(plans []*Plan) []*batch {
	var all []*batch
	byInstaller := map[*install.Installer]*batch{}
	for _, plan := range plans {
		b := byInstaller[plan.installer]
		if b == nil {
			b = &batch{indexOf: map[wantKey]int{}, askedBy: map[provider.Ref]string{}}
			byInstaller[plan.installer] = b
			all = append(all, b)
		}
		b.plans = append(b.plans, plan)
		for _, w := range plan.Wants {
			b.askedBy[w.Ref] = cmp.Or(b.askedBy[w.Ref], plan.Root.Dir)
			key := keyOf(w)
			if _, ok := b.indexOf[key]; !ok {
				b.indexOf[key] = len(b.wants)
				b.wants = append(b.wants, w)
			}
		}
	}
	return all
}

// addBatch notes what became of a batch's packages, and of the plans that wanted them.
func (r *Result) addBatch(b *batch, written *mirror.Written) (anyFailed bool) {
	r.Warnings = append(r.Warnings, written.Warnings...)
	for _, p := range written.Packages {
		r.addPackage(p)
	}
	for _, plan := range b.plans {
		var errs []error
		for _, w := range plan.Wants {
			errs = append(errs, written.Packages[b.indexOf[keyOf(w)]].Err)
		}
		if err := errors.Join(errs...); err != nil {
			r.Failed[plan] = err
			anyFailed = true
		}
	}
	return anyFailed
}

// addPackage keeps one element for each package. It prefers a success to a
// failure, and a download to a package that was there already.
func (r *Result) addPackage(p mirror.WrittenPackage) {
	i, seen := r.indexOf[p.Ref]
	switch {
	case !seen:
		r.indexOf[p.Ref] = len(r.Packages)
		r.Packages = append(r.Packages, p)
	case p.Err == nil && (r.Packages[i].Err != nil || p.Downloaded):
		r.Packages[i] = p
	}
}
