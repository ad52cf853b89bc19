package install

import (
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

// This file decides who answers a need for a package: the files at hand, the store
// or the source. It does no I/O. The store is the Installer's Cache.

// A need says what is wanted of a package, and why.
type need struct {
	purpose purpose
	locked  hashes.Set // The lock's h1 and zh hashes for this version.
	files   bool       // The unpacked files are wanted, and not only their hashes.
	archive string     // If set, the checked zip is wanted at this path.
	// skipKept is set once a kept archive has proved unsound, so that the source is asked.
	skipKept bool
}

// A purpose is what a package is wanted for. It sets the terms on which it is accepted.
type purpose int

const (
	toInspect         purpose = iota // to learn about it, with no lock to compare
	toLock                           // to lock, mirror or audit it
	toInstall                        // to install it
	toInstallReadOnly                // to install it under a lock that cannot change
	toInstallDeclared                // to install it, where the request names the lock's platforms
	toLockBeside                     // to lock one of those platforms while another is installed
)

// acceptsFurther reports whether the package may be a further platform of a signed
// release that is locked, though the lock has no hash of its own.
func (p purpose) acceptsFurther() bool {
	return p == toLock || p == toInstallDeclared || p == toLockBeside
}

// acceptsUnverified reports whether the package may be one that nothing in the lock
// can be compared with. Such a package is recorded, and never installed.
func (p purpose) acceptsUnverified() bool { return p == toLock || p == toLockBeside }

// A packageKey is a need for one package, in a form that can be compared.
type packageKey struct {
	ref     provider.Ref
	purpose purpose
	locked  memo.List[hashes.Hash]
	files   bool
	archive string
}

func (n need) key(ref provider.Ref) packageKey {
	return packageKey{ref, n.purpose, memo.ListOf(n.locked), n.files, n.archive}
}

// facts are all that [decide] goes by.
type facts struct {
	purpose      purpose
	offline      bool
	alwaysVerify bool // A policy must see the signer.
	lockHasAny   bool // The lock has some hash for this version.
	lockHasZH    bool
	atHand       bool // Files that the lock allows are in the slot or the plugin cache.
	stored       stored
}

// factsOf returns the facts that are known before anything is looked at.
func (in *Installer) factsOf(n need) facts {
	return facts{
		purpose:      n.purpose,
		offline:      in.opts.Offline,
		alwaysVerify: in.opts.AlwaysVerify,
		lockHasAny:   len(n.locked) > 0,
		lockHasZH:    len(n.locked.Only(hashes.ZH)) > 0,
	}
}

// lacksRelease reports whether the release's hashes must be added to the lock even
// for files at hand. A lock for declared platforms must not depend on what each
// person had installed.
func (f facts) lacksRelease() bool { return f.purpose == toInstallDeclared && !f.lockHasZH }

// stored says what evidence the store has for the package, from the same origin.
type stored int

const (
	notLookedAt   stored = iota
	storedNothing        // it has none
	storedRefused        // the Verifier refuses it, or it does not fit the stored digests
	storedAdds           // it would add to the lock more than this platform's h1
	storedKnown          // it would not
)

// An action is the next step towards meeting a need.
type action string

const (
	useFilesAtHand action = "use the files at hand"
	lookInStore    action = "look in the store, and decide again"
	useStored      action = "use the stored evidence"
	refuseStored   action = "refuse the package"
	askSource      action = "ask the source"
)

// decide is the table "When the store answers" of docs/architecture.md. Stored
// evidence may be out of date, so online it is used only if none of it would reach
// the lock.
func decide(f facts) action {
	if f.atHand && !f.alwaysVerify && !f.lacksRelease() {
		return useFilesAtHand
	}
	wantsCurrent := f.purpose == toInspect || f.purpose == toLock || !f.lockHasAny
	if wantsCurrent && !f.offline {
		return askSource
	}
	switch f.stored {
	case notLookedAt:
		return lookInStore
	case storedKnown:
		return useStored
	case storedAdds:
		if f.offline || f.purpose == toInstallReadOnly {
			return useStored
		}
	case storedRefused:
		if f.offline {
			return refuseStored
		}
	case storedNothing:
	}
	return askSource
}
