package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A Report is the outcome of an audit. The lock has passed only if both Findings
// and Unchecked are empty.
type Report struct {
	Providers []Provider `json:"providers"`
	// Findings are what is wrong.
	Findings []Finding `json:"findings"`
	// Unchecked are the checks that could not be made.
	Unchecked []Finding `json:"unchecked"`
	Warnings  []string  `json:"warnings,omitempty"`
}

// A Provider is what was learnt about one entry of the lock.
type Provider struct {
	Addr    provider.Addr    `json:"address"`
	Version provider.Version `json:"version"`
	// Origin names the source of the evidence. It is empty if none had any.
	Origin string `json:"origin,omitempty"`
	// FromMirror says that this was not the provider's own registry.
	FromMirror bool `json:"from_mirror,omitempty"`
	// Signers usually has one member. A registry may sign each platform apart.
	Signers []provider.Signer `json:"signers"`
	Hashes  []Hash            `json:"hashes"`
}

// A Hash is one hash of an entry, and what it stands for.
type Hash struct {
	Hash   hashes.Hash `json:"hash"`
	Status Status      `json:"status"`
	// Platform is that of the package, if the hash is known to be a package's.
	Platform provider.Platform `json:"platform,omitzero"`
	// File is the name that a zh has in the sums, such as the manifest's.
	File string `json:"file,omitempty"`
}

// A Status says whose a hash is.
type Status string

// The statuses.
const (
	// StatusVerified: it is the publisher's. The signer says how much that proves.
	StatusVerified Status = "verified"
	// StatusUnsigned: it belongs to no file of the release.
	StatusUnsigned Status = "unsigned"
	// StatusUnproven: a mirror has it, but nothing shows that it is the publisher's.
	StatusUnproven Status = "unproven"
	// StatusUnchecked: nothing is known.
	StatusUnchecked Status = "unchecked"
)

// A Finding is something that is wrong or, in [Report.Unchecked], unknown. The
// fields that do not concern it are zero.
type Finding struct {
	Code     Code              `json:"code"`
	Addr     provider.Addr     `json:"address,omitzero"`
	Version  provider.Version  `json:"version,omitzero"`
	Platform provider.Platform `json:"platform,omitzero"`
	Hashes   hashes.Set        `json:"hashes,omitempty"`
	// Module is the key of a module call.
	Module string `json:"module,omitempty"`
	// Path is the folder at fault.
	Path string `json:"path,omitempty"`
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
	PolicyBreach        Code = "policy_breach"        // a policy refuses a provider
	DevOverride         Code = "dev_override"         // the real tools would run a local build
	SignerChanged       Code = "signer_changed"       // a changed entry is signed by another key than before
	ModuleEdited        Code = "module_edited"        // an installed module was changed
	ModuleMismatch      Code = "module_mismatch"      // the real tools would run another release or folder than the locked module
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
)

// Fix removes the hashes of the fixable findings from lock, and returns those
// findings, which leave the report. It never removes an entry's last good hash.
func (r *Report) Fix(lock *lockfile.File) (fixed []Finding) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		if !f.Fixable || lock == nil || lock.Providers[f.Addr].Version != f.Version {
			return false
		}
		fixed = append(fixed, f)
		return true
	})
	gone := map[provider.Addr][]hashes.Hash{}
	for _, f := range fixed {
		gone[f.Addr] = append(gone[f.Addr], f.Hashes...)
	}
	for addr, unwanted := range gone {
		e := lock.Providers[addr]
		e.Hashes = e.Hashes.Without(unwanted...)
		lock.Providers[addr] = e
	}
	return fixed
}

// saying returns f with its message and remedy.
func (f Finding) saying(remedy, format string, args ...any) Finding {
	f.Message, f.Remedy = oneLine(fmt.Sprintf(format, args...)), text.Line(remedy)
	return f
}

func (r *Report) find(f Finding) { r.Findings = append(r.Findings, f) }

func (r *Report) doubt(f Finding) { r.Unchecked = append(r.Unchecked, f) }

func (r *Report) warn(format string, args ...any) {
	if w := oneLine(fmt.Sprintf(format, args...)); !slices.Contains(r.Warnings, w) {
		r.Warnings = append(r.Warnings, w)
	}
}

// oneLine folds the lines of an error that a message quotes.
func oneLine(s string) string { return text.Line(strings.Join(strings.Fields(s), " ")) }
