package install

import (
	"context"
	"errors"
	"reflect"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// A Package is what is known about one package. The Installer may hand the same
// value to several callers, so do not change it.
type Package struct {
	Ref provider.Ref
	// Origin names the source that has the package.
	Origin   string
	Evidence provider.Evidence
	Verdict  provider.Verdict
	// Digests were computed from the package's bytes, now or by an earlier job.
	Digests provider.Digests
	// Downloaded says that the archive was read from its source, not from a cache.
	Downloaded bool
	// Unverified says that the lock has hashes and none could be compared.
	Unverified bool

	dir      string // the files, if they were asked for
	unpacked bool   // dir belongs to the source
	packed   bool   // the files or the zip that were asked for are still to be made from a kept archive
}

// FetchOptions adjust [Installer.Fetch].
type FetchOptions struct {
	// Locked are the lock's hashes for this version. The package must have one of
	// them, or belong to the same signed release as one. If it is unsigned and
	// there are no zh hashes to compare, it is accepted as Unverified.
	Locked hashes.Set
	// Archive, if set, is where to put the checked zip file. A sound file that is
	// there already is kept with no download, and any other is replaced.
	Archive string
}

// Describe returns a package's evidence and verdict without downloading it. Its
// Digests are set only if the Cache knows the archive that is on offer.
func (in *Installer) Describe(ctx context.Context, ref provider.Ref) (*Package, error) {
	leave, err := in.inspecting.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	pkg, o, err := in.locate(ctx, ref, need{purpose: toInspect})
	if err != nil || pkg != nil {
		return pkg, err
	}
	announced, err := o.announced(ctx)
	if err != nil {
		return nil, err
	}
	if pkg := in.cached(ctx, o, announced, false); pkg != nil {
		return pkg, nil
	}
	return o.describe(provider.Digests{}, ""), nil
}

// Fetch returns a checked package with its Digests. It downloads the archive
// unless the Cache knows it, and writes no unpacked file.
func (in *Installer) Fetch(ctx context.Context, ref provider.Ref, opts FetchOptions) (*Package, error) {
	return in.obtain(ctx, ref, need{purpose: toLock, locked: trust.Checkable(opts.Locked), archive: opts.Archive})
}

// obtain is the pipeline: cache, or else source, verifier, unpacking and cache;
// and in either case the comparison with the lock.
func (in *Installer) obtain(ctx context.Context, ref provider.Ref, n need) (*Package, error) {
	return in.packages.Do(ctx, n.key(ref), func() (*Package, error) {
		gate := in.obtaining
		if n.purpose == toInspect {
			gate = in.inspecting
		}
		leave, err := gate.Enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		pkg, err := in.meet(ctx, ref, n)
		if errors.Is(err, errNotKept) {
			n.skipKept = true
			return in.meet(ctx, ref, n)
		}
		return pkg, err
	})
}

// meet makes one attempt at a need.
func (in *Installer) meet(ctx context.Context, ref provider.Ref, n need) (*Package, error) {
	pkg, o, err := in.locate(ctx, ref, n)
	if err != nil {
		return nil, err
	}
	if pkg != nil && pkg.packed {
		o = offerOf(pkg)
		pkg = nil
	}
	if n.archive != "" {
		return in.keepArchive(ctx, pkg, o, n)
	}
	if pkg == nil {
		if pkg, err = in.take(ctx, o, n); err != nil {
			return nil, err
		}
	}
	return pkg, in.admit(ctx, pkg, n)
}

// locate finds the first source that has the package. It returns the package
// itself if that source's stored evidence will do, and otherwise the offer.
func (in *Installer) locate(ctx context.Context, ref provider.Ref, n need) (*Package, *offer, error) {
	return in.firstSource(ctx, ref, func(source provider.Source) (*Package, *offer, error) {
		pkg, err := in.recall(ctx, ref, source.Origin(ref.Addr), n)
		if wrapped, ok := source.(trust.WrappedSource); ok && pkg != nil {
			err = wrapped.ShowStored(ctx, ref, pkg.Evidence)
		}
		if pkg != nil || err != nil {
			return pkg, nil, err
		}
		o, err := in.ask(ctx, source, ref)
		return nil, o, err
	})
}

// recall answers from stored evidence, with no request. It returns neither a package
// nor an error if the source must be asked.
func (in *Installer) recall(ctx context.Context, ref provider.Ref, origin string, n need) (*Package, error) {
	f := in.factsOf(n)
	if origin == "" || decide(f) != lookInStore {
		return nil, nil
	}
	pkg, refused := in.storedPackage(ctx, ref, origin, n)
	switch {
	case refused != nil:
		f.stored = storedRefused
	case pkg == nil:
		f.stored = storedNothing
	case len(in.lockHashes(pkg).Without(n.locked...).Without(pkg.Digests.H1)) > 0:
		f.stored = storedAdds
	default:
		f.stored = storedKnown
	}
	switch decide(f) {
	case useStored:
		return pkg, nil
	case refuseStored:
		return nil, refused
	default:
		return nil, nil
	}
}

// storedPackage judges afresh what the store has from origin. It returns nil if that is nothing.
func (in *Installer) storedPackage(ctx context.Context, ref provider.Ref, origin string, n need) (*Package, error) {
	q := provider.CacheQuery{Key: in.key(ref), Origin: origin, Hashes: n.locked, Files: n.files}
	e, packed := in.lookupStored(ctx, q, n)
	if e == nil && in.opts.Offline {
		// A package that the lock does not know may be a further platform. If it is
		// not, the user is better told of the mismatch than of a missing package.
		q.Hashes = nil
		e, packed = in.lookupStored(ctx, q, n)
	}
	if e == nil {
		return nil, nil
	}
	verdict, err := in.judge(ctx, ref, origin, e.Evidence)
	if err != nil {
		return nil, err
	}
	o := &offer{Package: provider.Package{Ref: ref, Evidence: e.Evidence}, origin: origin, verdict: verdict}
	if err := o.checkVouched(e.Digests); err != nil {
		return nil, err
	}
	pkg := o.describe(e.Digests, e.Dir)
	pkg.packed = packed
	return pkg, nil
}

// lookupStored is lookup, but where files or a zip are needed a kept archive will do.
func (in *Installer) lookupStored(
	ctx context.Context, q provider.CacheQuery, n need,
) (e *provider.CacheEntry, packed bool) {
	e = in.lookup(ctx, q)
	lacksFiles := n.files && e == nil
	if n.skipKept || !lacksFiles && n.archive == "" {
		return e, false
	}
	q.Files = false
	if known := in.lookup(ctx, q); known != nil && in.isKept(ctx, known) {
		return known, true
	}
	return e, false
}

// take turns an offer into a package, from the cache if that has its archive.
func (in *Installer) take(ctx context.Context, o *offer, n need) (*Package, error) {
	if o.Dir != "" {
		h1, err := in.hashFolder(ctx, o.Dir)
		return o.describe(provider.Digests{H1: h1}, o.Dir), err
	}
	announced, err := in.announced(ctx, o)
	if err != nil {
		return nil, err
	}
	if pkg := in.cached(ctx, o, announced, n.files); pkg != nil {
		return pkg, nil
	}
	leave, err := in.downloads.Enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	var pkg *Package
	err = in.reserved(ctx, o, func(r reservation) (err error) {
		if len(announced) == 0 { // Another Installer of the job may have downloaded it meanwhile.
			if announced, err = in.announced(ctx, o); err != nil {
				return err
			}
		}
		pkg = in.cached(ctx, o, announced, n.files)
		if pkg == nil {
			pkg, _, err = in.download(ctx, o, r, n)
		}
		return err
	})
	return pkg, err
}

// cached returns the offered package if a cache has its archive, from any origin.
func (in *Installer) cached(ctx context.Context, o *offer, announced hashes.Set, files bool) *Package {
	q := provider.CacheQuery{Key: in.key(o.Ref), Origin: o.recordedOrigin(), Hashes: announced, Files: files}
	if len(announced) == 0 {
		return nil // only a download can tell what the source has now
	}
	e := in.lookup(ctx, q)
	if e == nil {
		q.Origin = ""
		e = in.lookup(ctx, q)
	}
	if e == nil || o.checkVouched(e.Digests) != nil {
		return nil
	}
	if e.Origin != o.recordedOrigin() || !reflect.DeepEqual(e.Evidence, o.Evidence) {
		in.record(ctx, o, e.Digests) // so that the next install needs no request
	}
	return o.describe(e.Digests, e.Dir)
}

func (in *Installer) entry(o *offer, d provider.Digests, dir string) provider.CacheEntry {
	return provider.CacheEntry{Key: in.key(o.Ref), Origin: o.recordedOrigin(), Evidence: o.Evidence, Digests: d, Dir: dir}
}

// record has the Cache keep facts and evidence, if it can.
func (in *Installer) record(ctx context.Context, o *offer, d provider.Digests) {
	if in.opts.Cache == nil {
		return
	}
	if _, err := in.opts.Cache.Put(ctx, in.entry(o, d, "")); err != nil {
		in.opts.Logger.DebugContext(ctx, "cannot record evidence", "package", o.Ref, "error", err)
	}
}
