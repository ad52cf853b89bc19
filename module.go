package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/engine/single"
	"github.com/tfdeps/tfdeps/internal/root"
)

// ModuleOptions adjust [Client.Module].
type ModuleOptions struct {
	// Dir is the folder in which to make the package's new folder. A relative Dir starts at
	// the starting folder. The default is the system's temporary folder.
	Dir string
	// Hash, if set, is the one that the package must have, from a module lock or an
	// earlier result. A policy with require_lock needs it.
	Hash hashes.Hash
}

// A ModuleResult is a module that [Client.Module] has fetched.
type ModuleResult struct {
	// Source is the normal form of the address, without secrets.
	Source string `json:"source"`
	// Version is set for a registry module, and Commit if the package has one.
	Version string `json:"version,omitempty"`
	Commit  string `json:"commit,omitempty"`
	// Hash is that of the whole package, as a module lock records it.
	Hash hashes.Hash `json:"hash"`
	// Dir is the module's absolute folder. It is PackageDir, or the subdirectory
	// of it that the source or the registry names.
	Dir string `json:"dir"`
	// PackageDir holds the whole package. It is yours to change, and to remove.
	PackageDir string   `json:"package_dir"`
	Warnings   []string `json:"warnings,omitempty"`
}

// Module gets one module, but not the modules that it calls. The source and the version are
// as in a module block: only a registry module has a version, which may be a constraint or
// empty. It needs no root module, and follows the dialect and the policies of the starting folder.
//
// Each call copies the package to a new folder, which shares nothing with the store and which
// the caller must remove. Offline, it returns what the store last got for the same request.
func (c *Client) Module(ctx context.Context, source, version string, opts ModuleOptions) (*ModuleResult, error) {
	j := c.newJob(Inputs{})
	defer j.close()
	engine := single.Module{
		Pool:       j.pool,
		StoreDir:   c.wiring.StoreDir(),
		Scope:      c.wiring.Scope,
		Mirror:     c.wiring.ModuleMirror,
		Source:     source,
		Constraint: version,
		Dir:        opts.Dir,
		TempDir:    c.roots.Env.TempDir(),
		Hash:       opts.Hash,
	}
	return runOne(ctx, j, ".", func(ctx context.Context, r root.Root) (*ModuleResult, error) {
		result, err := engine.Run(ctx, r)
		return (*ModuleResult)(result), err
	})
}
