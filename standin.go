package tfdeps

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/tfdeps/tfdeps/internal/engine/standin"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// StandInOptions adjust [Client.StandIn].
type StandInOptions struct {
	// Dialect names the tool to stand in for. The default is the Client's dialect,
	// and with none terraform. It wins over a root's own dialect.
	Dialect provider.Dialect
	// Program is the real tool, as an absolute path or a name on the PATH. The
	// default is TFDEPS_TERRAFORM or TFDEPS_TOFU, or else the tool's name.
	Program string
	// Args are the real tool's command line without the program, such as "init",
	// "-input=false". They may start with -chdir, and TF_CLI_ARGS applies.
	Args []string

	// These are the real tool's streams, as for [os/exec.Cmd]. tfdeps writes nothing to them.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// BeforeTool, if set, is called with the result so far, just before the real
	// tool starts. [Client.StandInAll] may call it from several goroutines at once.
	BeforeTool func(*StandInResult)
}

// A StandInResult says what [Client.StandIn] did. Of Init, Get, Lock and
// Mirrored, only that of the command is set, and none if the real tool did it all.
type StandInResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Program is the path of the real tool.
	Program  string                  `json:"program"`
	Init     *InitResult             `json:"init,omitempty"`
	Get      *GetResult              `json:"get,omitempty"`
	Lock     *LockResult             `json:"lock,omitempty"`
	Mirrored []mirror.WrittenPackage `json:"mirrored,omitempty"`
	// HandedOver says why tfdeps could not do one of its commands, and left it to the real tool.
	HandedOver string `json:"handed_over,omitempty"`
	// Output is what the real tool printed. Only [Client.StandInAll] sets it.
	Output   string   `json:"output,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// StandIn runs a command line of terraform or tofu in dir, with the outcome that
// the real tool would give.
//
// For "init" it installs as [Client.Init] does, and then has the real tool set up
// the backend alone, so that "plan" can follow. It does "get", "providers lock"
// and "providers mirror" itself. Every other command goes to the real tool.
//
// What tfdeps cannot do, such as a flag that it does not know, it hands to the
// real tool whole. It never does so after a hash, a signature or a policy has
// refused something, nor where the real tool would bypass a policy, a module
// lock, or the Client's Source, Verifier, wrappers or Offline.
//
// If the real tool fails, the error wraps an [os/exec.ExitError]. When ctx ends,
// the tool is interrupted, and StandIn waits for it to stop.
func (c *Client) StandIn(ctx context.Context, dir string, opts StandInOptions) (*StandInResult, error) {
	j := c.newJob(Inputs{})
	defer j.close()
	engine, err := opts.engine(c, j)
	if err != nil {
		return nil, err
	}
	result, err := engine.Run(ctx, root.At(dir))
	if err != nil {
		return nil, err
	}
	return newStandInResult(result), nil
}

// StandInAll is [Client.StandIn] for many root modules, in the manner of
// [Client.InitAll]. The command must be one that tfdeps does. The streams of
// opts are not used: the real tools run side by side with no input, and each
// one's output goes in its root's result or error.
func (c *Client) StandInAll(ctx context.Context, dirs []string, opts StandInOptions) ([]Outcome[StandInResult], error) {
	j := c.newJob(Inputs{})
	defer j.close()
	engine, err := opts.engine(c, j)
	if err != nil {
		return nil, err
	}
	engine, err = engine.ForManyRoots(c.roots.Parallelism)
	if err != nil {
		return nil, err
	}
	return runAll(ctx, j, dirs, func(ctx context.Context, r root.Root) (*StandInResult, error) {
		done, output, err := engine.RunCaptured(ctx, r)
		if err != nil {
			return nil, err
		}
		result := newStandInResult(done)
		result.Output = output
		return result, nil
	})
}

func (o StandInOptions) engine(c *Client, j *job) (standin.Engine, error) {
	dialect, err := provider.ParseDialect(string(cmp.Or(o.Dialect, c.roots.Dialect, provider.Terraform)))
	j.roots.Dialect, j.roots.DialectOrigin = dialect, "the tool's name"
	engine := standin.Engine{
		Roots:       j.roots,
		Pool:        j.pool,
		Loader:      j.loader,
		Search:      tool.Search{Dialect: dialect, Program: o.Program, Env: c.roots.Env},
		StoreDir:    c.wiring.StoreDir(),
		Restriction: c.wiring.Restriction(),
		Line:        standin.ParseLine(c.roots.Env, o.Args),
		Stdin:       o.Stdin,
		Stdout:      o.Stdout,
		Stderr:      o.Stderr,
	}
	if o.BeforeTool != nil {
		engine.BeforeTool = func(r *standin.Result) { o.BeforeTool(newStandInResult(r)) }
	}
	return engine, err
}

func newStandInResult(r *standin.Result) *StandInResult {
	return &StandInResult{
		Dir:        r.Dir,
		Dialect:    r.Dialect,
		Program:    r.Program,
		Init:       (*InitResult)(r.Init),
		Get:        (*GetResult)(r.Get),
		Lock:       (*LockResult)(r.Lock),
		Mirrored:   r.Mirrored,
		HandedOver: r.HandedOver,
		Warnings:   r.Warnings,
	}
}

// A BackendStep says how to run the real tool so that it sets up a backend and nothing else.
type BackendStep struct {
	// Args are the whole command line, without the program.
	Args []string `json:"args"`
	// Env holds variables to add to the tool's environment for this run alone.
	// Any later command, such as "plan", fails if it inherits them.
	Env []string `json:"env"`
}

// BackendStep returns the step that finishes this init, for a program that runs
// the real tool itself in Dir. Flags are those of the real init, such as
// "-backend-config=prod.hcl".
//
// The step installs any provider that only the remote state needs, with no regard
// to policies. [Client.StandIn] checks those too.
func (r *InitResult) BackendStep(flags ...string) BackendStep {
	args, env := standin.BackendStep(slices.Concat([]string{"init"}, flags), r.Providers)
	return BackendStep{Args: args, Env: env}
}
