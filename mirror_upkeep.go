package tfdeps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/internal/engine/mirroring"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
)

// VerifyMirror checks the mirror in the folder target against the signatures that
// it carries and the policy of the starting folder, and its modules against their
// indexes. It makes no request.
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
	report, err := mirror.Verify(ctx, r.Path(target), j.pool.MirrorVerifier(r.Settings))
	if err != nil {
		return nil, err
	}
	refused, err := mirroring.RefusedModules(r.Settings, r.Path(target))
	if err != nil {
		return nil, err
	}
	report.Findings = append(report.Findings, refused...)
	return report, nil
}

// PruneMirrorOptions adjust [Client.PruneMirror].
type PruneMirrorOptions struct {
	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
	// Inputs, if set, help to read the configurations, which is needed only if the mirror has modules.
	Inputs *Inputs
}

// A PruneMirrorResult says what [Client.PruneMirror] removed, or would remove.
type PruneMirrorResult struct {
	Removed  []mirror.Pruned `json:"removed"`
	DryRun   bool            `json:"dry_run"`
	Warnings []string        `json:"warnings,omitempty"`
	// Modules are the module packages among what is removed.
	Modules []modules.MirroredPackage `json:"modules,omitempty"`
}

// PruneMirror removes from the folder target every release that no root module
// in dirs has in its lock. Dirs is as for [Client.InitAll]. If any lock cannot
// be read, or none has an entry, nothing is removed. After any other error, the
// result says what was.
//
// It also removes every module package that no root would take from the mirror.
// If the mirror cannot show all the modules of some root, no module is removed.
func (c *Client) PruneMirror(
	ctx context.Context, target string, dirs []string, opts PruneMirrorOptions,
) (*PruneMirrorResult, error) {
	if err := mirroring.CheckFolder(target); err != nil {
		return nil, err
	}
	if c.chooser.Changed != "" {
		return nil, errors.New("a mirror cannot be pruned for the changed root modules alone, " +
			"since the others would lose their releases; choose all that use the mirror")
	}
	folder := modmirror.Folder(fsx.From(c.roots.StartDir, target))
	listed, err := folder.List()
	if err != nil {
		return nil, err
	}
	needs, err := c.mirrorNeeds(ctx, folder, dirs, *cmp.Or(opts.Inputs, &Inputs{}), len(listed) > 0)
	if err != nil {
		return nil, fmt.Errorf("nothing was pruned, since it is not known what to keep: %w", err)
	}
	result := &PruneMirrorResult{DryRun: opts.DryRun, Removed: []mirror.Pruned{}, Warnings: needs.Warnings}
	if len(needs.Releases) == 0 && len(needs.Modules) > 0 {
		result.Warnings = append(result.Warnings, "No root module locks a provider, so no provider was pruned.")
	} else if len(needs.Releases) > 0 || needs.ModulesErr == nil {
		prune := mirror.PruneOptions{Keep: needs.Releases, DryRun: opts.DryRun}
		removed, err := mirror.Prune(ctx, string(folder), prune)
		result.Removed = lists.OrEmpty(removed)
		if err != nil && len(removed) == 0 {
			return nil, err
		}
		if err != nil {
			return result, err
		}
	}
	if needs.ModulesErr != nil {
		return result, fmt.Errorf("no module was pruned, since it is not known which to keep: %w", needs.ModulesErr)
	}
	result.Modules, err = mirroring.PruneModules(ctx, folder, listed, needs.Modules, opts.DryRun)
	return result, err
}

// mirrorNeeds finds out what the root modules need of a mirror. It makes no request.
func (c *Client) mirrorNeeds(
	ctx context.Context, folder modmirror.Folder, dirs []string, inputs Inputs, hasModules bool,
) (mirroring.Needs, error) {
	fromFolder := *c
	fromFolder.wiring.ModuleMirror = string(folder)
	j := fromFolder.newJob(inputs)
	defer j.close()
	engine := mirroring.Engine{Pool: j.pool, Loader: j.loader}
	if hasModules {
		engine.ModulesTo = string(folder)
	}
	outcomes, err := runAll(ctx, j, dirs, engine.Needs)
	var all mirroring.Needs
	for _, o := range outcomes {
		all.Add(o.Dir, o.Result)
	}
	return all, err
}
