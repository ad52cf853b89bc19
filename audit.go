package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/internal/engine/review"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
)

// EvidenceOptions say where an audit gets the publishers' signatures. By default
// it asks each provider's own registry, unless the CLI configuration rules that
// out, and then the configured mirrors about what no registry answered for.
//
// A repository cannot vouch for itself. Its terraform.d/plugins does not rule a
// registry out, and if the Client has policies, only their pins prove a mirror's key.
type EvidenceOptions struct {
	// FilesystemMirror or NetworkMirror, if set, is asked in place of all those.
	FilesystemMirror string
	NetworkMirror    string
	// Fresh neither reads nor writes the store, and reads no installed module that
	// a module lock does not vouch for. Use it where others can write to those.
	Fresh bool
}

// AuditOptions adjust [Client.Audit].
type AuditOptions struct {
	Inputs
	EvidenceOptions

	// Platforms must each have an h1, beside those that .tfdeps.hcl declares.
	Platforms []provider.Platform
	// StateFile is a state to read in place of the local one.
	StateFile string
	// Fix removes unsigned hashes from the lock file, wherever another of the
	// entry's hashes is the publisher's. Other entries keep their bytes.
	Fix bool
}

// An AuditResult says what [Client.Audit] found. The root module has passed only
// if both Findings and Unchecked are empty.
type AuditResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	audit.Report
	// Fixed are the findings that Fix has dealt with. They are not among Findings.
	Fixed []audit.Finding `json:"fixed,omitempty"`
	// StateOnly are the providers that the state needs, or may, and the
	// configuration does not. Init keeps their entries up, and Lock does not.
	StateOnly []provider.Addr `json:"state_only,omitempty"`
	// MirrorOnly are the providers whose registries were not to be asked.
	MirrorOnly []provider.Addr `json:"mirror_only,omitempty"`
}

// Audit accounts for every hash in the lock of the root module in dir, and
// compares the lock with the configuration, the installed files and the
// policies. What is wrong, and what could not be checked, is in the result and
// is not an error. Without Fix it writes nothing in the root module.
func (c *Client) Audit(ctx context.Context, dir string, opts AuditOptions) (*AuditResult, error) {
	j := opts.client(c).newReport(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, opts.task(j))
}

// AuditAll is [Client.Audit] for many root modules, in the manner of [Client.InitAll].
func (c *Client) AuditAll(ctx context.Context, dirs []string, opts AuditOptions) ([]Outcome[AuditResult], error) {
	j := opts.client(c).newReport(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, opts.task(j))
}

func (o AuditOptions) task(j *job) task[AuditResult] {
	engine := review.Engine{
		Auditors:  o.auditors(j),
		Loader:    j.loader,
		Fresh:     o.Fresh,
		Platforms: o.Platforms,
		StateFile: o.StateFile,
		Fix:       o.Fix,
	}
	return func(ctx context.Context, r root.Root) (*AuditResult, error) {
		result, err := engine.Run(ctx, r)
		return (*AuditResult)(result), err
	}
}

// client returns c, or for a fresh audit a copy that has no store.
func (o EvidenceOptions) client(c *Client) *Client {
	if !o.Fresh {
		return c
	}
	fresh := *c
	fresh.wiring = c.wiring.WithoutStore()
	return &fresh
}

func (o EvidenceOptions) auditors(j *job) *review.Auditors {
	return &review.Auditors{Pool: j.pool, FilesystemMirror: o.FilesystemMirror, NetworkMirror: o.NetworkMirror}
}
