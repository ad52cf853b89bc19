package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/versions"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// Select chooses a version for each provider: the locked one, or with no entry
// or an upgrade the newest that is allowed. It downloads nothing, and asks for
// versions only where it must choose. A [provider.ConflictError] says that none fits.
func (in *Installer) Select(ctx context.Context, req Request) ([]Selection, error) {
	p, err := in.plan(req)
	if err != nil {
		return nil, err
	}
	return in.choose(ctx, p)
}

// A plan is what follows from a request without asking any source.
type plan struct {
	Request
	lock     *lockfile.File  // a copy to change, with tofu's carry-over applied
	wanted   []provider.Addr // in order
	unused   []provider.Addr // entries that nothing needs
	warnings []string

	asked      map[provider.Addr]provider.Requirements
	isUpgraded map[provider.Addr]bool // It holds the providers of UpgradeOnly.
}

func (in *Installer) plan(req Request) (*plan, error) {
	if err := checkPlatforms(req.Platforms...); err != nil {
		return nil, err
	}
	if req.Lock == nil {
		req.Lock = &lockfile.File{}
	}
	p := &plan{Request: req, lock: req.Lock.Clone(), wanted: req.Requirements.Addrs()}
	p.asked = versions.ByProvider(req.Requirements)
	p.isUpgraded = lists.Set(req.UpgradeOnly)
	if p.lock.Providers == nil {
		p.lock.Providers = map[provider.Addr]lockfile.Entry{}
	}
	p.lock.Dialect = provider.Dialect(in.opts.Dialect.String())
	if in.opts.Dialect == provider.Tofu {
		p.carryOver()
	}
	isWanted := lists.Set(p.wanted)
	isSkipped := lists.Set(req.Skip)
	for _, addr := range p.lock.Addrs() {
		isLeftOver := p.wasCarried(addr) || len(req.Requirements) > 0 && in.isOtherToolsHost(addr.Host)
		switch {
		case isWanted[addr] || isSkipped[addr]:
		case req.KeepUnused && !isLeftOver:
			p.wanted = append(p.wanted, addr)
			isWanted[addr] = true
		case req.Partial && p.wasLocked(addr):
		case req.Partial:
			delete(p.lock.Providers, addr) // It was carried over, and nothing asks for it.
		default:
			p.unused = append(p.unused, addr)
		}
	}
	for _, addr := range req.UpgradeOnly {
		if !isWanted[addr] {
			return nil, fmt.Errorf("cannot upgrade %s: %w", addr, ErrNotRequired)
		}
	}
	p.wanted = lists.Without(p.wanted, req.Skip)
	slices.SortFunc(p.wanted, provider.Addr.Compare)
	return p, nil
}

// ErrNotRequired means that a provider was named which the configuration does not need.
var ErrNotRequired = errors.New("the configuration does not require it")

// isOtherToolsHost reports whether an entry is left over from the other tool.
func (in *Installer) isOtherToolsHost(host provider.Host) bool {
	isDefault := host == provider.Terraform.DefaultHost() || host == provider.Tofu.DefaultHost()
	return isDefault && host != in.opts.Dialect.DefaultHost()
}

// carryOver gives tofu's builds of HashiCorp's providers the versions that
// terraform had locked. The builds differ, so the hashes cannot come along.
func (p *plan) carryOver() {
	var moved []provider.Addr
	isWanted := lists.Set(p.wanted)
	for _, from := range p.lock.Addrs() {
		to, ok := tofuCounterpart(from)
		_, exists := p.lock.Providers[to]
		onlyOldIsWanted := isWanted[from] && !isWanted[to]
		if !ok || exists || onlyOldIsWanted {
			continue
		}
		entry := p.lock.Providers[from]
		p.lock.Providers[to] = lockfile.Entry{Version: entry.Version, Constraints: entry.Constraints}
		moved = append(moved, from)
	}
	if len(moved) > 0 {
		p.warnings = append(p.warnings, fmt.Sprintf("The lock entries of %s are carried over to %s at the same "+
			"versions. Its builds differ, so the hashes are new.",
			text.Join(moved), provider.Tofu.DefaultHost()))
	}
}

func tofuCounterpart(addr provider.Addr) (provider.Addr, bool) {
	ok := addr.Host == provider.Terraform.DefaultHost() && addr.Namespace == "hashicorp"
	addr.Host = provider.Tofu.DefaultHost()
	return addr, ok
}

func (p *plan) wasCarried(addr provider.Addr) bool {
	to, ok := tofuCounterpart(addr)
	_, before := p.Lock.Providers[to]
	_, after := p.lock.Providers[to]
	return ok && after && !before
}

func (in *Installer) choose(ctx context.Context, p *plan) ([]Selection, error) {
	selections, err := each(ctx, p.wanted, func(addr provider.Addr) (Selection, error) {
		return in.chooseOne(ctx, p, addr)
	})
	if err != nil {
		return nil, err
	}
	return selections, nil
}

func (in *Installer) chooseOne(ctx context.Context, p *plan, addr provider.Addr) (Selection, error) {
	entry, isLocked := p.lock.Providers[addr]
	asked := p.asked[addr]
	s := Selection{Addr: addr, Constraints: asked.Constraints(addr), Previous: entry.Version}
	if len(p.Requirements) == 0 {
		s.Constraints = entry.Constraints // with no configuration, the lock is all there is to go by
	}
	if isLocked && !p.Upgrade && !p.isUpgraded[addr] {
		if !versions.MayStay(addr, entry.Version, asked) {
			return s, &provider.ConflictError{Addr: addr, Requirements: asked, Locked: entry.Version}
		}
		if err := in.denial(addr, entry.Version); err != nil {
			return s, fmt.Errorf("%w\nThe lock has version %s. Upgrade the provider to choose again, "+
				"or prune the entry if nothing needs it", err, entry.Version)
		}
		s.Version, s.Locked = entry.Version, hashes.NewSet(entry.Hashes...)
		return s, nil
	}
	list, err := in.Versions(ctx, addr)
	if err != nil {
		return s, listError(addr, asked, err)
	}
	s.Version, s.Warnings, err = in.newestAdmitted(ctx, s, list)
	if errors.Is(err, errNoneFits) {
		return s, &provider.ConflictError{Addr: addr, Requirements: asked, Available: list.Versions}
	}
	if err != nil {
		return s, err
	}
	if s.Version == entry.Version {
		s.Locked = hashes.NewSet(entry.Hashes...)
	}
	for _, w := range list.Warnings {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s: %s", addr, text.Line(w)))
	}
	return s, nil
}

var errNoneFits = errors.New("no version meets the constraints")

// newestAdmitted returns the newest version that fits and that [Options.CheckVersion] and
// [Options.Admit] let through, with warnings about those that it passed over.
func (in *Installer) newestAdmitted(
	ctx context.Context, s Selection, list *provider.VersionList,
) (provider.Version, []string, error) {
	left := *list
	left.Versions = slices.DeleteFunc(slices.Clone(list.Versions), func(v provider.Version) bool {
		return in.denial(s.Addr, v) != nil
	})
	var passed age.Passed
	for {
		v, ok := versions.Choose(&left, s.Constraints)
		if !ok {
			in.noteDenied(&passed, s, list, provider.Version{})
			return provider.Version{}, nil, cmp.Or(passed.Err(), errNoneFits)
		}
		var err error
		if in.opts.Admit != nil && v != s.Previous {
			err = in.opts.Admit(ctx, s.Addr, v)
		}
		if !passed.Add(err) {
			in.noteDenied(&passed, s, list, v)
			return v, passed.Warnings(v.String()), err
		}
		left.Versions = lists.Without(left.Versions, []provider.Version{v})
	}
}

// noteDenied notes the denied versions that fit and are newer than the chosen one, which may be zero.
func (in *Installer) noteDenied(passed *age.Passed, s Selection, list *provider.VersionList, chosen provider.Version) {
	for _, v := range slices.Backward(lists.Sorted(slices.Clone(list.Versions))) {
		if !chosen.IsZero() && v.Compare(chosen) <= 0 {
			return
		}
		if err := in.denial(s.Addr, v); err != nil && s.Constraints.Allows(v) {
			passed.Deny(err)
		}
	}
}

func (in *Installer) denial(addr provider.Addr, v provider.Version) error {
	if in.opts.CheckVersion == nil {
		return nil
	}
	return in.opts.CheckVersion(addr, v)
}

// listError says who wanted a provider that does not exist, since an implied
// requirement is hard to find.
func listError(addr provider.Addr, asked provider.Requirements, err error) error {
	switch {
	case errors.Is(err, provider.ErrOffline):
		return fmt.Errorf("choosing a version of %s needs its version list, which cannot be fetched: %w",
			addr, provider.ErrOffline)
	case !errors.Is(err, provider.ErrNotFound) || len(asked) == 0:
		return err
	}
	const shown = 5
	for _, r := range asked[:min(len(asked), shown)] {
		err = fmt.Errorf("%w\n  %s", err, r)
	}
	return fmt.Errorf("%w\nIf that is not the address that you meant, "+
		"give the provider a source in required_providers, in each module that uses it", err)
}
