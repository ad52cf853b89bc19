package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/engine/upgrade"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/provider"
)

// A Reach says how far [Client.Upgrade] may move a version.
type Reach string

// The reaches. All but the first edit the constraints that stand in the way.
const (
	// ReachAllowed takes the newest version that the constraints allow.
	ReachAllowed Reach = "allowed"
	// ReachPatch keeps the first two numbers, and ReachMinor the first.
	ReachPatch Reach = "patch"
	ReachMinor Reach = "minor"
	// ReachMajor takes the newest version.
	ReachMajor Reach = "major"
)

// UpgradeOptions adjust [Client.Upgrade].
type UpgradeOptions struct {
	Inputs

	// Names are providers or modules' sources, and none means everything. One that ends
	// in "@VERSION" goes exactly there, whatever To says.
	Names []string
	// To defaults to [ReachAllowed].
	To Reach
	// Platforms are recorded for each provider that moves, beside those that its entry
	// covered and those that .tfdeps.hcl declares.
	Platforms []provider.Platform
	// DryRun writes nothing. The result says what would change.
	DryRun bool
}

// An UpgradeResult says what [Client.Upgrade] did.
type UpgradeResult struct {
	// Roots are the chosen root modules, as they were given or found.
	Roots    []string      `json:"roots"`
	Moves    []UpgradeMove `json:"moves"`
	Held     []UpgradeHold `json:"held"`
	Files    []UpgradeFile `json:"files"`
	Warnings []string      `json:"warnings,omitempty"`
}

// An UpgradeMove is one change of version, with all the roots that make it.
type UpgradeMove struct {
	Kind UpgradeKind `json:"kind"`
	// Name is the provider's address or the module's source.
	Name string `json:"name"`
	// From and To are versions, or commits for a module that follows a branch. From is
	// empty if there was none.
	From string      `json:"from,omitempty"`
	To   string      `json:"to"`
	Step UpgradeStep `json:"step"`
	// SignerChange is set unless a provider's two releases are known to have the same signer.
	SignerChange string `json:"signer_change,omitempty"`
	// Dirs are the root modules that make the move.
	Dirs []string `json:"dirs"`
}

// An UpgradeKind says what an [UpgradeMove] moves.
type UpgradeKind string

// The kinds of move.
const (
	UpgradeProvider UpgradeKind = "provider"
	UpgradeModule   UpgradeKind = "module"
)

// An UpgradeStep says how far an [UpgradeMove] goes.
type UpgradeStep string

// The steps. The first three name the highest number of the version that rose.
const (
	StepPatch     UpgradeStep = "patch"
	StepMinor     UpgradeStep = "minor"
	StepMajor     UpgradeStep = "major"
	StepDowngrade UpgradeStep = "downgrade" // to an older version
	StepCommit    UpgradeStep = "commit"    // to another commit, with no version to compare
	StepNew       UpgradeStep = "new"       // there was no version before
)

// An UpgradeHold is a version within reach that the root modules in Dirs did not take, and why.
type UpgradeHold struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Reason  string   `json:"reason"`
	Dirs    []string `json:"dirs"`
}

// An UpgradeFile is a file that changed, or with DryRun would.
type UpgradeFile struct {
	// Path has slashes, and starts at the folder of the Client's [Selection].
	Path string `json:"path"`
	// Old is nil for a new file.
	Old []byte `json:"-"`
	New []byte `json:"-"`
}

// Upgrade moves providers and modules in the root modules that dirs stand for, as in
// [Client.InitAll]. It edits the constraints and git refs that stand in the way, in the
// roots and their local modules, and updates both locks. It installs nothing.
//
// The roots are upgraded together: after an error, no file has changed. It is an error
// if a named version cannot be reached, or an edit would break a root that was not chosen.
func (c *Client) Upgrade(ctx context.Context, dirs []string, opts UpgradeOptions) (*UpgradeResult, error) {
	j := c.newJob(opts.Inputs)
	j.roots.Confined = opts.DryRun
	defer j.close()
	choice, err := j.chooser.Choose(ctx, dirs)
	if err != nil {
		return nil, err
	}
	if j.reportRoots != nil {
		j.reportRoots(newRootsResult(choice, &fleet.Dialects{}))
	}
	engine := upgrade.Engine{
		Pool:      j.pool,
		Loader:    j.loader,
		Chooser:   j.chooser,
		Names:     opts.Names,
		To:        upgrade.Reach(opts.To),
		Platforms: opts.Platforms,
		DryRun:    opts.DryRun,
	}
	r, err := engine.Run(ctx, choice.Places)
	if err != nil {
		return nil, err
	}
	return &UpgradeResult{
		Roots:    lists.OrEmpty(r.Roots),
		Moves:    lists.OrEmpty(lists.Map(r.Moves, newUpgradeMove)),
		Held:     lists.OrEmpty(lists.Map(r.Held, func(h upgrade.Hold) UpgradeHold { return UpgradeHold(h) })),
		Files:    lists.OrEmpty(lists.Map(r.Files, func(f upgrade.File) UpgradeFile { return UpgradeFile(f) })),
		Warnings: r.Warnings,
	}, nil
}

// Diff returns the changes to all the files as a unified diff.
func (r *UpgradeResult) Diff() string {
	return upgrade.Diff(lists.Map(r.Files, func(f UpgradeFile) upgrade.File { return upgrade.File(f) }))
}

// Markdown returns a description for a pull request.
func (r *UpgradeResult) Markdown() string {
	moves := lists.Map(r.Moves, UpgradeMove.toEngine)
	held := lists.Map(r.Held, func(h UpgradeHold) upgrade.Hold { return upgrade.Hold(h) })
	return upgrade.Markdown(moves, held)
}

func newUpgradeMove(m upgrade.Move) UpgradeMove {
	return UpgradeMove{UpgradeKind(m.Kind), m.Name, m.From, m.To, UpgradeStep(m.Step), m.SignerChange, m.Dirs}
}

func (m UpgradeMove) toEngine() upgrade.Move {
	return upgrade.Move{
		Kind: string(m.Kind), Name: m.Name, From: m.From, To: m.To,
		Step: string(m.Step), SignerChange: m.SignerChange, Dirs: m.Dirs,
	}
}
