// Package standin runs a command line of terraform or tofu, and does the parts
// of it that concern dependencies itself.
//
// For init, tfdeps installs the modules and providers. It then runs the backend
// step: the real init, told that all of those are taken care of, so that it only
// sets up the backend. What tfdeps cannot do, it hands over: the real tool then
// runs the whole command.
package standin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/get"
	"github.com/tfdeps/tfdeps/internal/engine/initialise"
	"github.com/tfdeps/tfdeps/internal/engine/lock"
	"github.com/tfdeps/tfdeps/internal/engine/mirroring"
	"github.com/tfdeps/tfdeps/internal/engine/named"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs.
type Engine struct {
	Roots    *root.Reader
	Pool     *wiring.Pool
	Loader   config.Loader
	Search   tool.Search
	StoreDir string
	// Restriction, if set, names an option of the embedder's that the real tool
	// would not heed. No command is then handed over.
	Restriction string

	Line           Line
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// BeforeTool, if set, is told what tfdeps has done, just before the real tool starts.
	BeforeTool func(*Result)

	// slots, if set, bounds how many real tools run at once.
	slots chan struct{}
}

// A Result says what was done. tfdeps.StandInResult describes the fields.
type Result struct {
	Dir        string
	Dialect    provider.Dialect
	Program    string
	Init       *initialise.Result
	Get        *get.Result
	Lock       *lock.Result
	Mirrored   []mirror.WrittenPackage
	HandedOver string
	Warnings   []string
}

// A run is the work on one root module.
type run struct {
	Engine
	place   root.Place
	root    root.Root
	flags   Flags
	tool    tool.Tool
	release tool.Release
	// call is the user's command line, as the real tool would have got it.
	call   tool.Call
	result *Result
}

// Run runs the command line as if the real tool had been started at a place.
func (e Engine) Run(ctx context.Context, place root.Place) (*Result, error) {
	dir := fsx.From(e.Roots.StartDir, place.Dir)
	found, err := e.Search.Find(dir, e.Line.Args)
	if err != nil {
		return nil, err
	}
	r := &run{
		Engine: e,
		place:  place,
		tool:   found,
		call:   tool.Call{Dir: dir, Args: e.Line.Args, Stdin: e.Stdin, Stdout: e.Stdout, Stderr: e.Stderr},
		result: &Result{Dir: fsx.From(dir, e.Line.Chdir), Dialect: found.Dialect, Program: found.Path},
	}
	if e.Line.Command == "" || found.CameBack {
		r.call.MayNest = e.Line.Command == ""
		return r.result, r.runTool(ctx, r.call)
	}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	err = r.do(ctx)
	if reason, ok := errors.AsType[*cannotDo](err); ok && ctx.Err() == nil {
		err = r.handOver(ctx, reason.error)
	}
	return r.result, err
}

// open reads the root's settings, as the tool that was really found would.
func (r *run) open(ctx context.Context) error {
	if r.Line.Chdir != "" {
		r.place = root.At(r.result.Dir)
	}
	opened, err := r.Roots.Open(ctx, r.place)
	if err != nil {
		return err
	}
	r.release = r.tool.Release(ctx, opened.Dir, r.StoreDir)
	if r.release.Dialect != opened.Dialect {
		opened, err = r.Roots.As(ctx, opened, r.release.Dialect)
	}
	r.root = opened
	r.result.Dialect = r.release.Dialect
	return err
}

// do runs one of our own commands. A [cannotDo] error asks for the real tool.
func (r *run) do(ctx context.Context) (err error) {
	ctx = trace.WithRoot(ctx, r.root.Dir)
	if r.release.Before(provider.Terraform, "1.5.7") || r.release.Before(provider.Tofu, "1.9.0") {
		return &cannotDo{fmt.Errorf("%s %s is older than the releases that tfdeps follows", r.release.Dialect, r.release.Version)}
	}
	r.flags, err = r.Line.Flags(r.Roots.Env, r.release.Dialect)
	if err != nil {
		return &cannotDo{err}
	}
	r.Loader.Options.Vars = r.flags.vars
	r.Loader.Options.TestDir = r.flags.testDir

	switch r.Line.Command {
	case Init:
		return r.init(ctx)
	case Get:
		r.result.Get, err = get.Engine{Loader: r.Loader, Update: r.flags.upgrade}.Run(ctx, r.root)
	case Lock:
		r.result.Lock, err = r.lockEngine().Run(ctx, r.root)
	case Mirror:
		err = r.mirror(ctx)
	}
	r.result.Warnings = r.root.Warnings.List()
	return ifUnreadable(err)
}

func (r *run) lockEngine() lock.Engine {
	return lock.Engine{
		Pool:             r.Pool,
		Loader:           r.Loader,
		Named:            &named.Providers{},
		Platforms:        r.flags.platforms,
		Providers:        r.flags.args,
		FilesystemMirror: r.flags.filesystemMirror,
		NetworkMirror:    r.flags.networkMirror,
		UsePluginCache:   r.flags.usePluginCache,
	}
}

func (r *run) mirror(ctx context.Context) error {
	target, err := mirroring.ParseTarget(r.root.Dir, r.flags.args[0])
	if err != nil {
		return err
	}
	engine := mirroring.Engine{Pool: r.Pool, Loader: r.Loader, Platforms: r.flags.platforms, IgnoreLock: !r.flags.useLock}
	plan, err := engine.Plan(ctx, r.root)
	if err != nil {
		return err
	}
	written, err := engine.Write(ctx, target, []*mirroring.Plan{plan})
	r.result.Mirrored = written.Packages
	r.root.Warnings.Add(written.Warnings...)
	return errors.Join(written.Failed[plan], err)
}

// runTool runs the real tool, when its turn has come.
func (r *run) runTool(ctx context.Context, call tool.Call) error {
	if r.BeforeTool != nil {
		r.BeforeTool(r.result)
	}
	if r.slots != nil {
		r.slots <- struct{}{}
		defer func() { <-r.slots }()
	}
	if err := r.tool.Run(ctx, call); err != nil {
		return fmt.Errorf("running %s: %w", r.tool.Path, err)
	}
	return nil
}
