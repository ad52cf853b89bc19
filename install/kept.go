package install

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/provider"
)

// A kept archive is a zip that an earlier job downloaded and left in the Cache. It
// takes the place of a download, and passes through all the same checks.

// errNotKept says that an offer made from stored evidence has no sound archive after all.
var errNotKept = errors.New("the archive in the store is missing or damaged")

// A delivery is a checked archive.
type delivery struct {
	*unzip.Received
	downloaded bool // It came from its source, and not from the Cache.
}

// deliver reads an offer's archive into the reserved folder. It tries the Cache, then what
// another job has just downloaded, and then the source.
func (in *Installer) deliver(ctx context.Context, o *offer, r reservation, mode unzip.Mode) (delivery, error) {
	got, err := in.receiveKept(ctx, o, r.dir, mode)
	if got != nil || err != nil {
		return delivery{Received: got}, err
	}
	got = in.receiveShared(ctx, o, r, mode)
	if got == nil {
		got, err = in.receive(ctx, o, r.dir, mode)
		if err != nil {
			return delivery{}, err
		}
		r.share(ctx, got.Archive)
	}
	in.downloaded.Store(offerKey{o.origin, o.Ref}, got.Digests.ZH)
	return delivery{Received: got, downloaded: true}, nil
}

// receiveKept returns nil if the Cache has no sound archive for the offer.
func (in *Installer) receiveKept(
	ctx context.Context, o *offer, stage string, mode unzip.Mode,
) (*unzip.Received, error) {
	keeper, ok := in.opts.Cache.(provider.ArchiveKeeper)
	if !ok || o.File != "" {
		return nil, nil
	}
	announced, err := in.announced(ctx, o)
	if err != nil || len(announced) == 0 {
		return nil, err
	}
	e := in.lookup(ctx, provider.CacheQuery{Key: in.key(o.Ref), Hashes: announced})
	if e == nil {
		return nil, nil
	}
	body, err := keeper.OpenArchive(ctx, e.Key, e.Digests.ZH)
	if err != nil {
		return nil, ctx.Err()
	}
	defer body.Close()
	work, err := fsx.MkdirUnique(stage)
	if err != nil {
		return nil, err
	}
	got, err := unzip.Receive(ctx, body, work, mode, func(zh hashes.Hash) error {
		if zh != e.Digests.ZH {
			return errNotKept
		}
		return nil
	})
	if err == nil {
		err = o.checkVouched(got.Digests)
	}
	if err == nil || fsx.IsFull(err) {
		return got, err
	}
	in.opts.Logger.DebugContext(ctx, "cannot use the stored archive", "package", o.Ref, "error", err)
	return nil, errors.Join(ctx.Err(), os.RemoveAll(work))
}

// keepForLater leaves a download in the Cache if a later job is likely to need it.
// That is so for a mirror's archives, and for one that could be installed here but
// was not unpacked.
func (in *Installer) keepForLater(ctx context.Context, o *offer, got delivery, n need) {
	keeper, ok := in.opts.Cache.(provider.ArchiveKeeper)
	isLikely := n.archive != "" || !n.files && o.Ref.Platform == in.opts.Platform
	if !ok || !isLikely || !got.downloaded || o.File != "" {
		return
	}
	if err := keeper.KeepArchive(ctx, in.key(o.Ref), got.Digests.ZH, got.Archive); err != nil {
		in.opts.Logger.DebugContext(ctx, "cannot keep the archive", "package", o.Ref, "error", err)
	}
}

// isKept reports whether the Cache seems to have an entry's archive.
func (in *Installer) isKept(ctx context.Context, e *provider.CacheEntry) bool {
	keeper, ok := in.opts.Cache.(provider.ArchiveKeeper)
	if !ok {
		return false
	}
	body, err := keeper.OpenArchive(ctx, e.Key, e.Digests.ZH)
	return err == nil && body.Close() == nil
}

// offerOf returns an offer that only the Cache can meet.
func offerOf(stored *Package) *offer {
	open := func(context.Context) (io.ReadCloser, int64, error) { return nil, 0, errNotKept }
	return &offer{
		Package: provider.Package{Ref: stored.Ref, Evidence: stored.Evidence, Open: open},
		origin:  stored.Origin,
		verdict: stored.Verdict,
		stored:  stored.Digests.ZH,
	}
}

// announced returns hashes by which the offered archive can be found in a cache. Where
// the source gives none, that is the hash of what this job downloaded from it, if anything.
func (in *Installer) announced(ctx context.Context, o *offer) (hashes.Set, error) {
	set, err := o.announced(ctx)
	if zh, ok := in.downloaded.Load(offerKey{o.origin, o.Ref}); ok && len(set) == 0 {
		set = hashes.NewSet(zh.(hashes.Hash))
	}
	return set, err
}
