package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// This file compares the remote calls of two configurations: the module blocks, in a
// root module and its local modules, whose source is not local. Nothing is fetched.

// A CallChange has the fields of tfdeps.CallChange, which describes them.
type CallChange struct {
	Kind lockfile.ChangeKind
	Key  string
	Old  modules.Call
	New  modules.Call
}

// errRemote keeps a load from entering a remote module.
var errRemote = errors.New("the module is not fetched")

// remoteCalls are those of one configuration. As a resolver, it notes them.
type remoteCalls struct {
	dialect provider.Dialect
	mu      sync.Mutex
	byKey   map[string]config.ModuleCall
	// empty says that the folder has no configuration.
	empty bool
	// fault is the first reason why some calls may be missing.
	fault error
}

// readCalls returns the remote calls of the root module in dir.
func readCalls(ctx context.Context, dir string, opts requirements.Options) *remoteCalls {
	calls := &remoteCalls{dialect: opts.Dialect, byKey: map[string]config.ModuleCall{}}
	if !isFolder(dir) {
		calls.empty = true
		return calls
	}
	opts.Resolver = calls
	loaded, err := requirements.Load(ctx, dir, opts)
	calls.empty = err == nil && loaded.Empty
	calls.fault = firstFault(err)
	return calls
}

// firstFault returns the first of a load's errors that the resolver did not make on purpose.
func firstFault(err error) error {
	joined, isJoined := err.(interface{ Unwrap() []error }) // This asks whether err itself is a list.
	if !isJoined {
		return err
	}
	for _, err := range joined.Unwrap() {
		// The error of a call has a place. The one without only counts those that were left out.
		if errors.As(err, new(*requirements.Error)) && !errors.Is(err, errRemote) {
			return err
		}
	}
	return nil
}

// Resolve implements [requirements.Resolver].
func (rc *remoteCalls) Resolve(_ context.Context, c requirements.Call) (requirements.Resolved, error) {
	addr, err := modaddr.Parse(c.Source, rc.dialect)
	if err != nil {
		return requirements.Resolved{}, err
	}
	if addr.Kind == modaddr.Local {
		return requirements.Resolved{Dir: fsx.Resolve(filepath.Join(c.Dir, addr.Addr))}, nil
	}
	call := modules.Call{Key: c.Key, Source: addr.Redacted(), Constraint: c.Version, File: c.File, Line: c.Line}
	rc.mu.Lock()
	defer rc.mu.Unlock()
	rc.byKey[c.Key] = config.ModuleCall{Call: call, Addr: addr}
	return requirements.Resolved{}, errRemote
}

// diffCalls returns a change for each call that differs, in order of key.
func diffCalls(old, current *remoteCalls) []CallChange {
	either := maps.Clone(old.byKey)
	if current.fault != nil {
		clear(either) // A call that was not seen may still be there.
	}
	maps.Copy(either, current.byKey)
	var changes []CallChange
	for _, key := range slices.Sorted(maps.Keys(either)) {
		before, after := old.byKey[key], current.byKey[key]
		if kind := kindOfChange(before, after); kind != "" {
			changes = append(changes, CallChange{Kind: kind, Key: key, Old: before.Call, New: after.Call})
		}
	}
	return changes
}

// kindOfChange returns "" if there is none.
func kindOfChange(old, current config.ModuleCall) lockfile.ChangeKind {
	sameConstraint := strings.ReplaceAll(old.Constraint, " ", "") == strings.ReplaceAll(current.Constraint, " ", "")
	switch {
	case old.Key == "":
		return lockfile.Added
	case current.Key == "":
		return lockfile.Removed
	case old.Addr == current.Addr && sameConstraint:
		return ""
	}
	oldModule, before := splitRelease(old)
	newModule, after := splitRelease(current)
	areReleases := oldModule == newModule && before != nil && after != nil
	switch {
	case areReleases && after.GreaterThan(before):
		return lockfile.Upgraded
	case areReleases && after.LessThan(before):
		return lockfile.Downgraded
	case old.Addr == current.Addr:
		return lockfile.ConstraintsChanged
	}
	return lockfile.Moved
}

// splitRelease returns the one version that a call names, if any, and its source without that.
func splitRelease(c config.ModuleCall) (module string, version *goversion.Version) {
	ref, isGit := c.Addr.GitRef()
	if !isGit {
		version, _ = goversion.NewVersion(strings.Trim(c.Constraint, "= "))
		return c.Source, version
	}
	prefix, version := modaddr.SplitTag(ref)
	address, _, _ := strings.Cut(c.Source, "?")
	return address + "?ref=" + prefix, version
}

// String describes the change on one line, starting with the call.
func (c CallChange) String() string {
	return text.Line("module " + c.Key + ": " + c.describe())
}

func (c CallChange) describe() string {
	before := strings.TrimSpace(c.Old.Source + " " + c.Old.Constraint)
	after := strings.TrimSpace(c.New.Source + " " + c.New.Constraint)
	switch {
	case c.Kind == lockfile.Added:
		return "added from " + after
	case c.Kind == lockfile.Removed:
		return "removed (was " + before + ")"
	case before == after:
		return after + " changed in a part of its address that may be secret"
	case c.Old.Source != c.New.Source:
		return fmt.Sprintf("%s from %s to %s", c.Kind, before, after)
	}
	verb := string(c.Kind)
	if c.Kind == lockfile.ConstraintsChanged {
		verb = "changed"
	}
	const unconstrained = "any version"
	return fmt.Sprintf("%s %s from %s to %s",
		c.New.Source, verb, cmp.Or(c.Old.Constraint, unconstrained), cmp.Or(c.New.Constraint, unconstrained))
}

// details places the block, unless it is gone.
func (c CallChange) details() []string {
	if c.Kind == lockfile.Removed {
		return nil
	}
	return []string{fmt.Sprintf("%s:%d", c.New.File, c.New.Line)}
}

// notInLock returns the changes that those of the module lock do not tell already.
func notInLock(calls []CallChange, locked []lockfile.ModuleChange) []CallChange {
	byKey := map[string]lockfile.ModuleChange{}
	for _, c := range locked {
		byKey[c.Key] = c
	}
	return slices.DeleteFunc(slices.Clone(calls), func(c CallChange) bool {
		told, isTold := byKey[c.Key]
		constraint, err := modaddr.ParseConstraint(c.New.Constraint, provider.Tofu)
		return isTold && told.New.Source == c.New.Source && err == nil && constraint.Tolerates(told.New.Version)
	})
}
