// Package schema prints what the real tool's "providers schema -json" would, with
// no backend and no credentials.
//
// The real tool is asked about one provider at a time, in a scratch root: a
// temporary folder whose configuration requires that provider and nothing else.
// Each answer is kept in the store, and the answers are joined into one document.
package schema

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/schemastore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.SchemasOptions describes the options.
type Engine struct {
	Roots *root.Reader
	// Pool should link as [LinkMode] says.
	Pool   *wiring.Pool
	Loader config.Loader
	Env    env.List
	// StoreDir is empty if there is no store. Nothing is kept then.
	StoreDir string
	Scope    string

	Program   string
	StateFile string
}

// A Result has the fields of tfdeps.SchemasResult, which describes them.
type Result struct {
	Dir         string
	Dialect     provider.Dialect
	Program     string
	ToolVersion provider.Version
	Providers   []provider.Addr
	Asked       []provider.Addr
	Warnings    []string
}

// A run is the job for one root. Its fields do not change once providers are being asked about.
type run struct {
	Engine
	root    root.Root
	tool    tool.Tool
	release tool.Release
	// store is nil if answers cannot be kept.
	store     *schemastore.Store
	installer *install.Installer
	// selected has the version of each provider that comes as a package.
	selected map[provider.Addr]install.Selection
}

// Run writes the document for one root to w. It writes nothing unless it has every answer.
func (e Engine) Run(ctx context.Context, opened root.Root, w io.Writer) (*Result, error) {
	r, err := e.findTool(ctx, opened)
	if err != nil {
		return nil, err
	}
	addrs, err := r.chooseProviders(ctx)
	if err != nil {
		return nil, err
	}
	answers, err := r.answerAll(ctx, addrs)
	if err != nil {
		return nil, err
	}
	result := &Result{
		Dir:         r.root.Dir,
		Dialect:     r.root.Dialect,
		Program:     r.tool.Path,
		ToolVersion: r.release.Version,
		Providers:   addrs,
	}
	for i, a := range answers {
		if a.asked {
			result.Asked = append(result.Asked, addrs[i])
		}
		if a.notKept != nil {
			r.root.Warnings.Addf("The schema of %s could not be kept in the store: %v", addrs[i], a.notKept)
		}
	}
	result.Warnings = r.root.Warnings.List()
	return result, writeJoined(w, answers)
}

// findTool starts a run. The root is read in the dialect of the tool that was found.
func (e Engine) findTool(ctx context.Context, opened root.Root) (*run, error) {
	search := tool.Search{Dialect: opened.Dialect, Program: e.Program, Env: withoutCredentials(e.Env)}
	found, err := search.Find(opened.Dir, question)
	if err != nil {
		return nil, err
	}
	r := &run{Engine: e, root: opened, tool: found, release: found.Release(ctx, opened.Dir, e.StoreDir)}
	if e.StoreDir != "" && !r.release.Version.IsZero() {
		r.store = schemastore.Open(e.StoreDir)
	}
	if r.release.Dialect != opened.Dialect {
		r.root, err = e.Roots.As(ctx, opened, r.release.Dialect)
	}
	return r, err
}

// answerAll goes on past a provider that fails, so that the others' answers are kept.
func (r *run) answerAll(ctx context.Context, addrs []provider.Addr) ([]answer, error) {
	answers := make([]answer, len(addrs))
	errs := make([]error, len(addrs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, addr := range addrs {
		group.Go(func() error {
			answers[i], errs[i] = r.answerFor(ctx, addr)
			if errs[i] != nil {
				errs[i] = fmt.Errorf("getting the schema of %s: %w", text.Line(addr.String()), errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return answers, errors.Join(errs...)
}
