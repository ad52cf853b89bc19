package tfdeps

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// OutdatedOptions adjust [Client.Outdated].
type OutdatedOptions struct {
	Inputs
}

// An OutdatedResult compares a root module's providers with what is on offer.
type OutdatedResult struct {
	// Dir is the root module's absolute path.
	Dir     string           `json:"dir"`
	Dialect provider.Dialect `json:"dialect"`
	// Providers are all that are required or locked, current ones too.
	Providers []ProviderVersions `json:"providers"`
	Warnings  []string           `json:"warnings,omitempty"`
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

// Outdated lists the locked, the newest allowed and the newest version of each
// provider of the root module in dir. It asks the sources that Init would, and
// downloads no provider. One that cannot be listed has an Err of its own.
func (c *Client) Outdated(ctx context.Context, dir string, opts OutdatedOptions) (*OutdatedResult, error) {
	return runOne(ctx, c, dir, opts.run)
}

// OutdatedAll is [Client.Outdated] for many root modules, in the manner of
// [Client.InitAll]. See [Disagreements] for comparing them.
func (c *Client) OutdatedAll(ctx context.Context, dirs []string, opts OutdatedOptions) ([]Outcome[OutdatedResult], error) {
	return runAll(ctx, c, dirs, opts.run)
}

func (o OutdatedOptions) run(ctx context.Context, r *root) (*OutdatedResult, error) {
	l, err := r.loadBesideLock(ctx, o.Inputs)
	if err != nil {
		return nil, err
	}
	in, err := r.installer(ctx, route{configured: true})
	if err != nil {
		return nil, err
	}
	needs := l.Requirements()
	if l.Empty { // the lock's notes are all there is to go by
		for _, addr := range r.lock.Addrs() {
			needs = append(needs, provider.Requirement{Addr: addr, Constraints: r.lock.Providers[addr].Constraints})
		}
	}
	addrs := slices.Concat(needs.Addrs(), without(r.lock.Addrs(), needs.Addrs()))
	slices.SortFunc(addrs, provider.Addr.Compare)
	providers, notices := make([]ProviderVersions, len(addrs)), make([][]string, len(addrs))
	var wg sync.WaitGroup
	for i, addr := range addrs {
		providers[i] = ProviderVersions{Addr: addr, Locked: r.lockedVersion(addr)}
		wg.Go(func() { notices[i] = providers[i].lookUp(ctx, in, needs.For(addr)) })
	}
	wg.Wait()
	r.warn(slices.Concat(notices...)...)
	return &OutdatedResult{Dir: r.dir, Dialect: r.dialect, Providers: providers, Warnings: r.warnings}, ctx.Err()
}

// lookUp fills in what the sources offer, and returns their notices.
func (p *ProviderVersions) lookUp(ctx context.Context, in *install.Installer, asked provider.Requirements) (notices []string) {
	list, err := in.Versions(ctx, p.Addr)
	if err != nil {
		p.Err, p.Error = err, err.Error()
		return nil
	}
	p.Allowed, _ = asked.Constraints(p.Addr).Newest(list.Versions)
	if p.Latest, _ = (provider.Constraints{}).Newest(list.Versions); p.Allowed.Compare(p.Latest) > 0 {
		p.Latest = p.Allowed
	}
	p.Outdated = !p.Locked.IsZero() && p.Latest.Compare(p.Locked) > 0
	for _, req := range asked {
		if !p.Latest.IsZero() && req.Constraints.Excludes(p.Latest) {
			p.HeldBy = append(p.HeldBy, req)
		}
	}
	for _, w := range list.Warnings {
		notices = append(notices, p.Addr.String()+": "+text.Line(w))
	}
	return notices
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
