package tfdeps

import (
	"context"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/internal/engine/outdated"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// OutdatedOptions adjust [Client.Outdated].
type OutdatedOptions struct {
	Inputs
}

// An OutdatedResult compares a root module's providers and modules with what is on offer.
type OutdatedResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Providers are all that are required or locked, current ones too.
	Providers []ProviderVersions `json:"providers"`
	// Modules are all the calls whose source is not local, those in fetched modules too.
	Modules  []ModuleVersions `json:"modules"`
	Warnings []string         `json:"warnings,omitempty"`
}

// ProviderVersions says how far a provider could move. A version is zero if there is none.
type ProviderVersions struct {
	Addr   provider.Addr    `json:"address"`
	Locked provider.Version `json:"locked,omitzero"`
	// Allowed is the version that an upgrade would choose.
	Allowed provider.Version `json:"allowed,omitzero"`
	// Latest is the newest on offer. A prerelease counts only if it is allowed.
	Latest provider.Version `json:"latest,omitzero"`
	// Outdated says that Latest is newer than Locked.
	Outdated bool `json:"outdated"`
	// HeldBy are the requirements that rule Latest out.
	HeldBy provider.Requirements `json:"held_by,omitempty"`
	// Err says why the versions could not be listed, and Error is its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// ModuleVersions says how far a module call could move. A registry module has versions,
// such as "1.2.0", and a git module has tags, such as "net/v1.2.0". Each is "" if there
// is none, as for a branch or an archive.
type ModuleVersions struct {
	modules.Call
	// Current is the call's Version, its tag, or a tag of the commit that it names.
	Current string `json:"current,omitempty"`
	// Allowed is the newest that the call allows as it is written.
	Allowed string `json:"allowed,omitempty"`
	// Latest is the newest on offer, and for git has the same prefix as Current. A
	// prerelease counts only if it is allowed.
	Latest string `json:"latest,omitempty"`
	// Outdated says that Latest is newer than Current, and Upgradable that Allowed is.
	Outdated   bool `json:"outdated"`
	Upgradable bool `json:"upgradable"`
	// Err says why the versions could not be listed, and Error is its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

// Outdated lists the locked, the newest allowed and the newest version of each
// provider and module of the root module in dir. It asks the sources that Init would,
// and downloads no provider. One that cannot be listed has an Err of its own.
func (c *Client) Outdated(ctx context.Context, dir string, opts OutdatedOptions) (*OutdatedResult, error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runOne(ctx, j, dir, j.outdated)
}

// OutdatedAll is [Client.Outdated] for many root modules, in the manner of
// [Client.InitAll]. See [Disagreements] for comparing them.
func (c *Client) OutdatedAll(ctx context.Context, dirs []string, opts OutdatedOptions) ([]Outcome[OutdatedResult], error) {
	j := c.newReport(opts.Inputs)
	defer j.close()
	return runAll(ctx, j, dirs, j.outdated)
}

func (j *job) outdated(ctx context.Context, r root.Root) (*OutdatedResult, error) {
	found, calls, err := outdated.Engine{Pool: j.pool, Loader: j.loader}.Run(ctx, r)
	providers := lists.Map(found, func(p outdated.Provider) ProviderVersions { return ProviderVersions(p) })
	called := lists.Map(calls, func(m outdated.Module) ModuleVersions { return ModuleVersions(m) })
	return &OutdatedResult{
		Dir: r.Dir, Dialect: r.Dialect, Providers: providers, Modules: lists.OrEmpty(called), Warnings: r.Warnings.List(),
	}, err
}

// A Disagreement is a provider that root modules lock at different versions.
type Disagreement struct {
	Addr provider.Addr `json:"address"`
	// Versions are newest first.
	Versions []LockedIn `json:"versions"`
}

// LockedIn lists the root modules that lock one version.
type LockedIn struct {
	Version provider.Version `json:"version"`
	Dirs    []string         `json:"dirs"`
}

// Disagreements returns, in order of address, the providers that the outcomes
// of [Client.OutdatedAll] have locked at more than one version.
func Disagreements(outcomes []Outcome[OutdatedResult]) []Disagreement {
	dirs := map[provider.Addr]map[provider.Version][]string{}
	for _, o := range outcomes {
		if o.Result == nil {
			continue
		}
		for _, p := range o.Result.Providers {
			if dirs[p.Addr] == nil {
				dirs[p.Addr] = map[provider.Version][]string{}
			}
			if !p.Locked.IsZero() {
				dirs[p.Addr][p.Locked] = append(dirs[p.Addr][p.Locked], o.Dir)
			}
		}
	}
	all := []Disagreement{}
	for _, addr := range slices.SortedFunc(maps.Keys(dirs), provider.Addr.Compare) {
		d := Disagreement{Addr: addr}
		for _, v := range slices.Backward(slices.SortedFunc(maps.Keys(dirs[addr]), provider.Version.Compare)) {
			d.Versions = append(d.Versions, LockedIn{v, dirs[addr][v]})
		}
		if len(d.Versions) > 1 {
			all = append(all, d)
		}
	}
	return all
}
