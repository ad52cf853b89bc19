package config

import (
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// This file is about partial roots: Terragrunt units and Stacks folders, some of
// whose configuration tfdeps does not read. Their locks speak for that part.

// unreadPart is who asks, in a requirement that is known only from the lock.
const unreadPart = "unread configuration"

// Requirements returns what the configuration requires. For a partial root, that
// includes each locked provider, under the constraints that the lock records.
func (t *Tree) Requirements() provider.Requirements {
	return slices.Concat(t.ReadRequirements(), t.unread)
}

// ReadRequirements returns only what the files that were read require.
func (t *Tree) ReadRequirements() provider.Requirements {
	byType := lists.GroupBy(t.unread, func(locked provider.Requirement) string { return locked.Addr.Type })
	return slices.DeleteFunc(t.Config.Requirements(), func(req provider.Requirement) bool {
		return isDeclaredElsewhere(req, byType[req.Addr.Type])
	})
}

// isDeclaredElsewhere reports whether a requirement is a wrong guess. A provider
// with no source is taken for HashiCorp's, but the unread part may give it one.
func isDeclaredElsewhere(req provider.Requirement, lockedOfItsType provider.Requirements) bool {
	if req.Addr.Namespace != "hashicorp" {
		return false
	}
	hasNamesake := false
	for _, locked := range lockedOfItsType {
		if locked.Addr == req.Addr {
			return false
		}
		hasNamesake = hasNamesake || locked.Addr.Namespace != req.Addr.Namespace
	}
	return hasNamesake
}

// unreadRequirements returns what a partial root's lock says that it needs.
func unreadRequirements(r root.Root) provider.Requirements {
	var all provider.Requirements
	for _, addr := range r.Lock.Addrs() {
		if isLeftOver(r, addr) {
			continue
		}
		constraints := r.Lock.Providers[addr].Constraints
		all = append(all, provider.Requirement{Addr: addr, Constraints: constraints, Module: unreadPart, File: lockfile.Name})
	}
	return all
}

// isLeftOver reports whether an entry seems to date from the use of the other
// tool. Such an entry stays in the lock, but nothing is fetched for it.
func isLeftOver(r root.Root, addr provider.Addr) bool {
	isPublic := addr.Host == provider.Terraform.DefaultHost() || addr.Host == provider.Tofu.DefaultHost()
	if !isPublic || addr.Host == r.Dialect.DefaultHost() {
		return false
	}
	twin := addr
	twin.Host = r.Dialect.DefaultHost()
	_, hasTwin := r.Lock.Providers[twin]
	return hasTwin || r.Lock.Dialect != r.Dialect
}

// keepUnreadCalls puts the old module lock's other entries back in the new one.
func keepUnreadCalls(installed *modules.Result, old *lockfile.Modules) {
	calls := maps.Clone(old.Calls)
	if installed.Lock != nil {
		maps.Copy(calls, installed.Lock.Calls)
	}
	installed.Lock = &lockfile.Modules{Calls: calls}
	installed.LockChanged = !maps.Equal(calls, old.Calls)
}
