package install

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/flight"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/provider"
)

// Downloads lets the Installers of different jobs share a download that is in flight, even
// with no Cache. Each checks the archive for itself. The zero value is ready to use.
type Downloads struct {
	table flight.Table[downloadKey, string] // A value is the path of a zip.
}

type downloadKey struct {
	origin string
	key    provider.CacheKey
}

// enterFlight waits until no other job is downloading the offer's archive.
func (in *Installer) enterFlight(ctx context.Context, o *offer) (turn *flight.Turn[string], leave func(), err error) {
	if in.opts.Downloads == nil || o.File != "" {
		return nil, func() {}, nil
	}
	return in.opts.Downloads.table.Enter(ctx, downloadKey{o.recordedOrigin(), in.key(o.Ref)}, &in.job)
}

// receiveShared returns nil unless another job has left an archive that the offer vouches for.
func (in *Installer) receiveShared(ctx context.Context, o *offer, r reservation, mode unzip.Mode) *unzip.Received {
	archive, ok := r.turn.Copy()
	if !ok || o.stored != "" {
		return nil
	}
	work, err := fsx.MkdirUnique(r.dir)
	if err != nil {
		return nil
	}
	local := *o
	local.File = archive
	got, err := in.receive(ctx, &local, work, mode)
	if err != nil {
		in.opts.Logger.DebugContext(ctx, "cannot use another job's download", "package", o.Ref, "error", err)
		_ = fsx.RemoveAll(work)
		return nil
	}
	return got
}

// share leaves an archive for the jobs that are waiting for it.
func (r reservation) share(ctx context.Context, archive string) {
	r.turn.Share(func(dir string) (string, error) {
		shared := filepath.Join(dir, "package.zip")
		if os.Link(archive, shared) == nil {
			return shared, nil
		}
		return shared, fsx.CloneOrCopy(ctx, archive, shared)
	})
}
