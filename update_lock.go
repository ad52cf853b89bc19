package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/lock"
	"github.com/tfdeps/tfdeps/provider"
)

// UpdateLockOptions adjust [Client.UpdateLock].
type UpdateLockOptions struct {
	// Constraints, such as "~> 6.0", bound the choice and are recorded in the entry.
	// The default is those that the entry records.
	Constraints string
	// Version, such as "6.2.0", is the version to lock, and must meet the constraints.
	// The default is the newest that does. To only add platforms, give the locked version.
	Version string
	// Platforms are recorded beside those that the entry covered and those that
	// .tfdeps.hcl declares. If neither this nor that file has any, the Client's platform is.
	Platforms []provider.Platform
}

// An UpdateLockResult is the outcome of [Client.UpdateLock].
type UpdateLockResult struct {
	// Content is the new text of the lock, and Changed says that it differs from the old.
	Content []byte           `json:"-"`
	Changed bool             `json:"changed"`
	Dialect provider.Dialect `json:"dialect"`
	// Provider has the old and the new version, and each platform's hash and signer.
	Provider install.Provider `json:"provider"`
	Warnings []string         `json:"warnings,omitempty"`
}

// UpdateLock updates one provider, such as "hashicorp/aws", in the content of a provider
// lock, and returns the new content. It needs no configuration and writes no lock file.
// A provider that has no entry gets one, and empty content starts a new lock.
//
// Only the values of that entry change. Other entries, comments, line endings and a
// byte-order mark keep their bytes. A fault in the content is a *lockfile.Error.
//
// Packages come from the sources of the CLI configuration, as for [Client.Init], and
// are checked in the same way. The policies are the Client's and those of the starting
// folder. Unless the Client or .tfdeps.hcl names a dialect, the content's header does.
func (c *Client) UpdateLock(
	ctx context.Context, content []byte, addr string, opts UpdateLockOptions,
) (*UpdateLockResult, error) {
	j := c.newJob(Inputs{})
	defer j.close()
	updater := lock.Updater{
		Roots:       j.roots,
		Pool:        j.pool,
		Constraints: opts.Constraints,
		Version:     opts.Version,
		Platforms:   opts.Platforms,
	}
	result, err := updater.Run(ctx, content, addr)
	return (*UpdateLockResult)(result), err
}
