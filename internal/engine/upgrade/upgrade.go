// Package upgrade moves providers and modules to other versions in many root modules
// at once. It edits the constraints that stand in the way, and updates the locks.
//
// Everything is worked out in memory, as a plan. Modules come first, since their
// releases decide what is asked of providers. After each of the two steps, the roots are
// read again as the edits would leave them. If a module's release turns out to need a
// provider that its root cannot have, that release is ruled out and a new plan is made.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// An Engine holds what the job needs. tfdeps.UpgradeOptions describes the options.
type Engine struct {
	Pool    *wiring.Pool
	Loader  config.Loader
	Chooser fleet.Chooser

	Names     []string
	To        Reach
	Platforms []provider.Platform
	DryRun    bool
}

// A job is one run of an Engine. It remembers the answers that roots and plans share.
type job struct {
	Engine
	names []*name
	units []*unit

	physical memo.Map[string, string]
	matchers memo.Map[matcherKey, matcher]
	entries  memo.Map[entryKey, newEntry]
	patches  memo.Map[patchKey, []byte]
	remedies memo.Map[remedyKey, string]
}

// A unit is a chosen root module.
type unit struct {
	root.Root
	found view // as the job found it
	// ruledOut says why each release of a module cannot be taken.
	ruledOut map[release]string
	draft
}

// A view is a root's configuration with some edits.
type view struct {
	*config.Tree
	sites []requirements.Site
}

// A draft is what the current plan has for one root.
type draft struct {
	view
	calls     map[string]*want // by the call's key
	providers map[provider.Addr]*want
	unlocked  []string // These calls follow a branch, and take its newest commit.
	isChanged bool     // The configuration is no longer the one that was found.
	mustRetry bool
	moves     []Move
	holds     []Hold
	warnings  []string
}

// A plan is one attempt at the whole upgrade.
type plan struct {
	*job
	files edit.Files
	slots memo.Map[slotKey, *slot]
	// edited is the job's Loader, reading the files as they have been edited so far.
	edited config.Loader

	// saved has the new content of each lock.
	saved memo.Map[string, []byte]
}

// Run upgrades the root modules. After an error, no file has changed.
func (e Engine) Run(ctx context.Context, places []root.Place) (*Result, error) {
	j := &job{Engine: e}
	var err error
	j.To, err = ParseReach(string(cmp.Or(e.To, Allowed)))
	if err != nil {
		return nil, err
	}
	j.names, err = parseNames(e.Names)
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		j.units = append(j.units, &unit{Root: root.Root{Place: place}, ruledOut: map[release]string{}})
	}
	if err := j.each(ctx, j.open); err != nil {
		return nil, err
	}
	p, err := j.findPlan(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.checkNames(); err != nil {
		return nil, err
	}
	warnings, err := p.checkOthers(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.each(ctx, p.lock); err != nil {
		return nil, err
	}
	result := p.result(ctx, warnings)
	if e.DryRun {
		return result, nil
	}
	return result, edit.Write(ctx, p.files.Changed())
}

func (j *job) open(ctx context.Context, u *unit) error {
	r, err := j.Chooser.Roots.Open(ctx, u.Place)
	if err != nil {
		return err
	}
	u.Root = r
	tree, err := j.Loader.LoadBesideLock(ctx, r)
	if err != nil {
		return err
	}
	u.found = view{tree, tree.Sites()}
	return u.checkDialect()
}

// findPlan ends, because each retry follows the ruling out of another release.
func (j *job) findPlan(ctx context.Context) (*plan, error) {
	for {
		p := &plan{job: j, edited: j.Loader}
		for _, u := range j.units {
			u.draft = draft{view: u.found, calls: map[string]*want{}, providers: map[provider.Addr]*want{}}
		}
		if err := p.each(ctx, p.wantModules); err != nil {
			return nil, err
		}
		if err := p.carryOut(ctx, func(u *unit) []*want { return inOrder(u.calls) }); err != nil {
			return nil, err
		}
		if err := p.each(ctx, p.wantProviders); err != nil {
			return nil, err
		}
		if j.mustRetry() {
			continue
		}
		if err := p.carryOut(ctx, func(u *unit) []*want { return inOrder(u.providers) }); err != nil {
			return nil, err
		}
		if err := p.each(ctx, checkProviders); err != nil || !j.mustRetry() {
			return p, err
		}
	}
}

func (j *job) mustRetry() bool {
	return slices.ContainsFunc(j.units, func(u *unit) bool { return u.mustRetry })
}

// carryOut edits the files in memory for some wants, and reads again the roots that this affects.
func (p *plan) carryOut(ctx context.Context, wantsOf func(*unit) []*want) error {
	var wants []*want
	for _, u := range p.units {
		wants = append(wants, wantsOf(u)...)
	}
	slots, err := settle(ctx, wants)
	if err != nil {
		return err
	}
	splices := map[string][]edit.Splice{}
	for _, s := range slots {
		if s.text != s.original {
			splices[s.path] = append(splices[s.path], s.render(s.text)...)
		}
	}
	for path := range splices {
		src, err := p.files.Read(path)
		if err != nil {
			return err
		}
		p.files.Set(path, edit.Apply(src, splices[path]))
	}
	p.slots = memo.Map[slotKey, *slot]{} // A slot is known by its offset, which the edits may have moved.
	overlay := map[string][]byte{}
	for _, file := range p.files.Changed() {
		overlay[file.Path] = file.New
	}
	p.edited.Options.Cache = p.Loader.Options.Cache.WithOverlay(overlay)

	return p.each(ctx, func(ctx context.Context, u *unit) error {
		isEdited := len(splices) > 0 && slices.ContainsFunc(u.sites, func(s requirements.Site) bool {
			return splices[p.resolve(ctx, s.VersionAt.Path)] != nil || splices[p.resolve(ctx, s.SourceAt.Path)] != nil
		})
		if !isEdited && (u.isChanged || !p.movesModules(ctx, u)) {
			return nil
		}
		tree, err := p.edited.Load(ctx, u.Root, config.Mode{Steer: p.steer(u), Unlock: u.unlocked})
		if err != nil {
			return err
		}
		u.view = view{tree, tree.Sites()}
		u.isChanged = true
		return nil
	})
}

// resolve returns a path, which may be empty, without symbolic links.
func (j *job) resolve(ctx context.Context, path string) string {
	if path == "" {
		return ""
	}
	resolved, _ := j.physical.Do(ctx, path, func() (string, error) { return fsx.Resolve(path), nil })
	return resolved
}

// each works on all the roots at once. A failure that several share is reported once.
func (j *job) each(ctx context.Context, do func(context.Context, *unit) error) error {
	errs := make([]error, len(j.units))
	fleet.Each(j.Chooser.Roots.Options, len(j.units), func(i int) {
		errs[i] = do(trace.WithRoot(ctx, j.units[i].Dir), j.units[i])
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	var distinct []error
	dirs := map[string][]string{}
	for i, err := range errs {
		if err == nil {
			continue
		}
		if dirs[err.Error()] == nil {
			distinct = append(distinct, err)
		}
		dirs[err.Error()] = append(dirs[err.Error()], j.units[i].Place.Dir)
	}
	for i, err := range distinct {
		where := dirs[err.Error()]
		distinct[i] = text.EscapeNames(err, where[0])
		if len(j.units) > 1 {
			distinct[i] = fmt.Errorf("%s: %w", someOf(where, text.Line), distinct[i])
		}
	}
	return errors.Join(distinct...)
}
