package tfdeps

import (
	"cmp"
	"context"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/engine/single"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
)

// ProviderOptions adjust [Client.Provider].
type ProviderOptions struct {
	// Dir is a folder of yours to put the package in, where pruning the store cannot
	// remove it. Many calls can share one. A relative Dir starts at the starting folder.
	// It is required if the Client has no store that it can write, and no Cache.
	Dir string
	// Platform is the one to get the package for. The default is the Client's.
	Platform provider.Platform
	// Hashes, unless empty, are those of a lock's entry or an earlier result. The
	// package must have one of them. With an exact version they count as a lock: a
	// stored package needs no request, and min_age does not apply.
	Hashes hashes.Set
}

// A ProviderResult is a package that [Client.Provider] has verified.
type ProviderResult struct {
	Addr     provider.Addr     `json:"address"`
	Version  provider.Version  `json:"version"`
	Platform provider.Platform `json:"platform"`
	// Executable is the absolute path of the file to run, and Dir that of its folder.
	// Do not write to either: the files may be the store's own.
	Executable string `json:"executable"`
	Dir        string `json:"dir"`
	// Hashes are the package's h1 and, unless it came from an unpacked mirror, its zh.
	Hashes hashes.Set      `json:"hashes"`
	Signer provider.Signer `json:"signer"`
	// Origin names the registry or the mirror that the package came from.
	Origin   string   `json:"origin"`
	Warnings []string `json:"warnings,omitempty"`
}

// Provider gets the newest version of a provider, such as "hashicorp/aws", that meets a
// constraint, such as "~> 5.0". An empty constraint allows any release. It needs no root
// module, and follows the dialect, the mirrors and the policies of the starting folder.
// It uses no lock file, plugin cache or development override.
//
// Without [ProviderOptions.Dir] the executable is in the store, and pruning the store may
// remove it. Offline, the store can supply an exact version.
func (c *Client) Provider(ctx context.Context, addr, constraint string, opts ProviderOptions) (*ProviderResult, error) {
	lasting := *c
	if c.wiring.Link == install.LinkSymlink { // Pruning would break such a link.
		lasting.wiring.Link = install.LinkAuto
	}
	j := lasting.newJob(Inputs{})
	defer j.close()
	engine := single.Provider{
		Pool:       j.pool,
		Addr:       addr,
		Constraint: constraint,
		Dir:        opts.Dir,
		Platform:   cmp.Or(opts.Platform, c.roots.Platform),
		Hashes:     opts.Hashes,
	}
	return runOne(ctx, j, ".", func(ctx context.Context, r root.Root) (*ProviderResult, error) {
		result, err := engine.Run(ctx, r)
		return (*ProviderResult)(result), err
	})
}
