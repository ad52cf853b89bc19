package audit

import (
	"cmp"
	"fmt"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// This file holds the kinds of finding. To add one, give it a code and a remedy here.
// Then have a check pass it to Report.find, or to Report.doubt if the check could not
// be made. Auditor.Audit lists the checks. Those about modules are in
// internal/engine/review, and cmd/tfdeps/remedy.go names the command for each remedy.

// A Finding is something that is wrong or, in [Report.Unchecked], unknown. The
// fields that do not concern it are zero.
type Finding struct {
	Code     Code              `json:"code"`
	Addr     provider.Addr     `json:"address,omitzero"`
	Version  provider.Version  `json:"version,omitzero"`
	Platform provider.Platform `json:"platform,omitzero"`
	Hashes   hashes.Set        `json:"hashes,omitempty"`
	// Module is the key of a module call. For [NotLocked], it is the remote module that asks, if one does.
	Module string `json:"module,omitempty"`
	// Path is the folder at fault.
	Path string `json:"path,omitempty"`
	// File and Line place the module block at fault or, if that is in a fetched module, the
	// block of the repository that leads to it. For [Unreadable], they place the fault.
	// File is relative to the root module, or absolute.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Message and Remedy are for people, and each is one line.
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
	// Fixable says that [Report.Fix] removes Hashes.
	Fixable bool `json:"fixable,omitempty"`
}

// A Code is the stable name of a kind of [Finding]. Later releases may add codes.
type Code string

// The codes of [Report.Findings].
const (
	UnsignedHash        Code = "unsigned_hash"        // a hash is not of the publisher's release
	ReleaseReplaced     Code = "release_replaced"     // no hash is of one of the release's packages
	NoHashes            Code = "no_hashes"            // an entry accepts any package
	BadEvidence         Code = "bad_evidence"         // the verifier refuses a release's signature or sums
	ArchiveChanged      Code = "archive_changed"      // a source serves other bytes than it vouches for
	VersionGone         Code = "version_gone"         // the registry does not have the locked version
	ProviderGone        Code = "provider_gone"        // no source has the provider at all
	PlatformMissing     Code = "platform_missing"     // a declared platform has no h1
	PlatformUnavailable Code = "platform_unavailable" // the release has no package for a declared platform
	NotLocked           Code = "not_locked"           // a required provider has no entry
	ConstraintMismatch  Code = "constraint_mismatch"  // the configuration rules the locked version out
	UnusedEntry         Code = "unused_entry"         // nothing needs an entry
	InstalledMismatch   Code = "installed_mismatch"   // an installed provider is not the locked one
	PolicyBreach        Code = "policy_breach"        // a policy refuses a provider or a module
	DevOverride         Code = "dev_override"         // the real tools would run a local build
	SignerChanged       Code = "signer_changed"       // a changed entry is signed by another key than before
	ModuleEdited        Code = "module_edited"        // an installed module was changed
	ModuleMismatch      Code = "module_mismatch"      // the real tools would not run the locked release or folder
	ModuleReplaced      Code = "module_replaced"      // a module's source gives other content than was locked
	ModuleLockStale     Code = "module_lock_stale"    // the module lock does not fit the configuration
)

// The codes of [Report.Unchecked].
const (
	Unavailable    Code = "unavailable"     // evidence or a package could not be had
	UnsignedMirror Code = "unsigned_mirror" // only a mirror has the release, with no signature
	UnprovenKey    Code = "unproven_key"    // only a mirror vouches for the key
	UnknownScheme  Code = "unknown_scheme"  // a hash is neither an h1 nor a zh
	Unreadable     Code = "unreadable"      // the configuration, the state or an installed folder cannot be read

	UnsignedRelease   Code = "unsigned_release"   // the registry offers the release with no signature
	FolderNotLocked   Code = "folder_not_locked"  // another version of a provider is installed, with altered files
	ModuleNotLocked   Code = "module_not_locked"  // a module is installed, and no module lock has its hash
	ProvisionerPlugin Code = "provisioner_plugin" // the real tools may run a provisioner's program, which no lock covers
)

const reinstall = "Do not run it. Delete the folder, and any copy in a cache that shares its files, and install again."

// remedies holds the usual remedy for each code that has one. A check that knows
// better sets Finding.Remedy itself.
var remedies = map[Code]string{
	UnsignedHash: "Remove it from the lock, and find out who added it.",
	ReleaseReplaced: "Find out from the publisher and the lock's history which of the two changed. " +
		"Only if you trust the release as it is now, delete the entry and lock it again.",
	NoHashes: "Lock the provider again, to record its hashes.",
	BadEvidence: "Do not use this release until its publisher, or whoever runs the source, " +
		"has explained and mended it.",
	ArchiveChanged: "Do not use this source. Have whoever runs it restore the archive, and find out who changed it.",
	VersionGone:    "Find out why it was withdrawn. Allow a version that is on offer, and upgrade to it.",
	ProviderGone: "Check the address, and your credentials if it is private. " +
		"If it has moved, change its source and install again.",
	PlatformMissing:     "Lock this platform, and commit the lock.",
	PlatformUnavailable: "Move to a version that has this platform, or stop declaring it.",
	NotLocked:           "Lock the provider, and commit the lock.",
	ConstraintMismatch:  "Upgrade the provider, or change the constraints.",
	UnusedEntry:         "Install, which removes the entry, and commit the lock.",
	PolicyBreach:        "Use a release that the policy accepts, or have the policy's owner change it.",
	DevOverride:         "Take it out of dev_overrides in the CLI configuration.",
	UnsignedMirror: "Audit where the provider's registry may be asked, " +
		"or use a filesystem or network mirror that tfdeps wrote, which keeps the signatures.",
	UnsignedRelease:   "Ask its publisher to give the registry a signing key.",
	FolderNotLocked:   "Delete the folder. An upgrade to that version could keep its files.",
	UnknownScheme:     "Delete these hashes from the lock, unless a newer tool wrote them.",
	Unavailable:       "Audit again where the provider's registry can be reached.",
	SignerChanged:     "Confirm with the publisher that the key was meant to change.",
	InstalledMismatch: reinstall,
	Unreadable:        reinstall,
}

// saying returns f with its message, and with its code's remedy unless it has its own.
func (f Finding) saying(format string, args ...any) Finding {
	f.Message = oneLine(fmt.Sprintf(format, args...))
	f.Remedy = text.Line(cmp.Or(f.Remedy, remedies[f.Code]))
	return f
}
