package root

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/terragrunt"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
)

// unitVariable lets a user name the folder of a Terragrunt unit that cannot be found.
const unitVariable = "TFDEPS_UNIT_DIR"

// findUnit adjusts a root that is a Terragrunt unit, or the working copy of one.
// The copy lacks the unit's hidden files, and may hold those of a downloaded
// source, so the team's files are never taken from there.
func (rd *Reader) findUnit(ctx context.Context, r *Root) error {
	working, isCopy := terragrunt.CopyAround(r.Dir)
	if !isCopy {
		r.Partial = isPartial(r.Dir)
		return nil
	}
	if named := rd.Env.Get(unitVariable); named != "" {
		if info, err := os.Stat(named); err != nil || !info.IsDir() || !filepath.IsAbs(named) {
			return fmt.Errorf("%s is %q; set it to the full path of the unit's folder, "+
				"which get_terragrunt_dir() gives", unitVariable, named)
		}
		r.TeamDir = filepath.Clean(named)
		return nil
	}
	r.TeamDir = working.FindUnit(ctx, rd.Env)
	if r.TeamDir == "" {
		r.TeamDir = working.Downloads
		r.NoUnit = fmt.Errorf("%s is Terragrunt's copy of a unit that cannot be found, so the unit's %s and %s do not apply. "+
			"Set %s to get_terragrunt_dir() in the env_vars of an extra_arguments block",
			text.Line(r.Dir), project.FileName, lockfile.ModulesName, unitVariable)
		r.notes = append(r.notes, r.NoUnit.Error()+".")
	}
	return nil
}

// PartialNotice is the sentence that explains [Settings.Partial] to a user.
const PartialNotice = "This folder is a Terragrunt unit or a Stack, so tfdeps reads only a part of its configuration."

// stackSuffixes end the names of the files of Terraform Stacks.
var stackSuffixes = []string{".tfcomponent.hcl", ".tfstack.hcl", ".tfdeploy.hcl"}

// isPartial reports whether dir has configuration that tfdeps does not read:
// that of a Terragrunt unit, or of a Terraform Stack.
func isPartial(dir string) bool {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read fails later, with its reason.
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		name := strings.TrimSuffix(strings.ToLower(e.Name()), ".json")
		isStack := slices.ContainsFunc(stackSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
		return isStack || terragrunt.IsConfigName(name)
	})
}
