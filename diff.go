package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/diff"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// DiffOptions adjust [Client.Diff] and [Client.DiffGit].
type DiffOptions struct {
	Inputs
	// Recursive compares every lock in and below the folders, on either side. It
	// skips data folders and other repositories, and sets aside the roots that the
	// Client's [Selection] or the newer side's .tfdeps.hcl excludes.
	Recursive bool
	// Only limits [Client.DiffGit] to the root modules that these paths stand for,
	// as for [Client.Roots]. A folder may be one that only the commit has.
	Only []string
	// Verify audits the hashes that came in, and compares the signers of each
	// changed version. Without it no request is made.
	Verify bool
	EvidenceOptions
}

// A DiffResult says how locks have changed.
type DiffResult struct {
	// Roots are the folders in which something changed or failed, in order.
	Roots []RootDiff `json:"roots"`
	// Compared counts the folders that have a lock on either side, and the root
	// modules without one whose calls changed. If there is no lock at all, it counts every root.
	Compared int `json:"compared"`
	// Excluded are the folders with a lock that were not compared, in order.
	Excluded []ExcludedDiff `json:"excluded,omitempty"`
	// Warnings name the root modules whose calls could not all be compared.
	Warnings []string `json:"warnings,omitempty"`
}

// An ExcludedDiff is a root module that a pattern kept out of a comparison.
type ExcludedDiff struct {
	ExcludedRoot
	// Changed says that its locks or its module calls differ between the two sides.
	Changed bool `json:"changed"`
}

// A RootDiff is the difference between one root module's locks.
type RootDiff struct {
	// Dir is the folder of the newer side, as it was given or found.
	Dir           string                  `json:"dir"`
	Changes       []ProviderChange        `json:"changes"`
	ModuleChanges []lockfile.ModuleChange `json:"module_changes"`
	// CallChanges are the changes to module blocks that ModuleChanges do not tell, which
	// is all of them where there is no module lock.
	CallChanges []CallChange `json:"call_changes,omitempty"`
	// Suspicious says that one of the changes is.
	Suspicious bool `json:"suspicious"`
	// Audit is nil unless Verify had something to check, or a policy refuses a change.
	Audit    *audit.Report `json:"audit,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	// Err says why the locks could not be compared or verified, and Error is its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// A CallChange is a change to a module block whose source is not local, in a root module
// or one of its local modules.
type CallChange struct {
	// Kind is [lockfile.Added] or [lockfile.Removed]; [lockfile.Upgraded] or [lockfile.Downgraded]
	// between exact versions or tags; [lockfile.ConstraintsChanged] for another change of the
	// version argument; and [lockfile.Moved] for another change of the source.
	Kind lockfile.ChangeKind `json:"kind"`
	Key  string              `json:"key"`
	// Old is zero for an added call, and New for a removed one.
	Old modules.Call `json:"old,omitzero"`
	New modules.Call `json:"new,omitzero"`
}

// String describes the change on one line.
func (c CallChange) String() string { return diff.CallChange(c).String() }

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
func (c ProviderChange) String() string { return diff.Change(c).String() }

// Text lists the changes and findings for a terminal, with control characters
// escaped. The wording may change in later releases.
func (r RootDiff) Text() string { return r.toEngine().Text() }

// Markdown returns a comment for a pull request, with one line for a change that
// several roots share. All that comes from a lock, a path or a server is in code
// spans, where no markup, link or mention has any effect. The wording may change
// in later releases.
func (d *DiffResult) Markdown() string {
	excluded := lists.Map(d.Excluded, func(e ExcludedDiff) diff.Excluded {
		return diff.Excluded{Exclusion: fleet.Exclusion(e.ExcludedRoot), Changed: e.Changed}
	})
	roots := lists.Map(d.Roots, RootDiff.toEngine)
	return diff.Result{Roots: roots, Compared: d.Compared, Excluded: excluded, Warnings: d.Warnings}.Markdown()
}

// Diff compares two lock files, of providers or of modules, or the locks and the module
// calls of two folders. A lock that one folder lacks counts as empty, as does an empty file.
// It goes on past a root that fails, so with an error there may be a result too.
func (c *Client) Diff(ctx context.Context, before, after string, opts DiffOptions) (*DiffResult, error) {
	j := opts.client(c).newReport(opts.Inputs)
	defer j.close()
	return newDiffResult(opts.engine(c, j).Paths(ctx, before, after))
}

// DiffGit is [Client.Diff] between dir as it was in a commit and as it is now.
// The revision is anything that git takes for one commit, such as "origin/main".
// With "..." after it, it stands for that commit's merge base with HEAD.
func (c *Client) DiffGit(ctx context.Context, revision, dir string, opts DiffOptions) (*DiffResult, error) {
	j := opts.client(c).newReport(opts.Inputs)
	defer j.close()
	return newDiffResult(opts.engine(c, j).Revision(ctx, revision, dir))
}

func (o DiffOptions) engine(c *Client, j *job) diff.Engine {
	return diff.Engine{
		Roots:     j.roots,
		Chooser:   j.chooser,
		Only:      o.Only,
		Loader:    j.loader,
		Auditors:  o.auditors(j),
		Offline:   c.wiring.Offline,
		Recursive: o.Recursive,
		Verify:    o.Verify,
	}
}

func newDiffResult(result *diff.Result, err error) (*DiffResult, error) {
	if result == nil {
		return nil, err
	}
	excluded := lists.Map(result.Excluded, func(e diff.Excluded) ExcludedDiff {
		return ExcludedDiff{ExcludedRoot(e.Exclusion), e.Changed}
	})
	roots := lists.Map(result.Roots, newRootDiff)
	return &DiffResult{Roots: roots, Compared: result.Compared, Excluded: excluded, Warnings: result.Warnings}, err
}

func newRootDiff(r diff.Root) RootDiff {
	changes := lists.Map(r.Changes, func(c diff.Change) ProviderChange { return ProviderChange(c) })
	calls := lists.Map(r.CallChanges, func(c diff.CallChange) CallChange { return CallChange(c) })
	return RootDiff{r.Dir, changes, r.ModuleChanges, calls, r.Suspicious, r.Audit, r.Warnings, r.Err, r.Error}
}

// toEngine returns the parts that the engine prints.
func (r RootDiff) toEngine() diff.Root {
	changes := lists.Map(r.Changes, func(c ProviderChange) diff.Change { return diff.Change(c) })
	calls := lists.Map(r.CallChanges, func(c CallChange) diff.CallChange { return diff.CallChange(c) })
	return diff.Root{
		Dir: r.Dir, Changes: changes, ModuleChanges: r.ModuleChanges, CallChanges: calls,
		Audit: r.Audit, Err: r.Err, Error: r.Error,
	}
}
