package tfdeps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A review is what an audit learns from a root's configuration, state and modules.
type review struct {
	needs      provider.Requirements
	exhaustive bool
	stateOnly  []provider.Addr

	findings, unchecked []audit.Finding
}

// review goes on past a configuration that cannot be read, so that breaking one
// does not hide a planted hash.
func (r *root) review(ctx context.Context, o AuditOptions) (*review, error) {
	v := &review{}
	l, err := r.load(ctx, o.Inputs, loading{}) // hashes each installed module that is locked
	if err != nil {
		if v.addLoadError(err); len(v.unchecked) == 0 {
			v.addUnreadable("the configuration", errors.New("one of its modules is not the locked one"))
		}
		return v, ctx.Err()
	}
	if l.Empty {
		if r.lock == nil {
			return nil, fmt.Errorf("%s has neither a configuration nor a lock file to audit; name the folder of a root module", r.dir)
		}
		r.warn(fmt.Sprintf("%s has no configuration files, so the lock is not compared with any.", r.dir))
		return v, nil
	}
	r.reviewModules(l, v)
	inState, known, err := l.State(requirements.StateOptions{File: o.StateFile})
	if err != nil {
		v.addUnreadable("the state", err)
	}
	if o.Fresh && l.moduleLock == nil && slices.ContainsFunc(l.modules.Modules, func(m modules.Module) bool { return m.Remote && !m.Fetched }) {
		uninstalled := *r
		uninstalled.dataDir = filepath.Join(r.dataDir, rand.Text())
		if l, err = uninstalled.load(ctx, o.Inputs, loading{}); err != nil {
			v.addLoadError(err)
			return v, ctx.Err()
		}
	}
	v.needs, v.exhaustive = slices.Concat(l.Requirements(), inState), known && len(v.unchecked) == 0
	v.stateOnly = without(inState.Addrs(), l.Requirements().Addrs())
	if unused := without(r.lock.Addrs(), v.needs.Addrs()); len(unused) > 0 && !v.exhaustive {
		v.stateOnly = append(v.stateOnly, unused...)
		r.warn(fmt.Sprintf("The configuration does not need %s, but the state may, and it cannot be read from here. Give a copy of the state to find out.", text.Join(unused)))
	}
	return v, nil
}

func (r *root) reviewModules(l *loaded, v *review) {
	for _, m := range l.modules.Modules {
		if m.ExcludedDir != "" {
			v.findings = append(v.findings, audit.Finding{
				Code: audit.ModuleMismatch, Module: m.Key, Path: m.ExcludedDir, Remedy: "Do not run it. Install the modules again.",
				Message: text.Line(fmt.Sprintf("module %s: the real tools would run %s, which is not the package in the module lock", m.Key, m.ExcludedDir)),
			})
		}
	}
	if l.moduleLock != nil {
		for _, c := range lockfile.DiffModules(l.moduleLock, l.modules.Lock) {
			v.findings = append(v.findings, audit.Finding{
				Code: audit.ModuleLockStale, Module: c.Key, Remedy: "Lock again, and commit the module lock.",
				Message: fmt.Sprintf("%s does not fit the configuration; locking would give: %s", lockfile.ModulesName, c),
			})
		}
		return
	}
	for _, m := range l.modules.Modules {
		if m.Remote && !m.Pinned {
			r.warn(text.Line(fmt.Sprintf("Module %s (%s) follows a branch, a tag or a range of versions, so its code can change with no diff. Lock the modules, or name a commit or one version.", m.Key, m.Source)))
		}
	}
}

// addLoadError sorts the errors that loading has joined.
func (v *review) addLoadError(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, e := range joined.Unwrap() {
			v.addLoadError(e)
		}
		return
	}
	bad, ok := errors.AsType[*modules.ChecksumError](err)
	if !ok {
		v.addUnreadable("the configuration", err)
		return
	}
	f := audit.Finding{
		Code: audit.ModuleReplaced, Module: bad.Key, Path: bad.Dir, Hashes: hashes.NewSet(bad.Found),
		Message: fmt.Sprintf("module %s: %s gives content with the hash %s, and the module lock has %s", bad.Key, bad.Source, bad.Found, bad.Expected),
		Remedy:  "Find out why from its publisher. Only if you trust the new content, delete the entry from the module lock and lock again.",
	}
	if bad.Dir != "" {
		f.Code, f.Remedy = audit.ModuleEdited, "Save any changes that you want to keep, delete the folder, and install again."
		f.Message = fmt.Sprintf("module %s: %s holds files with the hash %s, not %s", bad.Key, bad.Dir, bad.Found, bad.Expected)
		if len(bad.Files) > 0 {
			f.Message += fmt.Sprintf("; %d differ, such as %s", len(bad.Files), bad.Files[0])
		}
	}
	f.Message = text.Line(f.Message)
	v.findings = append(v.findings, f)
}

func (v *review) addUnreadable(what string, err error) {
	v.unchecked = append(v.unchecked, audit.Finding{
		Code: audit.Unreadable, Remedy: "Mend that, and audit again.",
		Message: text.Line(fmt.Sprintf("the lock was not compared with %s, which cannot be read: %s", what, strings.Join(strings.Fields(err.Error()), " "))),
	})
}
