package tfdeps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/requirements"
)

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

// A job is one call of a Client's method. It holds what its roots share, each
// piece made when the first root needs it.
type job struct {
	*Client
	eitherDialect bool // the job serves both tools, so tofu's settings will do

	parsed      requirements.Cache
	projects    project.Finder
	policyFiles memo.Map[string, *project.Settings]
	cliConfigs  memo.Map[provider.Dialect, *cliconfig.Config]
	registries  memo.Map[provider.Dialect, *registry.Client]
	ociClients  memo.Map[int, *oci.Client] // by download retries
	implied     memo.Map[string, []provider.Addr]
	installers  memo.Map[string, *install.Installer]
	sources     memo.Map[sourceKey, provider.Source]
	fetchers    memo.Map[fetcherKey, *modules.Installer]
	needed      sync.Map // the providers that options name and some root needs, as written

	mu      sync.Mutex // guards closers, and orders events
	closers []io.Closer
}

func (c *Client) newJob() *job { return &job{Client: c} }

func (j *job) closeLater(c io.Closer) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closers = append(j.closers, c)
}

// close removes temporary files. What it cannot remove, a later job sweeps up.
func (j *job) close() {
	for _, c := range j.closers {
		if err := c.Close(); err != nil {
			j.opts.Logger.Warn("cannot remove temporary files", "error", err)
		}
	}
}

func (j *job) report(e provider.Event) {
	if j.opts.Progress != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.opts.Progress(e)
	}
}

// A task is a job's work for one root.
type task[T any] func(ctx context.Context, r *root) (*T, error)

// runOne runs a job on one root.
func runOne[T any](ctx context.Context, c *Client, dir string, do task[T]) (*T, error) {
	j := c.newJob()
	defer j.close()
	return do.on(ctx, j, place{dir, dir})
}

// runAll runs a job on many roots, and joins their errors. Some root must need
// each of the named providers.
func runAll[T any](ctx context.Context, c *Client, dirs []string, do task[T], named ...string) ([]Outcome[T], error) {
	j := c.newJob()
	defer j.close()
	outcomes, err := do.onAll(ctx, j, dirs)
	for _, name := range named {
		if _, ok := j.needed.Load(name); !ok && err == nil {
			err = fmt.Errorf("%s: %w, in any of the root modules; check its spelling", text.Line(name), install.ErrNotRequired)
		}
	}
	return outcomes, err
}

func (do task[T]) on(ctx context.Context, j *job, p place) (*T, error) {
	r, err := j.open(ctx, p)
	if err != nil {
		return nil, err
	}
	result, err := do(ctx, r)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// rootsAtOnce is high because most roots spend their time waiting for the same downloads.
const rootsAtOnce = 32

func (do task[T]) onAll(ctx context.Context, j *job, dirs []string) ([]Outcome[T], error) {
	if len(dirs) == 0 {
		return nil, errors.New(`name at least one root module, such as "." or "./..."`)
	}
	places, err := j.expand(ctx, dirs)
	if err != nil {
		return nil, err
	}
	if dataDir := j.env.Get("TF_DATA_DIR"); len(places) > 1 && filepath.IsAbs(dataDir) {
		return nil, fmt.Errorf("TF_DATA_DIR is the absolute path %s, which several root modules cannot share; make it relative, or unset it", dataDir)
	}
	outcomes := make([]Outcome[T], len(places))
	var group errgroup.Group
	group.SetLimit(rootsAtOnce)
	for _, sharing := range j.byLockFile(places) {
		group.Go(func() error {
			for _, i := range sharing {
				result, err := do.on(ctx, j, places[i])
				outcomes[i] = Outcome[T]{places[i].dir, result, err}
			}
			return nil
		})
	}
	_ = group.Wait() // each error is in its outcome
	return outcomes, joinOutcomes(ctx, outcomes)
}

// byLockFile groups the indexes of the places whose lock files are one, through
// links. They must take turns, or one would undo what another wrote.
func (j *job) byLockFile(places []place) (groups [][]int) {
	groupOf := map[string]int{}
	for i, p := range places {
		path := filepath.Join(from(j.opts.Dir, p.dir), lockfile.Name)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		g, ok := groupOf[path]
		if !ok {
			g, groupOf[path], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[g] = append(groups[g], i)
	}
	return groups
}

// A place is a root module's folder, and the folder that it was found from.
type place struct{ dir, top string }

// expand replaces each "DIR/..." by the root modules in and below DIR.
func (j *job) expand(ctx context.Context, dirs []string) ([]place, error) {
	var places []place
	seen := map[string]bool{}
	add := func(p place) {
		if abs := from(j.opts.Dir, p.dir); !seen[abs] {
			seen[abs] = true
			places = append(places, p)
		}
	}
	for _, dir := range dirs {
		if filepath.Base(dir) != "..." {
			add(place{dir, dir})
			continue
		}
		top := filepath.Dir(dir)
		absTop := from(j.opts.Dir, top)
		found, err := requirements.FindRoots(ctx, absTop, requirements.Options{Env: j.env, Cache: &j.parsed})
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no root module in or below %s", absTop)
		}
		for _, abs := range found {
			add(place{filepath.Join(top, strings.TrimPrefix(abs, absTop)), top})
		}
	}
	return places, nil
}

func joinOutcomes[T any](ctx context.Context, outcomes []Outcome[T]) error {
	var errs []error
	for _, o := range outcomes {
		if o.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", o.Dir, o.Err))
		}
	}
	if len(errs) > 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(errs...)
}
