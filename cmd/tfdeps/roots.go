package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A view says how a job's result for one root module is shown.
type view[T any] struct {
	warnings func(*T) []string
	// print shows the result of a run on one root.
	print func(io.Writer, *T)
	// line sums a result up, for a run on many. Without it, print is used.
	line func(*T) string
	// verdict, if set, returns errFindings or another error that a result amounts to.
	verdict func(*T) error
}

// runOnRoots runs a job on the root module, or with -recursive on all, and shows it.
func runOnRoots[O, T any](
	ctx context.Context, a *app, opts O, v view[T],
	one func(*tfdeps.Client, context.Context, string, O) (*T, error),
	all func(*tfdeps.Client, context.Context, []string, O) ([]tfdeps.Outcome[T], error),
) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	if a.recursive {
		outcomes, err := all(client, ctx, a.roots(), opts)
		if len(outcomes) == 0 || err != nil && ctx.Err() != nil {
			return err
		}
		report := summarise(outcomes, v)
		if report.Failed > 0 {
			err = nil // the roots report it
		}
		document := struct {
			rootsReport[T]
			Error *errorReport `json:"error,omitempty"`
		}{report, describe(err)}
		if err := show(a, document, nil, func(w io.Writer) { report.print(a, w, v) }); err != nil {
			return err
		}
		return cmp.Or(report.verdict(), err)
	}
	result, err := one(client, ctx, a.chdir, opts)
	if err != nil {
		return err
	}
	err = show(a, result, v.warnings(result), func(w io.Writer) { v.print(w, result) })
	if err != nil || v.verdict == nil {
		return err
	}
	return v.verdict(result)
}

// A rootsReport is the result of a run with -recursive.
type rootsReport[T any] struct {
	Roots        []rootReport[T] `json:"roots"`
	Failed       int             `json:"failed"`
	WithFindings int             `json:"with_findings"`
}

type rootReport[T any] struct {
	Dir    string       `json:"dir"`
	Result *T           `json:"result,omitempty"`
	Error  *errorReport `json:"error,omitempty"`
}

func summarise[T any](outcomes []tfdeps.Outcome[T], v view[T]) rootsReport[T] {
	var report rootsReport[T]
	for _, o := range outcomes {
		err := o.Err
		if err == nil && v.verdict != nil {
			err = v.verdict(o.Result)
		}
		if err == errFindings { //nolint:errorlint // a verdict returns it bare
			report.WithFindings++
			err = nil
		} else if err != nil {
			report.Failed++
		}
		report.Roots = append(report.Roots, rootReport[T]{o.Dir, o.Result, describe(err)})
	}
	return report
}

func (r rootsReport[T]) print(a *app, w io.Writer, v view[T]) {
	var warnings []string
	where := map[string][]string{}
	for _, root := range r.Roots {
		dir := text.Line(root.Dir)
		switch {
		case root.Result == nil:
			fmt.Fprintf(w, "%s: failed\n", dir)
			continue
		case v.line != nil:
			fmt.Fprintf(w, "%s: %s\n", dir, v.line(root.Result))
		default:
			fmt.Fprintf(w, "%s:\n", dir)
			v.print(w, root.Result)
			fmt.Fprintln(w)
		}
		for _, warning := range v.warnings(root.Result) {
			if where[warning] == nil {
				warnings = append(warnings, warning)
			}
			where[warning] = append(where[warning], dir)
		}
	}
	for _, warning := range warnings {
		prefix := where[warning][0]
		if more := len(where[warning]) - 1; more > 0 {
			prefix += " and " + text.Count(more, "other root")
		}
		a.warn(prefix+": ", []string{warning})
	}
	for _, root := range r.Roots {
		if root.Error != nil {
			a.printError(text.Line(root.Dir)+": ", root.Error)
		}
	}
	fmt.Fprintf(w, "%s: %d succeeded, ", text.Count(len(r.Roots), "root"), len(r.Roots)-r.Failed-r.WithFindings)
	if r.WithFindings > 0 {
		fmt.Fprintf(w, "%d with findings, ", r.WithFindings)
	}
	fmt.Fprintf(w, "%d failed.\n", r.Failed)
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
