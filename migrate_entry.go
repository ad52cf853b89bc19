package tfdeps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A move is the work on one entry.
type move struct {
	Migration
	old, entry lockfile.Entry
	warnings   []string
	err        error
}

func (mv *move) lacks(format string, args ...any) {
	mv.Missing = append(mv.Missing, fmt.Sprintf(format, args...))
}

// isAbsent tells a source's "no" from its silence.
func isAbsent(err error) bool {
	return errors.Is(err, provider.ErrNotFound) && !errors.Is(err, provider.ErrOffline)
}

func (m *mover) move(ctx context.Context, mv *move) error {
	in, err := m.to.installer(ctx, route{configured: m.ConfiguredSources})
	if err != nil {
		return err
	}
	switch list, err := in.Versions(ctx, mv.To); {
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
		if _, err := in.Describe(ctx, provider.Ref{Addr: mv.To, Version: mv.Version, Platform: p}); isAbsent(err) {
			mv.lacks("%s has no package for %s", mv.To.Host, p)
		} else {
			mv.Platforms = append(mv.Platforms, p) // locking reports any other error
		}
	}
	if len(mv.Platforms) == 0 {
		return nil
	}
	return mv.lock(ctx, in)
}

// platforms returns the declared platforms and those that the old entry covered.
func (m *mover) platforms(ctx context.Context, mv *move) ([]provider.Platform, error) {
	in, err := m.from.withoutPolicy().installer(ctx, route{configured: m.ConfiguredSources})
	if err != nil {
		return nil, err
	}
	platforms := slices.Concat(m.to.project.Platforms, m.Platforms)
	declared := len(platforms) > 0
	covered, err := in.Explain(ctx, mv.From, mv.Version, mv.old.Hashes)
	if err != nil && !isAbsent(err) && !declared {
		return nil, fmt.Errorf("working out which platforms the lock has for %s %s: %w\nName the platforms to do without that", mv.From, mv.Version, err)
	}
	unexplained := mv.old.Hashes.Only(hashes.H1)
	for _, pkg := range covered {
		platforms, mv.OldSigner = append(platforms, pkg.Ref.Platform), pkg.Verdict.Signer
		unexplained = unexplained.Without(pkg.Digests.Set()...)
	}
	if len(platforms) == 0 {
		platforms = append(platforms, m.to.opts.Platform)
	}
	platforms = slices.Compact(slices.SortedFunc(slices.Values(platforms), provider.Platform.Compare))
	if n := len(unexplained); n > 0 && declared {
		mv.warnings = append(mv.warnings, fmt.Sprintf("The platforms of %d of the h1 hashes of %s are unknown. The new entry is for %s.", n, mv.From, text.Join(platforms)))
	} else if n > 0 {
		mv.lacks("%d of the old h1 hashes belong to no package on %s, so their platforms are unknown; audit the lock, or name the platforms", n, mv.From.Host)
	}
	return platforms, nil
}

// lock works out the new entry. No hash of the old one comes along unverified.
func (mv *move) lock(ctx context.Context, in *install.Installer) error {
	done, err := in.Lock(ctx, install.Request{
		Lock: &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{mv.To: mv.entry}}, KeepUnused: true, Platforms: mv.Platforms,
	})
	if err != nil {
		return err
	}
	locked := done.Providers[0].Platforms
	mv.entry, mv.Signer, mv.warnings = done.Lock.Providers[mv.To], locked[0].Signer, append(mv.warnings, done.Warnings...)
	mv.SameFiles = !slices.ContainsFunc(locked, func(p install.PlatformResult) bool { return !mv.old.Hashes.ContainsAny(p.H1) })
	return nil
}
