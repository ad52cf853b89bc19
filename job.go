package tfdeps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/named"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/requirements"
)

// Inputs are what reading a configuration may need beside its files.
type Inputs struct {
	// Vars are values for variables that module sources use, as -var and
	// -var-file give them. A later one wins.
	Vars []requirements.Var
	// TestDir is the folder of test files. The default is "tests".
	TestDir string
}

// An Outcome is what a job came to for one of many root modules.
type Outcome[T any] struct {
	// Dir is the root module, as it was given or found.
	Dir string
	// Result is nil if Err is not.
	Result *T
	Err    error
}

// MarshalJSON gives "dir", and "result" or the text of the "error".
func (o Outcome[T]) MarshalJSON() ([]byte, error) {
	document := struct {
		Dir    string `json:"dir"`
		Result *T     `json:"result,omitempty"`
		Error  string `json:"error,omitempty"`
	}{Dir: o.Dir, Result: o.Result}
	if o.Err != nil {
		document.Error = o.Err.Error()
	}
	return json.Marshal(document)
}

// A job is one call of a Client's method. It holds what the call's roots share,
// and the method hands each engine the parts that it needs.
type job struct {
	roots  *root.Reader
	pool   *wiring.Pool
	loader config.Loader
	named  named.Providers

	chooser     fleet.Chooser
	reportRoots func(*RootsResult) // It may be nil.
}

// newJob starts a job, which the caller must close.
func (c *Client) newJob(inputs Inputs) *job {
	roots := &root.Reader{Options: c.roots}
	pool := wiring.NewPool(c.wiring, roots)
	reading := requirements.Options{Env: c.roots.Env, Vars: inputs.Vars, TestDir: inputs.TestDir, Cache: &requirements.Cache{}}
	roots.Reading = reading
	j := &job{roots: roots, pool: pool, loader: config.Loader{Pool: pool, Options: reading}}
	j.chooser, j.reportRoots = c.chooser, c.reportRoots
	j.chooser.Roots, j.chooser.Reading = roots, reading
	return j
}

// newReport starts a job that only reports. It reads nothing outside the checkout.
func (c *Client) newReport(inputs Inputs) *job {
	j := c.newJob(inputs)
	j.roots.Confined = true
	return j
}

func (j *job) close() { j.pool.Close() }

// A task is a job's work for one root.
type task[T any] func(ctx context.Context, r root.Root) (*T, error)

// runOne runs a task on one root.
func runOne[T any](ctx context.Context, j *job, dir string, do task[T]) (*T, error) {
	return runAt(ctx, j, root.At(dir), do)
}

func runAt[T any](ctx context.Context, j *job, place root.Place, do task[T]) (*T, error) {
	r, err := j.roots.Open(ctx, place)
	if err != nil {
		return nil, text.EscapeNames(err, place.Dir)
	}
	result, err := do(trace.WithRoot(ctx, r.Dir), r)
	if err != nil {
		return nil, text.EscapeNames(err, r.Dir)
	}
	return result, nil
}

// runAll runs a task on many roots, and joins their errors. Some root must need
// each of the named providers.
func runAll[T any](ctx context.Context, j *job, dirs []string, do task[T], names ...string) ([]Outcome[T], error) {
	choice, err := j.chooser.Choose(ctx, dirs)
	if err != nil {
		return nil, err
	}
	places := choice.Places
	if err := fleet.CheckDataDir(j.roots.Options, places); err != nil {
		return nil, err
	}
	var dialects fleet.Dialects
	noteAndDo := func(ctx context.Context, r root.Root) (*T, error) {
		dialects.Add(r)
		return do(ctx, r)
	}
	j.named.ManyRoots = true
	outcomes := make([]Outcome[T], len(places))
	fleet.EachRoot(j.roots.Options, places, func(i int) {
		result, err := runAt(ctx, j, places[i], noteAndDo)
		outcomes[i] = Outcome[T]{Dir: places[i].Dir, Result: result, Err: err}
	})
	if j.reportRoots != nil {
		j.reportRoots(newRootsResult(choice, &dialects))
	}
	if err := joinOutcomes(ctx, outcomes); err != nil || len(outcomes) == 0 {
		return outcomes, err
	}
	return outcomes, j.named.CheckAllNeeded(names)
}

func joinOutcomes[T any](ctx context.Context, outcomes []Outcome[T]) error {
	var errs []error
	for _, o := range outcomes {
		if o.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", text.Line(o.Dir), o.Err))
		}
	}
	if len(errs) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(errs...)
}
