package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A Migration has the fields of tfdeps.Migration, which describes them.
type Migration struct {
	From      provider.Addr
	To        provider.Addr
	Version   provider.Version
	Platforms []provider.Platform
	OldSigner provider.Signer
	Signer    provider.Signer
	SameFiles bool
	Missing   []string
}

// A move is the work on one entry. One goroutine does it.
type move struct {
	Migration
	old, entry lockfile.Entry
	warnings   root.Warnings
}

func (mv *move) lacks(format string, args ...any) {
	mv.Missing = append(mv.Missing, fmt.Sprintf(format, args...))
}

// isAbsent tells a source's "no" from its silence.
func isAbsent(err error) bool {
	return errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrOffline)
}

// move finds what the new registry has of an entry, and works out the new entry.
func (m *mover) move(ctx context.Context, mv *move) error {
	in, err := m.pool.Installer(ctx, m.to.Settings, m.via, &mv.warnings)
	if err != nil {
		return err
	}
	list, err := in.Versions(ctx, mv.To)
	switch {
	case isAbsent(err):
		mv.lacks("%s does not have this provider", mv.To.Host)
		return nil
	case err != nil:
		return err
	case !slices.Contains(list.Versions, mv.Version):
		mv.lacks("%s does not have version %s", mv.To.Host, mv.Version)
		return nil
	}
	wanted, err := m.platforms(ctx, mv)
	if err != nil {
		return err
	}
	for _, p := range wanted {
		_, err := in.Describe(ctx, provider.Ref{Addr: mv.To, Version: mv.Version, Platform: p})
		if isAbsent(err) {
			mv.lacks("%s has no package for %s", mv.To.Host, p)
		} else {
			mv.Platforms = append(mv.Platforms, p) // Locking reports any other error.
		}
	}
	if len(mv.Platforms) == 0 {
		return nil
	}
	return mv.lock(ctx, in)
}

// platforms returns the declared platforms and those that the old entry covered.
func (m *mover) platforms(ctx context.Context, mv *move) ([]provider.Platform, error) {
	// The old tool's warnings are dropped, since the user is leaving it.
	in, err := m.pool.Installer(ctx, m.from.WithoutPolicy(), m.via, &root.Warnings{})
	if err != nil {
		return nil, err
	}
	anyDeclared := len(m.declared) > 0
	covered, err := in.Explain(ctx, mv.From, mv.Version, mv.old.Hashes)
	if err != nil && !isAbsent(err) && !anyDeclared {
		return nil, fmt.Errorf("working out which platforms the lock has for %s %s: %w\n"+
			"Name the platforms to do without that", mv.From, mv.Version, err)
	}
	platforms := slices.Clone(m.declared)
	unexplained := mv.old.Hashes.Only(hashes.H1)
	for _, pkg := range covered {
		platforms = append(platforms, pkg.Ref.Platform)
		mv.OldSigner = pkg.Verdict.Signer
		unexplained = unexplained.Without(pkg.Digests.Set()...)
	}
	if len(platforms) == 0 {
		platforms = append(platforms, m.to.Platform)
	}
	platforms = lists.Sorted(platforms)
	switch {
	case len(unexplained) == 0:
	case anyDeclared:
		mv.warnings.Addf("The platforms of %d of the h1 hashes of %s are unknown. The new entry is for %s.",
			len(unexplained), mv.From, text.Join(platforms))
	default:
		mv.lacks("%d of the old h1 hashes belong to no package on %s, so their platforms are unknown; "+
			"audit the lock, or name the platforms", len(unexplained), mv.From.Host)
	}
	return platforms, nil
}

// lock works out the new entry. No hash of the old one comes along unverified.
func (mv *move) lock(ctx context.Context, in *install.Installer) error {
	done, err := in.Lock(ctx, install.Request{
		Lock:       &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{mv.To: mv.entry}},
		KeepUnused: true,
		Platforms:  mv.Platforms,
	})
	if err != nil {
		return err
	}
	locked := done.Providers[0].Platforms
	isNewBuild := func(p install.PlatformResult) bool { return !mv.old.Hashes.ContainsAny(p.H1) }
	mv.entry = done.Lock.Providers[mv.To]
	mv.Signer = locked[0].Signer
	mv.SameFiles = !slices.ContainsFunc(locked, isNewBuild)
	mv.warnings.Add(done.Warnings...)
	return nil
}
