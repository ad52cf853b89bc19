package modules

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/lockfile"
)

// This file holds the decisions about a remote call, as functions of facts that
// read and change nothing. remote.go gathers the facts and carries out planCall's
// answer. Once a package is at hand, slot.go does the same for planSlot. A call's
// slot is the folder that its package is installed in: .terraform/modules/KEY.

// A lockState says what the module lock has to do with a call.
type lockState int

const (
	noLock           lockState = iota // There is no lock, or the call is not of a kind that it lists.
	lockHolds                         // The call's entry decides the version and the content.
	lockUpgraded                      // The entry would hold, but an upgrade was asked for.
	lockLacksCall                     // The call has no entry.
	lockOtherSource                   // The entry is for another source.
	lockOtherVersion                  // The entry's version does not meet the call's constraint.
)

// needsEntry reports whether the lock must change, whatever is fetched.
func (s lockState) needsEntry() bool {
	return s == lockLacksCall || s == lockOtherSource || s == lockOtherVersion
}

// A request is what the configuration asks of a remote call.
type request struct {
	source     modaddr.Source
	constraint modaddr.Constraint
}

// fits reports whether a version from a record or a lock suits the call.
func (r request) fits(version string) bool {
	if r.source.Kind == modaddr.Registry {
		return r.constraint.Keeps(version)
	}
	return version == ""
}

// judgeEntry compares a call with its entry in the lock, which is zero if it has none.
func judgeEntry(r request, entry lockfile.Module, upgrade bool) lockState {
	switch {
	case entry == lockfile.Module{}:
		return lockLacksCall
	case entry.Source != r.source.Redacted():
		return lockOtherSource
	case !r.fits(entry.Version):
		return lockOtherVersion
	case upgrade:
		return lockUpgraded
	}
	return lockHolds
}

// callFacts are what is known of a call before any request or any hashing.
type callFacts struct {
	lock lockState
	// readOnly says that the lock may not change.
	readOnly bool
	// installed says that modules.json has a record that suits the call and the
	// lock, and that the record's folder is there.
	installed bool
	// current says that such a record still counts, even if its folder is gone: no
	// upgrade was asked for, and no module above the call has been replaced.
	current bool
	// mirroring says that the package itself is needed, to be copied to a mirror.
	mirroring bool
}

// A callAction says where a call's version and package come from.
type callAction string

const (
	useInstalled        callAction = "use the installed folder unchecked"
	checkInstalled      callAction = "hash the installed folder, and get the locked package if it differs"
	getLocked           callAction = "get the locked package"
	getInstalledVersion callAction = "get the installed version, in order to lock or mirror it"
	getNewest           callAction = "get the newest package that fits"
	refuseLockChange    callAction = "refuse to change a read-only lock"
)

func planCall(f callFacts) callAction {
	usable := f.installed && f.current // The real tools would use the folder as it is.
	switch {
	// An installed module may yet turn out to have no fetcher, and so to need no entry.
	case f.lock.needsEntry() && f.readOnly && !f.installed:
		return refuseLockChange
	case f.lock == lockHolds && usable && !f.mirroring:
		return checkInstalled
	case f.lock == lockHolds:
		return getLocked
	case f.lock == noLock && usable && !f.mirroring:
		return useInstalled
	case usable:
		return getInstalledVersion
	}
	return getNewest
}

// mayUseWithoutFetcher reports whether a folder that another tool installed will
// do when nothing here can fetch its address. It will not if the lock has a hash
// to hold it to.
func mayUseWithoutFetcher(f callFacts) bool {
	return f.installed && !f.mirroring && (f.lock == noLock || f.lock.needsEntry())
}

// contentFacts describe what a slot holds. A hash that is not known is empty.
type contentFacts struct {
	// found is the hash of the slot. It is known only under a lock, and only for a real folder.
	found hashes.Hash
	empty bool
	// wanted is the hash of the package to install, locked that of the call's old
	// entry, and receipt that of what tfdeps last put in the slot.
	wanted, locked, receipt hashes.Hash
	// toolsCopy says that the slot differs from the wanted package only as the real
	// tools' copies do.
	toolsCopy bool
	// additions says that the slot also has harmless added files, and unpruned that it has
	// what was left out of the package. The other facts overlook both.
	additions, unpruned bool
	// current is as in callFacts.
	current bool
	// otherRecord says that modules.json has the call with another source or version
	// than the receipt was written for.
	otherRecord bool
}

// A content says whether replacing a slot could lose someone's work.
type content string

const (
	wantedContent     content = "the wanted package"
	disposableContent content = "nothing, or some package as it was fetched"
	editedContent     content = "not what it should be"
	unknownContent    content = "due for replacement, and perhaps edited or added to"
)

func judgeContent(f contentFacts) content {
	switch {
	case f.found == "":
		return disposableContent
	case f.found == f.wanted && !f.unpruned:
		return wantedContent
	case f.empty, f.found == f.receipt, f.found == f.locked, f.toolsCopy:
		if f.additions {
			return unknownContent
		}
		return disposableContent
	case f.current, f.receipt != "" && !f.otherRecord:
		return editedContent
	}
	return unknownContent
}

// slotFacts are what is known once a call's package is at hand.
type slotFacts struct {
	content content
	// firstLock says that the run was asked to record a lock, and the call has no entry yet.
	firstLock bool
	// detached says that nothing may be written for the call.
	detached bool
	// runsAsLocked says that the lock holds the call, and that the real tools would
	// take the slot for that package.
	runsAsLocked bool
}

// A slotAction says what becomes of a call's slot.
type slotAction string

const (
	keepSlot         slotAction = "keep the folder"
	replaceSlot      slotAction = "replace the folder"
	setSlotAside     slotAction = "move the folder aside, and install"
	readJobsCopy     slotAction = "leave the folder, and read the job's copy"
	warnOfEdits      slotAction = "warn of the edited folder, and read the job's copy"
	refuseEditedSlot slotAction = "refuse the edited folder"
)

func planSlot(f slotFacts) slotAction {
	edited := f.content == editedContent
	switch {
	case f.content == wantedContent:
		return keepSlot
	case edited && f.firstLock:
		return warnOfEdits
	case edited && !f.detached: // Installing would destroy the edits.
		return refuseEditedSlot
	case edited && f.runsAsLocked: // The real tools would run what the lock excludes.
		return refuseEditedSlot
	case f.detached:
		return readJobsCopy
	case f.content == unknownContent:
		return setSlotAside
	}
	return replaceSlot
}
