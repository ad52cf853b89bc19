package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// DiffOptions adjust [Client.Diff] and [Client.DiffGit].
type DiffOptions struct {
	Inputs
	// Recursive compares every lock in and below the folders, on either side. It
	// skips data folders and other repositories.
	Recursive bool
	// Verify audits the hashes that came in, and compares the signers of each
	// changed version. Without it no request is made.
	Verify bool
	EvidenceOptions
}

// A DiffResult says how locks have changed.
type DiffResult struct {
	// Roots are the folders in which something changed or failed, in order.
	Roots []RootDiff `json:"roots"`
	// Compared counts the folders that have a lock on either side.
	Compared int `json:"compared"`
}

// A RootDiff is the difference between one root module's locks.
type RootDiff struct {
	// Dir is the folder of the newer side, as it was given or found.
	Dir           string                  `json:"dir"`
	Changes       []ProviderChange        `json:"changes"`
	ModuleChanges []lockfile.ModuleChange `json:"module_changes"`
	// Suspicious says that one of the changes is.
	Suspicious bool `json:"suspicious"`
	// Audit is nil unless Verify was set and a provider changed.
	Audit    *audit.Report `json:"audit,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// Err says why the locks could not be compared or verified, and Error is its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// A ProviderChange is a change of one entry, with what else is known about it.
type ProviderChange struct {
	lockfile.Change
	// RequiredBy says who asks for an added provider, if the configuration and its
	// modules are at hand.
	RequiredBy provider.Requirements `json:"required_by,omitempty"`
	// Verified says that hashes came in, and that all are the publisher's.
	Verified bool `json:"verified"`
}

// String describes the change on one line.
func (c ProviderChange) String() string {
	s := c.Change.String()
	if c.Verified {
		s = strings.TrimSuffix(s, " (unverified)") + " (verified)"
	}
	return s
}

// Diff compares two lock files, of providers or of modules, or the locks of two
// folders. A lock that one folder lacks counts as empty, as does an empty file.
// It goes on past a root that fails, so with an error there may be a result too.
func (c *Client) Diff(ctx context.Context, before, after string, opts DiffOptions) (*DiffResult, error) {
	old, err := c.readSide(ctx, before, opts.Recursive)
	if err != nil {
		return nil, err
	}
	current, err := c.readSide(ctx, after, opts.Recursive)
	if err != nil {
		return nil, err
	}
	if err := alignSides(old, current); err != nil {
		return nil, err
	}
	return opts.compare(ctx, c, old, current)
}

// DiffGit is [Client.Diff] between dir as it was in a commit and as it is now.
// The revision is anything that git takes for one commit, such as "origin/main".
func (c *Client) DiffGit(ctx context.Context, revision, dir string, opts DiffOptions) (*DiffResult, error) {
	current, err := c.readSide(ctx, dir, opts.Recursive)
	if err != nil {
		return nil, err
	}
	if current.file {
		return nil, fmt.Errorf("%s is a file; name the folder to compare with %s", dir, text.Line(revision))
	}
	old, err := c.readRevision(ctx, revision, from(c.opts.Dir, dir), opts.Recursive)
	if err != nil {
		return nil, err
	}
	return opts.compare(ctx, c, old, current)
}

func (o DiffOptions) compare(ctx context.Context, c *Client, old, current *side) (*DiffResult, error) {
	dirs := slices.Concat(slices.Collect(maps.Keys(old.roots)), slices.Collect(maps.Keys(current.roots)))
	slices.Sort(dirs)
	if dirs = slices.Compact(dirs); len(dirs) == 0 {
		return nil, fmt.Errorf("neither %s nor %s has a lock file; name the folder of a root module, or search the folders below too", old.name, current.name)
	}
	d := &differ{DiffOptions: o, job: o.client(c).newJob(), top: current.dir}
	defer d.job.close()
	roots := make([]RootDiff, len(dirs))
	var group errgroup.Group
	group.SetLimit(rootsAtOnce)
	for i, dir := range dirs {
		group.Go(func() error {
			roots[i] = d.compare(ctx, filepath.Join(current.dir, dir), old.roots[dir], current.roots[dir])
			return nil
		})
	}
	_ = group.Wait() // each error is in its root
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := &DiffResult{Roots: []RootDiff{}, Compared: len(dirs)}
	var errs []error
	for _, r := range roots {
		if r.Err != nil {
			r.Error, errs = r.Err.Error(), append(errs, r.Err)
		}
		if r.Err != nil || len(r.Changes)+len(r.ModuleChanges) > 0 {
			result.Roots = append(result.Roots, r)
		}
	}
	return result, errors.Join(errs...)
}

// A differ is one call of Diff.
type differ struct {
	DiffOptions
	job      *job
	top      string
	auditors auditors
}

func (d *differ) compare(ctx context.Context, dir string, old, current locks) RootDiff {
	result := RootDiff{Dir: dir, Changes: []ProviderChange{}, ModuleChanges: []lockfile.ModuleChange{}}
	if result.Err = errors.Join(old.err, current.err); result.Err != nil {
		return result
	}
	changes := lockfile.Diff(old.providers, current.providers)
	for _, c := range changes {
		result.Changes, result.Suspicious = append(result.Changes, ProviderChange{Change: c}), result.Suspicious || c.Suspicious
	}
	for _, c := range lockfile.DiffModules(old.modules, current.modules) {
		// Deleting the module lock of a root that stays frees all its modules.
		c.Suspicious = c.Suspicious || current.modules == nil && current.providers != nil
		result.ModuleChanges, result.Suspicious = append(result.ModuleChanges, c), result.Suspicious || c.Suspicious
	}
	added := slices.ContainsFunc(changes, func(c lockfile.Change) bool { return c.Kind == lockfile.Added })
	verify := d.Verify && len(changes) > 0 && current.providers != nil
	if !added && !verify {
		return result
	}
	r, err := d.open(ctx, dir, current.providers)
	if added && err == nil {
		d.attribute(ctx, r, &result)
	}
	if verify && err == nil {
		err = d.verify(ctx, r, changes, &result)
	}
	if verify && err != nil {
		result.Err = fmt.Errorf("verifying the changes in %s: %w", dir, err)
	}
	return result
}

// open takes the dialect from the lock that is compared, which may have any name.
func (d *differ) open(ctx context.Context, dir string, lock *lockfile.File) (*root, error) {
	r, err := d.job.open(ctx, place{dir, d.top})
	if err != nil {
		return nil, err
	}
	return r.as(ctx, cmp.Or(r.opts.Dialect, r.project.Dialect, lock.Dialect, r.dialect))
}

func (d *differ) attribute(ctx context.Context, r *root, result *RootDiff) {
	l, err := r.load(ctx, d.Inputs, loading{noFetch: !d.Verify})
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n")
		result.Warnings = append(result.Warnings, "Who asks for the added providers is not shown, because the configuration cannot be read: "+text.Line(reason))
		return
	}
	for i, c := range result.Changes {
		if c.Kind == lockfile.Added {
			result.Changes[i].RequiredBy = l.Requirements().For(c.Addr)
		}
	}
}

func (d *differ) verify(ctx context.Context, r *root, changes []lockfile.Change, result *RootDiff) error {
	var addrs []provider.Addr
	for _, c := range changes {
		addrs = append(addrs, c.Addr, cmp.Or(c.From, c.Addr))
	}
	auditor, trust, err := d.auditors.get(ctx, r, d.EvidenceOptions, addrs)
	if err != nil {
		return err
	}
	if result.Audit, err = auditor.Changes(ctx, changes, trust); err != nil {
		return err
	}
	for _, p := range result.Audit.Providers {
		i := slices.IndexFunc(changes, func(c lockfile.Change) bool { return c.Addr == p.Addr })
		result.Changes[i].Verified = len(p.Hashes) > 0 && !slices.ContainsFunc(p.Hashes, func(h audit.Hash) bool { return h.Status != audit.StatusVerified })
	}
	return nil
}
