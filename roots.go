package tfdeps

import (
	"context"
	"fmt"
	"os"

	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/root"
)

// A Selection narrows the root modules of every job on many, such as
// [Client.InitAll]. The zero value leaves out only what .tfdeps.hcl excludes.
// A job for which no root is left succeeds, with no outcomes.
type Selection struct {
	// Exclude leaves out the roots in and below the folders that match one of these
	// patterns, such as "tests/**". Each part between slashes is as for
	// [path.Match], or is "**" for any number of folders.
	Exclude []string
	// Changed, if set, is a git revision. Only the roots that use a file which has
	// changed since its merge base with HEAD are kept, whether or not the change is
	// committed. [Client.Diff] and [Client.DiffGit] do not use it.
	Changed string
	// Dir is where the patterns start. Outside a repository, the users of a file
	// are looked for there. The default is the starting folder.
	Dir string
	// Report, if set, is told which roots a job chose and which it excluded, once
	// it has worked on them. Jobs that run at once may call it at once.
	Report func(*RootsResult)
}

// A RootsResult says which root modules were chosen.
type RootsResult struct {
	// Roots are their folders, spelled as they were asked for: absolute, or relative to the starting folder.
	Roots []string `json:"roots"`
	// Excluded would have been chosen, but for a pattern. A pull request can add
	// one to .tfdeps.hcl, so a review should show them.
	Excluded []ExcludedRoot `json:"excluded"`
	Warnings []string       `json:"warnings,omitempty"`
}

// An ExcludedRoot is a root module that a pattern left out.
type ExcludedRoot struct {
	Dir     string `json:"dir"`
	Pattern string `json:"pattern"`
	// File is the .tfdeps.hcl that has the pattern. It is "" for one of [Selection].
	File string `json:"file,omitempty"`
}

// Roots returns the root modules that a job such as [Client.InitAll] would work on,
// given the same dirs and the Client's [Selection]. It writes nothing.
//
// A folder stands for itself, even if .tfdeps.hcl excludes it. "DIR/..." stands for
// the roots in and below DIR. A file stands for the roots of its repository that use
// it, directly or through local modules, and there may be none.
func (c *Client) Roots(ctx context.Context, dirs []string) (*RootsResult, error) {
	j := c.newJob(Inputs{})
	defer j.close()
	choice, err := j.chooser.Choose(ctx, dirs)
	if err != nil {
		return nil, err
	}
	for _, place := range choice.Places {
		if _, err := os.Stat(fsx.From(c.roots.StartDir, place.Dir)); err != nil {
			return nil, fmt.Errorf("opening the root module: %w", err)
		}
	}
	var dialects fleet.Dialects
	fleet.Each(c.roots, len(choice.Places), func(i int) {
		// A root with a fault is still a root, and the job that works on it reports the fault.
		if r, err := j.roots.Open(ctx, choice.Places[i]); err == nil {
			dialects.Add(r)
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return newRootsResult(choice, &dialects), nil
}

func newRootsResult(choice fleet.Choice, dialects *fleet.Dialects) *RootsResult {
	return &RootsResult{
		Roots:    lists.Map(choice.Places, func(p root.Place) string { return p.Dir }),
		Excluded: lists.Map(choice.Excluded, func(e fleet.Exclusion) ExcludedRoot { return ExcludedRoot(e) }),
		Warnings: dialects.Warnings(),
	}
}

// chooser checks the selection. Each job adds its own readers to the result.
func (s Selection) chooser(startDir string, offline bool) (fleet.Chooser, error) {
	chooser := fleet.Chooser{Dir: fsx.From(startDir, s.Dir), Changed: s.Changed, Offline: offline}
	for _, pattern := range s.Exclude {
		glob, err := project.ParseGlob(pattern)
		if err != nil {
			return chooser, err
		}
		chooser.Exclude = append(chooser.Exclude, glob)
	}
	return chooser, nil
}
