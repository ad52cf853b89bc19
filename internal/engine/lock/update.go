package lock

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// An Updater changes one entry of a lock that is held in memory.
// tfdeps.UpdateLockOptions describes the options.
type Updater struct {
	Roots *root.Reader
	Pool  *wiring.Pool

	Constraints string
	Version     string
	Platforms   []provider.Platform
}

// An Update has the fields of tfdeps.UpdateLockResult, which describes them.
type Update struct {
	Content  []byte
	Changed  bool
	Dialect  provider.Dialect
	Provider install.Provider
	Warnings []string
}

// Run updates the provider with this address in the content of a lock.
func (u Updater) Run(ctx context.Context, content []byte, address string) (*Update, error) {
	lock, err := lockfile.Parse(lockfile.Name, content)
	if err != nil {
		return nil, err
	}
	r, err := u.Roots.OpenWithLock(ctx, root.At("."), lock)
	if err != nil {
		return nil, err
	}
	ctx = trace.WithRoot(ctx, r.Dir)
	addr, err := entryAddr(r, address)
	if err != nil {
		return nil, err
	}
	req, recorded, err := u.request(r, addr)
	if err != nil {
		return nil, err
	}
	if err := r.CheckPolicy([]provider.Addr{addr}); err != nil {
		return nil, err
	}
	installer, err := u.Pool.Installer(ctx, r.Settings, wiring.Route{Configured: true}, r.Warnings)
	if err != nil {
		return nil, err
	}
	done, err := installer.Lock(ctx, req)
	if err != nil {
		return nil, err
	}
	r.Warnings.Add(done.Warnings...)

	locked := done.Providers[0]
	locked.Constraints = recorded
	entry := done.Lock.Providers[addr]
	entry.Constraints = recorded
	lock.Providers[addr] = entry
	lock.Dialect = r.Dialect
	updated, err := lock.Updated(lockfile.Name, content)
	if err != nil {
		return nil, err
	}
	return &Update{
		Content:  updated,
		Changed:  !bytes.Equal(updated, content),
		Dialect:  r.Dialect,
		Provider: locked,
		Warnings: r.Warnings.List(),
	}, nil
}

// entryAddr parses an address. It refuses a short one that the lock has only under the
// other tool's registry, since that entry would stay as it is, beside a new one.
func entryAddr(r root.Root, address string) (provider.Addr, error) {
	addr, err := provider.ParseAddr(address, r.Dialect)
	if err != nil {
		return addr, err
	}
	if addr.IsBuiltin() {
		return addr, fmt.Errorf("%s is built in and cannot be locked", addr)
	}
	if !r.LockedVersion(addr).IsZero() {
		return addr, nil
	}
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		twin, err := provider.ParseAddr(address, dialect)
		if err == nil && !r.LockedVersion(twin).IsZero() {
			return addr, fmt.Errorf("the lock has %s, but not %s; write the address in full, or choose the dialect %s",
				twin, addr, dialect)
		}
	}
	return addr, nil
}

// request says what the installer is to lock, and which constraints the entry is to record.
func (u Updater) request(r root.Root, addr provider.Addr) (install.Request, provider.Constraints, error) {
	// The installer sees no other entry, so that it neither asks about one nor carries one over to tofu.
	req := install.Request{
		Lock:          &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{}},
		Upgrade:       true,
		Platforms:     slices.Concat(r.Team.Platforms, u.Platforms),
		KeepPlatforms: true,
	}
	old, isLocked := r.Lock.Providers[addr]
	if isLocked {
		req.Lock.Providers[addr] = old
	}

	bound := provider.Requirement{Addr: addr, Constraints: old.Constraints, Module: "the lock's entry"}
	if u.Constraints != "" {
		given, err := provider.ParseConstraints(u.Constraints)
		if err != nil {
			return req, given, err
		}
		bound = provider.Requirement{Addr: addr, Constraints: given, Module: "the option Constraints"}
	}
	req.Requirements = provider.Requirements{bound}
	if u.Version == "" {
		return req, bound.Constraints, nil
	}

	version, err := provider.ParseVersion(u.Version)
	if err != nil {
		return req, bound.Constraints, err
	}
	exactly, err := provider.ParseConstraints(version.String())
	pin := provider.Requirement{Addr: addr, Constraints: exactly, Module: "the option Version"}
	req.Requirements = append(req.Requirements, pin)
	return req, bound.Constraints, err
}
