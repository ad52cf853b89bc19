package tfdeps

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/internal/engine/mirroring"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
)

// VerifyMirror checks the mirror in the folder target against the signatures that
// it carries and the policy of the starting folder. It makes no request.
func (c *Client) VerifyMirror(ctx context.Context, target string) (*mirror.Report, error) {
	if err := mirroring.CheckFolder(target); err != nil {
		return nil, err
	}
	j := c.newJob(Inputs{})
	defer j.close()
	r, err := j.openForBothTools(ctx)
	if err != nil {
		return nil, err
	}
	return mirror.Verify(ctx, r.Path(target), j.pool.MirrorVerifier(r.Settings))
}

// PruneMirrorOptions adjust [Client.PruneMirror].
type PruneMirrorOptions struct {
	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
}

// A PruneMirrorResult says what [Client.PruneMirror] removed, or would remove.
type PruneMirrorResult struct {
	Removed  []mirror.Pruned `json:"removed"`
	DryRun   bool            `json:"dry_run"`
	Warnings []string        `json:"warnings,omitempty"`
}

// PruneMirror removes from the folder target every release that no root module
// in dirs has in its lock. Dirs is as for [Client.InitAll]. If any lock cannot
// be read, or none has an entry, nothing is removed. After any other error, the
// result says what was.
func (c *Client) PruneMirror(ctx context.Context, target string, dirs []string, opts PruneMirrorOptions) (*PruneMirrorResult, error) {
	if err := mirroring.CheckFolder(target); err != nil {
		return nil, err
	}
	if c.chooser.Changed != "" {
		return nil, errors.New("a mirror cannot be pruned for the changed root modules alone, " +
			"since the others would lose their releases; choose all that use the mirror")
	}
	j := c.newJob(Inputs{})
	defer j.close()
	readLock := func(_ context.Context, r root.Root) (*root.Root, error) { return &r, r.CheckLock() }
	outcomes, err := runAll(ctx, j, dirs, readLock)
	if err != nil {
		return nil, fmt.Errorf("nothing was pruned, since it is not known what to keep: %w", err)
	}
	result := &PruneMirrorResult{DryRun: opts.DryRun}
	prune := mirror.PruneOptions{DryRun: opts.DryRun}
	for _, o := range outcomes {
		if o.Result.Lock == nil {
			warning := fmt.Sprintf("%s has no %s, so nothing is kept for it.", o.Dir, lockfile.Name)
			result.Warnings = append(result.Warnings, warning)
		}
		prune.Keep = append(prune.Keep, mirroring.LockedReleases(*o.Result)...)
	}
	removed, err := mirror.Prune(ctx, fsx.From(c.roots.StartDir, target), prune)
	if err != nil && len(removed) == 0 {
		return nil, err
	}
	result.Removed = lists.OrEmpty(removed)
	return result, err
}
