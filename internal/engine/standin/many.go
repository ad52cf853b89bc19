package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/root"
)

// ForManyRoots returns an engine for [Engine.RunCaptured]. At most parallelism
// real tools run at once. With zero, the number of processors decides.
func (e Engine) ForManyRoots(parallelism int) (Engine, error) {
	switch {
	case e.Line.Command == "":
		return e, errors.New(`only "init", "get", "providers lock" and "providers mirror" can be run on many root modules`)
	case e.Line.Chdir != "":
		return e, errors.New("the real tool's -chdir names one root module; for many, choose them before the tool's name")
	}
	if parallelism <= 0 {
		// A backend step mostly waits for its server, and takes about 100 MB meanwhile.
		parallelism = 4 * runtime.GOMAXPROCS(0)
	}
	e.slots = make(chan struct{}, parallelism)
	if e.Line.Command == Init && !e.Line.fromVariable {
		// The output is shown as text, so it must have no codes for colours.
		e.Line = ParseLine(e.Search.Env, slices.Concat([]string{string(Init), "-no-color"}, e.Line.commandArgs))
	}
	return e, nil
}

// RunCaptured runs the command line in one of many roots, and returns what the
// real tool printed. After a failure, that is part of the error.
func (e Engine) RunCaptured(ctx context.Context, r root.Root) (*Result, string, error) {
	var output bytes.Buffer
	e.Stdin, e.Stdout, e.Stderr = nil, &output, &output
	result, err := e.Run(ctx, r.Place)
	if err != nil && result != nil && result.HandedOver != "" {
		err = fmt.Errorf("%s\n%w", HandOverNotice(result.Dialect, result.HandedOver), err)
	}
	if printed := strings.TrimSpace(output.String()); err != nil && printed != "" {
		err = fmt.Errorf("%w\n%s", err, printed)
	}
	return result, output.String(), err
}
