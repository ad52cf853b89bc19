package sarif

import (
	"strings"

	"github.com/tfdeps/tfdeps/audit"
)

// The rules that are not codes of an audit.
const (
	checkFailed        = "check_failed"
	hashesReplaced     = "hashes_replaced"
	hashesRemoved      = "hashes_removed"
	suspiciousProvider = "suspicious_provider_change"
	moduleChanged      = "module_content_changed"
	moduleUnlocked     = "module_lock_removed"
)

// descriptions returns a sentence for each rule.
func descriptions() map[audit.Code]string {
	return map[audit.Code]string{
		audit.UnsignedHash:        "A hash in the lock is not of the publisher's release.",
		audit.ReleaseReplaced:     "No hash of a locked provider is that of one of the release's packages.",
		audit.NoHashes:            "An entry of the lock has no hash, and so accepts any package.",
		audit.BadEvidence:         "A release's signature or checksums were refused.",
		audit.ArchiveChanged:      "A source serves other bytes than it vouches for.",
		audit.VersionGone:         "The registry no longer has the locked version.",
		audit.ProviderGone:        "No source has the locked provider.",
		audit.PlatformMissing:     "The lock has no h1 hash for a declared platform.",
		audit.PlatformUnavailable: "The locked release has no package for a declared platform.",
		audit.NotLocked:           "A required provider is not in the lock.",
		audit.ConstraintMismatch:  "The configuration rules out the locked version.",
		audit.UnusedEntry:         "Nothing needs a provider that is in the lock.",
		audit.InstalledMismatch:   "An installed provider is not the locked one.",
		audit.PolicyBreach:        "A policy refuses a provider or a module.",
		audit.DevOverride:         "The real tools would run a local build in place of a provider.",
		audit.SignerChanged:       "A provider's new release is signed by another key than the old one.",
		audit.ModuleEdited:        "An installed module was changed.",
		audit.ModuleMismatch:      "The real tools would run another module than the one that is meant.",
		audit.ModuleReplaced:      "A module's source gives other content than was locked.",
		audit.ModuleLockStale:     "The module lock does not fit the configuration.",
		audit.Unavailable:         "A check was not made, because evidence or a package could not be had.",
		audit.UnsignedMirror:      "Only a mirror has the release, with no signature.",
		audit.UnprovenKey:         "Only a mirror vouches for the key that signed the release.",
		audit.UnknownScheme:       "A hash was not checked, because it is neither an h1 nor a zh.",
		audit.Unreadable:          "The configuration, the state or an installed folder cannot be read.",
		audit.UnsignedRelease:     "The registry offers the release with no signature.",
		audit.FolderNotLocked:     "Another version of a provider is installed, with altered files.",
		audit.ModuleNotLocked:     "A module is installed, and no module lock has its hash.",
		audit.ProvisionerPlugin:   "The real tools may run a provisioner's program, which no lock covers.",

		checkFailed:        "The check failed, so there may be findings that are not shown.",
		hashesReplaced:     "A provider's hashes were replaced, although its version is the same.",
		hashesRemoved:      "A provider lost hashes, although its version is the same.",
		suspiciousProvider: "A provider's entry changed in a way that no ordinary command changes it.",
		moduleChanged:      "The same source and version of a module now stand for other content.",
		moduleUnlocked:     "The module lock was deleted, so nothing holds a module to its content.",
	}
}

// newRule describes a rule. One that has no description is named by its code.
func newRule(id, description string) rule {
	title := strings.ToUpper(id[:1]) + strings.ReplaceAll(id[1:], "_", " ")
	if description == "" {
		description = title + "."
	}
	return rule{
		ID:               id,
		ShortDescription: message{title},
		FullDescription:  message{description},
		Help:             message{description + " Each result's message ends with what to do about it."},
	}
}
