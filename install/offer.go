package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// An offer is a package that a source described and the Verifier accepted. Its
// bytes have not been seen.
type offer struct {
	provider.Package
	origin   string
	verdict  provider.Verdict
	stored   hashes.Hash // If set, the offer is of the archive with this zh that the Cache keeps.
	rerouted bool        // A wrapper may have put this package in the place of the origin's.
}

type offerKey struct {
	origin string
	ref    provider.Ref
}

// ask returns one source's offer. The Verifier's refusal never reads as "not found".
func (in *Installer) ask(ctx context.Context, source provider.Source, ref provider.Ref) (*offer, error) {
	origin := source.Origin(ref.Addr)
	return in.offers.Do(ctx, offerKey{origin, ref}, func() (*offer, error) {
		pkg, rerouted, err := packageOf(ctx, source, ref)
		if err != nil {
			return nil, err
		}
		if pkg == nil || pkg.Ref != ref || pkg.Open == nil && pkg.File == "" && pkg.Dir == "" {
			return nil, fmt.Errorf("%s, asked for %s, answered with another package or with no way to read it", origin, ref)
		}
		o := &offer{Package: *pkg, origin: origin, rerouted: rerouted}
		if o.Dir != "" {
			// All evidence is about an archive, so none of it vouches for a folder.
			o.Evidence = provider.Evidence{Private: o.Evidence.Private}
		}
		if len(o.Evidence.Listed) > 0 && len(trust.Checkable(o.Evidence.Listed)) == 0 {
			return nil, fmt.Errorf("%s from %s: %w: the mirror lists hashes, but none is an h1 or a zh",
				ref, origin, provider.ErrUntrusted)
		}
		o.verdict, err = in.judge(ctx, ref, origin, o.Evidence)
		return o, err
	})
}

func packageOf(
	ctx context.Context, source provider.Source, ref provider.Ref,
) (pkg *provider.Package, rerouted bool, err error) {
	if wrapped, ok := source.(trust.WrappedSource); ok {
		return wrapped.Offer(ctx, ref)
	}
	pkg, err = source.Package(ctx, ref)
	return pkg, false, err
}

// A refusal is the Verifier's error. It ends the search through the sources,
// whatever it wraps.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func (in *Installer) judge(
	ctx context.Context, ref provider.Ref, origin string, e provider.Evidence,
) (provider.Verdict, error) {
	verdict, err := trust.RequireVerdict(in.opts.Verifier.Verify(ctx, ref, e))
	if err != nil {
		return provider.Verdict{}, refusal{fmt.Errorf("refusing the package from %s: %w", origin, err)}
	}
	return *verdict, nil
}

// A sourceSearch looks in one source, and finds either a stored package or an offer.
type sourceSearch func(provider.Source) (*Package, *offer, error)

// firstSource returns what try gives for the first source that has the package.
func (in *Installer) firstSource(ctx context.Context, ref provider.Ref, try sourceSearch) (*Package, *offer, error) {
	sources := in.methods().For(ref.Addr)
	if len(sources) == 0 {
		_, err := in.methods().Package(ctx, ref)
		return nil, nil, err
	}
	var missing []error
	for _, source := range sources {
		pkg, o, err := try(source)
		switch {
		case err == nil || errors.As(err, new(refusal)):
			return pkg, o, err
		case errors.Is(err, provider.ErrOffline) && in.opts.Offline:
			missing = append(missing, fmt.Errorf("%s is not in the store, and %s cannot be asked: %w",
				ref, source.Origin(ref.Addr), provider.ErrOffline))
		case errors.Is(err, provider.ErrNotFound):
			missing = append(missing, err)
		default:
			return nil, nil, err
		}
	}
	return nil, nil, errors.Join(missing...)
}

// announced returns hashes by which the offered archive can be found in a cache.
func (o *offer) announced(ctx context.Context) (hashes.Set, error) {
	if o.stored != "" {
		return hashes.NewSet(o.stored), nil
	}
	if o.File != "" {
		zh, err := hashes.Archive(ctx, o.File)
		return hashes.NewSet(zh), err
	}
	return o.claims().Hashes(), nil
}

func (o *offer) claims() trust.Claims { return trust.ClaimsOf(o.Evidence, o.verdict) }

// recordedOrigin is the origin under which a cache keeps the package. A local
// zip goes under its own path, so that it is never used without being looked at.
// A rerouted package goes under a name that no source has, so only its hash finds it.
func (o *offer) recordedOrigin() string {
	if o.rerouted {
		return o.origin + " (rerouted)"
	}
	return cmp.Or(o.File, o.origin)
}

func (o *offer) open(ctx context.Context) (io.ReadCloser, int64, error) {
	if o.File == "" {
		return o.Open(ctx)
	}
	f, err := limits.Open(o.File)
	return f, -1, err
}

// checkVouched compares an archive with what its own source says of it. If the
// h1 hashes are still to come, it refuses only what they cannot change.
func (o *offer) checkVouched(d provider.Digests) error {
	expected := o.claims().Contradicted(d)
	if expected == nil {
		return nil
	}
	return &provider.ChecksumError{
		Ref: o.Ref, Origin: o.origin, Cause: provider.MismatchSource, Found: d.Set(), Expected: expected,
	}
}

func (o *offer) describe(d provider.Digests, dir string) *Package {
	return &Package{
		Ref:      o.Ref,
		Origin:   o.origin,
		Evidence: o.Evidence,
		Verdict:  o.verdict,
		Digests:  d,
		dir:      dir,
		unpacked: o.Dir != "",
	}
}
