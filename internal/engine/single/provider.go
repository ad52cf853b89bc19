// Package single gets one provider or one module, with no configuration. The settings are
// those of the starting folder, whose lock files play no part.
package single

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/provider"
)

// A Provider gets one provider. tfdeps.ProviderOptions describes the options.
type Provider struct {
	Pool             *wiring.Pool
	Addr, Constraint string
	Dir              string
	Platform         provider.Platform
	Hashes           hashes.Set
}

// A ProviderResult has the fields of tfdeps.ProviderResult, which describes them.
type ProviderResult struct {
	Addr       provider.Addr
	Version    provider.Version
	Platform   provider.Platform
	Executable string
	Dir        string
	Hashes     hashes.Set
	Signer     provider.Signer
	Origin     string
	Warnings   []string
}

var configured = wiring.Route{Configured: true}

// Run gets the provider, with the settings of r.
func (e Provider) Run(ctx context.Context, r root.Root) (*ProviderResult, error) {
	wanted, err := e.requirement(r)
	if err != nil {
		return nil, err
	}
	installer, err := e.Pool.Installer(ctx, r.Settings, configured, r.Warnings)
	if err != nil {
		return nil, err
	}
	version, err := e.choose(ctx, r, installer, wanted)
	if err != nil {
		return nil, err
	}
	ref := provider.Ref{Addr: wanted.Addr, Version: version, Platform: e.Platform}
	opts := install.UnpackOptions{Locked: e.Hashes}
	if e.Dir != "" {
		opts.Dir = r.Path(e.Dir)
	}
	pkg, executable, err := installer.Unpack(ctx, ref, opts)
	if err != nil {
		return nil, e.explainMismatch(err, wanted, version)
	}
	r.Warnings.Add(pkg.Verdict.Warnings...)
	if dir, overridden := r.CLI.DevOverrides[ref.Addr]; overridden {
		r.Warnings.Addf("The real tools run %s from %s, by a development override. This is the released package.",
			ref.Addr, dir)
	}
	return &ProviderResult{
		Addr:       ref.Addr,
		Version:    ref.Version,
		Platform:   ref.Platform,
		Executable: executable,
		Dir:        filepath.Dir(executable),
		Hashes:     pkg.Digests.Set(),
		Signer:     pkg.Verdict.Signer,
		Origin:     pkg.Origin,
		Warnings:   r.Warnings.List(),
	}, nil
}

// explainMismatch adds the harmless cause that a mismatch with the caller's hashes may have.
func (e Provider) explainMismatch(err error, wanted provider.Requirement, chosen provider.Version) error {
	mismatch, ok := errors.AsType[*provider.ChecksumError](err)
	if !ok || len(e.Hashes) == 0 || mismatch.Cause == provider.MismatchSource {
		return err
	}
	if _, notExact := provider.ParseVersion(wanted.Constraints.String()); notExact == nil {
		return err
	}
	return mayBeAnotherVersion(err, chosen.String())
}

// mayBeAnotherVersion is for a mismatch of a version that a range of versions led to.
func mayBeAnotherVersion(mismatch error, chosen string) error {
	return fmt.Errorf("%w\nBut %s is only the newest version that fits. "+
		"If you gave the hash of another, ask for that exact version", mismatch, chosen)
}

// requirement parses what was asked for, and applies the rules that need no request.
func (e Provider) requirement(r root.Root) (wanted provider.Requirement, err error) {
	if _, err := provider.ParsePlatform(e.Platform.String()); err != nil {
		return wanted, err
	}
	wanted.Module = "the caller"
	wanted.Addr, err = provider.ParseAddr(e.Addr, r.Dialect)
	if err != nil {
		return wanted, err
	}
	if wanted.Addr.IsBuiltin() {
		return wanted, fmt.Errorf("%s is built into the real tools, and has no package", wanted.Addr)
	}
	if e.Constraint != "" {
		wanted.Constraints, err = provider.ParseConstraints(e.Constraint)
		if err != nil {
			return wanted, err
		}
	}
	return wanted, r.CheckPolicy([]provider.Addr{wanted.Addr})
}

// choose returns the version to get. An exact one can do without the list of versions.
func (e Provider) choose(
	ctx context.Context, r root.Root, installer *install.Installer, wanted provider.Requirement,
) (provider.Version, error) {
	exact, notExact := provider.ParseVersion(wanted.Constraints.String())
	if notExact == nil && len(e.Hashes) > 0 { // This is as good as a lock's entry.
		return exact, r.CheckDenied(wanted.Addr, exact)
	}
	chosen, err := installer.Select(ctx, install.Request{Requirements: provider.Requirements{wanted}})
	switch {
	case err == nil:
		r.Warnings.Add(chosen[0].Warnings...)
		return chosen[0].Version, nil
	case !errors.Is(err, provider.ErrOffline):
		return provider.Version{}, err
	case notExact != nil:
		return provider.Version{}, fmt.Errorf("%w; ask for an exact version, which the store can supply", err)
	}
	if err := r.CheckDenied(wanted.Addr, exact); err != nil {
		return provider.Version{}, err
	}
	return exact, e.Pool.AdmitProvider(ctx, r.Settings, configured, wanted.Addr, exact)
}
