package main

import (
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/text"
)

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
