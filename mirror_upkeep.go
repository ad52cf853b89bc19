package tfdeps

import (
	"context"
	"fmt"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// VerifyMirror checks the mirror in the folder target against the signatures that
// it carries and the policy of the starting folder. It makes no request.
func (c *Client) VerifyMirror(ctx context.Context, target string) (*mirror.Report, error) {
	if err := checkFolder(target); err != nil {
		return nil, err
	}
	r, err := c.openForBothTools(ctx)
	if err != nil {
		return nil, err
	}
	return mirror.Verify(ctx, r.path(target), r.verifier())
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
	if err := checkFolder(target); err != nil {
		return nil, err
	}
	outcomes, err := runAll(ctx, c, dirs, lockedReleases)
	if err != nil {
		return nil, fmt.Errorf("nothing was pruned, since it is not known what to keep: %w", err)
	}
	result := &PruneMirrorResult{DryRun: opts.DryRun}
	prune := mirror.PruneOptions{DryRun: opts.DryRun}
	for _, o := range outcomes {
		if *o.Result == nil {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s has no %s, so nothing is kept for it.", o.Dir, lockfile.Name))
		}
		prune.Keep = append(prune.Keep, *o.Result...)
	}
	removed, err := mirror.Prune(ctx, from(c.opts.Dir, target), prune)
	if err != nil && len(removed) == 0 {
		return nil, err
	}
	result.Removed = orEmpty(removed)
	return result, err
}

// lockedReleases gives a nil list for a root without a lock.
func lockedReleases(_ context.Context, r *root) (*[]mirror.Release, error) {
	var releases []mirror.Release
	lock, err := r.readLock()
	if lock != nil {
		releases = []mirror.Release{}
	}
	for _, addr := range lock.Addrs() {
		version := lock.Providers[addr].Version
		releases = append(releases, mirror.Release{Addr: addr, Version: version})
		if r.dialect == provider.Tofu && addr.Host == provider.Terraform.DefaultHost() {
			addr.Host = r.dialect.DefaultHost() // tofu may carry the entry over
			releases = append(releases, mirror.Release{Addr: addr, Version: version})
		}
	}
	return &releases, err
}
