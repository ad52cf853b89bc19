package review

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A reading is what an audit learns from a root's configuration, state and modules.
type reading struct {
	needs provider.Requirements
	// exhaustive says that needs is all that the root requires, the state included.
	exhaustive bool
	stateOnly  []provider.Addr

	findings, unchecked []audit.Finding
	// unlocked are the installed modules that nothing vouches for.
	unlocked []audit.Finding
}

// readConfiguration goes on past a configuration that cannot be read, so that
// breaking one does not hide a planted hash.
func (e Engine) readConfiguration(ctx context.Context, r root.Root) (*reading, error) {
	read := &reading{}
	var found breaches
	defer func() { read.findings = append(read.findings, found.findings(r.Dialect)...) }()
	// This hashes each installed, locked module.
	tree, err := e.Loader.Load(ctx, r, config.Mode{Confirm: true, Report: found.add})
	if err != nil {
		read.addLoadError(err)
		if errors.As(err, new(*modules.CallError)) {
			r.Warnings.Add("A module that a policy refuses is not read, so the locks are not compared with the configuration.")
		} else if len(read.unchecked) == 0 {
			read.addUnreadable("the configuration", errors.New("one of its modules is not the locked one"))
		}
		return read, ctx.Err()
	}
	if tree.Empty && r.Lock == nil {
		return nil, fmt.Errorf("%s has neither a configuration nor a lock file to audit; "+
			"name the folder of a root module", r.Dir)
	}
	if tree.Empty {
		r.WarnEmpty("the lock is not compared with any")
		return read, nil
	}
	read.findings = moduleFindings(tree)
	read.unlocked = unlockedModules(tree)
	warnOfUnpinnedModules(tree, r.Warnings)
	inState, stateKnown, err := tree.State(requirements.StateOptions{File: e.StateFile})
	if err != nil {
		read.addUnreadable("the state", err)
	}
	if e.Fresh && readUnlockedModules(tree) {
		// Nothing vouches for the installed modules. With a data folder that does not
		// exist, they are fetched afresh.
		uninstalled := r
		uninstalled.DataDir = filepath.Join(r.DataDir, rand.Text())
		uninstalled.Warnings = &root.Warnings{}
		tree, err = e.Loader.Load(ctx, uninstalled, config.Mode{Report: found.add})
		if err != nil {
			read.addLoadError(err)
			return read, ctx.Err()
		}
	}

	read.needs = slices.Concat(tree.Requirements(), inState)
	read.exhaustive = stateKnown && len(read.unchecked) == 0 && !r.Partial
	read.stateOnly = lists.Without(inState.Addrs(), tree.Requirements().Addrs())
	unused := lists.Without(r.Lock.Addrs(), read.needs.Addrs())
	if len(unused) > 0 && !read.exhaustive && !r.Partial {
		read.stateOnly = append(read.stateOnly, unused...)
		r.Warnings.Addf("The configuration does not need %s, but the state may, and it cannot be read from here. "+
			"Give a copy of the state to find out.", text.Join(unused))
	}
	return read, nil
}

// readUnlockedModules reports whether the tree has a remote module that was read
// from the data folder with no module lock to check it against.
func readUnlockedModules(tree *config.Tree) bool {
	wasInstalled := func(m modules.Module) bool { return m.Remote && !m.Fetched }
	return tree.OldModuleLock == nil && slices.ContainsFunc(tree.Modules.Modules, wasInstalled)
}

// addLoadError sorts the errors that loading has joined into findings and
// things that could not be checked.
func (read *reading) addLoadError(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, e := range joined.Unwrap() {
			read.addLoadError(e)
		}
		return
	}
	if errors.As(err, new(*modules.CallError)) {
		return // The load has reported it.
	}
	if bad, ok := errors.AsType[*modules.ChecksumError](err); ok {
		read.findings = append(read.findings, checksumFinding(bad))
		return
	}
	read.addUnreadable("the configuration", err)
}

func (read *reading) addUnreadable(what string, err error) {
	read.unchecked = append(read.unchecked, Unreadable(what, err))
}

// Unreadable says that a lock was not compared with something, such as "the state".
func Unreadable(what string, err error) audit.Finding {
	reason := strings.Join(strings.Fields(err.Error()), " ")
	file, line := PlaceOf(err)
	return audit.Finding{
		Code:    audit.Unreadable,
		File:    file,
		Line:    line,
		Message: text.Line(fmt.Sprintf("the lock was not compared with %s, which cannot be read: %s", what, reason)),
		Remedy:  "Mend that, and audit again.",
	}
}

// PlaceOf returns the file and the line that an error is about, or zeros if it is about no line.
// The file is relative to the root module, or absolute.
func PlaceOf(err error) (file string, line int) {
	if e, ok := errors.AsType[*requirements.Error](err); ok && e.Line > 0 {
		return e.File, e.Line
	}
	if e, ok := errors.AsType[*hclx.Fault](err); ok && e.Line > 0 {
		return e.File, e.Line
	}
	var inLock *lockfile.Error
	if errors.As(err, &inLock) && inLock.Line > 0 {
		return inLock.File, inLock.Line
	}
	return "", 0
}
