package tfdeps

import (
	"context"
	"io"

	"github.com/tfdeps/tfdeps/internal/engine/schema"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
)

// SchemasOptions adjust [Client.Schemas].
type SchemasOptions struct {
	Inputs
	// Program is the real tool, as an absolute path or a name on the PATH. The
	// default is TFDEPS_TERRAFORM or TFDEPS_TOFU, or else the name of the root's dialect.
	Program string
	// StateFile is a state to read in place of the local one.
	StateFile string
}

// A SchemasResult says how [Client.Schemas] made its document.
type SchemasResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Program is the path of the real tool. ToolVersion is zero if it did not say.
	Program     string           `json:"program"`
	ToolVersion provider.Version `json:"tool_version,omitzero"`
	// Providers are those in the document. Asked are those among them for which the
	// real tool was run; the others' schemas came from the store.
	Providers []provider.Addr `json:"providers"`
	Asked     []provider.Addr `json:"asked,omitempty"`
	Warnings  []string        `json:"warnings,omitempty"`
}

// Schemas writes to w the bytes that the real tool's "providers schema -json"
// prints for the root module in dir. It needs no init, no backend and no cloud
// credentials, and writes nothing in the root module.
//
// The real tool runs each provider once, after the lock and the policies have
// accepted its package, and the store keeps the answer for later calls. What is
// not installed is fetched. A provider that is not locked gets the version that
// init would choose.
//
// Nothing is written to w unless every provider's schema is at hand.
func (c *Client) Schemas(ctx context.Context, dir string, w io.Writer, opts SchemasOptions) (*SchemasResult, error) {
	forScratch := *c
	forScratch.wiring.Link = schema.LinkMode()
	j := forScratch.newReport(opts.Inputs)
	defer j.close()
	engine := schema.Engine{
		Roots:     j.roots,
		Pool:      j.pool,
		Loader:    j.loader,
		Env:       c.roots.Env,
		StoreDir:  c.wiring.StoreDir(),
		Scope:     c.wiring.Scope,
		Program:   opts.Program,
		StateFile: opts.StateFile,
	}
	return runOne(ctx, j, dir, func(ctx context.Context, r root.Root) (*SchemasResult, error) {
		result, err := engine.Run(ctx, r, w)
		return (*SchemasResult)(result), err
	})
}
