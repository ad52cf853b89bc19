package install

import (
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A Request says what one root module needs.
type Request struct {
	Requirements provider.Requirements
	// Lock is the root's lock, or nil if it has none. It is not changed.
	Lock *lockfile.File

	// Upgrade chooses the newest allowed version of every provider, and
	// UpgradeOnly of the named ones, in place of the locked version.
	Upgrade     bool
	UpgradeOnly []provider.Addr
	// KeepOthers makes Install leave the entries of providers that are not in
	// UpgradeOnly exactly as they were, and remove none. A provider that had no
	// entry still gets one. It has no effect together with Upgrade.
	KeepOthers bool

	// Platforms are those to record an h1 for. Lock defaults to the Installer's
	// platform, and Install always adds it.
	Platforms []provider.Platform
	// KeepPlatforms makes Lock also record, for a new version, the platforms that
	// the old entry covered.
	KeepPlatforms bool

	// KeepUnused treats every entry of the lock as required, as it may be by a
	// state that cannot be read. Otherwise Install removes unused entries, and
	// Lock leaves them as they are.
	KeepUnused bool
	// Partial says that a part of the configuration could not be read, as in a
	// Terragrunt unit. No entry is removed, and each keeps the constraints that it
	// records. An entry that is not required is left alone, unless KeepUnused is set.
	Partial bool
	// Skip are providers to leave alone: nothing is fetched for them, and their
	// entries stay as they are.
	Skip []provider.Addr
	// ReadOnly makes Install fail with a [LockChangeError] rather than add or
	// remove an entry, and leaves the result's lock as it was.
	ReadOnly bool
}

// A Selection is the version chosen for one provider.
type Selection struct {
	Addr        provider.Addr        `json:"address"`
	Version     provider.Version     `json:"version"`
	Constraints provider.Constraints `json:"constraints,omitzero"`
	// Previous is the version that was locked before, or zero.
	Previous provider.Version `json:"previous_version,omitzero"`
	// Locked are the hashes that the lock had for Version.
	Locked hashes.Set `json:"-"`
	// Warnings are the sources' notices about the provider, and name the releases that were held back.
	Warnings []string `json:"-"`
}

// Ref returns the selected version's package for a platform.
func (s Selection) Ref(p provider.Platform) provider.Ref {
	return provider.Ref{Addr: s.Addr, Version: s.Version, Platform: p}
}

// A Result is the outcome of Install or Lock.
type Result struct {
	// Lock is the new lock, for the caller to write.
	Lock      *lockfile.File
	Providers []Provider
	// Removed are the entries that are no longer needed.
	Removed  []provider.Addr
	Warnings []string
}

// A Provider is the outcome for one provider.
type Provider struct {
	Selection
	// Dir is the slot that it is installed in. Lock leaves it empty.
	Dir string `json:"dir,omitempty"`
	// Platforms has one element for each platform. After Install, the installed
	// one comes first.
	Platforms []PlatformResult `json:"platforms"`
}

// A PlatformResult is the outcome for one package.
type PlatformResult struct {
	Platform provider.Platform `json:"platform"`
	From     Supply            `json:"from"`
	// Origin and Signer are zero if the package's evidence was not needed.
	Origin string          `json:"origin,omitempty"`
	Signer provider.Signer `json:"signer,omitzero"`
	H1     hashes.Hash     `json:"h1"`
	// Added are the hashes that this platform was the first to add to the entry.
	Added hashes.Set `json:"added,omitempty"`
	// Unverified says that the entry had hashes and none could be compared.
	Unverified bool `json:"unverified,omitempty"`
}

// A Supply says where a package's files, or the facts about them, came from.
type Supply string

// The supplies.
const (
	FromSource      Supply = "source"
	FromCache       Supply = "cache"
	FromPluginCache Supply = "plugin_cache"
	FromSlot        Supply = "installed"
)

// A LockChangeError says that a read-only lock does not fit the configuration.
type LockChangeError struct {
	// Added and Removed are the entries that would have to be.
	Added, Removed []provider.Addr
}

func (e *LockChangeError) Error() string {
	var changes []string
	if len(e.Added) > 0 {
		changes = append(changes, "it lacks "+text.Join(e.Added))
	}
	if len(e.Removed) > 0 {
		changes = append(changes, "nothing needs "+text.Join(e.Removed))
	}
	return fmt.Sprintf("%s is read-only and does not fit the configuration: %s. "+
		"Update it in a run that may write it, and commit the change",
		lockfile.Name, strings.Join(changes, ", and "))
}
