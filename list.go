package tfdeps

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/engine/inventory"
	"github.com/tfdeps/tfdeps/internal/engine/why"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// ListOptions adjust [Client.List].
type ListOptions struct {
	Inputs
	// Name, if set, keeps to one provider or module. It is spelled as [WhyOptions.Provider] is, but a
	// type alone, such as "aws", stands for that type in any namespace. A local module is listed only by name.
	Name string
	// Fetch gets the modules that are neither installed nor in the store, in order to read them.
	// Without it no request is made.
	Fetch bool
	// NoStore neither reads nor writes the store, so that the result depends on the roots' folders alone.
	NoStore bool
}

// A ListResult is an inventory. Each release is in it once, however many root modules use it.
// The fields named DependsOn hold IDs, and make the graph of what depends on what.
type ListResult struct {
	// Providers are in order of address, and Modules of source. Older versions come first.
	Providers []ListedProvider `json:"providers"`
	Modules   []ListedModule   `json:"modules"`
	// Roots are all that were chosen, in order of Dir. Those that failed are among them.
	Roots []ListedRoot `json:"roots"`
	// Warnings concern the roots together.
	Warnings []string `json:"warnings,omitempty"`
}

// A ListedProvider is one version of a provider.
type ListedProvider struct {
	// ID is unique within a result, and the same in every run.
	ID   string        `json:"id"`
	Addr provider.Addr `json:"address"`
	// Version is zero for a provider that is required and not locked. Only then are Constraints set.
	Version     provider.Version     `json:"version,omitzero"`
	Constraints provider.Constraints `json:"constraints,omitzero"`
	// Hashes are those of all the locks. Nothing has checked them: [Client.Audit] does that.
	Hashes hashes.Set `json:"hashes,omitempty"`
	// Signers are known if the store has the evidence for a package with one of the hashes.
	Signers []provider.Signer `json:"signers,omitempty"`
	// Dirs has the Dir of each root module that locks or requires it.
	Dirs []string `json:"dirs"`
	// LockOnly are those of Dirs whose configuration does not require it. Their state still may.
	LockOnly []string `json:"lock_only,omitempty"`
}

// A ListedModule is one release of a module.
type ListedModule struct {
	// ID is unique within a result, and the same in every run.
	ID string `json:"id"`
	// Source is the normal form of the address, without secrets.
	Source string `json:"source"`
	// Version is that of a registry module: the locked one, or else the one that was read, or else
	// the only one that the call allows. Constraint is set if there is none of these.
	Version    string `json:"version,omitempty"`
	Constraint string `json:"constraint,omitempty"`
	// Ref is the branch, tag, commit or digest in the address of a repository or an OCI artifact.
	// Commit is what it stands for, if that is known.
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Hashes has the h1 from the module locks. It has several only if they disagree.
	Hashes hashes.Set `json:"hashes,omitempty"`
	// Dirs has the Dir of each root module that locks or calls it, at any depth.
	Dirs []string `json:"dirs"`
	// LockOnly are those of Dirs in which only a stale entry of the module lock names it.
	LockOnly []string `json:"lock_only,omitempty"`
	// DependsOn are the providers and remote modules that it or its local modules need, in any of Dirs.
	DependsOn []string `json:"depends_on"`
	// Incomplete says that its files were not read, so DependsOn has only what a module lock shows.
	Incomplete bool `json:"incomplete,omitempty"`
}

// A ListedRoot is one root module of an inventory.
type ListedRoot struct {
	// Dir is the root module, as it was given or found.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect,omitempty"`
	// DependsOn are the providers and remote modules that it, its tests or its local modules need.
	// It also has what is locked, and is not known to be needed by any module.
	DependsOn []string `json:"depends_on"`
	// Requirements and Calls place the blocks that were read, in fetched modules too.
	Requirements provider.Requirements `json:"requirements,omitempty"`
	Calls        []modules.Call        `json:"calls,omitempty"`
	// Incomplete says that some of its configuration or modules were not read. If that can hide more
	// than a part of the graph, Warnings or Err say why.
	Incomplete bool     `json:"incomplete,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	// Err says why the root failed, and Error is its text. What could be read is listed all the same.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// List returns the providers and modules that root modules use. Dirs chooses the roots, as for
// [Client.InitAll]. It goes on past a root that fails, so with an error there may be a result too.
// Nothing in a root module is written.
func (c *Client) List(ctx context.Context, dirs []string, opts ListOptions) (*ListResult, error) {
	if opts.Name != "" {
		if _, err := why.ParseName(opts.Name, provider.Terraform); err != nil {
			return nil, err
		}
	}
	j := EvidenceOptions{Fresh: opts.NoStore}.client(c).newReport(opts.Inputs)
	defer j.close()
	engine := &inventory.Engine{Loader: j.loader, Dir: j.chooser.Dir, Name: opts.Name, Fetch: opts.Fetch}
	outcomes, err := runAll(ctx, j, dirs, engine.Run)
	if err != nil && (len(outcomes) == 0 || ctx.Err() != nil) {
		return nil, err
	}
	all := inventory.Merge(lists.Map(outcomes, readingOf))
	var errs []error
	for _, r := range all.Roots {
		if r.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", text.Line(r.Dir), r.Err))
		}
	}
	return &ListResult{
		Providers: lists.Map(all.Providers, func(p inventory.Provider) ListedProvider { return ListedProvider(p) }),
		Modules:   lists.Map(all.Modules, func(m inventory.Module) ListedModule { return ListedModule(m) }),
		Roots:     lists.Map(all.Roots, func(r inventory.Root) ListedRoot { return ListedRoot(r) }),
		Warnings:  all.Warnings,
	}, errors.Join(errs...)
}

// readingOf gives a root that could not be opened a reading too.
func readingOf(o Outcome[inventory.Reading]) *inventory.Reading {
	reading := o.Result
	if reading == nil {
		reading = &inventory.Reading{Root: inventory.Root{DependsOn: []string{}, Err: o.Err}}
	}
	r := &reading.Root
	r.Dir = o.Dir
	if r.Err != nil {
		r.Err = text.EscapeNames(r.Err, o.Dir)
		r.Error = r.Err.Error()
		r.Incomplete = true
	}
	return reading
}
