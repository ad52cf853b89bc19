package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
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

	// The tools start in the roots, but the user's relative path starts here.
	const configVariable = "TF_CLI_CONFIG_FILE"
	if file := e.Search.Env.Get(configVariable); file != "" {
		abs, err := filepath.Abs(file)
		if err != nil {
			return e, err
		}
		e.Search.Env = append(e.Search.Env.Without(configVariable), configVariable+"="+abs)
	}
	if e.Line.Command == Init {
		// The output is shown as text, so it must have no codes for colours.
		e.Line = ParseLine(slices.Concat([]string{string(Init), "-no-color"}, e.Line.commandArgs))
	}
	return e, nil
}

// RunCaptured runs the command line in one of many roots, and returns what the
// real tool printed. After a failure, that is part of the error.
func (e Engine) RunCaptured(ctx context.Context, r root.Root) (*Result, string, error) {
	var output bytes.Buffer
	e.Stdin, e.Stdout, e.Stderr = nil, &output, &output
	result, err := e.Run(ctx, r.Place)
	if printed := strings.TrimSpace(output.String()); err != nil && printed != "" {
		err = fmt.Errorf("%w\n%s", err, printed)
	}
	return result, output.String(), err
}
