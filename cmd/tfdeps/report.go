package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A view says how a job's result for one root module is shown.
type view[T any] struct {
	warnings func(*T) []string
	// print shows the result of a run on one root.
	print func(io.Writer, *T)
	// line sums a result up, for a run on several. Without it, print is used.
	line func(*T) string
	// facts splits a result into what other roots may have in common with it, for
	// a run on many. Without it, the whole result is one fact.
	facts func(*T) []fact
	// verdict, if set, returns errFindings or another error that a result amounts to.
	verdict func(*T) error
	// overall, if set, shows what concerns the roots together.
	overall func(io.Writer)
	// namesExcluded shows the excluded roots even without -verbose.
	namesExcluded bool
}

// summary returns a result as it follows a root's name and a colon.
func (v view[T]) summary(result *T) string {
	if v.line != nil {
		return " " + v.line(result)
	}
	var block strings.Builder
	v.print(&block, result)
	return "\n" + block.String()
}

// A rootsReport is the result of a run on many roots.
type rootsReport[T any] struct {
	Roots        []rootReport[T]       `json:"roots"`
	Failed       int                   `json:"failed"`
	WithFindings int                   `json:"with_findings"`
	Excluded     []tfdeps.ExcludedRoot `json:"excluded,omitempty"`
	// RunWarnings concern the roots together.
	RunWarnings []string `json:"run_warnings,omitempty"`
}

type rootReport[T any] struct {
	Dir    string       `json:"dir"`
	Result *T           `json:"result,omitempty"`
	Error  *errorReport `json:"error,omitempty"`

	passed bool
}

func summarise[T any](outcomes []tfdeps.Outcome[T], chosen tfdeps.RootsResult, v view[T]) rootsReport[T] {
	report := rootsReport[T]{Roots: []rootReport[T]{}, Excluded: chosen.Excluded, RunWarnings: chosen.Warnings}
	for _, o := range outcomes {
		err := o.Err
		if err == nil && v.verdict != nil {
			err = v.verdict(o.Result)
		}
		passed := err == nil
		if err == errFindings { //nolint:errorlint // a verdict returns it bare
			report.WithFindings++
			err = nil
		} else if err != nil {
			report.Failed++
		}
		report.Roots = append(report.Roots, rootReport[T]{o.Dir, o.Result, describe(err), passed})
	}
	return report
}

// fewRoots is the most roots that are shown one by one without -verbose.
const fewRoots = 5

// print shows the results, then the warnings, and last the failures.
func (r rootsReport[T]) print(a *app, w io.Writer, v view[T]) {
	oneByOne := a.verbose || len(r.Roots) <= fewRoots
	var results, warnings, failures groups
	for _, root := range r.Roots {
		dir := text.Line(root.Dir)
		for _, part := range root.Error.flatten() {
			failures.add(dir, fact{text: part.String()})
		}
		if root.Result == nil {
			continue
		}
		for _, warning := range v.warnings(root.Result) {
			warnings.add(dir, fact{text: text.Line(warning)})
		}
		switch {
		case a.quiet && root.passed && !a.answers:
		case oneByOne:
			fmt.Fprintf(w, "%s:%s\n", dir, v.summary(root.Result))
		case v.facts != nil:
			results.add(dir, v.facts(root.Result)...)
		default:
			results.add(dir, fact{text: strings.TrimPrefix(v.summary(root.Result), " ")})
		}
	}
	results.print(w)
	if v.overall != nil {
		v.overall(w)
	}
	if v.namesExcluded || a.verbose {
		a.printExcluded(w, r.Excluded)
	}
	warnings.printMessages(a.stderr, "Warning", a.verbose)
	a.warn("", r.RunWarnings)
	for _, root := range r.Roots {
		if oneByOne && root.Result == nil {
			fmt.Fprintf(w, "%s: failed\n", text.Line(root.Dir))
		}
	}
	failures.printMessages(a.stderr, "Error", oneByOne)
	r.printTotals(w)
}

func (r rootsReport[T]) printTotals(w io.Writer) {
	excluded := ""
	if len(r.Excluded) > 0 {
		excluded = fmt.Sprintf(" %d excluded.", len(r.Excluded))
	}
	if len(r.Roots) == 0 {
		fmt.Fprintf(w, "No root module was chosen.%s\n", excluded)
		return
	}
	fmt.Fprintf(w, "%s: %d succeeded, ", text.Count(len(r.Roots), "root"), len(r.Roots)-r.Failed-r.WithFindings)
	if r.WithFindings > 0 {
		fmt.Fprintf(w, "%d with findings, ", r.WithFindings)
	}
	fmt.Fprintf(w, "%d failed.%s\n", r.Failed, excluded)
}

func (r rootsReport[T]) verdict() error {
	switch {
	case r.Failed > 0:
		return fmt.Errorf("%d of %s failed", r.Failed, text.Count(len(r.Roots), "root"))
	case r.WithFindings > 0:
		return errFindings
	}
	return nil
}
