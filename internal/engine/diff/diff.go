// Package diff compares the locks and the module calls of two folders, two files, or a
// folder and a commit, and describes the changes for a terminal or a pull request.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/review"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.DiffOptions describes the options.
type Engine struct {
	Roots    *root.Reader
	Chooser  fleet.Chooser
	Loader   config.Loader
	Auditors *review.Auditors
	// Offline keeps git from fetching what a partial clone lacks.
	Offline bool

	Recursive bool
	Verify    bool
	Only      []string
}

// A Result says how locks have changed. tfdeps.DiffResult describes the fields.
type Result struct {
	Roots    []Root
	Compared int
	Excluded []Excluded
	Warnings []string
}

// A Root is the difference between one root module's locks. tfdeps.RootDiff describes the fields.
type Root struct {
	Dir           string
	Changes       []Change
	ModuleChanges []lockfile.ModuleChange
	CallChanges   []CallChange
	Suspicious    bool
	Audit         *audit.Report
	Warnings      []string
	Err           error
	Error         string
}

// A Change has the fields of tfdeps.ProviderChange, which describes them.
type Change struct {
	lockfile.Change
	RequiredBy provider.Requirements
	Verified   bool
}

// Paths compares two lock files, or the locks of two folders.
func (e Engine) Paths(ctx context.Context, before, after string) (*Result, error) {
	if len(e.Only) > 0 {
		return nil, errors.New("only a comparison with a commit can be limited to some root modules")
	}
	old, err := e.readPath(ctx, before)
	if err != nil {
		return nil, err
	}
	current, err := e.readPath(ctx, after)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(alignSides(old, current), alignSides(current, old)); err != nil {
		return nil, err
	}
	return e.compareSides(ctx, old, current, nil)
}

// Revision compares the locks of a folder with those that it had in a commit.
func (e Engine) Revision(ctx context.Context, revision, dir string) (*Result, error) {
	var only *scope
	if len(e.Only) > 0 {
		var err error
		only, err = e.newScope(ctx, e.Only)
		if err != nil {
			return nil, err
		}
		dir = e.widen(dir, only)
		e.Recursive = true
	}
	current, err := e.readPath(ctx, dir)
	if err != nil {
		return nil, err
	}
	if current.isFile {
		return nil, fmt.Errorf("%s is a file; name the folder to compare with %s", dir, text.Line(revision))
	}
	old := &side{name: text.Line(revision), roots: map[string]locks{}}
	defer old.close()
	if err := e.readRevision(ctx, revision, e.abs(dir), old); err != nil {
		return nil, err
	}
	return e.compareSides(ctx, old, current, only)
}

// compareSides compares every root of the two sides, or those in a scope if only is not nil.
func (e Engine) compareSides(ctx context.Context, old, current *side, only *scope) (*Result, error) {
	e.compareConfigs(ctx, old, current, only)
	dirs, excluded, err := e.choose(old, current, only)
	if err != nil {
		return nil, err
	}
	roots := make([]Root, len(dirs))
	fleet.Each(e.Roots.Options, len(dirs), func(i int) {
		place, now := current.place(dirs[i]), current.roots[dirs[i]]
		roots[i] = e.compareRoot(ctx, place, old.roots[dirs[i]], now)
		if e.Verify {
			e.verifyModules(ctx, place, &roots[i])
		} else {
			e.findBreaches(ctx, place, now.providers, &roots[i])
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := &Result{Compared: len(dirs), Excluded: excluded}
	var errs []error
	for i, r := range roots {
		if warning := current.roots[dirs[i]].calls.warning; warning != "" {
			result.Warnings = append(result.Warnings, text.Line(r.Dir)+": "+warning)
		}
		if r.Err != nil {
			r.Error = r.Err.Error()
			errs = append(errs, r.Err)
		}
		if r.Err != nil || len(r.Changes) > 0 || len(r.ModuleChanges) > 0 || len(r.CallChanges) > 0 {
			result.Roots = append(result.Roots, r)
		}
	}
	return result, errors.Join(errs...)
}

func (e Engine) compareRoot(ctx context.Context, place root.Place, old, current locks) Root {
	result := Root{Dir: place.Dir, ModuleChanges: []lockfile.ModuleChange{}, Err: errors.Join(old.err, current.err)}
	if result.Err != nil {
		return result
	}
	anyAdded := false
	for _, c := range lockfile.Diff(old.providers, current.providers) {
		result.Changes = append(result.Changes, Change{Change: c})
		result.Suspicious = result.Suspicious || c.Suspicious
		anyAdded = anyAdded || c.Kind == lockfile.Added
	}
	// Deleting the module lock of a root that stays frees all its modules.
	modulesFreed := current.modules == nil && current.providers != nil
	for _, c := range lockfile.DiffModules(old.modules, current.modules) {
		c.Suspicious = c.Suspicious || modulesFreed
		result.ModuleChanges = append(result.ModuleChanges, c)
		result.Suspicious = result.Suspicious || c.Suspicious
	}
	result.CallChanges = notInLock(current.calls.changes, result.ModuleChanges)
	// A root that is gone has nothing to verify. One that has only lost its lock does.
	mustVerify := e.Verify && len(result.Changes) > 0 && !e.isGone(place)
	if !anyAdded && !mustVerify {
		return result
	}

	r, err := e.open(ctx, place, cmp.Or(current.providers, old.providers))
	if err == nil && anyAdded {
		e.findWhoAsks(ctx, r, &result)
	}
	if err == nil && mustVerify {
		err = e.verify(ctx, r, &result)
	}
	if err != nil && mustVerify {
		result.Err = fmt.Errorf("verifying the changes in %s: %w", place.Dir, err)
	}
	return result
}

func (e Engine) isGone(place root.Place) bool {
	_, err := os.Stat(fsx.From(e.Roots.StartDir, place.Dir))
	return err != nil
}

// open takes the dialect from the lock that is compared, which may have any name or be nil.
func (e Engine) open(ctx context.Context, place root.Place, lock *lockfile.File) (root.Root, error) {
	r, err := e.Roots.Open(ctx, place)
	if err != nil || lock == nil {
		return r, err
	}
	return e.Roots.As(ctx, r, cmp.Or(e.Roots.Dialect, r.Team.Dialect, lock.Dialect, r.Dialect))
}

// findWhoAsks adds to each new provider the modules that require it.
func (e Engine) findWhoAsks(ctx context.Context, r root.Root, result *Root) {
	tree, err := e.Loader.Load(ctx, r, config.Mode{NoFetch: !e.Verify})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		result.Warnings = append(result.Warnings,
			"Who asks for the added providers is not shown, because the configuration cannot be read: "+text.Line(reason))
		return
	}
	asked := versions.ByProvider(tree.Requirements())
	for i, c := range result.Changes {
		if c.Kind == lockfile.Added {
			result.Changes[i].RequiredBy = asked[c.Addr]
		}
	}
}

// verify audits the hashes that came in.
func (e Engine) verify(ctx context.Context, r root.Root, result *Root) error {
	ctx = trace.WithRoot(ctx, r.Dir)
	var changes []lockfile.Change
	var addrs []provider.Addr
	for _, c := range result.Changes {
		changes = append(changes, c.Change)
		addrs = append(addrs, c.Addr, cmp.Or(c.From, c.Addr))
	}
	auditor, trust, err := e.Auditors.For(ctx, r, addrs)
	if err != nil {
		return err
	}
	result.Audit, err = auditor.Changes(ctx, changes, trust)
	if err != nil {
		return err
	}
	if err := e.Auditors.CheckProviderAges(ctx, r, changes, trust, result.Audit); err != nil {
		return err
	}
	if err := e.checkDropped(ctx, r, auditor, result); err != nil {
		return err
	}
	isUnproved := func(h audit.Hash) bool { return h.Status != audit.StatusVerified }
	verified := map[provider.Addr]bool{}
	for _, p := range result.Audit.Providers {
		verified[p.Addr] = len(p.Hashes) > 0 && !slices.ContainsFunc(p.Hashes, isUnproved)
	}
	for i, c := range result.Changes {
		result.Changes[i].Verified = verified[c.Addr]
	}
	return nil
}

// checkDropped reports the providers that have left the lock although the
// configuration needs them. The real tools would install their newest releases.
func (e Engine) checkDropped(ctx context.Context, r root.Root, auditor *audit.Auditor, result *Root) error {
	dropped := map[provider.Addr]bool{}
	for _, c := range result.Changes {
		if c.Kind == lockfile.Removed || c.Kind == lockfile.Moved {
			dropped[cmp.Or(c.From, c.Addr)] = true
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	tree, err := e.Loader.Load(ctx, r, config.Mode{})
	if err != nil {
		result.Audit.Unchecked = append(result.Audit.Unchecked, review.Unreadable("the configuration", err))
		return ctx.Err()
	}
	needs := slices.DeleteFunc(tree.Requirements(), func(req provider.Requirement) bool { return !dropped[req.Addr] })
	report, err := auditor.Audit(ctx, audit.Request{Requirements: needs})
	if err != nil {
		return err
	}
	result.Audit.Findings = append(result.Audit.Findings, report.Findings...)
	return nil
}
