package review

import (
	"fmt"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
)

// moduleFindings compares the installed modules and the configuration with the module lock.
func moduleFindings(tree *config.Tree) []audit.Finding {
	var findings []audit.Finding
	for _, m := range tree.Modules.Modules {
		if m.ExcludedDir == "" {
			continue
		}
		meant := "the module that the configuration names"
		if m.Remote && tree.OldModuleLock != nil {
			meant = "the package in the module lock"
		}
		message := fmt.Sprintf("module %s: the real tools would run %s, which is not %s", m.Key, m.ExcludedDir, meant)
		findings = append(findings, audit.Finding{
			Code:    audit.ModuleMismatch,
			Module:  m.Key,
			Path:    m.ExcludedDir,
			Message: text.Line(message),
			Remedy:  "Do not run it. Install the modules again. If this stays, delete modules.json first.",
		})
	}
	if tree.OldModuleLock == nil {
		return findings
	}
	for _, change := range lockfile.DiffModules(tree.OldModuleLock, tree.Modules.Lock) {
		findings = append(findings, audit.Finding{
			Code:    audit.ModuleLockStale,
			Module:  change.Key,
			Message: fmt.Sprintf("%s does not fit the configuration; locking would give: %s", lockfile.ModulesName, change),
			Remedy:  "Lock again, and commit the module lock.",
		})
	}
	return findings
}

// unlockedModules names the installed packages that no module lock has a hash for.
// A call that merely lacks its entry is a finding of moduleFindings.
func unlockedModules(tree *config.Tree) []audit.Finding {
	var unchecked []audit.Finding
	for _, m := range tree.Modules.Modules {
		mayRun := !m.NotInstalled || !m.Fetched
		if !m.Remote || !mayRun {
			continue
		}
		reason := "there is no module lock"
		if lock := tree.Modules.Lock; lock != nil {
			if _, locked := lock.Calls[m.Key]; locked {
				continue
			}
			reason = "tfdeps cannot fetch its address, and so cannot lock it"
		}
		message := fmt.Sprintf("module %s: the files installed in %s were not checked, because %s", m.Key, m.Dir, reason)
		unchecked = append(unchecked, audit.Finding{
			Code:    audit.ModuleNotLocked,
			Module:  m.Key,
			Message: text.Line(message),
			Remedy:  "Lock the modules and commit the module lock, or audit before they are installed.",
		})
	}
	return unchecked
}

// checksumFinding describes a module whose content is not the locked one.
func checksumFinding(bad *modules.ChecksumError) audit.Finding {
	f := audit.Finding{Module: bad.Key, Path: bad.Dir, Hashes: hashes.NewSet(bad.Found)}
	if bad.Dir == "" {
		f.Code = audit.ModuleReplaced
		f.Message = fmt.Sprintf("module %s: %s gives content with the hash %s, and the module lock has %s",
			bad.Key, bad.Source, bad.Found, bad.Expected)
		f.Remedy = "Find out why from its publisher. " +
			"Only if you trust the new content, delete the entry from the module lock and lock again."
	} else {
		f.Code = audit.ModuleEdited
		f.Message = fmt.Sprintf("module %s: %s holds files with the hash %s, not %s", bad.Key, bad.Dir, bad.Found, bad.Expected)
		if len(bad.Files) > 0 {
			f.Message += fmt.Sprintf("; %d differ, such as %s", len(bad.Files), bad.Files[0])
		}
		f.Remedy = "Save any changes that you want to keep, delete the folder, and install again."
	}
	f.Message = text.Line(f.Message)
	return f
}

// warnOfUnpinnedModules names the modules whose code can change with no change to the repository.
func warnOfUnpinnedModules(tree *config.Tree, warnings *root.Warnings) {
	if tree.OldModuleLock != nil {
		return
	}
	for _, m := range tree.Modules.Modules {
		if m.Remote && !m.Pinned {
			warnings.Addf("Module %s (%s) follows a branch, a tag or a range of versions, so its code can change with no diff. "+
				"Lock the modules, or name a commit or one version.", text.Line(m.Key), text.Line(m.Source))
		}
	}
}
