package main

import (
	"cmp"
	"context"
	"io"

	"github.com/tfdeps/tfdeps"
)

// runOnRoots runs a job on the root module, or on all that were chosen, and shows it.
func runOnRoots[O, T any](
	ctx context.Context, a *app, opts O, v view[T],
	one func(*tfdeps.Client, context.Context, string, O) (*T, error),
	all func(*tfdeps.Client, context.Context, []string, O) ([]tfdeps.Outcome[T], error),
) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	if a.many() {
		outcomes, err := all(client, ctx, a.roots(), opts)
		if err != nil && (len(outcomes) == 0 || ctx.Err() != nil) {
			return err
		}
		report := summarise(outcomes, a.chosen, v)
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
